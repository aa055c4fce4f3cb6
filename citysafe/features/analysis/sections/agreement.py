"""The report's section on how far voters agree, compared with shuffled votes."""

from typing import Any

import numpy as np

from citysafe.features.maps.small_groups import LEAST_VOTERS
from citysafe.web.document import Section
from models_ml.figures import BLUE, GREY, Figure, to_svg
from scoring.agreement.consensus import agreement_by_voter, coin_flips, same_pair_agreement
from scoring.baselines.feedback_arc import noise_floor
from scoring.evaluation.accuracy import wilson_interval
from scoring.problem import Problem
from scoring.voter_quality import LEAST_VOTES
from scoring.votes import EQUAL, Votes

TITLE = "Agreement and noise floor"
LEAST_DECIDED = LEAST_PAIRS = 30


def agreement(problem: Problem, seed: int) -> Section:
    votes = problem.votes
    if (votes.outcome != EQUAL).sum() < LEAST_DECIDED:
        return Section(TITLE, notes=[f"This needs {LEAST_DECIDED} votes with a winner. Collect more votes."])
    with_others = _with_the_others(votes, coin_flips(votes, np.random.default_rng(seed)))
    few = (
        f"To compare voters with each other, the study needs {LEAST_VOTERS} who cast {LEAST_VOTES} votes "
        "each."
    )
    return Section(
        TITLE, [_noise_floor(problem, seed), *_same_pair(votes), *with_others], [few] * (not with_others)
    )


def _noise_floor(problem: Problem, seed: int) -> Figure:
    real, shuffled = (noise or 0.0 for noise in noise_floor(problem, seed))
    sentence = (
        f"The best single order of the images that was found contradicts {real:.1%} of the votes with a "
        f"winner. With winners drawn by a coin it contradicts {shuffled:.1%}. The order is fitted to these "
        "same votes, so with few votes on each image both figures are low, and only the gap between them "
        "shows agreement."
    )
    rows = [("Real votes", real), ("Shuffled votes", shuffled)]
    svg = _against_chance(rows, "Votes that the best order contradicts, %")
    return Figure("Noise floor", sentence, svg, ("votes", "share_contradicted"), rows)


def _same_pair(votes: Votes) -> list[Figure]:
    share, pairs = same_pair_agreement(votes)
    if pairs < LEAST_PAIRS:
        return []
    low, high = map(float, wilson_interval(share, pairs))
    sentence = (
        f"Two voters who each picked a winner of the same pair picked the same one {share:.0%} of the time "
        f"(95% interval {low:.0%} to {high:.0%}, from {pairs:,} pairs). Coins would reach 50%."
    )
    svg = _against_chance([("Real votes", share), ("Coins", 0.5)], "The same winner, %")
    header = ("pairs", "agreement", "low", "high")
    return [Figure("Two voters, one pair", sentence, svg, header, [(pairs, share, low, high)])]


def _against_chance(rows: list[tuple[str, float]], measure: str) -> str:
    def draw(axes: Any) -> None:
        bars = axes.barh([name for name, _ in rows], [100 * share for _, share in rows], color=[BLUE, GREY])
        axes.bar_label(bars, fmt="{:.1f}", padding=3)
        axes.set(xlabel=measure, xmargin=0.1, xlim=(0, None), ylim=(1.5, -0.5))
        axes.yaxis.grid(False)

    return to_svg(draw, height_in=1.4)


def _with_the_others(votes: Votes, shuffled: Votes) -> list[Figure]:
    real, chance = agreement_by_voter(votes), agreement_by_voter(shuffled)
    if min(len(real), len(chance)) < LEAST_VOTERS:
        return []
    edges = np.arange(0, 101, 5)
    counts = [np.histogram(100 * shares, edges)[0] for shares in (real, chance)]

    def draw(axes: Any) -> None:
        axes.stairs(counts[0], edges, fill=True, label="Real votes")
        axes.stairs(counts[1], edges, color=GREY, linewidth=2, label="Shuffled votes")
        axes.set(xlabel="Choices that match the other voters' leaning, %", ylabel="Voters")
        axes.locator_params(axis="y", integer=True)
        axes.legend(loc="upper left")

    sentence = (
        f"Of the {len(real):,} voters with {LEAST_VOTES} votes or more, the median one chose the image that "
        f"did better with everyone else {np.median(real):.0%} of the time; with shuffled votes, "
        f"{np.median(chance):.0%}."
    )
    header = ("from_percent", "to_percent", "voters", "voters_if_shuffled")
    rows = np.column_stack([edges[:-1], edges[1:], *counts]).tolist()
    return [Figure("Agreement with the other voters", sentence, to_svg(draw, height_in=2.6), header, rows)]
