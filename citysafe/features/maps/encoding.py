"""The binary format in which layers reach the browser; static/js/maps/encoding.js reads it.

A packet is the length of a JSON header in four bytes, the header, and then columns of integers. Each column
is zigzag-coded and split into its four byte planes, the upper of which are nearly all zeros. Gzip then
leaves under four bytes of a point's position, score and interval.
"""

import gzip
from collections.abc import Mapping
from typing import Any

import numpy as np
import orjson

UNITS_PER_DEGREE = 10**5  # about a metre
MISSING = -128
STRIP = 7  # points are sorted along strips 2**STRIP units high, so that each lies near the one before


def pack(header: Mapping[str, Any], columns: Mapping[str, np.ndarray]) -> bytes:
    """Encode a header and columns of integers as a gzipped packet."""
    text = orjson.dumps({**header, "columns": {name: len(values) for name, values in columns.items()}})
    parts = [len(text).to_bytes(4, "little"), text]
    for values in columns.values():
        whole = values.astype("<i4")
        parts.append(((whole << 1) ^ (whole >> 31)).view(np.uint8).reshape(-1, 4).T.tobytes())
    return gzip.compress(b"".join(parts), compresslevel=5, mtime=0)


def in_units(degrees: np.ndarray) -> np.ndarray:
    return np.rint(degrees * UNITS_PER_DEGREE).astype(np.int64)


def nearby_order(lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    """Order points so that each is near the one before, which keeps their deltas small."""
    return np.lexsort((in_units(lon), in_units(lat) >> STRIP))


def steps(x: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
    """Delta-encode coordinates."""
    return {"x": np.diff(x, prepend=0), "y": np.diff(y, prepend=0)}


def whole(values: np.ndarray) -> np.ndarray:
    """Round to integers, with `MISSING` for NaN."""
    return np.where(np.isfinite(values), np.rint(values), MISSING)
