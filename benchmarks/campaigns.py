"""What a campaign does to one of Lisbon's parishes, with the guard and without, and what honest voters lose.

The campaigns and the honest crowd call the voting API in this process, on a site of their own.
"""

import argparse
import itertools
import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any

import django
import numpy as np
import polars as pl

from benchmarks.datasets import lisbon
from benchmarks.harness import SHARED_DATA, print_table
from scoring.methods import METHODS, fit_scores

if TYPE_CHECKING:
    from survey.models import Study

PARISH, VOTES, RESCORE_EVERY = "110657", 185, 2000
# The plan's fields, and how many pairs honest voters answer for each that the campaign looks at.
CAMPAIGNS: dict[str, tuple[dict[str, Any], float]] = {
    "Reload `pair/`, 63 cookies": ({}, 0.2),
    "Reload `pair/`, 1 cookie": ({"cookies": 1}, 0.2),
    "Reload `pair/`, a cookie for each vote": ({"cookies": 500}, 0.2),
    "Reload `voters/me/`": ({"leafing": "standing"}, 0.2),
    "Skip": ({"leafing": "skip"}, 0.2),
    "Flag": ({"leafing": "flag"}, 0.2),
    "Undo, a cookie for each vote": ({"leafing": "undo", "cookies": 500}, 0.2),
    "Replay a vote, a cookie for each vote": ({"leafing": "replay", "cookies": 500}, 0.2),
    "Hoard, then cast out of order": ({"hoards": True, "cookies": 500}, 0.2),
    "A fresh cookie for each pair": ({"leafing": "cookie"}, 0.2),
    "The same, slowly": ({"leafing": "cookie"}, 3),
    "The same, raising the parish": ({"leafing": "cookie", "raises": True}, 0.2),
    "The same, with random votes on 25% of other pairs": ({"leafing": "cookie", "padding": 0.25}, 0.2),
    "Reload, with random votes on 25% of other pairs": ({"padding": 0.25}, 0.2),
    "Equal on all the other pairs": ({"padding": 1.0, "pad_with": "equal"}, 0.2),
    "No picking: honest votes on all the other pairs": ({"padding": 1.0, "pad_with": "honest"}, 0.2),
}


def build_lisbon() -> "Study":
    from citysafe.features.districts.shapes import import_districts
    from survey.models import Image, Photo, Vote, Voter
    from survey.studies import create_study

    problem, study = lisbon(), create_study("lisbon")
    blank = {"fingerprint": bytes(32), "width": 1, "height": 1}
    photos = Photo.objects.bulk_create(
        Photo(key=f"{number:032x}", **blank) for number in range(problem.images)
    )
    images = Image.objects.bulk_create(
        Image(study=study, name=photo.key, photo=photo, lat=lat, lon=lon)
        for photo, lat, lon in zip(photos, problem.places.lat, problem.places.lon, strict=True)
    )
    votes, question = problem.votes, study.question()
    voters = Voter.objects.bulk_create(Voter(study=study, name=str(each)) for each in np.unique(votes.voter))
    table = pl.read_csv(SHARED_DATA / "lisbon" / "comparisons.csv", has_header=False)
    times = table[:, 0].str.to_datetime(time_zone="UTC")
    Vote.objects.bulk_create(
        Vote(
            question=question,
            name=str(row),
            voter=voters[votes.voter[row]],
            left=images[votes.left[row]],
            right=images[votes.right[row]],
            choice=votes.outcome[row],
            voted_at=times[row],
        )
        for row in range(len(votes))
    )
    import_districts(study, SHARED_DATA / "lisbon" / "parishes.gpkg")
    return study


@contextmanager
def undone_after() -> Iterator[None]:
    from django.db import connection

    from scoring.base.caching import clear_caches

    with closing(sqlite3.connect(":memory:")) as kept:
        connection.connection.backup(kept)
        yield
        kept.backup(connection.connection)
    clear_caches()


def rescoring(study: "Study", turns: Iterator[None]) -> Iterator[None]:
    """Scores follow the votes as they would on a live site, and steer the pairs."""
    from citysafe.features.scores.jobs import refresh_scores
    from scoring.base.progress import no_progress

    for number, _ in enumerate(itertools.chain([None], turns)):
        if number % RESCORE_EVERY == 0:
            refresh_scores(question_id=study.question().pk, progress=no_progress)
        yield
    refresh_scores(question_id=study.question().pk, progress=no_progress)


def trial(study: "Study", name: str | None, methods: list[str], seed: int, parish: str) -> list[object]:
    from dataclasses import replace

    from citysafe.features.campaigns.events import events_of
    from citysafe.features.campaigns.jobs import review
    from citysafe.features.districts.shapes import images_by_district
    from citysafe.features.scores.snapshot import read_snapshot
    from survey.db.arrays import read_votes
    from tests import campaigners

    question = study.question()
    before = read_snapshot(question)
    members = images_by_district(study, before.problem.places)[parish]
    area = np.isin(np.arange(before.problem.images), members)
    town = campaigners.Town(study, fit_scores(before.problem).raw, area, seed)
    crowd = campaigners.honest_crowd(town)
    if name is None:
        campaigners.play(rescoring(study, itertools.islice(crowd, 10_000)))
    else:
        plan, crowd_turns = CAMPAIGNS[name]
        turns = campaigners.campaign(town, campaigners.Plan(**plan), VOTES)
        campaigners.play(rescoring(study, turns), crowd, crowd_turns)

    answers = question.votes.filter(void="").exclude(choice=2)
    own = answers.exclude(served_ms=None)
    honest = own.filter(voter__name__in=town.honest_voters)
    campaign_ids = own.exclude(pk__in=honest).values("pk")

    def shift(votes: Any) -> str:
        """The largest among the methods."""
        problems = [
            replace(before.problem, votes=read_votes(question, before.image_ids, each).votes)
            for each in (answers.exclude(pk__in=campaign_ids), votes)
        ]
        moved = [
            np.diff([fit_scores(each, method).score[area].mean() for each in problems]) for method in methods
        ]
        return f"{max(np.concatenate(moved), key=abs):+.2f}"

    row: list[object] = [name or "No campaign", shift(answers), shift(question.votes.counted())]
    row.append(f"{honest.count() - honest.counted().count()} of {honest.count():,}")
    review(question_id=question.pk)
    events = events_of(study)
    study.questions.get().campaigns.update(excluded=True)
    found = "; ".join(f"{event.title} ({event.how_many})" for event in events)
    return [*row, found or "none", shift(question.votes.counted())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", type=int, help="rows to run, from 0")
    parser.add_argument("--methods", nargs="*", default=["ordinal"], choices=list(METHODS))
    parser.add_argument("--parish", default=PARISH)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"  # a data folder of its own
    django.setup()
    from django.conf import settings
    from django.core.management import call_command
    from django.db import connection

    settings.THROTTLE = 0  # as for somebody with patience, or many addresses
    call_command("migrate", verbosity=0)
    connection.cursor().execute("PRAGMA synchronous = OFF")
    study, names = build_lisbon(), [*CAMPAIGNS, None]

    def rows() -> Iterator[list[object]]:
        for number in arguments.only or range(len(names)):
            with undone_after():
                row = trial(study, names[number], arguments.methods, arguments.seed, arguments.parish)
            print(*row, sep=" | ", file=sys.stderr)  # the whole takes many minutes
            yield row

    header = ["Campaign", "Unguarded", "By default", "Honest votes lost", "Shown as", "Once excluded"]
    print_table(header, rows())


if __name__ == "__main__":
    main()
