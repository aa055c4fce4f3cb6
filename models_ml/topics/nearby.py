"""Average the topics of the reports around a place."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

NEAREST, RADIUS_M = 10, 200.0


@dataclass(frozen=True)
class PlacedTopics:
    """The positions and topics of reports, without their text."""

    lat: np.ndarray
    lon: np.ndarray
    shares: np.ndarray  # (reports, topics); NaN for a report without topics

    def around(self, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
        """Return the mean topics of each place's 10 nearest reports within 200 m, or NaN if none.

        Reports that share a position count with their common mean, so their order in a file has no effect.
        """
        from scoring.distances.straight import cartesian_m

        tree, counts, means = self._sites
        histograms = np.full((len(lat), self.shares.shape[1]), np.nan)
        placed = np.flatnonzero(np.isfinite(lat + lon))
        _, sites = tree.query(cartesian_m(lat[placed], lon[placed]), NEAREST, distance_upper_bound=RADIUS_M)
        taken = np.diff(np.minimum(counts[sites].cumsum(axis=1), NEAREST), axis=1, prepend=0)
        with np.errstate(invalid="ignore"):
            histograms[placed] = np.einsum("ps,pst->pt", taken, means[sites]) / taken.sum(axis=1)[:, None]
        return histograms

    @cached_property
    def _sites(self) -> tuple[Any, np.ndarray, np.ndarray]:
        """Index the distinct positions, with counts and mean topics. An empty last one means no match."""
        from scipy.spatial import KDTree

        from scoring.distances.straight import cartesian_m

        known = np.isfinite(self.shares[:, 0])
        positions, site = np.unique((self.lat + 1j * self.lon)[known], return_inverse=True)
        counts = np.bincount(site, minlength=len(positions) + 1)
        sums = np.column_stack([np.bincount(site, topic, len(counts)) for topic in self.shares[known].T])
        tree = KDTree(cartesian_m(positions.real, positions.imag))
        return tree, counts, sums / np.maximum(counts, 1)[:, None]
