"""Named polygons, from the files of GIS programs."""

import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely

from scoring.errors import InputError
from scoring.gis_files import to_degrees
from survey.area_files import Layer, polygon_layers

MAX_AREAS = 20_000
MAX_NAME = 120
_NAME_WORDS = re.compile(
    "name|nome|nombre|naam|navn|namn|nimi|nazwa|^nom|label|title|design|district|distrito|freguesia|parish"
    "|ward|borough|neighbo|bairro|barrio|quartier|bezirk",
    re.IGNORECASE,
)
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


class Area(NamedTuple):
    name: str
    geometry: shapely.Geometry  # a valid polygon or multipolygon, in longitude and latitude


def read_areas(path: Path, *, name_column: str | None = None, layer: str | None = None) -> list[Area]:
    """From a GeoPackage, GeoJSON or shapefile (zipped or not) in any coordinate system.

    Names are unique. Shapes that share a value of an explicit `name_column` become one area.
    """
    chosen = _choose_layer(polygon_layers(path), layer, path)
    if len(chosen.shapes) > MAX_AREAS:
        raise InputError(f"{path.name} has {len(chosen.shapes):,} areas. The limit is {MAX_AREAS:,}.")
    shapes = _in_degrees(chosen, path)
    columns = {name: list(map(_text, values)) for name, values in chosen.columns.items()}
    names = _named_column(columns, name_column, path) if name_column else _likeliest_names(columns)
    areas = [
        Area(names[row] if names and names[row] else f"Area {row + 1}", shape)
        for row, shape in enumerate(shapes)
        if not shape.is_empty
    ]
    if not areas:
        raise InputError(f"The polygons of {path.name} enclose nothing. Draw them again.")
    return _merged(areas) if name_column else _numbered(areas)


def _choose_layer(layers: list[Layer], wanted: str | None, path: Path) -> Layer:
    if not layers:
        raise InputError(f"{path.name} has no polygons. Areas cannot be made from points or lines.")
    matching = [layer for layer in layers if not wanted or layer.name.lower() == wanted.lower()]
    if len(matching) != 1:
        names = ", ".join(layer.name for layer in layers)
        raise InputError(f"Name one of the layers of polygons in {path.name}: {names}.")
    return matching[0]


def _in_degrees(layer: Layer, path: Path) -> np.ndarray:
    shapes = shapely.force_2d(layer.shapes)
    if layer.crs:
        shapes = shapely.transform(shapes, to_degrees(layer.crs, path.name).transform, interleaved=False)
    if not (np.abs(shapely.get_coordinates(shapes)) <= (180.001, 90)).all():
        raise InputError(
            f"{path.name} has coordinates that are not longitude and latitude, and no coordinate system "
            "that explains them. Save it as EPSG:4326, or include the shapefile's .prj file."
        )
    return shapely.make_valid(shapes, method="structure", keep_collapsed=False)


def _text(value: Any) -> str:
    if value is None or value != value:
        return ""
    whole = isinstance(value, float) and value.is_integer()
    words = " ".join(str(int(value) if whole else value).split())
    return _UNPRINTABLE.sub("", words)[:MAX_NAME]


def _named_column(columns: dict[str, list[str]], wanted: str, path: Path) -> list[str]:
    for name, values in columns.items():
        if name.lower() == wanted.strip().lower():
            return values
    raise InputError(f"{path.name} has no column “{wanted}”. It has: {', '.join(columns) or 'none'}.")


def _likeliest_names(columns: dict[str, list[str]]) -> list[str] | None:
    """A column must tell the areas apart. Words beat codes, and then a header that says “name” wins."""

    def merit(name: str) -> tuple[float, ...]:
        values = columns[name]
        letters = "".join(values)
        wordy = 2 * sum(map(str.isalpha, letters)) > len(letters)
        return wordy, bool(_NAME_WORDS.search(name)), len(set(values)), "." not in letters

    given = {name: list(filter(None, values)) for name, values in columns.items()}
    mostly_given = [name for name in columns if 2 * len(given[name]) >= len(columns[name])]
    telling = [name for name in mostly_given if 2 * len(set(given[name])) > len(given[name])]
    return columns[max(telling, key=merit)] if telling else None


def _merged(areas: list[Area]) -> list[Area]:
    parts = defaultdict(list)
    for name, geometry in areas:
        parts[name].append(geometry)
    return [Area(name, shapely.union_all(shapes)) for name, shapes in parts.items()]


def _numbered(areas: list[Area]) -> list[Area]:
    seen: Counter[str] = Counter()
    unique = []
    for name, geometry in areas:
        while seen[name]:
            seen[name] += 1
            name = f"{name} ({seen[name]})"
        seen[name] = 1
        unique.append(Area(name, geometry))
    return unique
