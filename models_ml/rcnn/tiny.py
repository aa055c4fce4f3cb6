"""A built-in extractor that needs no download: one fixed convolution of colour and edge filters."""

from itertools import product
from pathlib import Path

import numpy as np

from models_ml.base.tensor_files import read_tensors, write_tensors
from models_ml.contract import Workspace
from models_ml.rcnn.extractor import Layout
from models_ml.registry import TINY, TINY_SIZE

_CELL_PX = 16


class TinyEngine:
    batch = 1

    def __init__(self, path: Path) -> None:
        tensors, header = read_tensors(path)
        self._filters = tensors["filters"]
        self.recipe = f"tiny {header['checksum']}"
        self.layout = Layout(
            TINY_SIZE, self._filters.shape[1], TINY_SIZE[1] // _CELL_PX, TINY_SIZE[0] // _CELL_PX
        )

    def __call__(self, pixels: np.ndarray, *, alone: bool) -> np.ndarray:
        return np.stack([self._features(photo.astype(np.float32) / 255) for photo in pixels])

    def _features(self, colour: np.ndarray) -> np.ndarray:
        padded = np.pad(colour, [(1, 1), (1, 1), (0, 0)], mode="edge")
        windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(0, 1))
        squared = np.einsum("yxc,yxc->yx", colour, colour)
        inputs = np.dstack([windows.reshape(*squared.shape, 27), squared, np.ones_like(squared)])
        by_cell = inputs.reshape(self.layout.rows, _CELL_PX, self.layout.columns, _CELL_PX, -1).swapaxes(1, 2)
        by_cell = by_cell.reshape(-1, _CELL_PX**2, inputs.shape[2])
        cells = np.sqrt([np.maximum(cell @ self._filters, 0).mean(axis=0) for cell in by_cell])
        return np.concatenate([cells.max(axis=0), cells.mean(axis=0), cells.ravel()])


def tiny_file(workspace: Workspace) -> Path:
    """Write the filters to a file like any extractor's, so that stored models survive changes to them."""
    filters = np.array([*_colour_filters(), *_edge_filters()], np.float32).T
    path = workspace.cache_dir / "extractors" / "tiny.safetensors"
    return write_tensors(path, {"filters": filters}, {"kind": TINY})


def _colour_filters() -> list[np.ndarray]:
    """Make filters for 1 - |colour - c|² / radius² over a grid of colours c: linear, given |colour|²."""
    radius, middle = 0.22, np.eye(9)[4]
    grid = map(np.array, product(np.linspace(0.08, 0.92, 5), repeat=3))
    return [np.r_[2 * np.kron(c, middle), -1, radius**2 - c @ c] / radius**2 for c in grid]


def _edge_filters() -> list[np.ndarray]:
    """Make filters for edges, lines and spots of either sign, in brightness and two opponent colours."""
    edge, line, flat = np.array([-1, 0, 1]), np.array([-1, 2, -1]), np.ones(3)
    shapes = [
        np.outer(a, b) for a, b in [(edge, flat), (flat, edge), (line, flat), (flat, line), (edge, edge)]
    ]
    shapes.append(np.outer(line, line))
    colours = np.array([[1, 1, 1], [2, -2, 0], [-1, -1, 2]]) / 3
    return [
        np.r_[sign * np.kron(colour, shape.ravel()), 0, -0.05]  # the bias hides JPEG noise
        for sign, colour, shape in product((1, -1), colours, shapes)
    ]
