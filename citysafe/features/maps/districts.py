"""The mean scores of a study's districts, for the map, tables and downloads."""

from typing import Any

import numpy as np
import shapely

from citysafe.features.districts.shapes import Shapes, points_inside, study_shapes
from citysafe.features.maps.estimates import Members
from citysafe.features.maps.measures import Measure, Scores, find_measure, published_scores
from citysafe.models.maps import Districts
from scoring.base.caching import VersionedCache
from scoring.base.errors import InputError
from survey.models import Question
from survey.tables.table import Table

DRAWN_VERTICES = 20_000

_members: VersionedCache[Members] = VersionedCache(8)


def images_within(districts: Districts, scores: Scores) -> Members:
    """Find which images lie in each district."""

    def find() -> Members:
        # Shapely prepares geometries in place, which is not thread-safe, so work on copies.
        copies = shapely.from_wkb(shapely.to_wkb(study_shapes(districts).geometries))
        district, image = points_inside(copies, scores.lat[scores.placed], scores.lon[scores.placed])
        return Members(district, scores.placed[image], len(copies))

    return _members.get(districts.study_id, (districts.file, scores.positions_version), find)


def drawn_geometries(shapes: Shapes) -> list[dict[str, Any]]:
    """Convert the shapes to GeoJSON, simplified until a page can draw them quickly."""
    drawn, tolerance = shapes.geometries, 2e-5
    most = max(DRAWN_VERTICES, 30 * len(drawn))
    while shapely.get_num_coordinates(drawn).sum() > most and tolerance < 0.01:
        drawn, tolerance = shapely.simplify(drawn, tolerance), 2 * tolerance
    return [shape.__geo_interface__ for shape in shapely.transform(drawn, lambda points: points.round(5))]


def district_rows(districts: Districts, scores: Scores, measure: Measure) -> list[dict[str, Any]]:
    """A row for each district, from the highest score down. Districts without a score come last."""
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
