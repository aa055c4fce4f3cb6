"""What the browser draws: a measure on points, hexagons, streets or districts, and the outlines beneath."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from citysafe.features.districts.shapes import study_shapes
from citysafe.features.maps import encoding
from citysafe.features.maps.districts import drawn_geometries, images_within
from citysafe.features.maps.estimates import Estimates, Members
from citysafe.features.maps.hexagons import hexagons
from citysafe.features.maps.measures import Measure, Scores
from citysafe.features.maps.streets import images_beside, study_stretches
from citysafe.models import Streets
from citysafe.models.maps import Districts
from scoring.base.errors import InputError
from survey.models import Study
from survey.storage import files

Outline = Streets | Districts


@dataclass(frozen=True)
class Packet:
    """A layer's version, and a function that builds it. The version answers a cached request cheaply."""

    version: str
    build: Callable[[], bytes]


def study_outlines(study: Study) -> dict[str, Outline]:
    found: dict[str, Outline | None] = {
        "streets": Streets.objects.filter(study=study).first(),
        "districts": Districts.objects.filter(study=study).first(),
    }
    return {shape: outline for shape, outline in found.items() if outline}


def outline_version(outline: Outline) -> str:
    return files.content_key(outline.file.encode())


def find_outline(study: Study, shape: str) -> Outline:
    if outline := study_outlines(study).get(shape):
        return outline
    raise InputError("This study has no such shapes. Choose others.")


def outline_packet(outline: Outline) -> Packet:
    header = {"outline": outline_version(outline)}

    def build() -> bytes:
        if isinstance(outline, Districts):
            shapes = study_shapes(outline)
            return encoding.pack(
                {**header, "names": shapes.names, "geometries": drawn_geometries(shapes)}, {}
            )
        stretches = study_stretches(outline)
        return encoding.pack(
            header, encoding.steps(*encoding.in_units(stretches.vertices).T) | {"count": stretches.counts}
        )

    return Packet(header["outline"], build)


def layer_packet(study: Study, scores: Scores, measure: Measure, shape: str, level: int) -> Packet:
    outline = None if shape in ("points", "hexagons") else find_outline(study, shape)
    header = {
        "run": scores.sheet.run.pk,
        "centre": measure.centre,
        "level": level,
        "outline": outline and outline_version(outline),
    }

    def build() -> bytes:
        if shape == "points":
            return encoding.pack(header, _points(scores, measure))
        if outline is None:
            column, row, members = hexagons(scores, level)
            return encoding.pack(header, encoding.steps(column, row) | _areas(measure, members))
        if isinstance(outline, Districts):
            return encoding.pack(header, _areas(measure, images_within(outline, scores)))
        return encoding.pack(header, _areas(measure, images_beside(outline, scores)))

    return Packet(f"{measure.version} {header['outline']}", build)


def _points(scores: Scores, measure: Measure) -> dict[str, np.ndarray]:
    estimates = measure.of_images()
    shown = scores.placed[np.isfinite(estimates.score[scores.placed])]
    shown = shown[encoding.nearby_order(scores.lon[shown], scores.lat[shown])]
    positions = encoding.steps(encoding.in_units(scores.lon[shown]), encoding.in_units(scores.lat[shown]))
    return positions | {name: values[shown] for name, values in _styling(estimates, measure.centre).items()}


def _areas(measure: Measure, members: Members) -> dict[str, np.ndarray]:
    means, images = measure.of_areas(members)
    figures = {"low": 10 * means.low, "high": 10 * means.high, "images": images, "votes": means.votes}
    return _styling(means, measure.centre) | {
        name: encoding.whole(values) for name, values in figures.items()
    }


def _styling(estimates: Estimates, centre: float) -> dict[str, np.ndarray]:
    """The columns that style a shape: `score` in tenths, `doubt` from 0 to 2, and `clear`.

    `clear` means that the interval lies to one side of the centre. Without an interval, `doubt` follows the
    number of votes. The legend in static/js/maps describes the same rules.
    """
    margin = (estimates.high - estimates.low) / 2
    by_votes = np.where(estimates.votes < 5, 2, estimates.votes < 15)
    return {
        "score": encoding.whole(10 * estimates.score),
        "doubt": np.where(np.isfinite(margin), np.digitize(margin, (1, 2)), by_votes),
        "clear": (estimates.low > centre) | (estimates.high < centre),
    }
