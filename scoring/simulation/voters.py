"""The noisy voters of Costa (2019), equations 8 and 9."""

import numpy as np
from scipy.special import softmax

from scoring.base import checks
from scoring.base.errors import InputError
from scoring.votes import EQUAL, LEFT, RIGHT, Votes

VOTES_PER_VOTER = 40
_DIFFERENCES = np.arange(-10, 11)


def cast_votes(
    truth: np.ndarray, left: np.ndarray, right: np.ndarray, *, noise: float = 2.0, rng: np.random.Generator
) -> np.ndarray:
    """Draw each pair's outcome. Voters see whole points of the 0-10 `truth`, with Gaussian `noise`."""
    if not noise > 0:
        raise InputError(f"The voters' noise must be above zero, not {noise}.")
    truth = checks.numbers("truth", truth)
    checks.refuse("truth", truth, np.isnan(truth), "Every image needs a true score.")
    if np.ptp(np.rint(truth)) > 10:
        raise InputError(f"True scores run from {truth.min():g} to {truth.max():g}. Give them from 0 to 10.")
    perceived = softmax(-((_DIFFERENCES - _DIFFERENCES[:, None]) ** 2) / (2 * noise**2), axis=1)
    row = (np.rint(truth[left]) - np.rint(truth[right])).astype(int) + 10
    up_to, chance = perceived.cumsum(axis=1), rng.random(len(row))
    return np.select([chance < up_to[row, 9], chance < up_to[row, 10]], [RIGHT, EQUAL], LEFT)


def simulate_votes(truth: np.ndarray, count: int, *, noise: float = 2.0, rng: np.random.Generator) -> Votes:
    """Simulate votes on uniformly random pairs, by voters who are all alike."""
    if len(truth) < 2:
        raise InputError("Voting needs at least two images.")
    checks.require_count("count", count)
    left = rng.integers(len(truth), size=count)
    right = (left + rng.integers(1, len(truth), size=count)) % len(truth)
    outcome = cast_votes(truth, left, right, noise=noise, rng=rng)
    return Votes(left, right, outcome, np.arange(count) // VOTES_PER_VOTER)
