"""Neighbours by walking distance on a street network."""

from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from scoring.distances.cache import DiskCache
from scoring.distances.network import StreetNetwork
from scoring.distances.search import OFF_NETWORK, nearest_by_street, snap
from scoring.distances.sites import Sites
from scoring.distances.straight import link_once, nearest_points
from scoring.places import Neighbours, Places

Table = dict[str, np.ndarray]  # a row per site: position, segment, share, found, distance_m


class WalkingNeighbours:
    """A `NeighbourFinder` on a street network. Images far from every street are linked by straight lines."""

    def __init__(self, network: StreetNetwork, cache_dir: str | Path | None = None) -> None:
        self._network, self._cache = network, DiskCache(cache_dir)
        self._latest: tuple[object, Table | None] = (None, None)  # cross-validation asks again and again

    def __call__(self, places: Places, *, radius_m: float, count: int) -> Neighbours:
        sites, image = Sites.of(places)
        key = (self._network.digest, float(radius_m), int(count))
        latest_key, table = self._latest
        table = (table if key == latest_key else self._cache.load(key)) or _blank(sites.position[:0], count)
        if not np.array_equal(table["position"], sites.position):
            table = self._updated(table, sites, float(radius_m), count)
            self._cache.save(key, table)
        self._latest = key, table
        links = link_once(image, table["found"], table["distance_m"].astype(float))
        return Neighbours(*links, kind="walking" if (table["segment"] != OFF_NETWORK).any() else "straight")

    def on_streets(self, places: Places) -> np.ndarray:
        """Mark the images that are near enough to a street to get walking distances."""
        sites, image = Sites.of(places)
        near = np.zeros(len(places), bool)
        near[image] = snap(self._network, sites.position)[0] != OFF_NETWORK
        return near

    def _updated(self, earlier: Table, sites: Sites, radius_m: float, count: int) -> Table:
        """Update a cached table, searching again only from sites within reach of one that came or went."""
        earlier_sites, table = Sites(earlier["position"]), _blank(sites.position, count)
        was, now = sites.rows_in(earlier_sites), earlier_sites.rows_in(sites)
        known = was >= 0
        for column in table:
            table[column][known] = earlier[column][was[known]]
        table["found"][known] = now[table["found"][known]].clip(0)
        table["segment"][~known], table["share"][~known] = snap(self._network, sites.position[~known])
        changes = np.unique(np.r_[sites.position[~known], earlier_sites.position[now < 0]])
        stale = np.isfinite(
            KDTree(Sites(changes).points).query(sites.points, distance_upper_bound=radius_m + 1)[0]
        )
        self._search(table, sites, stale, radius_m, count)
        return table

    def _search(self, table: Table, sites: Sites, stale: np.ndarray, radius_m: float, count: int) -> None:
        off_network, snapped = table["segment"] == OFF_NETWORK, (table["segment"], table["share"])
        walk, fly = np.flatnonzero(stale & ~off_network), np.flatnonzero(stale & off_network)
        for rows, (found, distance_m) in [
            (
                walk,
                nearest_by_street(self._network, sites.points, snapped, walk, radius_m=radius_m, count=count),
            ),
            (fly, nearest_points(sites.points, fly, radius_m=radius_m, count=count)),
        ]:
            table["found"][rows], table["distance_m"][rows] = found * np.isfinite(distance_m), distance_m


def _blank(position: np.ndarray, count: int) -> Table:
    return {
        "position": position.copy(),
        "segment": np.full(len(position), OFF_NETWORK),
        "share": np.zeros(len(position)),
        "found": np.zeros((len(position), count), np.int32),
        "distance_m": np.full((len(position), count), np.inf, np.float32),
    }
