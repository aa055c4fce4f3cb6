"""Snapping sites to a street network, and bounded shortest-path searches from them."""

import heapq

import numba
import numpy as np
import shapely
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from scoring.distances.network import StreetNetwork
from scoring.distances.sites import FARTHEST_FROM_STREET_M
from scoring.distances.straight import EARTH_RADIUS_M, NUDGE_M

OFF_NETWORK = -1
SMALLEST_ISLAND_M = 100.0  # a shorter scrap of path that joins nothing would cut a photo off from its street


def snap(network: StreetNetwork, position: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each position's nearest segment, or OFF_NETWORK, and the share of the way along it."""
    segment, share = np.full(len(position), OFF_NETWORK), np.zeros(len(position))
    if not len(position):
        return segment, share
    usable = _without_scraps(network)
    ends = _mercator(network.lat, network.lon)[network.segments[usable]]
    ends[:, 1, 0] = np.unwrap(ends[:, :, 0])[:, 1]  # a segment over the date line takes the short way
    points = _mercator(position.real, position.imag)
    reach = FARTHEST_FROM_STREET_M / EARTH_RADIUS_M / np.cos(np.radians(position.real))
    tree = shapely.STRtree(shapely.linestrings(ends))
    (site, nearest), gap = tree.query_nearest(
        shapely.points(points), max_distance=reach.max(), return_distance=True, all_matches=False
    )
    site, nearest = site[gap <= reach[site]], nearest[gap <= reach[site]]
    along, offset = ends[nearest, 1] - ends[nearest, 0], points[site] - ends[nearest, 0]
    segment[site] = usable[nearest]
    share[site] = np.clip((offset * along).sum(axis=1) / ((along**2).sum(axis=1) + 1e-30), 0, 1)
    return segment, share


def _without_scraps(network: StreetNetwork) -> np.ndarray:
    """Return the segments that are not part of a tiny, disconnected piece of the network."""
    links = sparse.coo_array((np.ones(len(network.segments)), network.segments.T), (len(network.nodes),) * 2)
    island = connected_components(links, directed=False)[1][network.segments[:, 0]]
    return np.flatnonzero(np.bincount(island, network.segment_m)[island] >= SMALLEST_ISLAND_M)


def _mercator(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """Project to Mercator. It keeps local shapes everywhere, so it suits a study of many cities too."""
    return np.column_stack([np.radians(lon), np.arcsinh(np.tan(np.radians(lat)))])


def nearest_by_street(
    network: StreetNetwork,
    points: np.ndarray,
    snapped: tuple[np.ndarray, np.ndarray],
    origins: np.ndarray,
    *,
    radius_m: float,
    count: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Find each origin's nearest sites on foot, as (origins, count) arrays of sites and of distances.

    A distance is never shorter than the straight line, and is inf where there is no neighbour.
    """
    found, distance_m = np.zeros((len(origins), count), np.int64), np.full((len(origins), count), np.inf)
    if len(origins) and count:
        offsets, ends, length_m = _graph(network, *snapped)
        _search(offsets, ends, length_m, points, origins, radius_m, found, distance_m)
    return found, distance_m


def _graph(network: StreetNetwork, segment: np.ndarray, share: np.ndarray) -> tuple[np.ndarray, ...]:
    """Build adjacency lists in which the sites come first, each as a node that splits its segment."""
    on_street, every = np.flatnonzero(segment != OFF_NETWORK), np.arange(len(network.segments))
    stop_node = np.r_[network.segments[:, 0] + len(segment), on_street, network.segments[:, 1] + len(segment)]
    stop_segment = np.r_[every, segment[on_street], every]
    stop_share = np.r_[np.zeros(len(every)), share[on_street], np.ones(len(every))]
    order = np.lexsort((stop_share, stop_segment))
    same = stop_segment[order[:-1]] == stop_segment[order[1:]]
    before, after = order[:-1][same], order[1:][same]
    length_m = (stop_share[after] - stop_share[before]) * network.segment_m[stop_segment[before]]
    start, end = stop_node[np.r_[before, after]], stop_node[np.r_[after, before]]
    arcs = np.argsort(start, kind="stable")
    offsets = np.searchsorted(start[arcs], np.arange(len(segment) + len(network.nodes) + 1))
    return offsets, end[arcs], np.tile(np.maximum(length_m, NUDGE_M), 2)[arcs]


@numba.njit(cache=True)
def _search(
    offsets: np.ndarray,
    ends: np.ndarray,
    length_m: np.ndarray,
    points: np.ndarray,
    origins: np.ndarray,
    radius_m: float,
    found: np.ndarray,
    distance_m: np.ndarray,
) -> None:
    """Run Dijkstra's algorithm from each origin, until its row is full or the radius is reached."""
    best_m, reached_from = np.zeros(len(offsets)), np.full(len(offsets), -1)
    for row, origin in enumerate(origins):
        best_m[origin], reached_from[origin] = 0.0, origin
        frontier, filled = [(0.0, origin)], 0
        while frontier and filled < found.shape[1]:
            walked_m, node = heapq.heappop(frontier)
            if walked_m > best_m[node]:
                continue
            if node < len(points) and node != origin:
                squared = 0.0
                for axis in range(3):
                    squared += (points[node, axis] - points[origin, axis]) ** 2
                if squared <= radius_m**2:
                    found[row, filled], distance_m[row, filled] = node, max(walked_m, squared**0.5)
                    filled += 1
            for arc in range(offsets[node], offsets[node + 1]):
                end, further_m = ends[arc], walked_m + length_m[arc]
                if further_m <= radius_m and (reached_from[end] != origin or further_m < best_m[end]):
                    best_m[end], reached_from[end] = further_m, origin
                    heapq.heappush(frontier, (further_m, end))
