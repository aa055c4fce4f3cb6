"""Layers of polygons from users' files."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyogrio
import shapely

from scoring import gis_files
from scoring.errors import InputError
from survey.tables.limits import check_cells

MAX_BYTES = 100 * 2**20
_BAD_JSON = (
    *(ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError),
    shapely.errors.ShapelyError,
)


class Layer(NamedTuple):
    name: str
    shapes: np.ndarray
    columns: dict[str, list[Any]]
    crs: str | None


def polygon_layers(path: Path) -> list[Layer]:
    """The layers that have polygons, less their other shapes."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    gis_files.check_size(path, MAX_BYTES)
    if gis_files.kind_of(path) in (gis_files.SHAPEFILE, gis_files.GEOPACKAGE, gis_files.ZIP):
        with gis_files.checked_layers(path, MAX_BYTES) as sources:
            layers = [_read(source) for source in sources if source.has_shapes]
    else:
        layers = [_geojson(path)]
    return [layer for layer in map(_polygons_only, layers) if len(layer.shapes)]


def _polygons_only(layer: Layer) -> Layer:
    shapes = np.fromiter(map(_polygonal, layer.shapes), dtype=object)
    kept = np.flatnonzero(shapely.is_geometry(shapes))
    columns = {name: [values[row] for row in kept] for name, values in layer.columns.items()}
    return layer._replace(shapes=shapes[kept], columns=columns)


def _polygonal(shape: shapely.Geometry | None) -> shapely.Geometry | None:
    parts = shapely.get_parts(shapely.get_parts(shape))
    polygons = parts[shapely.get_type_id(parts) == shapely.GeometryType.POLYGON]
    return shapely.multipolygons(polygons) if len(polygons) else None


def _geojson(path: Path) -> Layer:
    content = path.read_bytes()
    if not content.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
        raise InputError(f"{path.name} is not a GeoPackage, GeoJSON or shapefile. Save it as one of those.")
    try:
        document = json.loads(content.decode("utf-8-sig"))
        features = document.get("features", [document])
        geometries = (feature.get("geometry", feature) for feature in features)
        with np.errstate(invalid="ignore"):  # NaN is refused with the other impossible coordinates
            shapes = np.fromiter((shapely.geometry.shape(g) if g else None for g in geometries), dtype=object)
        records = [feature.get("properties") or {} for feature in features]
        names = list(dict.fromkeys(name for record in records for name in record))[:200]
        check_cells(path, len(records), len(names))
        columns = {name: [record.get(name) for record in records] for name in names}
        return Layer(path.stem, shapes, columns, _geojson_crs(document.get("crs"), path))
    except InputError:
        raise
    except UnicodeDecodeError as error:
        raise InputError(f"The text in {path.name} is not UTF-8. Save it with that encoding.") from error
    except _BAD_JSON as error:
        raise InputError(f"{path.name} is not valid GeoJSON ({error}). Export it again.") from error


def _geojson_crs(crs: dict[str, Any] | None, path: Path) -> str | None:
    name = crs["properties"].get("name", "") if crs else "CRS84"
    if name.endswith("CRS84"):
        return None
    if code := re.search(r"EPSG\b.*\b(\d+)$", name, re.IGNORECASE):
        return f"EPSG:{code[1]}"
    raise InputError(f"{path.name} has an unknown coordinate system. Save it as EPSG:4326.")


def _read(source: gis_files.Source) -> Layer:
    about, _, shapes, fields = pyogrio.raw.read(source.path, layer=source.layer, datetime_as_string=True)
    columns = {str(field): values.tolist() for field, values in zip(about["fields"], fields, strict=True)}
    return Layer(source.name, shapely.from_wkb(shapes, on_invalid="fix"), columns, about["crs"])
