"""Finding bursts of votes that lean for or against one area.

A burst is an area and a time window in which votes go mostly one way, unlike that area's votes at other
times. A scan of the raw outcomes proposes a candidate. Since the opponents may have changed too, it is then
tested against scores fitted without that window.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit

from scoring.campaigns.scan import Areas, Finding, Windows, add_finding, best_run
from scoring.methods import fit_scores
from scoring.problem import Problem
from scoring.votes import NOBODY, Votes

# Outcomes run from -1 to 1. Honest crowds differ by the tolerance, as when one calls fewer ties.
TOLERANCE, LEAST_LEAN, LEAST_VOTER_LEAN = 0.15, 0.25, 0.5
DEVIATIONS, WORTH_A_FIT = 4.5, 4.0  # standard errors: to report a burst, and to test a candidate
LEAST_VOTES = 12
VARIANCE = 0.7  # of one outcome
STRENGTHS, LEAST_CHANCE = (0.4, 0.85), 0.15  # so that no one vote decides an outline
BINS, MOST_CANDIDATES = 256, 8


def find_leaning(
    problem: Problem,
    is_adaptive: np.ndarray,
    order: np.ndarray,
    districts: Sequence[np.ndarray] = (),
) -> list[Finding]:
    """Find the bursts in a study's votes.

    `order` lists the votes that have a time, earliest first. The others only help to fit the scores.
    """
    if len(order) < 2 * LEAST_VOTES:
        return []
    areas, found = Areas(problem.places, districts), list[Finding]()
    trusted, untried = np.full(len(problem.votes), True), np.arange(len(order))
    for _ in range(MOST_CANDIDATES):
        rows = order[untried]
        votes = problem.votes.take(rows)
        if (candidate := _likeliest(votes, is_adaptive[rows], areas)) is None:
            break
        seed, window, _ = candidate
        fitted = trusted.copy()
        fitted[rows[window]] = False
        burst = _Candidate(votes, _chances(problem, fitted)[:, rows], areas, *candidate).burst()
        if burst is None:
            untried = untried[~(window & (seed[votes.left] | seed[votes.right]))]
        else:
            trusted[rows[burst.rows]] = False
            add_finding(found, Finding(burst.area, untried[burst.rows]), areas)
            untried = np.delete(untried, burst.rows)
    return [Finding(each.area, order[each.rows]) for each in found]


def _chances(problem: Problem, fitted: np.ndarray) -> np.ndarray:
    """Fit scores to the `fitted` votes, and predict every vote: the chances of left and of right, (2, n)."""
    fit = fit_scores(replace(problem, votes=problem.votes.take(fitted)))
    lead = fit.raw[problem.votes.left] - fit.raw[problem.votes.right]
    return expit(np.array([lead, -lead]) - fit.calibration.tie_threshold)


def _likeliest(
    votes: Votes, is_adaptive: np.ndarray, areas: Areas
) -> tuple[np.ndarray, np.ndarray, int] | None:
    """Scan for the strongest candidate: an area, a window and a direction.

    Adaptive pairs are compared only with adaptive ones, and random pairs with random ones.
    """
    if len(votes) < 2 * LEAST_VOTES:
        return None
    windows = Windows(len(votes), BINS)
    kinds = [
        _totals(votes.take(kind), windows.bin[kind], windows, areas)
        for kind in (is_adaptive, ~is_adaptive)
        if kind.any()
    ]
    count, outcomes = (np.sum([kind[column] for kind in kinds], axis=0) for column in (0, 1))
    window, area = at = np.nonzero((count >= LEAST_VOTES) & (np.abs(outcomes) >= LEAST_LEAN * count))
    lean, usual, others = outcomes[at] / count[at], 0.0, 0.0
    for own_count, own_outcomes, all_count, all_outcomes in kinds:
        other_count = all_count[area] - own_count[at]
        usual += (
            own_count[at] / count[at] * (all_outcomes[area] - own_outcomes[at]) / (other_count + LEAST_VOTES)
        )
        others += other_count
    deviations = _deviations(np.sign(lean) * (lean - usual), count[at], others)
    if deviations.max(initial=0) < WORTH_A_FIT:
        return None
    # Beside a burst against an area, all other times seem to favour it. The burst is the more unanimous.
    best = np.argmax(np.where(deviations >= WORTH_A_FIT, deviations * np.abs(lean) ** 0.25, 0))
    return areas.members(area[best]), windows.rows(window[best]), int(np.sign(lean[best]))


def _totals(votes: Votes, time_bin: np.ndarray, windows: Windows, areas: Areas) -> list[np.ndarray]:
    """Count each area's votes and sum their outcomes, in each window and then over all time."""
    image, outcome = np.r_[votes.left, votes.right], np.r_[votes.outcome, -votes.outcome]
    by_bin = [areas.sums(image, np.tile(time_bin, 2), weight, windows.bins) for weight in (None, outcome)]
    return [*map(windows.sums, by_bin), *(each.sum(axis=0) for each in by_bin)]


