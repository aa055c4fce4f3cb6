"""A study's districts: importing them, and their scores."""

import io
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import orjson
import shapely
from django.db import transaction

from citysafe.maps.estimates import Members
from citysafe.maps.measures import Measure, Scores, find_measure, published_scores
from citysafe.models.maps import Districts
from scoring.errors import InputError
from scoring.places import Places
from survey import files
from survey.arrays import read_images
from survey.caching import Latest
from survey.importing.summary import counted
from survey.models import Question, Study
from survey.tables.table import Table

DRAWN_VERTICES = 20_000

_shapes: Latest["Shapes"] = Latest(8)
_members: Latest[Members] = Latest(8)


class Shapes(NamedTuple):
    names: list[str]
    geometries: np.ndarray


def import_districts(
    study: Study, path: Path, *, name_column: str | None = None, layer: str | None = None
) -> str:
    """Replaces the study's districts, and says what came of it."""
    from survey.areas import read_areas

    areas = read_areas(path, name_column=name_column, layer=layer)
    geometries = np.array([area.geometry for area in areas], dtype=object)
    coverage = _coverage(study, geometries, path)
    content = orjson.dumps([[area.name, area.geometry.wkb_hex] for area in areas])
    name = files.save(files.new_name("districts", ".json"), io.BytesIO(content))
    with files.deleted_on_failure(name), transaction.atomic():
        Study.objects.select_for_update(no_key=True).get(pk=study.pk)
        replaced, _ = Districts.objects.filter(study=study).delete()
        Districts.objects.create(study=study, file=name, count=len(areas))
    names = ", ".join(f"“{area.name}”" for area in areas[:3]) + " and others" * (len(areas) > 3)
    instead = ", in place of the earlier ones" * bool(replaced)
    return f"Imported {counted(len(areas), 'district')}{instead}: {names}.{coverage}"


def _coverage(study: Study, geometries: np.ndarray, path: Path) -> str:
    places = read_images(study).places
    placed = np.isfinite(places.lat + places.lon)
    lat, lon = places.lat[placed], places.lon[placed]
    if not len(lat):
        return ""
    if inside := len(np.unique(_inside(geometries, lat, lon)[1])):
        return f" They hold {inside:,} of the {len(lat):,} images that have a position."
    if len(_inside(geometries, lon, lat)[1]):
        raise InputError(
            f"Either {path.name} has latitude before longitude, or the study's images have the two swapped: "
            f"the first lies at latitude {lat[0]:g}, longitude {lon[0]:g}. Mend whichever is wrong, and "
            "import it again."
        )
    raise InputError(f"No image of this study lies in the areas of {path.name}. Check its coordinate system.")


def _inside(geometries: np.ndarray, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """Pairs of a geometry and a position. Making a point of each position would take longer than the test."""
    by_lon, pairs = np.argsort(lon), []
    west, south, east, north = shapely.bounds(geometries).T
    starts, ends = np.searchsorted(lon[by_lon], west), np.searchsorted(lon[by_lon], east, "right")
    for number, geometry in enumerate(geometries):
        near = by_lon[starts[number] : ends[number]]
        near = near[(lat[near] >= south[number]) & (lat[near] <= north[number])]
        inside = near[shapely.intersects_xy(geometry, lon[near], lat[near])]
        pairs.append([np.full(len(inside), number), inside])
    return np.hstack(pairs)


def study_shapes(districts: Districts) -> Shapes:
    def read() -> Shapes:
        names, shapes = zip(*orjson.loads(files.read(districts.file)), strict=True)
        return Shapes(list(names), shapely.from_wkb(shapes))

    return _shapes.get(districts.study_id, districts.file, read)


def images_within(districts: Districts, scores: Scores) -> Members:
    def find() -> Members:
        # The test prepares its geometries in place, which threads must not do to the same ones.
        copies = shapely.from_wkb(shapely.to_wkb(study_shapes(districts).geometries))
        district, image = _inside(copies, scores.lat[scores.placed], scores.lon[scores.placed])
        return Members(district, scores.placed[image], len(copies))

    return _members.get(districts.study_id, (districts.file, scores.positions_version), find)


def images_by_district(study: Study, places: Places) -> dict[str, np.ndarray]:
    """Which of the `places` lie in each district that has any."""
    districts = Districts.objects.filter(study=study).first()
    if districts is None:
        return {}
    shapes, placed = study_shapes(districts), np.flatnonzero(places.has_position)
    copies = shapely.from_wkb(shapely.to_wkb(shapes.geometries))
    district, image = _inside(copies, places.lat[placed], places.lon[placed])
    return {
        shapes.names[number]: placed[image[district == number]] for number in np.unique(district).tolist()
    }


def drawn_geometries(shapes: Shapes) -> list[dict[str, Any]]:
    """GeoJSON, with no more detail than a quick page can take."""
    drawn, tolerance = shapes.geometries, 2e-5
    most = max(DRAWN_VERTICES, 30 * len(drawn))
    while shapely.get_num_coordinates(drawn).sum() > most and tolerance < 0.01:
        drawn, tolerance = shapely.simplify(drawn, tolerance), 2 * tolerance
    return [shape.__geo_interface__ for shape in shapely.transform(drawn, lambda points: points.round(5))]


def district_rows(districts: Districts, scores: Scores, measure: Measure) -> list[dict[str, Any]]:
    """From the highest score down, and then those without one."""
    shapes = study_shapes(districts)
    means, images = measure.of_areas(images_within(districts, scores))
    columns = {
        "score": means.score,
        "low": means.low,
        "high": means.high,
        "images": images,
        "votes": means.votes,
    }
    return [
        {"district": shapes.names[row]}
        | {name: float(values[row]) if np.isfinite(values[row]) else None for name, values in columns.items()}
        for row in np.argsort(-means.score, kind="stable")
    ]


def districts_table(question: Question) -> Table:
    districts = Districts.objects.filter(study=question.study).first()
    if districts is None:
        raise InputError("This study has no districts yet. Upload some first.")
    scores = published_scores(question)
    rows = district_rows(districts, scores, find_measure(question, scores))
    columns: dict[str, type] = {"district": str, "score": float, "low": float, "high": float}
    columns |= {"images": int, "votes": int}
    for key in [key for key in ("unsmoothed", "predicted") if key in scores.measures]:
        others = district_rows(districts, scores, find_measure(question, scores, key))
        by_name = {row["district"]: row["score"] for row in others}
        rows = [row | {key: by_name[row["district"]]} for row in rows]
    columns |= {"unsmoothed": float, "predicted": float, "run": int}
    rows = [row | {"run": scores.sheet.run.pk} for row in rows]
    return Table(columns, [[[row.get(name) for name in columns] for row in rows]], "districts")
