"""The report's section on the published scores: their spread, their map, and the photos at either end."""

from typing import Any

import numpy as np
from PIL import ImageOps

from citysafe.features.embeddings.workspace import readable
from citysafe.features.maps.districts import district_rows
from citysafe.features.maps.measures import find_measure, published_scores
from citysafe.features.scores.sheet import ScoreSheet
from citysafe.models import Districts
from citysafe.web.document import Section
from models_ml.base.cache import decode_stored
from models_ml.figures import Figure, label, to_svg
from survey.db.arrays import align
from survey.models import Question, Study
from survey.models.images import credit_line

TITLE = "Scores"
MOST_POINTS, MOST_DISTRICTS, PHOTOS_AT_EACH_END = 20_000, 30, 4
THUMBNAIL = (240, 180)


def scores(question: Question, sheet: ScoreSheet | None) -> Section:
    if sheet is None:
        return Section(TITLE, notes=["Scores follow the first votes. Collect or import some."])
    places, photos = _places(sheet), _photos(question, sheet)
    notes = ["For a map, import a table of the images with the columns id, lat and lon."] * (not places)
    return Section(TITLE, [_spread(sheet), *places, *_districts(question), *photos], notes)


def _spread(sheet: ScoreSheet) -> Figure:
    score, low, high = (sheet.columns[name] for name in ("score", "low", "high"))
    counts, edges = np.histogram(score, 40, (0, 10))

    def draw(axes: Any) -> None:
        axes.stairs(counts, edges, fill=True)
        axes.set(xlabel="Score", ylabel="Images", xlim=(0, 10))
        axes.locator_params(axis="y", integer=True)

    said = [
        "A score is 10 times the chance of beating an average image, so 5 is average.",
        "Nine in ten images score from {:.1f} to {:.1f}.".format(*np.percentile(score, [5, 95])),
    ]
    if not np.isnan(low).all():
        said.append(
            f"By their 90% intervals, {(low > 5).mean():.0%} are above average and {(high < 5).mean():.0%} "
            "below."
        )
    said += [f"Method: {sheet.run.method}.", *sheet.run.findings()]
    rows = list(zip(edges[:-1].tolist(), edges[1:].tolist(), counts.tolist(), strict=True))
    return Figure(
        "Spread of the scores", " ".join(said), to_svg(draw, height_in=2.4), ("from", "to", "images"), rows
    )


def _places(sheet: ScoreSheet) -> list[Figure]:
    placed = np.flatnonzero(np.isfinite(sheet.columns["lat"] + sheet.columns["lon"]))
    if not len(placed):
        return []
    drawn = np.sort(np.random.default_rng(0).permutation(placed)[:MOST_POINTS])
    header = ("id", "lat", "lon", "score", "low", "high")
    _, lat, lon, score, *_ = columns = [sheet.columns[name][drawn] for name in header]
    reach = max(float(np.percentile(abs(score - 5), 98)), 0.5)

    def draw(axes: Any) -> None:
        colours = {"cmap": "RdYlBu", "vmin": 5 - reach, "vmax": 5 + reach}
        size = np.clip(20_000 / len(drawn), 2, 50)
        dots = axes.scatter(lon, lat, size, score, linewidths=0, rasterized=True, **colours)
        axes.set_aspect(1 / max(np.cos(np.radians(lat.mean())), 0.05), adjustable="datalim")
        axes.set(xlabel="Longitude", ylabel="Latitude", facecolor="#d9dcdf")
        axes.ticklabel_format(useOffset=False)
        axes.locator_params(nbins=5)
        axes.figure.colorbar(dots, label="Score", extend="both")

    sentence = "Each dot is an image where it was taken: blue above the average score, and red below."
    if len(drawn) < len(placed):
        sentence += f" The picture and its numbers are a random sample of {len(drawn):,} of {len(placed):,}."
    rows = list(zip(*(column.tolist() for column in columns), strict=True))
    return [Figure("Scores by place", sentence, to_svg(draw, height_in=4.2), header, rows)]


def _districts(question: Question) -> list[Figure]:
    if not (districts := Districts.objects.filter(study=question.study).first()):
        return []
    published = published_scores(question)
    rows = [
        row
        for row in district_rows(districts, published, find_measure(question, published))
        if row["score"] is not None
    ]
    if not rows:
        return []
    shown = (
        rows if len(rows) <= MOST_DISTRICTS else rows[: MOST_DISTRICTS // 2] + rows[-MOST_DISTRICTS // 2 :]
    )
    score, low, high = np.array([[row[name] for row in shown] for name in ("score", "low", "high")], float)

    def draw(axes: Any) -> None:
        axes.hlines(range(len(shown)), low, high)
        axes.plot(score, range(len(shown)), "o")
        axes.set_yticks(range(len(shown)), [label(row["district"]) for row in shown])
        axes.set(xlabel="Mean score", ylim=(len(shown) - 0.5, -0.5))

    sentence = (
        "The mean score of the images in each district, with its 90% interval where the method has one. "
        f"{rows[0]['district']} is highest, at {score[0]:.1f}, and {rows[-1]['district']} lowest, at "
        f"{score[-1]:.1f}."
    ) + f" Only both ends of the {len(rows):,} districts are drawn." * (len(shown) < len(rows))
    svg = to_svg(draw, height_in=0.9 + 0.2 * len(shown))
    return [Figure("Scores by district", sentence, svg, list(rows[0]), [list(row.values()) for row in rows])]


def one_image_a_photo(study: Study) -> np.ndarray:
    """The id of one image for each photo, so that a photo shared by several images counts once."""
    return np.array(
        list(dict(study.images.showable().order_by("-pk").values_list("photo", "pk")).values()), int
    )


def _photos(question: Question, sheet: ScoreSheet) -> list[Figure]:
    ids = one_image_a_photo(question.study)
    score = align(sheet.columns["score"], sheet.columns["image"], ids)
    order = np.argsort(-score)[: np.isfinite(score).sum()]
    if len(order) < 2 * PHOTOS_AT_EACH_END:
        return []
    ends = np.r_[order[:PHOTOS_AT_EACH_END], order[: -PHOTOS_AT_EACH_END - 1 : -1]]
    found = question.study.images.select_related("photo").in_bulk(ids[ends].tolist())
    images = [found[pk] for pk in ids[ends].tolist()]
    photos = readable(image.photo.key for image in images if image.photo)
    credits = [credit_line(image.author, image.licence) for image in images]

    def draw(grid: Any) -> None:
        for axes, photo, value, credit in zip(grid.flat, photos, score[ends], credits, strict=True):
            axes.imshow(ImageOps.pad(decode_stored(photo, THUMBNAIL), THUMBNAIL, color="white"))
            axes.set(title=f"{value:.1f}", xticks=[], yticks=[], frame_on=False)
            axes.set_xlabel(label(credit, 34), fontsize=5.5)

    sentence = (
        "The photos with the highest scores are in the top row, and those with the lowest beneath them."
    )
    rows = list(zip((image.name for image in images), score[ends].tolist(), credits, strict=True))
    svg = to_svg(draw, height_in=3.2, nrows=2, ncols=PHOTOS_AT_EACH_END)
    return [Figure("Photos at either end", sentence, svg, ("id", "score", "credit"), rows)]
