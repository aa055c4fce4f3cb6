"""The synthetic city of Costa (2019), section 5.3, with a control for how rough it is."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from scoring.base import checks
from scoring.base.errors import InputError
from scoring.distances.straight import EARTH_RADIUS_M
from scoring.places import Places

SPACING_M = 333.0
BUMPS_PER_IMAGE = 400 / 2544
BUMP_WIDTH_M = (400.0, 1200.0)
BUMP_HEIGHT = (0.2, 1.0)
FIRST_YEAR, YEARS, YEARLY_DRIFT = 2015, 5, 1 / 3
CENTRE_LAT, CENTRE_LON = 40.72, -73.92


@dataclass(frozen=True)
class City:
    places: Places
    truth: np.ndarray  # 0 to 10


def simulate_city(images: int = 2544, *, roughness: float = 0.0, rng: np.random.Generator) -> City:
    """Place images on a grid under overlapping Gaussian bumps, each photographed in one of five years.

    `roughness` is the share of the variance that is replaced by a term of each image's own. The total
    variance stays the same, so voters find a rough city as easy to judge as a smooth one.
    """
    if images < 1:
        raise InputError(f"A city needs at least one image, not {images}.")
    checks.require_count("images", images)
    if not 0 <= roughness <= 1:
        raise InputError(f"Roughness is a share between 0 and 1, not {roughness}.")
    points_m = _grid_m(images)
    age = rng.integers(YEARS, size=images)
    smooth = _rescale(_bumps(points_m, rng)) + rng.normal(scale=YEARLY_DRIFT * np.sqrt(age))
    own = rng.normal(scale=smooth.std(), size=images)
    truth = smooth.mean() + np.sqrt(1 - roughness) * (smooth - smooth.mean()) + np.sqrt(roughness) * own
    return City(_places(points_m, FIRST_YEAR + 0.5 + age), np.clip(truth, 0, 10))


def _grid_m(images: int) -> np.ndarray:
    points = SPACING_M * np.column_stack(np.divmod(np.arange(images), int(np.ceil(np.sqrt(images)))))
    return points - points.mean(axis=0)


def _bumps(points_m: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    count = max(1, round(BUMPS_PER_IMAGE * len(points_m)))
    centres = rng.uniform(points_m.min(axis=0), points_m.max(axis=0), size=(count, 2))
    widths, heights = rng.uniform(*BUMP_WIDTH_M, count), rng.uniform(*BUMP_HEIGHT, count)
    tree, total = KDTree(points_m), np.zeros(len(points_m))
    for centre, width, height in zip(centres, widths, heights, strict=True):
        near = tree.query_ball_point(centre, 4 * width)
        total[near] += height * np.exp(-((points_m[near] - centre) ** 2).sum(axis=1) / (2 * width**2))
    return total


def _rescale(values: np.ndarray) -> np.ndarray:
    span = np.ptp(values)
    return 10 * (values - values.min()) / span if span else np.full(len(values), 5.0)


def _places(points_m: np.ndarray, year: np.ndarray) -> Places:
    north, east = np.degrees(points_m.T / EARTH_RADIUS_M)
    return Places(CENTRE_LAT + north, CENTRE_LON + east / np.cos(np.radians(CENTRE_LAT)), year)
