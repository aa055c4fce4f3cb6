"""Figures of report topics, outside ratings and estimators. A list is empty if its data is missing.

Figures are drawn once and stored with their data, since drawing would hold up a web process for a second.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import orjson

from citysafe.features.citizen_reports.stored import study_reports
from citysafe.features.scores.outdated import Inputs
from citysafe.models import CrossValidation, Ratings, Reports
from models_ml.estimator import charts
from models_ml.figures import BLUE, Figure, label, to_svg
from models_ml.topics.nearby import NEAREST, RADIUS_M, PlacedTopics
from survey.models import Question, Study
from survey.storage import files

CELLS = 28  # across a topic's map
MIN_REPORTS_PER_CELL = 5  # so that no picture shows one household's reports


def topic_figures(study: Study) -> list[Figure]:
    reports = study_reports(study)
    return _stored_in(reports.file) if reports and reports.topics else []


def rating_figures(question: Question) -> list[Figure]:
    ratings = Ratings.objects.filter(question=question).first()
    return _stored_in(ratings.file) if ratings else []


def estimator_figures(question: Question) -> list[Figure]:
    """Return, for each target, the latest figures that compare the trained or evaluated estimators."""
    stored = CrossValidation.objects.filter(question=question).order_by("target", "updated_at")
    latest = dict(stored.values_list("target", "pictures"))
    return [Figure(**fields) for drawn in latest.values() for fields in drawn]


def outdated_estimators(question: Question) -> list[str]:
    """Return a sentence for each estimator in `estimator_figures` whose test is out of date."""
    tests = question.cross_validations.defer("figures", "pictures").order_by("target", "name")
    return [
        f"The test of {test.name} on the {test.target} is out of date. {why}"
        for test, why in Inputs(question).with_reasons(tests)
        if why
    ]


def pack_figures(figures: Sequence[Figure]) -> np.ndarray:
    return np.frombuffer(as_json(figures), np.uint8)


def as_json(figures: Sequence[Figure]) -> bytes:
    return orjson.dumps(figures, option=orjson.OPT_SERIALIZE_NUMPY, default=list)


def _stored_in(file: str) -> list[Figure]:
    packed = files.read_arrays(file, "figures")["figures"]
    return [Figure(**fields) for fields in orjson.loads(packed.tobytes())]


def draw_topics(reports: Reports, topics: PlacedTopics) -> list[Figure]:
    return [_topic_shares(reports), *_topic_maps(reports.topic_names(), topics)]


def draw_estimators(validations: Iterable[CrossValidation]) -> list[Figure]:
    targets: dict[str, dict[str, Any]] = {}
    for each in sorted(validations, key=lambda each: (each.target, each.name)):
        targets.setdefault(each.target, {})[each.name] = each.figures
    return [figure for target, results in targets.items() for figure in charts.compare(results, target)]


def draw_ratings(ratings: Ratings, values: np.ndarray) -> list[Figure]:
    counts, edges = np.histogram(values, 20)

    def draw(axes: Any) -> None:
        axes.stairs(counts, edges, fill=True)
        axes.set(xlabel=label(ratings.column), ylabel="Ratings")

    sentence = f"How the {ratings.count:,} imported ratings are spread over their own scale."
    rows = list(zip(edges[:-1].tolist(), edges[1:].tolist(), counts.tolist(), strict=True))
    return [
        Figure("Imported ratings", sentence, to_svg(draw, height_in=2.2), ("from", "to", "ratings"), rows)
    ]


def _topic_shares(reports: Reports) -> Figure:
    shares = [topic["share"] for topic in reports.topics]
    words = [", ".join(word for word, _ in topic["words"]) for topic in reports.topics]

    def draw(axes: Any) -> None:
        names = [f"{number}. {label(each, 42)}" for number, each in enumerate(words, 1)]
        axes.barh(names, 100 * np.array(shares), color=BLUE)
        axes.set(xlabel="Share of the reports, %", ylim=(len(names) - 0.5, -0.5))
        axes.yaxis.grid(False)

    sentence = (
        f"The {len(shares)} topics of {reports.count:,} citizen reports, each with its leading words. Only "
        "everyday words and the city's own categories are shown, never names. The estimator describes a "
        f"place by the topics of its {NEAREST} nearest reports within {RADIUS_M:g} m."
    )
    rows = list(zip(range(1, len(shares) + 1), shares, words, strict=True))
    svg = to_svg(draw, height_in=0.8 + 0.28 * len(shares))
    return Figure("What people report", sentence, svg, ("topic", "share", "words"), rows)


def _topic_maps(names: Sequence[str], topics: PlacedTopics) -> list[Figure]:
    known = np.isfinite(topics.shares[:, 0])
    lat, lon, shares = topics.lat[known], topics.lon[known], topics.shares[known]
    bounds = np.quantile([lat, lon], [0.005, 0.995], axis=1).T + np.array([-1e-3, 1e-3])
    counts, north, east = np.histogram2d(lat, lon, CELLS, bounds)
    if not (shown := counts >= MIN_REPORTS_PER_CELL).any():
        return []
    sums = np.array([np.histogram2d(lat, lon, (north, east), weights=topic)[0] for topic in shares.T])
    means = sums / np.where(shown, counts, np.nan)

    def draw(panels: Any) -> None:
        look = {"cmap": "viridis", "vmin": 0, "vmax": 100 * np.nanquantile(means, 0.995), "origin": "lower"}
        aspect = np.ptp(north) / np.ptp(east) / np.cos(np.radians(north.mean()))
        for axes in panels.flat:
            axes.set_axis_off()
        for axes, name, mean in zip(panels.flat, names, means, strict=False):
            cells = axes.imshow(100 * mean, aspect=aspect, interpolation="none", **look)
            axes.set_title(label(name, 26), fontsize=8)
        axes.figure.colorbar(
            cells, ax=panels, shrink=0.5, extend="max", label="Share of the reports there, %"
        )

    panel_rows = -(-len(names) // 3)
    svg = to_svg(draw, height_in=1.9 * panel_rows, nrows=panel_rows, ncols=3, squeeze=False)
    centres = [(edges[:-1] + edges[1:]) / 2 for edges in (north, east)]
    rows = [
        [float(centres[0][y]), float(centres[1][x]), int(counts[y, x]), *means[:, y, x].tolist()]
        for y, x in np.argwhere(shown)
    ]
    sentence = (
        "One map for each topic, with north at the top: the brighter a cell, the more of its reports are "
        f"about that topic. Cells with under {MIN_REPORTS_PER_CELL} reports are blank."
    )
    header = ["lat", "lon", "reports", *(f"topic_{number + 1}" for number in range(len(names)))]
    return [Figure("Where each topic is reported", sentence, svg, header, rows)]
