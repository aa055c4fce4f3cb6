"""Sites: images identified by position alone, so that cached distances survive a change of numbering."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scoring.distances.straight import cartesian_m, in_position_order, repeat_numbers
from scoring.places import Places

FARTHEST_FROM_STREET_M = 100.0


@dataclass(frozen=True)
class Sites:
    position: np.ndarray  # lat + lon * 1j, sorted; one entry per image, so positions may repeat

    @classmethod
    def of(cls, places: Places) -> tuple["Sites", np.ndarray]:
        """Return the sites, and the index of the image at each."""
        image = in_position_order(places)
        return cls(places.lat[image] + 1j * places.lon[image].astype(float)), image

    def __len__(self) -> int:
        return len(self.position)

    @cached_property
    def points(self) -> np.ndarray:
        return cartesian_m(self.position.real, self.position.imag)

    def rows_in(self, other: "Sites") -> np.ndarray:
        """Return each site's index in `other`, or -1."""
        row = np.searchsorted(other.position, self.position) + repeat_numbers(self.position)
        return np.where(row < np.searchsorted(other.position, self.position, side="right"), row, -1)
