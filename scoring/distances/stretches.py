"""Cutting a street network into the short stretches that the map colours."""

from typing import NamedTuple

import numpy as np
import shapely

from scoring.distances.network import StreetNetwork
from scoring.distances.straight import cartesian_m

STRETCH_M = 150.0
SIMPLIFIED_DEGREES = 3e-5


class Stretches(NamedTuple):
    vertices: np.ndarray  # longitude and latitude, stretch after stretch
    counts: np.ndarray  # of vertices
    middles_m: np.ndarray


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
