"""Estimating the score at any place near the images. It avoids numba, since web processes load it."""

from typing import NamedTuple

import numpy as np
import scipy  # its submodules load on first use, which keeps processes quick to start

from scoring.base import checks
from scoring.distances.straight import cartesian_m
from scoring.places import Places
from scoring.problem import State
from scoring.scale import Calibration

INTERVAL_Z = 1.6449  # 90% of a normal distribution lies within this many standard deviations
NEAREST = 8
REACH_M = (250.0, 5000.0)  # the least and most that counts as near; in between, two spacings of the images
SAME_VIEW_M = 15.0  # within about this of an image, a place looks as the image does


class Estimate(NamedTuple):
    score: float
    low: float | None = None
    high: float | None = None


class Surface:
    """Interpolates one run's scores. All arguments list the images in the order of the fit."""

    def __init__(self, places: Places, fit_state: State, score: np.ndarray, calibration: Calibration) -> None:
        score = checks.numbers("score", score)
        checks.require_same_length("image", places=places, score=score, fit_state=fit_state.get("field"))
        self._placed = np.flatnonzero(places.has_position)
        self._state, self._score, self._calibration = fit_state, score, calibration
        positions = places.lat[self._placed] + 1j * places.lon[self._placed]
        # Photos of one spot count as one, so that a crowd of them cannot hide every other neighbour.
        spots, self._spot, self._photos = np.unique(positions, return_inverse=True, return_counts=True)
        self._tree = scipy.spatial.KDTree(cartesian_m(spots.real, spots.imag), balanced_tree=False)
        self.reach_m = self._reach_m()
        self._scores = self._by_spot(self._score)
        self._layers = self._field_layers(fit_state) if "field" in fit_state else None

    def at(self, lat: float, lon: float) -> Estimate | None:
        """Estimate what a photo taken at this point would score, or return None if no image is near."""
        if not (abs(lat) <= 90 and np.isfinite(lon)):
            return None
        point = cartesian_m(np.array([lat]), np.array([lon]))[0]
        distance_m, spots = self._tree.query(point, k=NEAREST, distance_upper_bound=self.reach_m)
        near = np.isfinite(distance_m)
        if not near[0]:
            return None
        distance_m, spots = distance_m[near], spots[near]
        # Steep weights, so that the nearer bank of a river decides.
        weight = np.maximum(distance_m, 1e-3) ** -3
        weight /= weight.sum()
        if self._layers is None:
            return Estimate(float(weight @ self._scores[spots]))
        return self._from_field(weight @ self._layers[spots], distance_m[0], weight @ weight)

    def _from_field(self, layers: np.ndarray, nearest_m: float, concentration: float) -> Estimate:
        lead, variance, field, field_variance = layers
        field_prior, own_prior, range_m = self._state["field_prior"]
        # Far from all images the field fades to the average; among several it is hemmed in.
        kept = 0.5 ** (concentration * (nearest_m / max(range_m, 1.0)) ** 2)
        unseen = own_prior + kept**2 * field_variance + (1 - kept**2) * field_prior
        same = np.exp(-((nearest_m / SAME_VIEW_M) ** 2))
        raw = self._calibration.centre + same * lead + (1 - same) * kept * field
        margin = INTERVAL_Z * np.sqrt(same**2 * variance + (1 - same**2) * unseen)
        return Estimate(*self._calibration.score(raw + margin * np.array([0, -1, 1])).tolist())

    def _field_layers(self, state: State) -> np.ndarray:
        layers = (
            state["raw"] - self._calibration.centre,
            state["variance"],
            state["field"],
            state["field_variance"],
        )
        return np.column_stack([self._by_spot(layer) for layer in layers])

    def _by_spot(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._spot, values[self._placed], len(self._photos)) / self._photos

    def _reach_m(self) -> float:
        if self._tree.n < 3:
            return REACH_M[0]
        spacing_m = self._tree.query(self._tree.data[:: self._tree.n // 1000 + 1], k=[2])[0]
        return float(np.clip(2 * np.median(spacing_m), *REACH_M))
