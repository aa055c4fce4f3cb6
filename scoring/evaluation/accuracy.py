"""Measures of how well scores predict held-out votes or a known truth."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy  # scipy.stats is slow to import, and loads on first use

from scoring.base.errors import InputError
from scoring.votes import EQUAL, Votes

_Z = 1.959964  # 95% intervals, the convention for comparing methods


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def held_out_differences(votes: Votes, fold: np.ndarray, scorer: Callable[[Votes], np.ndarray]) -> np.ndarray:
    """Predict left minus right for each vote, from `scorer` fitted to the other folds."""
    difference = np.zeros(len(votes))
    for held_out in (fold == number for number in np.unique(fold)):
        raw = scorer(votes.take(~held_out))
        difference[held_out] = raw[votes.left[held_out]] - raw[votes.right[held_out]]
    return difference


def accuracy(difference: np.ndarray, outcome: np.ndarray) -> Estimate:
    """The share of decided votes predicted correctly, with Wilson's interval. Equal scores count half."""
    hits = _hits(difference, outcome)
    share = float(hits.mean())
    return Estimate(share, *map(float, wilson_interval(share, len(hits))))


def wilson_interval(
    share: float | np.ndarray, count: float | np.ndarray, z: float = _Z
) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's score interval for a proportion; 95% by default."""
    widening = z**2 / count
    centre = (share + widening / 2) / (1 + widening)
    margin = np.sqrt(widening * share * (1 - share) + widening**2 / 4) / (1 + widening)
    return np.maximum(centre - margin, 0.0), np.minimum(centre + margin, 1.0)


def paired_difference(difference: np.ndarray, other: np.ndarray, outcome: np.ndarray) -> Estimate:
    """One method's accuracy less another's on the same votes, with Agresti and Min's interval."""
    gain = _hits(difference, outcome) - _hits(other, outcome)
    # Half a vote in each cell of the paired table keeps the interval honest where the two rarely differ.
    count = len(gain) + 2
    centre = float(gain.sum()) / count
    margin = _Z * float(np.sqrt(((gain @ gain + 1) / count - centre**2) / count))
    return Estimate(float(gain.mean()), max(centre - margin, -1.0), min(centre + margin, 1.0))


def spearman(first: np.ndarray, second: np.ndarray) -> float:
    """Spearman's rank correlation, or 0 if either side is constant."""
    if len(first) < 2 or not (np.ptp(first) > 0 and np.ptp(second) > 0):
        return 0.0
    return float(np.corrcoef(scipy.stats.rankdata(first), scipy.stats.rankdata(second))[0, 1])


def _hits(difference: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    decided = outcome != EQUAL
    if not decided.any():
        raise InputError("Accuracy needs votes with a winner, and there are none. Collect more votes.")
    return (1 + np.sign(difference[decided]) * outcome[decided]) / 2
