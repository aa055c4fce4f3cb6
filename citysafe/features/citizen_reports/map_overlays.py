"""Map overlays of reports and ratings, which only a study's members see."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from citysafe.features.citizen_reports.ratings import read_rated
from citysafe.features.citizen_reports.stored import study_reports
from citysafe.features.maps.overlays import Legend, Overlay, Points
from citysafe.models import Ratings, Reports
from survey.db.arrays import read_images
from survey.models import Study
from survey.storage import files

COLOURS = 8  # the map has this many distinct colours


def overlays(study: Study) -> Iterator[Overlay]:
    if (reports := study_reports(study)) and reports.topics:
        names = reports.topic_names()
        names = names if len(names) <= COLOURS else [*names[: COLOURS - 1], "Other topics"]
        legend = Legend("Each citizen report, by its main topic.", names)
        yield Overlay(
            "reports", "Report topics", _version(reports.file), legend, partial(main_topics, reports)
        )
    for ratings in Ratings.objects.filter(question__study=study).select_related("question").order_by("pk"):
        key, version = ratings.question.key, _version(f"{ratings.file} {study.images_revision}")
        legend = Legend(f"Imported ratings: {ratings.column}.", low=ratings.low, high=ratings.high)
        yield Overlay(f"ratings-{key}", f"Ratings: {key}", version, legend, partial(rated_points, ratings))


def main_topics(reports: Reports) -> Points:
    """Return one point for each position, with the main topic of the reports there."""
    arrays = files.read_arrays(reports.file, "lat", "lon", "shares")
    known = np.isfinite(arrays["shares"][:, 0])
    positions, site = np.unique((arrays["lat"] + 1j * arrays["lon"])[known], return_inverse=True)
    main = np.array([np.bincount(site, topic) for topic in arrays["shares"][known].T]).argmax(axis=0)
    return Points(positions.real, positions.imag, np.minimum(main, COLOURS - 1))


def rated_points(ratings: Ratings) -> Points:
    rated = read_rated(ratings, read_images(ratings.question.study))
    return Points(rated.lat, rated.lon, rated.value)


def _version(inputs: str) -> str:
    return files.content_key(inputs.encode())
