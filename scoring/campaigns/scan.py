"""The parts of a space-time scan: candidate areas and time windows, and sums over each pairing of the two."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from scoring.distances.straight import EARTH_RADIUS_M
from scoring.places import Places

DEPTH = 9  # halvings, so the smallest area holds about 1 in 512 images
DISC_SIZES = (1, 2, 3, 5, 7, 10, 14, 20, 28, 40, 56, 80, 112, 160, 224)  # in such cells
LEAST_BIN = 16  # pairs
MOST_NEIGHBOURS, NEXT_TO = 64, 9
FAR_AWAY_M = 1e8


@dataclass(frozen=True)
class Finding:
    area: np.ndarray  # a mask over the images
    rows: np.ndarray  # the suspect votes


class Areas:
    """Overlapping candidate areas of every size: discs of small cells, and any districts that are given."""

    def __init__(self, places: Places, districts: Sequence[np.ndarray] = ()) -> None:
        self.images = len(places)
        self._points = _plane_m(places)
        cell = _cell_of_each(self._points)
        centres = np.column_stack([np.bincount(cell, axis) / np.bincount(cell) for axis in self._points.T])
        cells, discs = [_ones(cell, np.arange(self.images), (len(centres), self.images))], [_discs(centres)]
        if len(districts):
            district = np.repeat(np.arange(len(districts)), [len(each) for each in districts])
            cells.append(_ones(district, np.concatenate(districts), (len(districts), self.images)))
            discs.append(sparse.identity(len(districts), dtype=np.float32))
        self._images_of_cells = sparse.vstack(cells, "csr")
        self._cells_of_areas = sparse.block_diag(discs, "csr")

    def members(self, area: int) -> np.ndarray:
        return (self._cells_of_areas[[area]] @ self._images_of_cells).toarray().ravel() > 0

    def sums(
        self, image: np.ndarray, time_bin: np.ndarray, weight: np.ndarray | None, bins: int
    ) -> np.ndarray:
        """Sum the weights for each time bin and area, or with no weights count."""
        values = np.ones(len(image), np.float32) if weight is None else weight.astype(np.float32)
        by_image = sparse.csr_array((values, (image, time_bin)), shape=(self.images, bins))
        return np.ascontiguousarray((self._cells_of_areas @ (self._images_of_cells @ by_image).toarray()).T)

    def reshape(self, seed: np.ndarray, gain: np.ndarray, neighbours: float) -> np.ndarray:
        """Grow or shrink `seed` to the connected images whose neighbourhood has a positive `gain`.

        A candidate area is a disc, and a campaign's target seldom is.
        """
        count = int(np.clip(neighbours, 2, MOST_NEIGHBOURS))
        ranks = np.arange(1, min(count, self.images) + 1)
        weight = 1 / np.sqrt(ranks)
        area, seen, frontier = np.full(self.images, False), seed.copy(), np.flatnonzero(seed)
        while len(frontier):
            near = self._tree.query(self._points[frontier], ranks)[1]
            near[:, 0] = frontier  # which another photo of the same spot may have displaced
            inside = gain[near] @ weight > 0
            area[frontier[inside]] = True
            frontier = np.unique(near[inside])
            frontier = frontier[~seen[frontier]]
            seen[frontier] = True
        if not area.any():
            return seed
        # At the edge, half of an image's neighbours speak against it, so there its own gain decides.
        return area | (self.widen(area) & (gain > max(gain[area].mean() / 2, 0)))

    def widen(self, area: np.ndarray) -> np.ndarray:
        """The area with the images next to it."""
        wider = area.copy()
        wider[self._tree.query(self._points[area], min(NEXT_TO, self.images))[1]] = True
        return wider

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self._points)


class Windows:
    """Overlapping spans of every length over rows in order of time.

    They are measured in rows and not in hours, so a slow campaign looks just like a quick one.
    """

    def __init__(self, rows: int, most_bins: int) -> None:
        self._bin_rows = max(LEAST_BIN, -(-rows // most_bins))
        self.bin = np.arange(rows) // self._bin_rows
        self.bins = -(-rows // self._bin_rows)
        lengths = np.unique(np.round(np.sqrt(2) ** np.arange(2 * self.bins.bit_length() + 1))).astype(int)
        spans = {
            (max(0, end - length), end)
            for length in lengths.tolist()
            for end in range(self.bins, 0, -max(1, length // 3))
        }
        self._start, self._end = np.array(sorted(spans)).T
        bins = np.arange(self.bins)
        self._bins_of_windows = ((bins >= self._start[:, None]) & (bins < self._end[:, None])).astype(
            np.float32
        )

    def sums(self, by_bin: np.ndarray) -> np.ndarray:
        """Sum over each window's bins, along the first axis."""
        return self._bins_of_windows @ by_bin

    def rows(self, window: int) -> np.ndarray:
        return (self.bin >= self._start[window]) & (self.bin < self._end[window])


def best_run(gain: np.ndarray) -> slice:
    """The consecutive entries with the highest sum."""
    running = np.r_[0, np.cumsum(gain)]
    end = int(np.argmax(running - np.minimum.accumulate(running)))
    return slice(int(np.argmin(running[: end + 1])), end)


def add_finding(findings: list[Finding], new: Finding, areas: Areas) -> None:
    """Append a finding, or merge it into one that it touches in both place and time."""
    for number, old in enumerate(findings):
        at_once = old.rows.min() <= new.rows.max() and new.rows.min() <= old.rows.max()
        if at_once and (old.area & areas.widen(new.area)).any():
            findings[number] = Finding(old.area | new.area, np.union1d(old.rows, new.rows))
            return
    findings.append(new)


def _plane_m(places: Places) -> np.ndarray:
    """Project to metres. Images with no position go in a row far away, in their given order."""
    placed = places.has_position
    points = np.column_stack([FAR_AWAY_M + np.arange(len(places)), np.zeros(len(places))])
    lat, lon = np.radians(places.lat[placed]), np.radians(places.lon[placed])
    if placed.any():
        points[placed] = EARTH_RADIUS_M * np.column_stack([lon * np.cos(np.median(lat)), lat])
    return points


def _cell_of_each(points: np.ndarray) -> np.ndarray:
    """The leaves of a k-d tree that halves each cell across its longer side, numbered from 0."""
    ranks, images = np.argsort(np.argsort(points.T, kind="stable")), np.arange(len(points))
    cell = np.zeros(len(points), np.int64)
    for _ in range(DEPTH):
        size = np.bincount(cell)
        spread = [np.bincount(cell, (x - np.bincount(cell, x)[cell] / size[cell]) ** 2) for x in points.T]
        order = np.argsort(cell * len(points) + ranks[np.argmax(spread, axis=0)[cell], images])
        place = np.empty_like(cell)
        place[order] = images - (np.cumsum(size) - size)[cell[order]]
        cell = 2 * cell + (2 * place >= size[cell])
    return np.unique(cell, return_inverse=True)[1]


def _discs(centres: np.ndarray) -> sparse.csr_array:
    """Which cells lie in each disc. Large discs barely differ from their neighbours, so they are fewer."""
    tree, discs = KDTree(centres), []
    for size in (size for size in DISC_SIZES if size <= max(1, len(centres) // 2)):
        near = tree.query(centres[:: max(1, size // 5)], np.arange(1, size + 1))[1]
        discs.append(_ones(np.repeat(np.arange(len(near)), size), near.ravel(), (len(near), len(centres))))
    return sparse.vstack(discs, "csr")


def _ones(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)
