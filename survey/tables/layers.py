"""GeoJSON and GeoPackage as rows of text, with each point as `lat` and `lon` in WGS 84."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scoring.base.errors import InputError
from survey.tables.cells import text_rows
from survey.tables.limits import MAX_GEOJSON_BYTES, MAX_TABLE_BYTES, check_bytes, check_cells
from survey.tables.mistakes import TableError
from survey.tables.sheets import Sheet, unreadable

if TYPE_CHECKING:
    from scoring.base.gis_files import Source

MAX_PROPERTIES = 1000


def geojson_sheets(path: Path) -> list[Sheet]:
    check_bytes(path, MAX_GEOJSON_BYTES)
    try:
        document = _json(path)
        features = document["features"] if document["type"] == "FeatureCollection" else [document]
        records = [_properties(feature) for feature in features]
        names = list(dict.fromkeys(name for record in records for name in record))[:MAX_PROPERTIES]
        check_cells(path, len(records), len(names))
        columns = {name: [record.get(name) for record in records] for name in names}
        crs = (document.get("crs") or {}).get("properties", {}).get("name")
        columns = _placed(columns, [_geojson_point(feature["geometry"]) for feature in features], crs, path)
    except InputError:
        raise
    except UnicodeError as error:
        raise TableError(f"{path.name} is not UTF-8 text. Save it with the encoding UTF-8.") from error
    except json.JSONDecodeError as error:
        raise TableError(
            f"{path.name}, line {error.lineno}: this is not valid JSON ({error.msg})."
        ) from error
    except (KeyError, TypeError, AttributeError, ValueError, OverflowError, RecursionError) as error:
        raise TableError(f"{path.name} is not a GeoJSON FeatureCollection of points.") from error
    return [Sheet("", partial(_rows, columns), first_row=0)]


def _json(path: Path) -> Any:
    """Unlike GDAL, this retypes no text."""
    document = json.loads(text := path.read_text(encoding="utf-8-sig"))
    if "\\ud" in text or "\\uD" in text:  # JSON can spell half a character
        json.dumps(document, ensure_ascii=False).encode()
    return document


def _properties(feature: dict[str, Any]) -> dict[str, Any]:
    properties = feature.get("properties") or {}
    has_own_id = any(name.lower() == "id" for name in properties)
    return properties if has_own_id or "id" not in feature else properties | {"id": feature["id"]}


def _geojson_point(geometry: dict[str, Any] | None) -> Any:
    """(x, y), None, or words for a shape that is no point."""
    if not geometry or geometry.get("coordinates") == []:
        return None
    if geometry["type"] == "MultiPoint" and len(geometry["coordinates"]) == 1:
        geometry = {"type": "Point", "coordinates": geometry["coordinates"][0]}
    if geometry["type"] != "Point":
        return str(geometry["type"])
    x, y, *_ = geometry["coordinates"]
    try:
        return float(x), float(y)
    except (TypeError, ValueError):
        return f"Point {x} {y}"


def geopackage_sheets(path: Path) -> list[Sheet]:
    from scoring.base import gis_files

    if gis_files.kind_of(path) != gis_files.GEOPACKAGE:
        raise unreadable(path, "GeoPackage")
    with gis_files.checked_layers(path, MAX_TABLE_BYTES) as sources:
        return [
            Sheet(source.name, partial(_rows, _layer_columns(path, source)), first_row=0)
            for source in sources
            if source.name != "layer_styles"  # QGIS's own
        ]


def _layer_columns(path: Path, source: "Source") -> dict[str, list[Any]]:
    import pyogrio.raw
    import shapely

    info = pyogrio.read_info(source.path, layer=source.layer, force_feature_count=True)
    check_cells(path, info["features"], len(info["fields"]))
    about, keys, shapes, fields = pyogrio.raw.read(
        source.path, source.layer, datetime_as_string=True, return_fids=True
    )
    columns = {str(name): values.tolist() for name, values in zip(about["fields"], fields, strict=True)}
    columns.setdefault(info["fid_column"], keys.tolist())
    if shapes is None:
        return columns
    points = [
        _geojson_point(shape.__geo_interface__) if shape else None for shape in shapely.from_wkb(shapes)
    ]
    return _placed(columns, points, about["crs"], path)


def _placed(columns: dict[str, list[Any]], points: list[Any], crs: str | None, path: Path) -> dict[str, Any]:
    """The geometry wins over columns of the same name, which go stale when a point is moved."""
    if not any(points):
        return columns
    if crs and not crs.endswith((":4326", "CRS84")):
        points = _in_degrees(points, crs, path)
    lon, lat = zip(*(point if isinstance(point, tuple) else (point, point) for point in points), strict=True)
    others = {name: values for name, values in columns.items() if name.lower() not in ("lat", "lon")}
    return {"lat": lat, "lon": lon} | others


def _in_degrees(points: list[Any], crs: str, path: Path) -> list[Any]:
    from scoring.base import gis_files

    to_degrees = gis_files.to_degrees(crs, path.name).transform
    return [to_degrees(*point) if isinstance(point, tuple) else point for point in points]


def _rows(columns: dict[str, list[Any]]) -> Iterator[Sequence[str]]:
    yield list(columns)
    yield from text_rows(zip(*columns.values(), strict=True))
