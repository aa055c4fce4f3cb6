"""Ranking photos by appeal, and the notes and figures that explain the ranking."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from PIL import ImageOps

from citysafe.features.appeal.candidates import Candidates
from models_ml.appeal import charts, event_features, ranking
from models_ml.appeal.events import Events
from models_ml.appeal.visual import NAMES, visual_features
from models_ml.contract import Workspace
from models_ml.figures import Figure
from models_ml.photos import PhotoError, decode_photo
from scoring.base.wording import counted
from survey.tables.table import Table

SHOWN = 8  # photos from each end of the ranking
THUMBNAIL = (200, 200)
FAR = 10.0  # from any event, in units of 10 km and of an hour
COLUMNS = {"rank": int, "id": str, "estimate": float, "appeal": float, "lat": float, "lon": float}


@dataclass(frozen=True)
class Ranking:
    events: Events
    photos: Candidates
    sets: dict[str, np.ndarray]  # of features
    appeal: np.ndarray  # NaN where a photo is not rated
    estimates: np.ndarray
    timed: bool

    @property
    def learned(self) -> bool:
        return ranking.can_learn(self.appeal)

    @property
    def order(self) -> np.ndarray:
        return np.argsort(-self.estimates, kind="stable")

    @property
    def summary(self) -> str:
        ranked = f"Ranked {counted(len(self.appeal), 'photo')}"
        if not self.learned:
            return f"{ranked} by their nearness to rare events, with no training."
        features = "event and visual" if "visual" in self.sets else "event"
        rated = np.isfinite(self.appeal).sum()
        return (
            f"{ranked} by {features} features, with trees trained on the favourites and views of {rated:,}."
        )

    def table(self) -> Table:
        order, places = self.order, self.photos.places
        numbers = (values[order].tolist() for values in (self.estimates, self.appeal, places.lat, places.lon))
        ids = [self.photos.ids[index] for index in order]
        return Table(COLUMNS, [list(zip(range(1, len(ids) + 1), ids, *numbers, strict=True))], "appeal")


def rank_photos(events: Events, photos: Candidates, workspace: Workspace, *, seed: int = 0) -> Ranking:
    """Rank the photos: by trees if enough have favourites and views, or else by nearness to rare events."""
    workspace.progress("Measuring nearness to events", 0)
    features = event_features.usable_features(events, photos.places, threads=workspace.threads)
    appeal = ranking.appeal_of(photos.favourites, photos.views)
    if ranking.can_learn(appeal):
        sets = ranking.feature_sets(features, _visual(photos, np.isfinite(appeal), workspace))
        workspace.progress("Growing trees", 0)
        estimates = ranking.estimate_appeal(
            [*sets.values()][-1], appeal, seed=seed, threads=workspace.threads
        )
    else:
        sets, estimates = {}, ranking.rarity(features)
    return Ranking(
        events, photos, sets, appeal, estimates, event_features.times_overlap(events, photos.places)
    )


def _visual(photos: Candidates, rated: np.ndarray, workspace: Workspace) -> np.ndarray | None:
    """Compute visual features, or return None if too few rated photos have a readable file."""
    has_file = np.array([file is not None for file in photos.files])
    if (has_file & rated).sum() < ranking.FEWEST_RATED:
        return None
    features = np.full((len(rated), len(NAMES)), np.nan, np.float32)
    features[has_file] = visual_features([file for file in photos.files if file], workspace)
    return features if np.isfinite(features[rated, 0]).sum() >= ranking.FEWEST_RATED else None


def notes_on(ranked: Ranking) -> list[str]:
    """Tell the user what the ranking used, and what data would improve it."""
    return [*ranked.photos.notes, *_on_learning(ranked), *_on_events(ranked)]


def _on_learning(ranked: Ranking) -> Iterator[str]:
    if not ranked.learned:
        yield (
            f"To learn and test a ranking, {ranking.FEWEST_RATED} photos need favourites and over "
            f"{ranking.FEWEST_VIEWS - 1} views, with appeal that differs. Here "
            f"{np.isfinite(ranked.appeal).sum():,} have such counts, so the order is an untested rule."
        )
    elif "visual" not in ranked.sets:
        yield f"Visual features were not used: {ranking.FEWEST_RATED} rated photos need a file (column file)."
    elif blind := int(np.isnan(ranked.sets["visual"][:, 0]).sum()):
        yield f"Photos with no readable file, which only their event features rank: {blind:,}."


def _on_events(ranked: Ranking) -> Iterator[str]:
    events, places = ranked.events, ranked.photos.places
    if not ranked.timed:
        yield "Most photos have no time within a day of an event, so only their places were compared."
    elif untimed := int(np.isnan(places.time_s).sum()):
        yield f"Photos with no time, which were given average event features: {untimed:,}."
    if not events.photos.any():
        yield "No event has photos. Add the times at which the traces' owners took theirs."
    if 2 * (event_features.nearest_events(events, places, timed=False)[0] > FAR).sum() > len(places):
        yield "Most photos lie over 100 km from every event. Are latitude and longitude swapped?"


def figures_of(ranked: Ranking, workspace: Workspace, *, seed: int = 0) -> list[Figure]:
    """Draw the report's figures. With favourites and views, this runs the paper's ten experiments."""
    unit = "Favourites per view" if ranked.learned else "Nearness to rare events (log)"
    figures = [charts.ranking_figure(ranked.estimates[ranked.order], unit), *_galleries(ranked)]
    if not ranked.learned:
        return figures
    found = ranking.evaluate(
        ranked.sets, ranked.appeal, seed=seed, threads=workspace.threads, progress=workspace.progress
    )
    return [*charts.accuracy_figures(found, ranked.appeal), _by_event(ranked), *figures]


def _by_event(ranked: Ranking) -> Figure:
    places = ranked.photos.places
    known = np.isfinite(places.time_s) | (not ranked.timed)
    nearest = event_features.nearest_events(ranked.events, places.take(known), timed=ranked.timed)[1]
    return charts.appeal_by_event(ranked.events, nearest, ranked.appeal[known])


def _galleries(ranked: Ranking) -> Iterator[Figure]:
    photos = ranked.photos
    listed = [
        (rank, photos.ids[i], file) for rank, i in enumerate(ranked.order, 1) if (file := photos.files[i])
    ]
    count = min(SHOWN, len(listed) // 2)
    for title, end in (("Ranked highest", listed[:count]), ("Ranked lowest", listed[len(listed) - count :])):
        shown = []
        for rank, name, file in end:
            with suppress(PhotoError):
                shown.append(
                    (rank, name, ImageOps.contain(decode_photo(file.read(), at_least=THUMBNAIL), THUMBNAIL))
                )
        if shown:
            yield charts.gallery(title, shown)
