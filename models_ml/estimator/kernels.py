"""The estimator's kernels as explicit features, so that no photos-by-photos matrix is ever built."""

import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np

REPORTS, EVENTS = "reports", "events"
_KNOTS = np.linspace(0, 1, 49) ** 2  # close together near 0, where most shares lie
_ROWS_AT_ONCE = 1024


def intersection_features(histograms: np.ndarray) -> np.ndarray:
    """Map histograms to features whose inner product is Eq. 12, Σ min(x_i, y_i) (Maji and Berg, 2009).

    A term is exact unless both shares lie between the same two knots, and then at most 0.011 too small.
    """
    widths = np.diff(_KNOTS)
    filled = np.clip((histograms[:, :, None] - _KNOTS[:-1]) / widths, 0, 1)
    return (filled * np.sqrt(widths)).reshape(len(histograms), -1)


@dataclass(frozen=True)
class Block:
    """One kernel's features, a float16 row for each photo; all NaN where the photo lacks this input."""

    values: np.ndarray
    by_range: bool = True  # whether Eq. 10 applies; histograms are only centred

    @cached_property
    def known(self) -> np.ndarray:
        return np.isfinite(self.values[:, 0])

    def scaling(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """Return Eq. 10's mean and 1 / range over these rows, and the mean K(x, x) that results."""
        rows = rows[self.known[rows]]
        total, squares, width = 0.0, 0.0, self.values.shape[1]
        low, high = np.full(width, np.inf), np.full(width, -np.inf)
        if not len(rows):
            return np.zeros(width), np.zeros(width), 0.0
        for some in self.chunks(rows):
            total += some.sum(axis=0, dtype=float)
            squares += np.einsum("pf,pf->f", some, some, dtype=float)
            low, high = np.minimum(low, some.min(axis=0)), np.maximum(high, some.max(axis=0))
        mean = np.asarray(total) / len(rows)
        scale = np.divide(1, high - low if self.by_range else 1, out=np.zeros(width), where=high > low)
        return mean, scale, float((np.asarray(squares) / len(rows) - mean**2) @ scale**2)

    def chunks(self, rows: np.ndarray) -> Iterable[np.ndarray]:
        starts = range(0, len(rows), _ROWS_AT_ONCE)
        return (self.values[rows[start : start + _ROWS_AT_ONCE]].astype(np.float32) for start in starts)


Blocks = Mapping[str, Block]


@dataclass(frozen=True)
class Regression:
    """A fitted regression. Σ_m (x_m - centre_m) · weights_m is a photo's lead over the average one."""

    centres: Mapping[str, np.ndarray]
    weights: Mapping[str, np.ndarray]
    kernel_weights: Mapping[str, float]

    def term(self, kernel: str, features: np.ndarray) -> np.ndarray:
        """Return one kernel's part of the lead. A missing input counts as average."""
        return np.nan_to_num((features - self.centres[kernel]) @ self.weights[kernel])

    def lead(self, blocks: Blocks, rows: np.ndarray) -> np.ndarray:
        terms = [[self.term(name, some) for some in blocks[name].chunks(rows)] for name in self.weights]
        return np.sum([np.concatenate([np.empty(0), *parts]) for parts in terms], axis=0)


def memory_mapped(rows: Iterable[np.ndarray], count: int, folder: Path) -> np.ndarray:
    """Write the rows to a temporary file and memory-map it, so that they need not fit in memory."""
    folder.mkdir(parents=True, exist_ok=True)
    first = next(rows := iter(rows))
    with tempfile.TemporaryFile(dir=folder) as file:
        file.writelines(row.astype(np.float16).tobytes() for row in chain([first], rows))
        file.flush()
        return np.asarray(np.memmap(file, np.float16, "r", shape=(count, len(first))))
