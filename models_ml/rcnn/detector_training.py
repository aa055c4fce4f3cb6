"""Train the detectors on the votes, with the rest of the model fixed."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from models_ml.pipeline.pooling import pooled_shares
from models_ml.rcnn.head import Detectors
from scoring.votes import Votes

_BATCH_VOTES = 256
_RATE = 0.01


@dataclass(frozen=True)
class DetectorTerm:
    """The detectors' term in the raw value."""

    detectors: Detectors
    output: np.ndarray

    def values(self, cells: np.ndarray) -> np.ndarray:
        return self.detectors.pooled(cells) @ self.output


def refine(
    start: DetectorTerm, cells: np.ndarray, rest: np.ndarray, votes: Votes, random: np.random.Generator
) -> Iterator[DetectorTerm]:
    """Yield the detectors after each pass of Adam over the votes. `rest` is each photo's other terms."""
    values = np.column_stack([start.detectors.filters, start.detectors.biases])
    mean, square, steps = np.zeros_like(values), np.zeros_like(values), 0
    current = start
    while True:
        order = random.permutation(len(votes))
        for rows in np.array_split(order, len(order) // _BATCH_VOTES + 1) if len(order) else []:
            slope, steps = gradient(current, cells, rest, votes.take(rows)), steps + 1
            mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * slope**2
            # One step size for all, so that a filter moves most along the axes with most to gain.
            values = values - _RATE * mean / (1 - 0.9**steps) / (
                np.sqrt(square.mean() / (1 - 0.99**steps)) + 1e-12
            )
            current = DetectorTerm(
                Detectors(values[:, :-1], values[:, -1], start.detectors.etas), start.output
            )
        yield current


def gradient(pooled: DetectorTerm, cells: np.ndarray, rest: np.ndarray, votes: Votes) -> np.ndarray:
    """Return the mean vote loss's gradient: a row for each detector, its filter's and then its bias's."""
    photos, sides = np.unique(np.r_[votes.left, votes.right], return_inverse=True)
    seen = cells[photos].astype(np.float32, copy=False)
    responses = pooled.detectors.responses(seen)
    shares = pooled_shares(responses, pooled.detectors.etas.tolist())
    left, right = (rest[photos] + shares.sum(axis=2) @ pooled.output)[sides].reshape(2, -1)
    error = (expit(left - right) - (votes.outcome + 1) / 2) / len(votes)
    by_detector = np.outer(np.bincount(sides, np.r_[error, -error]), pooled.output).astype(np.float32)
    by_cell = shares / np.maximum(responses, 1e-20) * by_detector[:, :, None]
    return np.column_stack([(by_cell @ seen).sum(axis=0), by_cell.sum(axis=(0, 2))])
