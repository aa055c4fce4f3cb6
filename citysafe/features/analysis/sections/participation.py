"""The report's section on how many votes there are, when they came, and from how many voters."""

from typing import Any

import numpy as np
from django.db.models import Count
from django.db.models.functions import TruncDate

from citysafe.features.maps.small_groups import LEAST_VOTERS
from citysafe.web.document import Section
from models_ml.figures import GREY, Figure, to_svg
from scoring.base.wording import counted
from scoring.problem import Problem
from scoring.votes import EQUAL, LEFT, NOBODY, RIGHT, Votes
from survey.models import Question

TITLE = "Participation"
NEEDS_VOTES = "There are no votes yet. Share the study's voting link, or import votes."


def participation(question: Question, problem: Problem) -> Section:
    votes = problem.votes
    if not len(votes):
        return Section(TITLE, notes=[NEEDS_VOTES])
    figures = [_outcomes(votes), *_over_time(question), *_by_voter(votes), _by_image(problem)]
    return Section(TITLE, figures)


def _outcomes(votes: Votes) -> Figure:
    outcomes = {"Left": LEFT, "Equal": EQUAL, "Right": RIGHT}
    counts = {name: int((votes.outcome == outcome).sum()) for name, outcome in outcomes.items()}

    def draw(axes: Any) -> None:
        axes.bar_label(axes.barh(list(counts), list(counts.values())), fmt="{:,.0f}", padding=3)
        axes.set(xlabel="Votes", ylim=(2.5, -0.5), xmargin=0.12)
        axes.locator_params(axis="x", integer=True)
        axes.yaxis.grid(False)

    left, equal, right = (f"{count / len(votes):.0%}" for count in counts.values())
    sentence = (
        f"Of the {counted(len(votes), 'vote')} that count, {left} went to the left image, {right} to the "
        f"right, and {equal} called the two equal. Skips, and the votes of excluded voters, are left out "
        "throughout."
    )
    return Figure("Answers", sentence, to_svg(draw, height_in=1.6), ("answer", "votes"), list(counts.items()))


def _over_time(question: Question) -> list[Figure]:
    dated = question.votes.counted().exclude(voted_at=None).values_list(TruncDate("voted_at"))
    rows = sorted(dated.annotate(Count("pk")))
    if len(rows) < 2:
        return []
    days, counts = zip(*rows, strict=True)

    def draw(axes: Any) -> None:
        axes.step(days, np.cumsum(counts), where="post")
        axes.set(ylabel="Votes so far", ylim=(0, None))
        axes.tick_params(axis="x", labelrotation=30)

    sentence = (
        f"Votes came in on {len(days):,} days, from {days[0]} to {days[-1]}; {max(counts):,} on the busiest."
    )
    numbers = [(day.isoformat(), count) for day, count in rows]
    return [Figure("Votes over time", sentence, to_svg(draw, height_in=2.6), ("day", "votes"), numbers)]


def _by_voter(votes: Votes) -> list[Figure]:
    made = np.sort(np.unique(votes.voter[votes.voter != NOBODY], return_counts=True)[1])[::-1]
    if len(made) < 2 * LEAST_VOTERS:
        return []
    bands = np.array_split(made, min(10, len(made) // LEAST_VOTERS))
    rows = [(number, len(band), int(band.sum())) for number, band in enumerate(bands, 1)]
    shares = [100 * band.sum() / made.sum() for band in bands]

    def draw(axes: Any) -> None:
        axes.bar([str(row[0]) for row in rows], shares)
        axes.axhline(100 / len(bands), color=GREY, linestyle="--", label="If all voted equally")
        axes.set(
            xlabel=f"Voters in {len(bands)} equal bands, the most active first", ylabel="Share of votes, %"
        )
        axes.legend()

    sentence = (
        f"The most active {len(bands[0]):,} of the {len(made):,} voters cast {shares[0]:.0f}% of the votes "
        f"that have a voter. The median voter cast {np.median(made):,.0f}."
    )
    return [
        Figure("Who voted how much", sentence, to_svg(draw, height_in=2.6), ("band", "voters", "votes"), rows)
    ]


def _by_image(problem: Problem) -> Figure:
    seen = problem.votes.per_image(problem.images)
    numbers, images = np.unique(seen, return_counts=True)

    def draw(axes: Any) -> None:
        axes.hist(
            seen, np.arange(seen.min(), seen.max() + 2 + np.ptp(seen) // 40, 1 + np.ptp(seen) // 40) - 0.5
        )
        axes.set(xlabel="Votes on the image", ylabel="Images")
        axes.locator_params(integer=True, min_n_ticks=1)

    sentence = (
        f"The median image, of {problem.images:,}, was in {counted(round(np.median(seen)), 'vote')}. "
        f"Images with no vote: {(seen == 0).sum():,}."
    )
    rows = np.column_stack([numbers, images]).tolist()
    return Figure("Votes on each image", sentence, to_svg(draw, height_in=2.4), ("votes", "images"), rows)
