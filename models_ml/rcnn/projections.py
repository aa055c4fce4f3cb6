"""Statistics that the head is built from: principal axes, starting detectors and regression weights."""

from dataclasses import dataclass

import numpy as np

from models_ml.rcnn.head import Detectors

ETAS = np.repeat([0, 0.1, 0.25, 0.5], 8)  # Porzi's m = 32 with η_B
CELL_WIDTH = 64
_MOST_ROWS = 5000
# Votes follow the main ways in which streets differ, so the prior favours those axes more than ridge does.
_MAIN_AXES_POWER = 0.2


@dataclass(frozen=True)
class Basis:
    """A linear projection of centred rows."""

    centre: np.ndarray
    axes: np.ndarray  # (width, axes)

    def project(self, rows: np.ndarray) -> np.ndarray:
        parts = (rows[start : start + 4096].astype(np.float32) for start in range(0, len(rows), 4096))
        return np.concatenate([(part - self.centre) @ self.axes for part in parts])

    def fold(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Convert weights (..., axes) on projected rows to weights and offsets on the original rows."""
        unprojected = weights @ self.axes.T
        return unprojected, -unprojected @ self.centre


def embedding_basis(embeddings: np.ndarray) -> Basis:
    """Find uncorrelated axes of the embeddings, with a total variance of one."""
    rows = embeddings[:: len(embeddings) // _MOST_ROWS + 1].astype(np.float32)
    centre, scale = rows.mean(axis=0), _scale(rows)
    variance, axes = _principal_axes((rows - centre) / scale)
    gain = variance**_MAIN_AXES_POWER
    return Basis(centre, axes * gain / np.sqrt(variance @ gain**2) / scale[:, None])


def cell_basis(cells: np.ndarray) -> Basis:
    """Find the main axes of (cells, channels), with a total variance of one."""
    centre, scale = cells.mean(axis=0), _scale(cells)
    variance, axes = _principal_axes((cells - centre) / scale)
    return Basis(centre, axes[:, :CELL_WIDTH] / np.sqrt(variance[:CELL_WIDTH].sum()) / scale[:, None])


def starting_detectors(cells: np.ndarray, random: np.random.Generator) -> Detectors:
    """Make a detector for each spherical k-means cluster of cells, firing on the nearest tenth of them."""
    filters = cells[random.choice(len(cells), len(ETAS))]
    for _ in range(10):
        filters = filters / (np.linalg.norm(filters, axis=1, keepdims=True) + 1e-9)
        members = np.eye(len(ETAS), dtype=np.float32)[(cells @ filters.T).argmax(axis=1)]
        filters = filters + members.T @ cells
    filters /= np.linalg.norm(filters, axis=1, keepdims=True) + 1e-9
    return Detectors(filters, -np.quantile(cells @ filters.T, 0.9, axis=0).astype(np.float32), ETAS)


def local_weights(mean_cells: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Regress the values on photos' mean cells, with enough ridge penalty to apply to single cells."""
    rows = mean_cells.astype(np.float32)
    scale = _scale(rows)
    rows = (rows - rows.mean(axis=0)) / scale
    weights = np.linalg.solve(
        rows.T @ rows + len(rows) * np.eye(len(scale), dtype=np.float32), rows.T @ values
    )
    fitted = rows @ weights
    return weights * (fitted @ values) / (fitted @ fitted + 1e-12) / scale  # the shrinkage is undone


def slopes(columns: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the slope of the values against each column alone."""
    centred = columns - columns.mean(axis=0)
    return values @ centred / ((centred**2).sum(axis=0) + 1e-9)


def _scale(rows: np.ndarray) -> np.ndarray:
    """Return standard deviations, with a floor so that a nearly silent channel is not amplified."""
    deviation = rows.std(axis=0)
    return np.maximum(deviation, 0.1 * deviation.mean() + 1e-9)


def _principal_axes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    wide = rows.shape[1] > len(rows)
    values, vectors = np.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
    kept = np.flatnonzero(values >= 1e-5 * values[-1])[::-1]
    values, vectors = np.maximum(values[kept], 1e-12), vectors[:, kept]
    return values / len(rows), rows.T @ vectors / np.sqrt(values) if wide else vectors
