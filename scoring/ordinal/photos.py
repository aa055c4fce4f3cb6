"""Embeddings, reduced to the principal components that the prior uses."""

from typing import NamedTuple

import numpy as np

from scoring.ordinal.ballots import Order

MAX_COMPONENTS = 256
MAX_CELLS = 12_000_000  # images x components: this bounds the work of each solver step
SAMPLE_ROWS = 10_000
BATCH_ROWS = 8192


class Axes(NamedTuple):
    centre: np.ndarray
    whiten: np.ndarray  # (features, components)
    share: np.ndarray  # of the variance, per component


class Photos(NamedTuple):
    components: np.ndarray  # by rank, of unit variance; zero for an image without a photo
    present: np.ndarray
    share: np.ndarray


NO_AXES = Axes(np.zeros(0), np.zeros((0, 0), np.float32), np.zeros(0))


def with_photo(embeddings: np.ndarray) -> np.ndarray:
    return np.isfinite(embeddings.sum(axis=1, dtype=np.float32))


def find_axes(embeddings: np.ndarray | None, order: Order) -> Axes:
    """Find the leading principal components of the embeddings, from a sample of them."""
    if embeddings is None:
        return NO_AXES
    rows = order.image_at[with_photo(embeddings)[order.image_at]]
    if len(rows) < 3:
        return NO_AXES
    sample = embeddings[rows[:: len(rows) // SAMPLE_ROWS + 1]].astype(float)
    centre = sample.mean(axis=0)
    variance, axes = _principal(sample - centre)
    limit = np.clip(MAX_CELLS // len(embeddings), 32, MAX_COMPONENTS)
    variance = variance[variance > 1e-6 * variance[0] + 1e-12 * (centre @ centre)][:limit]
    whiten = axes[:, : len(variance)] / np.sqrt(variance)
    return Axes(centre, whiten.astype(np.float32), variance / variance.sum())


def project(embeddings: np.ndarray | None, axes: Axes, order: Order) -> Photos | None:
    """Project the embeddings onto the axes, in rank order."""
    if embeddings is None or not len(axes.share):
        return None
    present = with_photo(embeddings)[order.image_at]
    components = np.zeros((len(embeddings), len(axes.share)), np.float32)
    ranks = np.flatnonzero(present)
    for batch in np.array_split(ranks, len(ranks) // BATCH_ROWS + 1):
        components[batch] = (embeddings[order.image_at[batch]] - axes.centre.astype(np.float32)) @ axes.whiten
    return Photos(components, present, axes.share)


def _principal(centred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Variances, largest first, and their axes."""
    if len(centred) < centred.shape[1]:
        _, singular, axes = np.linalg.svd(centred, full_matrices=False)
        return singular**2 / len(centred), axes.T
    variance, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    return variance[::-1], axes[:, ::-1]
