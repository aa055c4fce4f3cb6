"""Fit many penalised pairwise logistic regressions at once, sharing each pass over the features."""

import numpy as np
from scipy import sparse

from scoring.votes import Votes

# What voters see in a photo and its features miss, in squared log-odds. Without a term for it,
# a photo with many votes would pull the weights toward whatever is peculiar to it.
PHOTO_VARIANCE = 0.3
_TOLERANCE, _MOST_STEPS = 1e-4, 100


def fit_votes(
    features: np.ndarray, votes: Votes, prior: np.ndarray, used: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Minimise, for each fit, the loss of its votes plus Σ w² / (2 prior) plus Σ u² / (2 PHOTO_VARIANCE).

    A photo's value is features · w + u, and a tie is half a win for each side. `features` is
    (photos, width), `prior` is (width, fits) and `used` is (votes, fits). Returns w and u, a column a fit.
    Conjugate gradients need few steps, because the caller's features are uncorrelated.
    """
    pairs, width = pair_matrix(votes, len(features)), features.shape[1]
    target = ((votes.outcome + 1) / 2).astype(np.float32)[:, None]
    precision = 1 / np.vstack(
        [prior, np.full((len(features), prior.shape[1]), PHOTO_VARIANCE)], dtype=np.float32
    )
    shown = abs(pairs).T @ used.astype(np.float32)
    squares = np.einsum("pw,pw->w", features, features) / len(features)
    scaling = 1 / (precision + 0.2 * np.vstack([np.outer(squares, shown.sum(axis=0)), shown]))
    values, direction, last = (np.zeros_like(precision) for _ in range(3))
    lead, last_size = np.zeros(used.shape, np.float32), np.full(prior.shape[1], np.inf, np.float32)
    for step in range(_MOST_STEPS):
        chance = (1 + np.tanh(lead / 2)) / 2
        by_photo = pairs.T @ ((chance - target) * used)
        gradient = np.vstack([features.T @ by_photo, by_photo]) + precision * values
        scaled = gradient * scaling
        size = _dot(gradient, scaled) + 1e-20
        if step == 0:
            first_size = size
        if (size <= _TOLERANCE * first_size).all():
            break
        direction = np.maximum(size - _dot(last, scaled), 0) / last_size * direction - scaled
        change = pairs @ (features @ direction[:width] + direction[width:])
        curvature = (
            np.maximum(chance * (1 - chance), 0.03) * used
        )  # the floor keeps the step from overshooting
        length = -_dot(gradient, direction) / (
            _dot(change * curvature, change) + _dot(direction * precision, direction) + 1e-20
        )
        values += length * direction
        lead += length * change
        last, last_size = gradient, size
    return values[:width], values[width:]


def pair_matrix(votes: Votes, photos: int) -> sparse.csr_array:
    """Return a (votes, photos) matrix with +1 for the left photo and -1 for the right."""
    signs, rows = np.repeat(np.array([1, -1], np.float32), len(votes)), np.tile(np.arange(len(votes)), 2)
    return sparse.csr_array((signs, (rows, np.r_[votes.left, votes.right])), shape=(len(votes), photos))


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("rc,rc->c", first, second)
