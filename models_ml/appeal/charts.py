"""Charts of events and appeal. They show counts and means, never where or when an event was."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image

from models_ml.appeal.events import BIN_NAMES, Events
from models_ml.appeal.ranking import RECALLS, Accuracy, appealing
from models_ml.figures import BLUE, GREEN, GREY, ORANGE, Figure, label, to_svg

WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
SET_COLOURS = {"visual": ORANGE, "event": BLUE, "combined": GREEN}
REPETITION = "Events of the same person within 1 km"
DAY_S = 86_400


def event_figures(events: Events) -> list[Figure]:
    counts = np.bincount(events.bins, minlength=len(BIN_NAMES))
    sentence = f"{counts[0] / len(events):.0%} of the events are rare: one of under 10 at that place."
    svg = to_svg(lambda axes: _bars(axes, BIN_NAMES, counts, REPETITION, "Events"), height_in=2.6)
    rows = list(zip(BIN_NAMES, counts.tolist(), strict=True))
    repeats = Figure("How often events repeat", sentence, svg, ("repetitions", "events"), rows)
    return [repeats, _habits(events)] if events.photos.any() else [repeats]


def _habits(events: Events) -> Figure:
    solar_s = events.start_s + events.lon / 360 * DAY_S  # traces name no time zone
    weekday = ((solar_s // DAY_S + 3) % 7).astype(int)  # 1970 began on a Thursday
    panels = [("Day of the week", WEEKDAYS, weekday), (REPETITION, BIN_NAMES, events.bins)]
    sentence = (
        "Photos that the traces' owners took in an average event, by day and by how well they know the place."
    )
    return _means("When people take photos", sentence, "Photos per event", events.photos, panels)


def appeal_by_event(events: Events, nearest: np.ndarray, appeal: np.ndarray) -> Figure:
    rated = np.isfinite(appeal)
    own = events.take(nearest[rated])
    panels = [
        ("Its person took photos", ("Yes", "No"), (own.photos == 0).astype(int)),
        (REPETITION, BIN_NAMES, own.bins),
    ]
    sentence = "Mean appeal of the rated photos, by the kind of event that is nearest to each."
    return _means("Appeal by the nearest event", sentence, "Favourites per view", appeal[rated], panels)


def _means(
    title: str, sentence: str, unit: str, values: np.ndarray, panels: list[tuple[str, Any, np.ndarray]]
) -> Figure:
    rows = [
        (topic, name, *_mean_and_margin(values[group == index]))
        for topic, names, group in panels
        for index, name in enumerate(names)
    ]

    def draw(both: Any) -> None:
        for axes, (topic, names, _) in zip(both, panels, strict=True):
            means, margins = np.array([row[3:] for row in rows if row[0] == topic], float).T
            _bars(axes, names, means, topic, unit if axes is both[0] else "", margins)
            axes.tick_params(axis="x", labelrotation=45 * (len(names) > 2))
        both[0].set_ylim(bottom=0)

    svg = to_svg(draw, ncols=2, sharey=True, width_ratios=[len(names) + 2 for _, names, _ in panels])
    header = ("grouping", "group", "count", "mean", "margin")
    return Figure(title, f"{sentence} Lines are 90% intervals.", svg, header, rows)


def _mean_and_margin(values: np.ndarray) -> tuple[int, float | None, float | None]:
    count = len(values)
    margin = float(1.645 * values.std(ddof=1) / count**0.5) if count > 1 else None
    return count, float(values.mean()) if count else None, margin


def _bars(
    axes: Any, names: Sequence[str], heights: np.ndarray, across: str, up: str, margins: Any = None
) -> None:
    axes.bar(range(len(names)), np.nan_to_num(heights), yerr=margins, color=BLUE, ecolor=GREY)
    axes.set_xticks(range(len(names)), names)
    axes.set(xlabel=across, ylabel=up)
    axes.grid(visible=False, axis="x")


def accuracy_figures(found: Mapping[str, Accuracy], appeal: np.ndarray) -> list[Figure]:
    rated = appeal[np.isfinite(appeal)]
    return [_spearman(found, len(rated)), _precision_recall(found, float(appealing(rated).mean()))]


def _spearman(found: Mapping[str, Accuracy], rated: int) -> Figure:
    rows = [(name, float(own.spearman.mean()), float(own.spearman.std())) for name, own in found.items()]
    chance = 1.96 / (rated // 2 - 1) ** 0.5

    def draw(axes: Any) -> None:
        names, means, spreads = zip(*rows, strict=True)
        axes.axvspan(-chance, chance, color=GREY, alpha=0.2, linewidth=0)
        axes.barh(names, means, xerr=spreads, color=[SET_COLOURS[name] for name in names], height=0.6)
        axes.set(xlabel="Spearman's ρ on held-out photos", ylabel="Features")
        axes.invert_yaxis()

    listed = ", ".join(f"{name} {mean:.2f} ± {spread:.2f}" for name, mean, spread in rows)
    splits = len(next(iter(found.values())).spearman)
    sentence = (
        f"Estimated against actual ranks, over {splits} random halves of {rated:,} rated photos: "
        f"{listed}. Guessing stays inside the grey band 19 times in 20."
    )
    svg = to_svg(draw, height_in=1.2 + 0.4 * len(rows))
    return Figure("How well each set of features ranks", sentence, svg, ("features", "spearman", "sd"), rows)


def _precision_recall(found: Mapping[str, Accuracy], share: float) -> Figure:
    def draw(axes: Any) -> None:
        for name, own in found.items():
            axes.plot(RECALLS, own.precision, color=SET_COLOURS[name], label=name)
        axes.axhline(share, color=GREY, linestyle="--", label="chance")
        axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02))
        axes.figure.legend(loc="outside upper center", ncols=4)

    sentence = (
        f"How cleanly each set of features picks out the most appealing {share:.0%} of held-out photos."
    )
    rows = np.column_stack([RECALLS, *(own.precision for own in found.values())]).tolist()
    return Figure("Precision and recall", sentence, to_svg(draw), ("recall", *found), rows)


def ranking_figure(values: np.ndarray, unit: str) -> Figure:
    """Plot each photo's estimate against its rank. `values` are in descending order."""
    ranks = np.unique(np.linspace(1, len(values), 200).round().astype(int))

    def draw(axes: Any) -> None:
        axes.plot(ranks, values[ranks - 1], marker="o" if len(ranks) < 40 else "")
        axes.set(xlabel="Rank", ylabel=unit)
        axes.locator_params(axis="x", integer=True)

    sentence = "Each photo's estimate, from first to last. Where the line is flat, the order means little."
    rows = list(zip(ranks.tolist(), values[ranks - 1].tolist(), strict=True))
    return Figure("The ranking", sentence, to_svg(draw, height_in=2.6), ("rank", "estimate"), rows)


def gallery(title: str, photos: Sequence[tuple[int, str, Image.Image]]) -> Figure:
    """Show photos in a grid. Each is given as its rank, id and pixels."""

    def draw(grid: Any) -> None:
        for axes in grid.flat:
            axes.set_axis_off()
        for axes, (rank, name, pixels) in zip(grid.flat, photos, strict=False):
            axes.imshow(pixels)
            axes.set_title(f"{rank:,}. {label(name, 11)}", fontsize=8)

    lines = (len(photos) + 3) // 4
    svg = to_svg(draw, height_in=1.4 * lines, nrows=lines, ncols=4, squeeze=False)
    rows = [(rank, name) for rank, name, _ in photos]
    return Figure(title, "Each photo with its rank and id.", svg, ("rank", "id"), rows)
