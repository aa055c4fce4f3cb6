"""Histograms of oriented gradients, in the 31-number form of Felzenszwalb et al. (2010)."""

import numpy as np
from numba import njit
from PIL import Image

SIDE = 256
CELL = 8
DIRECTIONS = 18
_CAP = 0.2


def hog(photo: Image.Image, side: int = SIDE) -> np.ndarray:
    """Compute HOG as (side / 8, side / 8, 31): 18 directions, 9 orientations and 4 energies for each cell."""
    side -= side % CELL
    pixels = np.asarray(photo.convert("RGB").resize((side, side), Image.Resampling.BILINEAR), np.float32)
    angles = np.arange(DIRECTIONS // 2) * 2 * np.pi / DIRECTIONS
    signed = _cell_histograms(pixels, np.cos(angles), np.sin(angles))[1:-1, 1:-1]
    unsigned = signed[..., : DIRECTIONS // 2] + signed[..., DIRECTIONS // 2 :]
    scales = _block_scales(unsigned)[..., None]
    directions, orientations = np.minimum(signed * scales, _CAP), np.minimum(unsigned * scales, _CAP)
    energies = directions.sum(axis=3).transpose(1, 2, 0) / np.float32(np.sqrt(DIRECTIONS))
    return np.concatenate([directions.sum(axis=0) / 2, orientations.sum(axis=0) / 2, energies], axis=2)


def two_by_two(cells: np.ndarray) -> np.ndarray:
    """Join each square of four neighbouring cells into one descriptor (HOG2x2)."""
    return np.concatenate(_corners(cells), axis=2)


def _corners(grid: np.ndarray) -> list[np.ndarray]:
    return [grid[:-1, :-1], grid[:-1, 1:], grid[1:, :-1], grid[1:, 1:]]


def _block_scales(unsigned: np.ndarray) -> np.ndarray:
    """Return (4, rows, columns): one over the norm of each 2 x 2 block that a cell is part of."""
    energy = np.pad((unsigned**2).sum(axis=2), 1, mode="edge")
    return np.stack(_corners(1 / np.sqrt(np.sum(_corners(energy), axis=0) + np.float32(1e-4))))


@njit(cache=True, nogil=True)
def _cell_histograms(pixels: np.ndarray, cosines: np.ndarray, sines: np.ndarray) -> np.ndarray:
    """Share each pixel's strongest colour gradient among its four nearest cells, padded by one cell."""
    side = len(pixels)
    cells = np.zeros((side // CELL + 2, side // CELL + 2, DIRECTIONS), np.float32)
    for y in range(1, side - 1):
        for x in range(1, side - 1):
            across = down = strongest = 0.0
            for colour in range(3):
                dx = pixels[y, x + 1, colour] - pixels[y, x - 1, colour]
                dy = pixels[y + 1, x, colour] - pixels[y - 1, x, colour]
                if dx * dx + dy * dy > strongest:
                    across, down, strongest = dx, dy, dx * dx + dy * dy
            direction, nearest = 0, 0.0
            for each in range(DIRECTIONS // 2):
                along = across * cosines[each] + down * sines[each]
                if abs(along) > abs(nearest) + 1e-9:  # a level edge lies midway between two directions
                    direction, nearest = each, along
            direction += DIRECTIONS // 2 * (nearest < 0)
            row, column, size = (y + 0.5) / CELL + 0.5, (x + 0.5) / CELL + 0.5, np.sqrt(strongest)
            top, left = int(row), int(column)
            lower, right = row - top, column - left
            cells[top, left, direction] += size * (1 - lower) * (1 - right)
            cells[top, left + 1, direction] += size * (1 - lower) * right
            cells[top + 1, left, direction] += size * lower * (1 - right)
            cells[top + 1, left + 1, direction] += size * lower * right
    return cells
