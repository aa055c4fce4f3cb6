"""Visual words: a grid of local descriptors as histograms over a spatial pyramid (Lazebnik et al., 2006)."""

from collections.abc import Iterable

import numpy as np
from sklearn.cluster import KMeans

WORDS = 300
PYRAMID = (1, 2, 4)  # cells a side, at each level
_SAMPLES_PER_GRID = 100


def learn_vocabulary(grids: Iterable[np.ndarray], rng: np.random.Generator, words: int = WORDS) -> np.ndarray:
    """Return (words, width) k-means centres of a sample from each (rows, columns, width) grid."""
    samples = [rng.choice(grid.reshape(-1, grid.shape[2]), _SAMPLES_PER_GRID) for grid in grids]
    distinct = np.unique(np.concatenate(samples).astype(np.float32), axis=0)
    seed = int(rng.integers(2**31))
    means = KMeans(min(words, len(distinct)), init="random", n_init=1, max_iter=20, random_state=seed)
    return means.fit(distinct).cluster_centers_


def pyramid_histograms(grid: np.ndarray, vocabulary: np.ndarray) -> np.ndarray:
    """Return (21, words): each word's share of the whole grid, of its 4 quarters and of its 16 cells."""
    rows, columns, width = grid.shape
    closeness = grid.reshape(-1, width).astype(np.float32) @ vocabulary.T - (vocabulary**2).sum(axis=1) / 2
    word, words = closeness.argmax(axis=1), len(vocabulary)
    levels = []
    for side in PYRAMID:
        cell = (np.arange(rows) * side // rows)[:, None] * side + np.arange(columns) * side // columns
        levels.append(np.bincount(cell.ravel() * words + word, minlength=side**2 * words))
    return (np.concatenate(levels).reshape(-1, words) / word.size).astype(np.float32)
