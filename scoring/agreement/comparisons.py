"""Votes as winners and losers over classes, and voters' profiles (Costa, 2019, section 4.2)."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from scoring.base import checks
from scoring.votes import EQUAL, LEFT, NOBODY, Votes

LEAST_APPEARANCES, LEAST_COMPARISONS = 200, 10


@dataclass(frozen=True)
class Comparisons:
    """Votes with a winner, in the order they were cast."""

    winner: np.ndarray  # rows of `present`
    loser: np.ndarray
    voter: np.ndarray  # 0 to `voters - 1`, or NOBODY
    voter_keys: np.ndarray  # each voter's key in the votes
    present: np.ndarray  # (images, classes) bool
    classes: np.ndarray  # where each kept class stood among those given

    def __len__(self) -> int:
        return len(self.winner)

    @property
    def voters(self) -> int:
        return len(self.voter_keys)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, winner=self.winner[rows], loser=self.loser[rows], voter=self.voter[rows])

    def per_voter(self) -> np.ndarray:
        return np.bincount(self.voter[self.voter != NOBODY], minlength=self.voters)

    def turns(self) -> np.ndarray:
        """For each comparison, the number that its voter had made before it."""
        order = np.argsort(self.voter, kind="stable")
        turn = np.empty(len(self), np.int64)
        turn[order] = np.arange(len(self)) - np.searchsorted(self.voter[order], self.voter[order])
        return turn

    def profiles(self) -> np.ndarray:
        """Eq. 1, as (voters, 2, classes): how often each class was in a voter's winners, and losers."""
        named = self.take(self.voter != NOBODY)
        ones, shape = np.ones(len(named), np.float32), (self.voters, len(self.present))
        sides = (sparse.coo_array((ones, (named.voter, side)), shape) for side in (named.winner, named.loser))
        return np.stack([side @ self.present.astype(np.float32) for side in sides], axis=1).astype(float)

    def with_coin_flips(self, rng: np.random.Generator) -> Self:
        flip = rng.random(len(self)) < 0.5
        winner, loser = np.where(flip, [self.loser, self.winner], [self.winner, self.loser])
        return replace(self, winner=winner, loser=loser)


def comparisons_of(
    votes: Votes,
    present: np.ndarray,
    described: np.ndarray | None = None,
    *,
    least_appearances: int = LEAST_APPEARANCES,
    least_comparisons: int = LEAST_COMPARISONS,
) -> Comparisons:
    """Build comparisons from votes, dropping ties, rare classes and voters with few votes.

    Votes on images that are not `described` are dropped too. Votes without a voter are kept: they count
    towards the classes, and towards no voter's profile.
    """
    present = checks.flags("present", present, dimensions=2)
    described = np.ones(len(present), bool) if described is None else checks.flags("described", described)
    checks.require_same_length("image", present=present, described=described)
    votes.require_images(len(present))
    votes = votes.take((votes.outcome != EQUAL) & described[votes.left] & described[votes.right])
    classes = np.flatnonzero(votes.per_image(len(present)) @ present >= least_appearances)
    keys, counts = np.unique(votes.voter[votes.voter != NOBODY], return_counts=True)
    keys = keys[counts >= least_comparisons]
    votes = votes.take(np.isin(votes.voter, [NOBODY, *keys]))
    winner, loser = np.where(votes.outcome == LEFT, [votes.left, votes.right], [votes.right, votes.left])
    voter = np.where(votes.voter == NOBODY, NOBODY, np.searchsorted(keys, votes.voter))
    return Comparisons(winner, loser, voter, keys, present[:, classes], classes)


def directions(vectors: np.ndarray) -> np.ndarray:
    """Scale rows to unit length, so that their products are cosines. A row of zeros is left as it is."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
