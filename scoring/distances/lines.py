"""Streets from the line files of GIS programs: shapefile, GeoPackage and GeoJSON."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyogrio
import shapely

from scoring.base import gis_files
from scoring.base.archives import GB
from scoring.base.errors import InputError
from scoring.distances.network import StreetNetwork, in_units, unique_rows
from scoring.distances.tags import COMMON_CLASSES, TAGS, level, walkable

MAX_BYTES, MAX_GEOJSON_BYTES = 2 * GB, GB // 2
_COLUMNS = {*TAGS, "fclass", "other_tags"}  # Geofabrik calls `highway` fclass; GDAL packs rare tags together
_PACKED_TAG = re.compile(r'"([^"]*)"=>"([^"]*)"')


class Layer(NamedTuple):
    name: str
    shapes: np.ndarray
    tags: list[dict[str, str]]
    crs: str | None

    @property
    def classed(self) -> bool:
        return any(tags.get("highway") in COMMON_CLASSES for tags in self.tags)


def geojson_layers(path: Path) -> list[Layer]:
    """Not through GDAL, which follows a link that a file gives as its coordinate system."""
    gis_files.check_size(path, MAX_GEOJSON_BYTES)
    try:
        document = json.loads(path.read_bytes())
        features = document.get("features", [document])
        geometries = [feature.get("geometry", feature) for feature in features]
        shapes = np.fromiter(map(_shape, geometries), dtype=object)
        tags = [_tags(feature.get("properties") or {}) for feature in features]
        crs = document["crs"]["properties"]["name"] if document.get("crs") else None
    except (
        ValueError,
        LookupError,
        OverflowError,
        TypeError,
        AttributeError,
        RecursionError,
        shapely.errors.ShapelyError,
    ) as error:
        raise InputError(f"{path.name} is not valid GeoJSON ({error}). Export it again, as UTF-8.") from error
    return [Layer(path.stem, shapes, tags, crs)]


def gdal_layers(path: Path) -> list[Layer]:
    with gis_files.checked_layers(path, MAX_BYTES) as sources:
        return [_gdal_layer(source) for source in sources if source.has_shapes]


def network_of(layers: list[Layer], file_name: str, layer_name: str | None) -> StreetNetwork:
    layer = _street_layer(layers, file_name, layer_name)
    lines, feature = _lines(layer.shapes)
    if layer.classed:
        kept = np.array([walkable(tags) for tags in layer.tags])[feature]
        lines, feature = lines[kept], feature[kept]
    coordinates, line = shapely.get_coordinates(lines, return_index=True)
    position = in_units(*_degrees(coordinates, layer.crs, file_name))
    line_level = np.array([level(tags) for tags in layer.tags])[feature]
    return StreetNetwork.from_vertices(np.column_stack([position, _levels(position, line, line_level)]), line)


def _shape(geometry: dict | None) -> shapely.Geometry | None:
    if not geometry or (geometry["type"] == "LineString" and len(geometry["coordinates"]) < 2):
        return None
    with np.errstate(invalid="ignore"):  # NaN is refused later, with the other impossible coordinates
        return shapely.geometry.shape(geometry)


def _gdal_layer(source: gis_files.Source) -> Layer:
    fields = pyogrio.read_info(source.path, layer=source.layer)["fields"]
    columns = [field for field in fields if field.lower() in _COLUMNS]
    meta, _, geometries, values = pyogrio.raw.read(source.path, source.layer, columns=columns, force_2d=True)
    rows = zip(*values, strict=True) if values else [()] * len(geometries)
    tags = [_tags(dict(zip(meta["fields"], row, strict=True))) for row in rows]
    return Layer(source.name, shapely.from_wkb(geometries, on_invalid="ignore"), tags, meta["crs"])


def _tags(properties: Mapping[str, Any]) -> dict[str, str]:
    tags = {
        key.lower(): str(value).strip().lower()
        for key, value in properties.items()
        if key.lower() in _COLUMNS
    }
    tags = {key: value for key, value in tags.items() if value not in ("none", "nan")}
    return {
        "highway": tags.get("fclass", ""),
        **dict(_PACKED_TAG.findall(tags.get("other_tags", ""))),
        **tags,
    }


def _lines(shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The simple lines among the shapes and inside their collections, and the shape that each came from."""
    parts, shape = shapely.get_parts(shapes, return_index=True)
    parts, part = shapely.get_parts(parts, return_index=True)
    is_line = shapely.get_type_id(parts) == shapely.GeometryType.LINESTRING
    return parts[is_line], shape[part][is_line]


def _street_layer(layers: list[Layer], file_name: str, wanted: str | None) -> Layer:
    with_lines = [layer for layer in layers if len(_lines(layer.shapes)[0])]
    if not with_lines:
        kinds = sorted({shape.geom_type for layer in layers for shape in layer.shapes if shape is not None})
        held = f"only {' and '.join(kinds)} shapes" if kinds else "no shapes"
        raise InputError(f"{file_name} holds {held}. Streets must be lines, such as a road centreline layer.")
    if wanted is None:
        chosen = [layer for layer in with_lines if layer.classed] or with_lines
    else:
        chosen = [layer for layer in with_lines if layer.name == wanted]
    if len(chosen) != 1:
        names = ", ".join(layer.name for layer in with_lines)
        raise InputError(f"The line layers of {file_name} are: {names}. Name the one that holds the streets.")
    return chosen[0]


def _degrees(coordinates: np.ndarray, crs: str | None, file_name: str) -> tuple[np.ndarray, np.ndarray]:
    remedy = "Export it with its coordinate system (a shapefile's .prj file), or in WGS 84, longitude first."
    lon, lat = coordinates.T
    if crs is not None:
        lon, lat = gis_files.to_degrees(crs, file_name).transform(lon, lat)
    if not ((np.abs(lat) <= 90) & (np.abs(lon) <= 180)).all():
        raise InputError(f"{file_name} has coordinates that are no longitude and latitude. {remedy}")
    return lat, lon


def _levels(position: np.ndarray, line: np.ndarray, line_level: np.ndarray) -> np.ndarray:
    """Zero, except where a bridge or tunnel has a vertex in mid-span just where a street passes it by."""
    vertex_level = line_level[line]
    mid_span = (np.diff(line, prepend=-1) == 0) & (np.diff(line, append=-1) == 0)
    spot = unique_rows(position)[1]
    spot_levels, spot_level = unique_rows(np.column_stack([spot, vertex_level]))
    passes = np.bincount(spot_level, 1 + mid_span) >= 2  # a ramp or stair that ends there does not pass
    crossing = np.bincount(spot_levels[:, 0], passes)[spot] >= 2
    apart = crossing & (np.bincount(spot_level, mid_span)[spot_level] > 0)
    return np.where(apart, vertex_level, 0)
