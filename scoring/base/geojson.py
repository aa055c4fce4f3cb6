"""Parsing GeoJSON without GDAL, which would retype text and follow a link given as a coordinate system."""

import json
from typing import Any, NamedTuple

# What a malformed document raises, here or when its geometries are used.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)


class Features(NamedTuple):
    geometries: list[dict[str, Any] | None]
    properties: list[dict[str, Any]]
    ids: list[Any]  # None for a feature that has no `id` member
    crs: str | None  # the name of the coordinate system: None if none is given, "" if it has no name


def parse_features(content: str | bytes) -> Features:
    """Parse a feature collection, a single feature or a bare geometry."""
    document = json.loads(content)
    features, crs = document.get("features", [document]), document.get("crs")
    return Features(
        [feature.get("geometry", feature) for feature in features],
        [feature.get("properties") or {} for feature in features],
        [feature.get("id") for feature in features],
        crs.get("properties", {}).get("name", "") if crs else None,
    )
