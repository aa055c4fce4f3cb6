"""A street network: straight segments between shared nodes."""

from __future__ import annotations

import hashlib
import io
import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scoring.base.errors import InputError
from scoring.distances.straight import cartesian_m

FORMAT_VERSION = 1
UNITS_PER_DEGREE = 10**7  # OpenStreetMap's precision, about a centimetre


@dataclass(frozen=True, eq=False)
class StreetNetwork:
    """Nodes and segments, sorted and unique, so that the same streets always give the same arrays."""

    # (n, 3) int32: latitude and longitude in UNITS_PER_DEGREE, and a level that separates nodes at one spot
    nodes: np.ndarray
    segments: np.ndarray  # (m, 2) int32 rows of `nodes`, the lower first

    @classmethod
    def from_vertices(cls, vertices: np.ndarray, line: np.ndarray) -> StreetNetwork:
        """Join consecutive `vertices` (rows like those of `nodes`) that are on the same `line`."""
        starts = np.flatnonzero(line[:-1] == line[1:])
        return cls._normalised(vertices, np.column_stack([starts, starts + 1]))

    def merge(self, other: StreetNetwork) -> StreetNetwork:
        """Combine two networks, joining them at shared nodes. Streets in both count once."""
        segments = np.r_[self.segments, other.segments + len(self.nodes)]
        return self._normalised(np.r_[self.nodes, other.nodes], segments)

    @classmethod
    def _normalised(cls, vertices: np.ndarray, segments: np.ndarray) -> StreetNetwork:
        segments = segments[(vertices[segments[:, 0]] != vertices[segments[:, 1]]).any(axis=1)]
        nodes, node = unique_rows(vertices[segments.ravel()])
        return cls(nodes.astype(np.int32), unique_rows(np.sort(node.reshape(-1, 2)))[0].astype(np.int32))

    @cached_property
    def lat(self) -> np.ndarray:
        return self.nodes[:, 0] / UNITS_PER_DEGREE

    @cached_property
    def lon(self) -> np.ndarray:
        return self.nodes[:, 1] / UNITS_PER_DEGREE

    @cached_property
    def segment_m(self) -> np.ndarray:
        points = cartesian_m(self.lat, self.lon)
        return np.linalg.norm(points[self.segments[:, 0]] - points[self.segments[:, 1]], axis=1)

    @property
    def length_km(self) -> float:
        return float(self.segment_m.sum() / 1000)

    @cached_property
    def digest(self) -> str:
        """A hash that is equal for equal networks."""
        return hashlib.sha256(self.nodes.tobytes() + self.segments.tobytes()).hexdigest()

    def to_bytes(self, **beside: np.ndarray) -> bytes:
        """Serialise as an `.npz` archive, with any arrays in `beside`."""
        buffer, own = io.BytesIO(), {"nodes": self.nodes, "segments": self.segments}
        np.savez_compressed(buffer, allow_pickle=False, format_version=FORMAT_VERSION, **own, **beside)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> StreetNetwork:
        try:
            with np.lib.npyio.NpzFile(io.BytesIO(data), allow_pickle=False) as stored:
                if int(stored["format_version"]) <= FORMAT_VERSION:
                    return cls(stored["nodes"], stored["segments"])
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError) as error:
            raise InputError("The stored street network is damaged. Import the streets again.") from error
        raise InputError("The street network was stored by a newer CitySAFE. Upgrade to use it.")


def in_units(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    return np.rint(np.column_stack([lat, lon]) * UNITS_PER_DEGREE).astype(np.int64)


def unique_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Do what `np.unique(rows, axis=0, return_inverse=True)` does, several times faster."""
    order = np.lexsort(rows.T[::-1])
    new = np.ones(len(rows), bool)
    new[1:] = (rows[order[1:]] != rows[order[:-1]]).any(axis=1)
    inverse = np.empty(len(rows), np.int64)
    inverse[order] = np.cumsum(new) - 1
    return rows[order[new]], inverse
