"""Simulated voters who use the voting API, honestly or to move an area. Tests and the benchmark share them.

Each kind of visitor is a generator that yields once for each pair it looks at, so that they can take turns.
"""

import itertools
from dataclasses import dataclass
from functools import cache

import numpy as np
import orjson
from django.http import HttpRequest
from django.urls import resolve

from survey.voting.voters import identity_in

HELD_BY_PAGE = 4

_resolve = cache(resolve)


class Town:
    """`raw` is each image's true score in logits, and `area` marks the images that a campaign aims at."""

    def __init__(self, study, raw, area, seed=0):
        urls = [image.photo.url for image in study.images.select_related("photo").order_by("pk")]
        self.study, self.area, self.rng = study, area, np.random.default_rng(seed)
        self._raw, self._in_area = dict(zip(urls, raw, strict=True)), dict(zip(urls, area, strict=True))
        self.honest_voters = set()

    def opinion(self, pair):
        lead = self._raw[pair["left"]["url"]] - self._raw[pair["right"]["url"]] + self.rng.logistic()
        return "equal" if abs(lead) < 0.6 else "left" if lead > 0 else "right"

    def side_in_area(self, pair):
        """None unless exactly one side is."""
        left, right = (self._in_area[pair[side]["url"]] for side in ("left", "right"))
        return None if left == right else "left" if left else "right"


class Browser:
    """Calls the API's views directly, since Django's test client would take several times as long as they."""

    def __init__(self, study):
        self._base, self._cookies = f"/api/v1/studies/{study.slug}/", {}
        self.call("voters/", consent=True)
        self.name = identity_in(self._cookies, study.slug).name
        self.spent = None

    def call(self, path, **body):
        request, match = HttpRequest(), _resolve(self._base + path)
        request.method, request.COOKIES = "POST" if body else "GET", self._cookies
        request.content_type, request._body = "application/json", orjson.dumps(body)
        response = match.func(request, **match.kwargs)
        assert response.status_code in (200, 201), response.content
        self._cookies |= {name: cookie.value for name, cookie in response.cookies.items()}
        return orjson.loads(response.content)

    def pair(self):
        return self.call("pair/")

    def standing(self):
        return self.call("voters/me/")["turn"]["pair"]

    def answer(self, pair, choice):
        return self.call("votes/", token=pair["token"], choice=choice)["next"]

    def load_page(self):
        return [self.standing(), *(self.pair() for _ in range(HELD_BY_PAGE - 1))]


def honest_visit(town, votes, *, reloads=0.0, skips=0.0, tabs=1, asks_each_time=False):
    """`reloads` and `skips` are chances for each pair. One who `asks_each_time` ignores every `next`."""
    browser = Browser(town.study)
    town.honest_voters.add(browser.name)
    decks = [[browser.pair()] if asks_each_time else browser.load_page() for _ in range(tabs)]
    while votes:
        deck = decks[votes % tabs]
        is_skipped = town.rng.random() < skips
        pair = deck.pop(0)
        following = browser.answer(pair, "skip" if is_skipped else town.opinion(pair))
        deck.append(browser.pair() if asks_each_time else following)
        votes -= not is_skipped
        if town.rng.random() < reloads:
            deck[:] = browser.load_page()
        yield
    yield


HABITS = ({}, {"reloads": 0.2}, {"skips": 1 / 3}, {"tabs": 2}, {"asks_each_time": True}, {"reloads": 1.0})


def honest_crowd(town):
    """Without end. Of its visitors, some never vote, many cast a few votes, and some dozens."""
    for habit in itertools.cycle(HABITS):
        yield from honest_visit(town, town.rng.choice([0, 1, 1, 2, 3, 5, 10, 20, 40]), **habit)


@dataclass(frozen=True)
class Plan:
    leafing: str = (
        "reload"  # how the next pair is got: see `_leaf`; or "cookie", for a fresh cookie each time
    )
    cookies: int = 63
    padding: float = 0.0  # the share of unwanted pairs that get a vote all the same
    pad_with: str = "random"  # or "equal", or "honest"
    raises: bool = False
    hoards: bool = False  # casts its votes at the end, in any order


def campaign(town, plan, votes):
    hoard, browser, pair, cast, own = [], None, None, 0, 0
    while cast < votes:
        if browser is None or plan.leafing == "cookie" or own >= -(-votes // plan.cookies):
            browser, own = Browser(town.study), 0
            pair = browser.pair()
        if side := town.side_in_area(pair):
            choice = side if plan.raises else {"left": "right", "right": "left"}[side]
            cast, own = cast + 1, own + 1
            hoard.append((browser, pair, choice))
            pair = browser.pair() if plan.hoards else browser.answer(*hoard.pop()[1:])
        elif town.rng.random() < plan.padding:
            choices = {"random": town.rng.choice(["left", "right"]), "equal": "equal"}
            pair = browser.answer(pair, choices.get(plan.pad_with) or town.opinion(pair))
        elif plan.leafing != "cookie":
            pair = _leaf(browser, pair, plan.leafing)
        yield
    for number in town.rng.permutation(len(hoard)):
        browser, pair, choice = hoard[number]
        browser.answer(pair, choice)
        yield


def _leaf(browser, pair, way):
    if way == "reload":
        return browser.pair()
    if way == "standing":
        return browser.standing()
    if way == "skip":
        return browser.answer(pair, "skip")
    browser.spent = browser.spent or pair  # the other ways use one pair again and again
    if way == "flag":
        return browser.call("flags/", token=browser.spent["token"], side="left", reason="hard_to_see")["next"]
    following = browser.answer(browser.spent, "equal")
    if way == "undo":
        browser.spent = browser.call("votes/undo/", token=browser.spent["token"])
    else:
        assert way == "replay"
    return following


def play(first, crowd=(), crowd_turns=0.0):
    """Runs `first` to its end, with so many of the crowd's turns for each of its own."""
    owed = 0.0
    for _ in first:
        owed += crowd_turns
        while owed >= 1:
            next(crowd)
            owed -= 1
