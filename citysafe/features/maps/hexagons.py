"""Binning images into hexagons in Web Mercator. At level n, their radius is the world's width over 2**n."""

import numpy as np

from citysafe.features.maps.estimates import Members
from citysafe.features.maps.measures import Scores

COARSEST, FINEST = 5, 21
LEAST_IMAGES = 2.5  # to a hexagon, on average; finer hexagons would only repeat the points
ROOT_3 = np.sqrt(3)


def hexagons(scores: Scores, level: int) -> tuple[np.ndarray, np.ndarray, Members]:
    """The column and row of each hexagon that holds an image, and which images those are.

    Its centre is at (column * √3 / 2, row * 3 / 2) radii in Web Mercator, from the north-west corner.
    """
    lat = np.radians(np.clip(scores.lat[scores.placed], -85, 85))
    x = (scores.lon[scores.placed] / 360 + 0.5) * 2**level / (ROOT_3 / 2)
    y = (0.5 - np.arcsinh(np.tan(lat)) / (2 * np.pi)) * 2**level / 1.5
    # The centres are two rectangular grids, one with even numbers and one with odd.
    even, odd = 2 * np.rint(np.array([x, y]) / 2), 2 * np.floor(np.array([x, y]) / 2) + 1
    to_even, to_odd = (np.hypot((x - at[0]) * ROOT_3, (y - at[1]) * 3) for at in (even, odd))
    column, row = np.where(to_even <= to_odd, even, odd).astype(np.int64)
    cells, cell = np.unique(row << 32 | column, return_inverse=True)
    return cells & 0xFFFFFFFF, cells >> 32, Members(cell, scores.placed, len(cells))


def finest_level(scores: Scores) -> int:
    """The finest level at which the average hexagon holds `LEAST_IMAGES` images."""
    for level in range(FINEST, COARSEST, -1):
        if len(scores.placed) >= LEAST_IMAGES * hexagons(scores, level)[2].areas:
            return level
    return 16  # a few scattered images
