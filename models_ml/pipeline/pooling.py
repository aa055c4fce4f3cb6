"""η-pooling (Porzi et al., 2015, section 3.2.2): the mean of the 1 + ⌈η(n - 1)⌉ largest of n responses."""

from collections.abc import Sequence

import numpy as np


def rank_weights(etas: Sequence[float], cells: int) -> np.ndarray:
    """Return (detectors, cells) weights: for a detector's largest response, its second, and so on."""
    # Rounded first, or 0.1 * 30 would have a ceiling of 4.
    counts = 1 + np.ceil(np.round(np.asarray(etas, dtype=float) * (cells - 1), 9))[:, None]
    return ((np.arange(cells) < counts) / counts).astype(np.float32)


def pooled_shares(responses: np.ndarray, etas: Sequence[float]) -> np.ndarray:
    """Return each cell's share of its detector's pooled value. `responses` is (..., detectors, cells)."""
    shares = np.empty_like(responses)
    np.put_along_axis(shares, np.argsort(-responses), rank_weights(etas, responses.shape[-1]), axis=-1)
    return shares * responses


def eta_pool(responses: np.ndarray, etas: Sequence[float]) -> np.ndarray:
    return (np.sort(responses)[..., ::-1] * rank_weights(etas, responses.shape[-1])).sum(axis=-1)
