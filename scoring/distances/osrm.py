"""Neighbours by walking distance from an OSRM server."""

import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from scoring.base.http import RetryPolicy, ServiceError, check_address, request_json
from scoring.distances.cache import DiskCache
from scoring.distances.sites import FARTHEST_FROM_STREET_M, Sites
from scoring.distances.straight import link_once, nearest_points, repeat_numbers
from scoring.places import Neighbours, Places

TABLE_SIDE = 100  # OSRM's default --max-table-size
CANDIDATES_PER_NEIGHBOUR = 2
FASTEST_WALK_M_S = 2.5
UNROUTED = -1.0  # in place of a distance, where an end is far from every street
RETRY_POLICY = RetryPolicy()
PUBLIC_HOSTS = ("routing.openstreetmap.de", "router.project-osrm.org")  # they allow a request a second


def osrm_table(
    url: str, sources: np.ndarray, destinations: np.ndarray, *, retry_policy: RetryPolicy = RETRY_POLICY
) -> np.ndarray:
    """Fetch metres between positions (lat + lon * 1j): inf with no route, UNROUTED far from a street."""
    if check_address("OSRM", url).host in PUBLIC_HOSTS:
        time.sleep(1)
    answer = request_json(
        "OSRM", _table_url(url, sources, destinations), retry_policy=retry_policy, answers=(200, 400)
    )
    # The server may have a lower cap than the default.
    if answer.get("code") == "TooBig" and max(len(sources), len(destinations)) > 1:
        axis = int(len(destinations) > len(sources))
        halves = np.array_split((sources, destinations)[axis], 2)
        tables = [(sources, half) if axis else (half, destinations) for half in halves]
        return np.concatenate(
            [osrm_table(url, *table, retry_policy=retry_policy) for table in tables], axis=axis
        )
    if answer.get("code") != "Ok":
        reason = f"{answer.get('code', 'no code')}, {answer.get('message', 'no message')}"[:200]
        raise ServiceError(
            f"The OSRM server refused ({reason}). Check its address and that it has this city's map."
        )
    try:
        distance_m, seconds = (
            np.array(answer[name], float).reshape(len(sources), len(destinations))
            for name in ("distances", "durations")
        )
        far = _far(sources, answer["sources"])[:, None] | _far(destinations, answer["destinations"])
    except (KeyError, TypeError, ValueError) as error:
        raise ServiceError(
            "The server's answer is no OSRM distance table. Check its address and version."
        ) from error
    _check_pace(distance_m, seconds)
    return np.where(far, UNROUTED, np.where(np.isnan(distance_m), np.inf, np.abs(distance_m)))


