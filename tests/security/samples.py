"""A small, clean file for each importer, in each kind of format that it reads."""

import gzip
import json
from pathlib import Path

import numpy as np
import pyogrio.raw
import shapely

from citysafe.features.appeal.jobs import import_traces
from citysafe.features.citizen_reports.jobs import import_reports, import_scores
from citysafe.features.classes.jobs import import_classes
from citysafe.features.districts.jobs import import_districts
from citysafe.features.imports import jobs
from citysafe.features.streets.jobs import import_streets
from survey.imagery.plans import area_in_file
from survey.tables.table import Table
from survey.tables.writing import stream_table
from tests.builders import jpeg
from tests.citysafe.features.appeal.tracks import DAY, START_S, gpx, iso
from tests.citysafe.features.maps.mapped import WEST, geojson
from tests.security.oversized import zipped

IMPORTERS = {
    "images": jobs.import_images,
    "votes": jobs.import_votes,
    "voters": jobs.import_voters,
    "streets": import_streets,
    "districts": import_districts,
    "areas": lambda study, path, progress: area_in_file(path),
    "reports": import_reports,
    "scores": import_scores,
    "traces": import_traces,
    "classes": import_classes,
}
WHEN = "2024-03-25T10:00:00Z"
TABLES = {
    "images": [
        ("id", "lat", "lon", "captured_at", "heading", "author"),
        ("a", 38.7001, -9.1005, WHEN, 90.5, "Zoë; Ana"),
        ("b", 38.7002, -9.0995, WHEN, 12.25, "A, B"),
    ],
    "votes": [
        ("left_id", "right_id", "winner", "voter", "voted_at"),
        ("i0", "i1", "left", "José", WHEN),
        ("i1", "i2", "equal", "007", WHEN),
    ],
    "voters": [("voter", "consented_at", "excluded"), ("José", WHEN, "too fast"), ("007", WHEN, "no")],
    "reports": [
        ("requested_date", "lat", "lon", "description"),
        (WHEN, 38.7001, -9.1005, "Pothole, deep"),
        (WHEN, 38.7002, -9.0995, "Light out"),
    ],
    "scores": [("id", "lat", "lon", "score"), ("i0", 38.7001, -9.1005, 2.5), ("i1", 38.7002, -9.0995, 7.25)],
    "traces": [("lat", "lon", "timestamp"), *((38.7001, -9.1405, iso(START_S + n * DAY)) for n in range(3))],
    "classes": [("id", "tree", "car"), ("i0", 0.25, 0.5), ("i1", 0.75, 0.0)],
}
STREET = shapely.LineString([(-9.1, 38.7), (-9.09, 38.7)])
OSM = b"""<osm version="0.6"><node id="1" lat="38.7" lon="-9.1"/><node id="2" lat="38.7" lon="-9.09"/>
<way id="3"><nd ref="1"/><nd ref="2"/><tag k="highway" v="path"/></way></osm>"""
TIMELINE = {
    "locations": [{"latitudeE7": 387000000, "longitudeE7": -91400000, "timestamp": WHEN}],
    "semanticSegments": [{"startTime": WHEN, "timelinePath": [{"point": "38.7°, -9.14°", "time": WHEN}]}],
}


def table_file(rows, extension):
    header, *body = rows
    table = Table(dict(zip(header, map(type, body[0]), strict=True)), [body])
    return b"".join(stream_table(table, extension))


def layer_file(path: Path, shape, crs="EPSG:4326"):
    fields = [np.array(["West"], object), np.array(["path"], object)], ["name", "highway"]
    pyogrio.raw.write(str(path), shapely.to_wkb([shape]), *fields, geometry_type=shape.geom_type, crs=crs)
    return path


def shapefile_parts(folder, shape):
    layer_file(folder / "layer.shp", shape)
    return {part.name: part.read_bytes() for part in sorted(folder.glob("layer.*"))}


def shape_files(folder, shape):
    crs = {"crs": {"type": "name", "properties": {"name": "EPSG:4326"}}}
    return {
        "a.geojson": json.dumps(geojson([shape], name=["West"], highway=["path"]) | crs).encode(),
        "a.gpkg": layer_file(folder / "clean.gpkg", shape).read_bytes(),
        "a.zip": zipped(shapefile_parts(folder, shape)),
    }


def samples(kind, folder):
    """File name: content."""
    if kind in ("districts", "areas"):
        return shape_files(folder, WEST)
    if kind == "streets":
        return shape_files(folder, STREET) | {"a.osm": OSM, "a.osm.gz": gzip.compress(OSM, mtime=0)}
    formats = ("csv", "xlsx", "parquet", "geojson", "gpkg") if kind == "images" else ("csv",)
    tables = {f"a.{extension}": table_file(TABLES[kind], extension) for extension in formats}
    if kind == "images":
        return tables | {"a.jpg": jpeg(1), "a.zip": zipped({"p/a.jpg": jpeg(1), "a.csv": tables["a.csv"]})}
    if kind == "traces":
        return tables | {"a.gpx": gpx(38.7, range(3)), "a.json": json.dumps(TIMELINE).encode()}
    return tables
