"""Neighbours by straight-line distance."""

import numpy as np
import scipy  # its submodules load on first use, which keeps processes quick to start

from scoring.places import Neighbours, Places

EARTH_RADIUS_M = 6_371_008.8
# Images at one spot are set this far apart in a row, so that each links to those beside it in the row
# and no image collects a link from all the others.
NUDGE_M = 1e-6


def cartesian_m(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """Convert to (n, 3) points in metres. At walking range, chords match arcs anywhere on the globe."""
    lat, lon = np.radians(lat), np.radians(lon)
    return EARTH_RADIUS_M * np.column_stack(
        [np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]
    )


def straight_neighbours(places: Places, *, radius_m: float, count: int) -> Neighbours:
    """Link each image to its `count` nearest within `radius_m`. This is the default `NeighbourFinder`."""
    placed = in_position_order(places)
    points = cartesian_m(places.lat[placed], places.lon[placed])
    found, distance_m = nearest_points(points, np.arange(len(placed)), radius_m=radius_m, count=count)
    return Neighbours(*link_once(placed, found, distance_m))


def in_position_order(places: Places) -> np.ndarray:
    """Sort the images that have a position by position and date, so that numbering never breaks a tie."""
    placed = np.flatnonzero(places.has_position)
    return placed[np.lexsort((places.year[placed], places.lon[placed], places.lat[placed]))]


def repeat_numbers(values: np.ndarray) -> np.ndarray:
    """Number the rows 0, 1, 2... within each run of equal rows."""
    rows = np.arange(len(values))
    starts_run = np.any(values != np.roll(values, 1, axis=0), axis=tuple(range(1, values.ndim)))
    return rows - np.maximum.accumulate(rows * starts_run)


def nearest_points(
    points: np.ndarray, origins: np.ndarray, *, radius_m: float, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Find each origin's nearest points, as (origins, count) arrays of rows and of distances.

    `points` must be in position order. A distance is inf where there is no neighbour.
    """
    repeat = repeat_numbers(points)
    nudged = points * (1 + NUDGE_M * repeat[:, None] / EARTH_RADIUS_M)  # upwards, which lengthens no link
    tree = scipy.spatial.KDTree(nudged, balanced_tree=False)
    distance_m, found = tree.query(nudged[origins], k=np.arange(2, count + 2), distance_upper_bound=radius_m)
    stacked = np.flatnonzero(repeat[origins] | np.append(repeat[1:], 0)[origins])
    same_spot = (points[found[stacked] % max(len(points), 1)] == points[origins[stacked], None]).all(axis=2)
    distance_m[stacked] = np.where(same_spot & np.isfinite(distance_m[stacked]), 0, distance_m[stacked])
    return found, distance_m


def link_once(
    image: np.ndarray, found: np.ndarray, distance_m: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Turn lists of nearest rows into unique pairs of images, lower number first, with their distances."""
    linked = np.isfinite(distance_m) & (found != np.arange(len(image))[:, None])
    origin, other = np.repeat(np.arange(len(image)), linked.sum(axis=1)), found[linked].astype(np.int64)
    # The last bit picks the same one of a pair's two listings, however the images are numbered.
    key = (np.minimum(origin, other) * len(image) + np.maximum(origin, other)) * 2 + (origin > other)
    order = np.argsort(key)
    once = order[np.diff(key[order] // 2, prepend=-1) > 0]
    ends = image[origin[once]], image[other[once]]
    return np.minimum(*ends), np.maximum(*ends), distance_m[linked][once]
