"""Which scores a map shows: smoothed, unsmoothed or predicted, a voter group's, or two groups' difference."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy  # its submodules load on first use, which keeps processes quick to start

from citysafe.features.maps import group_scores
from citysafe.features.maps.estimates import Estimates, Members, average, difference, with_posterior
from citysafe.features.scores.runs import STATE
from citysafe.features.scores.sheet import ScoreSheet, score_sheet
from scoring.base.caching import VersionedCache
from scoring.base.errors import InputError
from scoring.distances.straight import cartesian_m
from scoring.methods import METHODS
from scoring.scale import Calibration
from survey.models import Question
from survey.storage import files

SMOOTHING_REACH_M = 350.0
TITLES = {"smoothed": "Smoothed", "unsmoothed": "Unsmoothed", "predicted": "Predicted"}
NOTES = {
    "smoothed": "The study's scores, from the votes on each place and on places near or like it.",
    "unsmoothed": "From each place's own votes alone.",
    "predicted": "What the model expects from the photo alone.",
}

_scores: VersionedCache["Scores"] = VersionedCache(8)


@dataclass
class Scores:
    """A published run, as the map reads it."""

    sheet: ScoreSheet
    measures: dict[str, Estimates]

    @property
    def lat(self) -> np.ndarray:
        return self.sheet.columns["lat"]

    @property
    def lon(self) -> np.ndarray:
        return self.sheet.columns["lon"]

    @cached_property
    def placed(self) -> np.ndarray:
        return np.flatnonzero(np.isfinite(self.lat + self.lon))

    @cached_property
    def positions_version(self) -> str:
        """A hash of the positions. It keys caches that new votes do not invalidate."""
        return files.content_key(self.lat.tobytes() + self.lon.tobytes())

    @cached_property
    def tree(self) -> "scipy.spatial.KDTree":
        """A k-d tree of the images that have a position."""
        return scipy.spatial.KDTree(
            cartesian_m(self.lat[self.placed], self.lon[self.placed]), balanced_tree=False
        )


@dataclass(frozen=True)
class Measure:
    """The scores chosen for display: one set of estimates, or the difference of two."""

    key: str
    title: str
    version: str
    first: Estimates
    second: Estimates | None = None  # subtracted from the first

    @property
    def centre(self) -> float:
        return 5.0 if self.second is None else 0.0

    def of_images(self) -> Estimates:
        return self.first if self.second is None else difference(self.first, self.second)

    def of_areas(self, members: Members) -> tuple[Estimates, np.ndarray]:
        if self.second is None:
            return average(self.first, members)
        both = np.isfinite(self.first.score + self.second.score)
        (first, images), (second, _) = (average(it.only(both), members) for it in (self.first, self.second))
        return difference(first, second), images


def published_scores(question: Question) -> Scores:
    sheet = score_sheet(question)
    return _scores.get(question.pk, sheet.version, lambda: Scores(sheet, _measures(sheet)))


def find_measure(question: Question, scores: Scores, key: str = "", minus: str = "") -> Measure:
    """Look up a measure or voter group by `key`. `minus` names another group to subtract."""
    key = key or next(iter(scores.measures))
    if key in scores.measures:
        return Measure(key, TITLES[key], scores.sheet.version, scores.measures[key])
    stored = group_scores.current_groups(question)
    titles = {group["key"]: group_scores.title_of(group) for group in stored.groups} if stored else {}
    keys = [key] if minus in ("", key) else [key, minus]
    if not stored or not set(keys) <= set(titles):
        raise InputError("These scores are not available. Choose others.")
    images = scores.sheet.columns["image"]
    return Measure(
        "-".join(keys),
        " minus ".join(titles[each] for each in keys),
        scores.sheet.version + stored.file,
        *(group_scores.read_group(stored, each, images) for each in keys),
    )


def _measures(sheet: ScoreSheet) -> dict[str, Estimates]:
    columns, run = sheet.columns, sheet.run
    votes = columns["votes"]
    own = Estimates.of(columns["score"], votes, columns["low"], columns["high"])
    if METHODS[run.method].reports_variance:
        variance = files.read_arrays(run.file, STATE + "variance")[STATE + "variance"]
        measures = {"smoothed": with_posterior(own, variance, Calibration(**run.calibration), run.settings)}
    elif run.distances:
        measures = {"smoothed": own.only(_near_votes(columns["lat"], columns["lon"], votes > 0))}
    else:
        measures = {"unsmoothed": own.only(votes > 0)}
    others = {
        "unsmoothed": Estimates.of(columns["unsmoothed"], votes).only(votes > 0),
        "predicted": Estimates.of(columns["predicted"], np.full(len(votes), np.nan)),
    }
    return measures | {
        key: each for key, each in others.items() if key not in measures and np.isfinite(each.score).any()
    }


def _near_votes(lat: np.ndarray, lon: np.ndarray, voted: np.ndarray) -> np.ndarray:
    placed, points = np.isfinite(lat + lon), cartesian_m(lat, lon)
    near, unvoted = voted.copy(), placed & ~voted
    distance_m, _ = scipy.spatial.KDTree(points[placed & voted]).query(
        points[unvoted], distance_upper_bound=SMOOTHING_REACH_M
    )
    near[unvoted] = np.isfinite(distance_m)
    return near
