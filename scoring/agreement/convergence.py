"""How each voter's profile approaches the general one as they vote (Costa, 2019, Figure 4)."""

from dataclasses import dataclass

import numpy as np

from scoring.agreement.comparisons import Comparisons, directions

STEPS = np.array([1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100, 150, 200, 300, 500, 1000])


@dataclass(frozen=True)
class Convergence:
    """(steps, voters) cosine distances after that many comparisons; NaN for a voter who made fewer."""

    steps: np.ndarray
    raw: np.ndarray  # of the paper's counts, which converge for any voter, even a coin
    net: np.ndarray  # of winners less losers, which stay near 1 unless there is a shared taste


def convergence(comparisons: Comparisons) -> Convergence:
    """Measure each voter's distance from the centroid of the other voters, after each of `STEPS`."""
    whole, made, turn = comparisons.profiles(), comparisons.per_voter(), comparisons.turns()
    general = _forms(whole.sum(axis=0) - whole)
    steps = STEPS[: np.searchsorted(STEPS, made.max(initial=0), side="right")]
    distances, so_far = np.empty((2, len(steps), comparisons.voters)), np.zeros_like(whole)
    for at, (start, end) in enumerate(zip([0, *steps], steps, strict=False)):
        so_far += comparisons.take((turn >= start) & (turn < end)).profiles()
        for form, (own, others) in enumerate(zip(_forms(so_far), general, strict=True)):
            distances[form, at] = np.where(made >= end, 1 - (own * others).sum(axis=1), np.nan)
    return Convergence(steps, distances[0], distances[1])


def _forms(profiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    winners, losers = profiles[:, 0], profiles[:, 1]
    return directions(np.hstack([winners, losers])), directions(winners - losers)
