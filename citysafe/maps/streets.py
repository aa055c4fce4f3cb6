"""The walking network as short stretches, each coloured by the images beside it."""

from dataclasses import dataclass

import numpy as np
import shapely

from citysafe.maps.estimates import Members
from citysafe.maps.measures import Scores
from citysafe.models import Streets
from scoring.distances.network import StreetNetwork
from scoring.distances.straight import cartesian_m
from survey import files
from survey.caching import Latest

STRETCH_M = 150.0
SIMPLIFIED_DEGREES = 3e-5
NEAREST = 4
REACH_M = (50.0, 250.0)  # the least and most that counts as beside; in between, the images' spacing

_stretches: Latest["Stretches"] = Latest(4)
_members: Latest[Members] = Latest(4)


@dataclass(frozen=True)
class Stretches:
    vertices: np.ndarray  # longitude and latitude, stretch after stretch
    counts: np.ndarray  # of vertices
    middles_m: np.ndarray


def study_stretches(streets: Streets) -> Stretches:
    def build() -> Stretches:
        return cut_into_stretches(StreetNetwork.from_bytes(files.read(streets.file)))

    return _stretches.get(streets.study_id, streets.file, build)


def cut_into_stretches(network: StreetNetwork) -> Stretches:
    ends = np.column_stack([network.lon, network.lat])[network.segments]
    lines = shapely.get_parts(shapely.line_merge(shapely.multilinestrings(shapely.linestrings(ends))))
    lines = shapely.segmentize(shapely.simplify(lines, SIMPLIFIED_DEGREES, preserve_topology=False), 1e-3)
    vertices, line = shapely.get_coordinates(lines, return_index=True)
    points = cartesian_m(vertices[:, 1], vertices[:, 0])
    start = np.flatnonzero(line[:-1] == line[1:])  # of each segment
    length_m = np.linalg.norm(points[start + 1] - points[start], axis=1)
    along_m = np.cumsum(length_m) - length_m
    along_m -= along_m[np.searchsorted(line[start], line[start])]
    begins = (np.diff(line[start], prepend=-1) != 0) | (np.diff(along_m // STRETCH_M, prepend=0) != 0)
    first = np.flatnonzero(begins)
    order = np.insert(start + 1, first, start[first])
    middles_m = (points[start[first]] + points[start[np.r_[first[1:], len(start)] - 1] + 1]) / 2
    return Stretches(vertices[order], np.diff(first, append=len(start)) + 1, middles_m)


def images_beside(streets: Streets, scores: Scores) -> Members:
    version = streets.file, scores.positions_version
    return _members.get(streets.study_id, version, lambda: _beside(study_stretches(streets), scores))


def _beside(stretches: Stretches, scores: Scores) -> Members:
    tree = scores.tree
    distance_m, nearest = tree.query(stretches.middles_m, k=NEAREST, distance_upper_bound=_reach_m(scores))
    stretch, rank = np.nonzero(np.isfinite(distance_m))
    weight = 1 / (distance_m[stretch, rank] + 20) ** 2
    return Members(stretch, scores.placed[nearest[stretch, rank]], len(stretches.counts), weight)


def _reach_m(scores: Scores) -> float:
    """The distance to the fourth neighbour, since several photos may share a spot."""
    tree = scores.tree
    if tree.n <= NEAREST:
        return REACH_M[0]
    spacing_m = tree.query(tree.data[:: tree.n // 1000 + 1], k=[NEAREST + 1])[0]
    return float(np.clip(np.median(spacing_m), *REACH_M))
