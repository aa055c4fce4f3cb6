"""Local self-similarity (Shechtman and Irani, 2007): where each small patch recurs around itself."""

from functools import cache

import numpy as np
from numba import njit
from PIL import Image

SIDE = 140
RADIUS = 20
PATCH = 5
RINGS, SECTORS = 3, 10
NOISE = PATCH**2 * 36  # the squared difference between two patches that differ by sensor noise alone


def self_similarity(photo: Image.Image, side: int = SIDE, radius: int = RADIUS) -> np.ndarray:
    """Compute each patch's best match in three rings of ten sectors, as (side / 5, side / 5, 30).

    A match is exp(-d / v), scaled so that the best is 1. d is the sum of squared differences, and v the
    largest d among the patch's eight one-pixel shifts, or `NOISE` if that is more.
    """
    grey = np.asarray(photo.convert("L").resize((side, side), Image.Resampling.BILINEAR), np.float32)
    padded = np.pad(grey, radius, mode="edge")
    shifts = np.array([(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1) if y or x])
    variance = np.maximum(_least_differences(padded, radius, shifts, np.arange(8)).max(axis=0), NOISE)
    least = _least_differences(padded, radius, *log_polar_bins(radius))
    return np.exp((least.min(axis=0) - least) / variance).transpose(1, 2, 0)


@cache
def log_polar_bins(radius: int) -> tuple[np.ndarray, np.ndarray]:
    """Return every offset (down, across) within the radius, and its bin. Ring radii double."""
    offsets = np.mgrid[-radius : radius + 1, -radius : radius + 1].reshape(2, -1).T
    distance = np.hypot(*offsets.T)
    ring = np.searchsorted(radius / 2.0 ** np.arange(RINGS)[::-1], distance)
    sector = np.floor(np.arctan2(*offsets.T) / (2 * np.pi) * SECTORS).astype(int) % SECTORS
    inside = (distance > 0) & (ring < RINGS)
    return np.ascontiguousarray(offsets[inside]), (ring * SECTORS + sector)[inside]


@njit(cache=True, nogil=True)
def _least_differences(padded: np.ndarray, margin: int, offsets: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """Find each patch's least squared difference in each bin, with one vectorised pass for each offset."""
    patches = (len(padded) - 2 * margin) // PATCH
    least = np.full((bins.max() + 1, patches, patches), np.inf, np.float32)
    columns = np.empty(patches * PATCH, np.float32)
    for index in range(len(offsets)):
        down, across = offsets[index, 0], offsets[index, 1]
        for row in range(patches):
            columns[:] = 0
            for y in range(margin + row * PATCH, margin + (row + 1) * PATCH):
                here, there = padded[y, margin:], padded[y + down, margin + across :]
                for x in range(len(columns)):
                    columns[x] += (here[x] - there[x]) * (here[x] - there[x])
            best = least[bins[index], row]
            for column in range(patches):
                total = np.float32(0)
                for x in range(PATCH):
                    total += columns[column * PATCH + x]
                best[column] = min(best[column], total)
    return least
