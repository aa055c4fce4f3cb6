"""Splitting votes into folds for cross-validation, independently of the order in which they are listed."""

import numpy as np

from scoring.places import Places
from scoring.votes import Votes

FOLDS = 5


def assign_folds(
    votes: Votes, *, folds: int = FOLDS, seed: int = 0, places: Places | None = None
) -> np.ndarray:
    """Assign each vote to one of `folds` equal, pseudo-random folds.

    The result does not depend on the order of the votes, their sides, or the numbering of images and voters,
    except among votes that nothing else tells apart. `places` tells more of them apart.
    """
    fold = np.empty(len(votes), dtype=np.int64)
    fold[shuffled_order(votes, seed=seed, places=places)] = np.arange(len(votes)) % folds
    return fold


def shuffled_order(votes: Votes, *, seed: int = 0, places: Places | None = None) -> np.ndarray:
    """A seeded permutation that puts the votes in the same order, whatever order they came in."""
    signature = image_signatures(votes, seed=seed, places=places)
    # Each end is marked with how it fared, so the sum is the same from either side.
    outcome = votes.outcome.astype(np.int64)
    key = _mix(signature[votes.left] + outcome.view(np.uint64))
    key += _mix(signature[votes.right] - outcome.view(np.uint64))
    return np.argsort(_mix(key + _repeats(key, votes)))


def image_signatures(votes: Votes, *, seed: int = 0, places: Places | None = None) -> np.ndarray:
    """Hash each image's position and the votes around it (Weisfeiler-Lehman refinement)."""
    images = len(places) if places else max(votes.left.max(initial=-1), votes.right.max(initial=-1)) + 1
    signature = _mix(np.full(images, seed % 2**64, dtype=np.uint64))
    for column in (places.lat, places.lon, places.year) if places else ():
        signature = _mix(signature + np.nan_to_num(np.asarray(column, dtype=float)).view(np.uint64))
    outcome = votes.outcome.astype(np.int64).view(np.uint64)
    for _ in range(3):
        around = signature.copy()
        np.add.at(around, votes.left, _mix(signature[votes.right] + outcome))
        np.add.at(around, votes.right, _mix(signature[votes.left] - outcome))
        signature = _mix(around)
    return signature


def _repeats(key: np.ndarray, votes: Votes) -> np.ndarray:
    """Number the votes that share a key, so that identical votes fall into folds independently."""
    _, group, size = np.unique(key, return_inverse=True, return_counts=True)
    rows = np.flatnonzero(size[group] > 1)
    left, right = votes.left[rows], votes.right[rows]
    rows = rows[np.lexsort((np.maximum(left, right), np.minimum(left, right), votes.voter[rows], key[rows]))]
    repeat = np.zeros(len(key), dtype=np.uint64)
    repeat[rows] = np.arange(len(rows)) - np.searchsorted(key[rows], key[rows])
    return repeat


def _mix(value: np.ndarray) -> np.ndarray:
    """The SplitMix64 hash (Steele, Lea and Flood, 2014)."""
    value = value + np.uint64(0x9E3779B97F4A7C15)
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))
