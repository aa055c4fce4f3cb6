"""Where images are, and which lie near each other."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np


@dataclass(frozen=True)
class Places:
    """Where and when each image was taken; NaN where that is unknown."""

    lat: np.ndarray
    lon: np.ndarray
    year: np.ndarray  # fractional, such as 2019.5

    def __len__(self) -> int:
        return len(self.lat)

    @property
    def has_position(self) -> np.ndarray:
        return np.isfinite(self.lat) & np.isfinite(self.lon)

    @classmethod
    def unknown(cls, images: int) -> Places:
        return cls(*np.full((3, images), np.nan))


@dataclass(frozen=True)
class Neighbours:
    """Pairs of nearby images, each listed once with `first < second`."""

    first: np.ndarray
    second: np.ndarray
    distance_m: np.ndarray
    kind: Literal["straight", "walking"] = "straight"


class NeighbourFinder(Protocol):
    def __call__(self, places: Places, *, radius_m: float, count: int) -> Neighbours:
        """Link each image to its `count` nearest others within `radius_m`."""