def _deviations(gap: Any, count: Any, other_count: Any) -> Any:
    """By how many standard errors the gap between two mean outcomes exceeds the tolerance."""
    return (gap - TOLERANCE) / np.sqrt(VARIANCE * (1 / count + 1 / np.maximum(other_count, 1)))


@dataclass(frozen=True)
class _Candidate:
    """A burst that the scan proposes: a `seed` area, a `window` of votes, and 1 for or -1 against."""

    votes: Votes
    chances: np.ndarray
    areas: Areas
    seed: np.ndarray
    window: np.ndarray
    direction: int

    def burst(self) -> Finding | None:
        """Test the candidate. If it holds, refine its area and span, and give the leaning voters' votes."""
        if not (self._is_surprising(self._sides(self.seed)) or self._is_surprising(self._sides_held_out())):
            return None
        area = self._outline(self._outline(self.seed, self.window), self.window)
        side = self._sides(area)
        rows = np.flatnonzero(side)
        rows = rows[best_run(self._gain(side, self._strength(area, self.window))[rows])]
        voter_or_own_key = np.where(self.votes.voter[rows] == NOBODY, -1 - rows, self.votes.voter[rows])
        voter = np.unique(voter_or_own_key, return_inverse=True)[1]
        leans = np.bincount(voter, (side * self.votes.outcome)[rows]) >= LEAST_VOTER_LEAN * np.bincount(voter)
        return Finding(area, rows[leans[voter]]) if leans.any() else None

    def _sides(self, area: np.ndarray) -> np.ndarray:
        """For each vote, the outcome that would serve the burst; 0 unless just one image is in the area."""
        return self.direction * (area[self.votes.left].astype(np.int64) - area[self.votes.right])

    def _sides_held_out(self) -> np.ndarray:
        """`_sides` for a refined area, cross-fitted: each half of the votes outlines it for the other."""
        odd = np.arange(len(self.votes)) % 2 == 1
        return np.where(
            odd, *(self._sides(self._outline(self.seed, self.window & half)) for half in (~odd, odd))
        )

    def _is_surprising(self, side: np.ndarray) -> bool:
        surprise = side * (self.votes.outcome - self.chances[0] + self.chances[1])
        inside, outside = (surprise[each & (side != 0)] for each in (self.window, ~self.window))
        if min(len(inside), len(outside)) < LEAST_VOTES:
            return False
        return _deviations(inside.mean() - outside.mean(), len(inside), len(outside)) >= DEVIATIONS

    def _strength(self, area: np.ndarray, rows: np.ndarray) -> float:
        """The share of the area's votes that go the burst's way whatever their pair."""
        side = self._sides(area)
        rows = rows & (side != 0)
        honest = np.where(side > 0, *self.chances)[rows]
        excess = np.count_nonzero((side == self.votes.outcome)[rows]) - honest.sum()
        return float(np.clip(excess / max((1 - honest).sum(), 1), *STRENGTHS))

    def _gain(self, side: np.ndarray, strength: float) -> np.ndarray:
        """Each vote's log likelihood ratio of belonging to the burst, against being honest."""
        honest = np.maximum(np.where(side > 0, *self.chances), LEAST_CHANCE)
        return np.log(1 - strength + strength * (side == self.votes.outcome) / honest)

    def _outline(self, seed: np.ndarray, rows: np.ndarray) -> np.ndarray:
        strength, wanted = self._strength(seed, rows), np.full(len(rows), self.direction)
        image = np.r_[self.votes.left[rows], self.votes.right[rows]]
        gain = np.r_[self._gain(wanted, strength)[rows], self._gain(-wanted, strength)[rows]]
        neighbours = 12 * seed.sum() / max(np.count_nonzero(seed[image]), 1)
        return self.areas.reshape(seed, np.bincount(image, gain, self.areas.images), neighbours)