class OsrmNeighbours:
    """A `NeighbourFinder` that routes to each image's straight-line neighbours, and caches every pair."""

    def __init__(
        self, url: str, cache_dir: str | Path | None = None, *, retry_policy: RetryPolicy = RETRY_POLICY
    ) -> None:
        check_address("OSRM", url)
        self._url, self._cache, self._patience = url, DiskCache(cache_dir), retry_policy

    def __call__(self, places: Places, *, radius_m: float, count: int) -> Neighbours:
        sites, image = Sites.of(places)
        found, straight_m = nearest_points(
            sites.points, np.arange(len(sites)), radius_m=radius_m, count=CANDIDATES_PER_NEIGHBOUR * count
        )
        spots, spot = np.unique(sites.position, return_inverse=True)
        apart = np.isfinite(straight_m) & (straight_m > 0)
        ends = spot[np.nonzero(apart)[0]], spot[found[apart]]
        routed_m = np.full(found.shape, UNROUTED)
        routed_m[apart] = self._routes(Sites(spots), np.minimum(*ends) * len(spots) + np.maximum(*ends))
        distance_m = np.maximum(routed_m, straight_m)
        distance_m[distance_m > radius_m] = np.inf
        nearest = np.argsort(distance_m, kind="stable")[:, :count]
        links = link_once(
            image, *(np.take_along_axis(table, nearest, axis=1) for table in (found, distance_m))
        )
        return Neighbours(*links, kind="walking" if (routed_m != UNROUTED).any() else "straight")

    def _routes(self, spots: Sites, wanted: np.ndarray) -> np.ndarray:
        """Return the distance of each wanted pair of spots, encoded as `first * len(spots) + second`."""
        known, known_m = self._cached(spots)
        pairs, pair = np.unique(np.r_[known, wanted], return_inverse=True)
        distance_m = np.full(len(pairs), np.nan)
        distance_m[pair[: len(known)]] = known_m
        missing = np.flatnonzero(np.isnan(distance_m))
        first, second = np.divmod(pairs, max(len(spots), 1))
        try:
            for batch in _batches(spots, first[missing], second[missing]):
                rows = missing[batch]
                distance_m[rows] = self._ask(spots.position[first[rows]], spots.position[second[rows]])
        finally:  # after a failure, the next run asks only for the rest
            if not np.isnan(distance_m[missing]).all():
                self._cache.save(
                    self._url, {"spots": spots.position, "pairs": pairs, "distance_m": distance_m}
                )
        return distance_m[pair[len(known) :]]

    def _cached(self, spots: Sites) -> tuple[np.ndarray, np.ndarray]:
        if (stored := self._cache.load(self._url)) is None:
            return np.zeros(0, np.int64), np.zeros(0)
        now = Sites(stored["spots"]).rows_in(spots)
        first, second = (now[end] for end in np.divmod(stored["pairs"], len(now)))
        kept = (first >= 0) & (second >= 0) & ~np.isnan(stored["distance_m"])
        return (first * len(spots) + second)[kept], stored["distance_m"][kept]

    def _ask(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        (sources, row), (destinations, column) = (
            np.unique(each, return_inverse=True) for each in (starts, ends)
        )
        return osrm_table(self._url, sources, destinations, retry_policy=self._patience)[row, column]


def _batches(spots: Sites, first: np.ndarray, second: np.ndarray) -> Iterator[np.ndarray]:
    """Group pairs into tables that fit one request. Sources lie close together, so few cells are wasted."""
    if not len(first):
        return
    sources, source = np.unique(first, return_inverse=True)
    block = (np.argsort(KDTree(spots.points[sources]).indices) // TABLE_SIDE)[source]
    columns, column = np.unique(block * len(spots) + second, return_inverse=True)
    table = np.cumsum(repeat_numbers(columns // len(spots)) % TABLE_SIDE == 0)[column]
    order = np.argsort(table, kind="stable")
    yield from np.split(order, np.flatnonzero(np.diff(table[order])) + 1)


def _table_url(url: str, sources: np.ndarray, destinations: np.ndarray) -> str:
    address = check_address("OSRM", url)
    coordinates = ";".join(f"{each.imag:.6f},{each.real:.6f}" for each in (*sources, *destinations))
    limits = 0, len(sources), len(sources) + len(destinations)
    rows, columns = (";".join(map(str, range(*span))) for span in pairwise(limits))
    query = [
        address.query.decode(),
        f"sources={rows}",
        f"destinations={columns}",
        "annotations=distance,duration",
    ]
    path = f"{address.path.rstrip('/')}/table/v1/foot/{coordinates}"
    return str(address.copy_with(path=path, query="&".join(filter(None, query)).encode()))


def _far(position: np.ndarray, waypoints: list[dict[str, Any]]) -> np.ndarray:
    """Mark the positions that OSRM moved too far, since it snaps a point to a street from any distance."""
    lon, lat = np.array([waypoint["location"] for waypoint in waypoints], float).reshape(len(position), 2).T
    return (
        np.linalg.norm(Sites(position).points - Sites(lat + 1j * lon).points, axis=1) > FARTHEST_FROM_STREET_M
    )


def _check_pace(distance_m: np.ndarray, seconds: np.ndarray) -> None:
    """Refuse a server that was prepared for cars. It answers /foot/ too, so only its speeds reveal it."""
    telling = (distance_m > 50) & (seconds > 0)
    if telling.any() and np.quantile(distance_m[telling] / seconds[telling], 0.1) > FASTEST_WALK_M_S:
        raise ServiceError(
            "The OSRM server gives routes for vehicles. Prepare it with `osrm-extract -p foot.lua`."
        )
