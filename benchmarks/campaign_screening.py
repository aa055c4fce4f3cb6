"""The processor time that screening adds to scoring a large study whose votes were all cast on the site."""

import argparse
import os
import time
from collections.abc import Callable

import django
import numpy as np

from benchmarks.harness import print_table
from scoring.simulation.city import simulate_city
from scoring.simulation.voters import VOTES_PER_VOTER, simulate_votes

START_MS = 1_800_000_000_000


def fill(images: int, count: int) -> None:
    """Into an empty database. Each voter also leaves three pairs unanswered."""
    from django.db import connection, transaction

    from survey.models import Image, Voter
    from survey.studies import create_study

    rng, study = np.random.default_rng(0), create_study("city")
    city = simulate_city(images, roughness=0.5, rng=rng)
    votes = simulate_votes(city.truth, count, rng=rng)
    positions = enumerate(zip(city.places.lat, city.places.lon, strict=True))
    Image.objects.bulk_create(
        Image(study=study, name=str(n), lat=lat, lon=lon) for n, (lat, lon) in positions
    )
    Voter.objects.bulk_create(Voter(study=study, name=str(n)) for n in np.unique(votes.voter))
    shared = np.c_[votes.voter + 1, votes.left + 1, votes.right + 1, START_MS + 1000 * np.arange(count)]
    offers = shared[np.arange(count) % VOTES_PER_VOTER < 3]
    offers[:, 1:3] = rng.integers(1, images + 1, (len(offers), 2))
    columns = "question_id, voter_id, left_id, right_id, served_ms"
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.executemany(
            f"INSERT INTO survey_offer ({columns}) VALUES (1, %s, %s, %s, %s)", offers.tolist()
        )
        cursor.executemany(
            f"INSERT INTO survey_vote ({columns}, choice, name, voted_at, void, noticed) "
            "VALUES (1, %s, %s, %s, %s, %s, %s, '2027-01-15 08:00:00', '', true)",
            np.c_[shared, votes.outcome, shared[:, 3]].tolist(),
        )


def cpu_seconds(work: Callable[[], object]) -> str:
    started = time.process_time()
    work()
    return f"{time.process_time() - started:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=111_000)
    parser.add_argument("--votes", type=int, default=1_200_000)
    arguments = parser.parse_args()
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"  # a data folder of its own
    django.setup()
    from django.core.management import call_command

    from citysafe.features.campaigns.excluding import exclude_period
    from citysafe.features.campaigns.jobs import review
    from citysafe.features.campaigns.screening import screen_votes
    from citysafe.features.scores.runs import score_question
    from scoring.problem import Options
    from survey.models import Campaign, Question

    call_command("migrate", verbosity=0)
    fill(arguments.images, arguments.votes)
    question = Question.objects.get()
    steps: dict[str, Callable[[], object]] = {
        "Screen all the votes at once": lambda: screen_votes(question),
        "Score, cold": lambda: score_question(question, "ordinal", Options(), publish=True),
        "Screen after a change": lambda: (question.study.mark_changed(), screen_votes(question)),
        "Score, warm": lambda: score_question(question, "ordinal", Options(), publish=True),
        "Look for bursts": lambda: review(question_id=question.pk),
        "Count the votes": question.votes.counted().count,
        "Exclude a period": lambda: exclude_period(question.study, "2100-01-01", "2100-01-02"),
        "Count the votes again": question.votes.counted().count,
    }
    print_table(["Step", "Seconds"], [(name, cpu_seconds(work)) for name, work in steps.items()])
    print(f"Campaigns found among these honest votes: {Campaign.objects.count()}")


if __name__ == "__main__":
    main()
