from dataclasses import replace

import numpy as np
import pytest

from scoring.campaigns.leaning import find_leaning
from scoring.campaigns.picking import DECIDED, SKIPPED, TIED, UNANSWERED, Served, find_picking
from scoring.places import Places
from scoring.problem import Problem
from scoring.simulation.city import simulate_city
from scoring.simulation.voters import simulate_votes
from scoring.votes import LEFT, NOBODY, RIGHT, Votes

IMAGES = 900
CITY = simulate_city(IMAGES, roughness=0.5, rng=np.random.default_rng(0))


def around(image, size):
    distance = np.hypot(CITY.places.lat - CITY.places.lat[image], CITY.places.lon - CITY.places.lon[image])
    return distance <= np.sort(distance)[size - 1]


AREA = around(400, 21)


def crowd(rng, pairs):
    """Honest visitors, many of whom answer one pair or none."""
    left, right = rng.integers(IMAGES, size=(2, pairs))
    voter = np.cumsum(rng.random(pairs) < 0.2)
    answer = rng.choice([UNANSWERED, SKIPPED, TIED, DECIDED, DECIDED], pairs)
    return Served(left, right, voter, answer, rng.choice([LEFT, RIGHT], pairs))


def with_throwaway_cookies(served, looks, area):
    """Each of the `looks` becomes a new voter's only pair, which is answered if it holds the area."""
    answer = np.where(looks, np.where(served.holds(area), DECIDED, UNANSWERED), served.answer)
    voter = np.where(looks, 10**6 + np.arange(len(looks)), served.voter)
    outcome = np.where(looks, np.where(area[served.left], RIGHT, LEFT), served.outcome)
    return replace(served, voter=voter, answer=answer, outcome=outcome)


@pytest.mark.parametrize(
    ("start", "end", "share"), [(9000, 12_000, 0.9), (0, 30_000, 0.1)], ids=["quick", "slow"]
)
def test_throwaway_cookies_are_found_among_a_crowd_as_one_campaign(start, end, share):
    rng, at = np.random.default_rng(1), np.arange(30_000)
    looks = (at >= start) & (at < end) & (rng.random(len(at)) < share)
    served = with_throwaway_cookies(crowd(rng, len(at)), looks, AREA)
    (found,) = find_picking(served, CITY.places).campaigns
    assert looks[found.rows].sum() >= 0.9 * (looks & served.holds(AREA)).sum()
    assert (~looks[found.rows]).sum() <= 0.01 * (~looks & (served.answer >= TIED)).sum()


def test_a_few_photos_are_found_in_a_study_without_positions():
    rng, area = np.random.default_rng(2), np.isin(np.arange(IMAGES), [300, 301, 302])
    looks = rng.random(8000) < 0.7
    served = with_throwaway_cookies(crowd(rng, len(looks)), looks, area)
    (found,) = find_picking(served, Places.unknown(IMAGES)).campaigns
    assert looks[found.rows].sum() >= 0.95 * (looks & served.holds(area)).sum()


def test_new_photos_that_are_served_just_as_short_visits_begin_are_no_campaign():
    rng = np.random.default_rng(3)
    served, late = crowd(rng, 20_000), np.arange(20_000) >= 19_930
    left = np.where(late, rng.choice(np.flatnonzero(AREA), len(late)), served.left)
    voter = np.where(late, 10**6 + np.arange(len(late)), np.arange(len(late)) // 100)
    found = find_picking(
        replace(served, left=left, voter=voter, answer=np.where(late, DECIDED, served.answer)), CITY.places
    )
    assert (found.campaigns, len(found.others)) == ([], 0)


@pytest.mark.parametrize(
    ("passing", "times", "discounted"),
    [(SKIPPED, 42, 0), (SKIPPED, 43, 10), (UNANSWERED, 112, 0), (UNANSWERED, 113, 10)],
)
def test_the_allowance_of_ten_votes(passing, times, discounted):
    rng = np.random.default_rng(4)
    answer = np.repeat([DECIDED, passing, UNANSWERED], [10, times, 500])
    voter = np.repeat([7, NOBODY], [10 + times, 500])
    found = find_picking(
        Served(*rng.integers(IMAGES, size=(2, len(answer))), voter, answer, np.ones_like(answer)), CITY.places
    )
    assert found.others.tolist() == list(range(discounted))


def bursts(votes, places=CITY.places):
    return find_leaning(Problem(votes, places), np.full(len(votes), False), np.arange(len(votes)))


def test_a_burst_is_found_once_and_the_other_times_are_not_its_mirror_image():
    area = around(np.argmin(np.abs(CITY.truth - CITY.truth.mean())), 30)
    votes = simulate_votes(CITY.truth, 8000, rng=np.random.default_rng(5))
    side = area[votes.left].astype(int) - area[votes.right]
    planted = (side != 0) & (votes.voter >= 150)
    assert bursts(votes) == []
    for direction in (-1, 1):
        (found,) = bursts(replace(votes, outcome=np.where(planted, direction * side, votes.outcome)))
        assert planted[found.rows].sum() >= 0.8 * planted.sum()
        assert (~planted[found.rows]).sum() <= 0.2 * planted.sum()


def test_lisbon_has_no_burst(shared_data):
    from benchmarks.datasets import lisbon

    problem = lisbon()
    assert bursts(problem.votes, problem.places) == []


def test_no_votes_hold_no_campaign():
    nothing = np.zeros(0, np.int64)
    assert find_picking(Served(*[nothing] * 5), CITY.places).campaigns == []
    assert bursts(Votes(nothing, nothing, nothing, nothing)) == []
