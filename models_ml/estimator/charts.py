"""Charts of the estimators' cross-validation (Costa, Figures 11 and 12)."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from models_ml.estimator.kernels import REPORTS
from models_ml.figures import COLOURS, GREY, Figure, to_svg
from models_ml.registry import estimators

SPLITS = {"photo": "Folds by photo", "area": "Folds by area"}
TARGETS = {"scores": "the study's scores", "ratings": "the imported ratings"}
Row = Mapping[str, Any]


def compare(results: Mapping[str, Mapping[str, Any]], target: str) -> list[Figure]:
    """Draw the Spearman and rank-error charts. `results` maps each estimator's name to its figures."""
    rows = [{"model": name, **row} for name, figures in results.items() for row in figures["rows"]]
    # Every estimator has a row for reports alone; keep one.
    rows = list({(inputs_of(row), row["split"]): row for row in rows}.values())
    rows.sort(key=_is_reports_alone)
    return [_spearman(rows, target), _rank_errors(rows, target)] if rows else []


def inputs_of(row: Row) -> str:
    """Name a row's inputs, as in "Embedding + reports"."""
    labels = {spec.features: spec.label for spec in estimators().values()}
    named = " + ".join(labels.get(kernel, kernel) for kernel in row["kernels"])
    return "Reports alone" if _is_reports_alone(row) else named


def _is_reports_alone(row: Row) -> bool:
    return row["kernels"][0] == REPORTS


def _spearman(rows: Sequence[Row], target: str) -> Figure:
    inputs = list(dict.fromkeys(map(inputs_of, rows)))

    def draw(axes: Any) -> None:
        for shift, marker, (split, title) in zip((-0.13, 0.13), "os", SPLITS.items(), strict=True):
            if own := [row for row in rows if row["split"] == split]:
                middle, low, high = (
                    np.array([row[key] for row in own]) for key in ("spearman", "low", "high")
                )
                places = [inputs.index(inputs_of(row)) + shift for row in own]
                axes.errorbar(
                    middle, places, xerr=np.abs([middle - low, high - middle]), fmt=marker, label=title
                )
        axes.axvline(0, color=GREY)
        axes.set_yticks(range(len(inputs)), inputs)
        axes.set(xlabel="Spearman correlation", ylim=(len(inputs) - 0.5, -0.5))
        axes.figure.legend(loc="outside upper right", ncols=2)

    sentence = (
        f"How well each set of inputs orders unseen photos as {TARGETS[target]} do: 1 is the same order "
        "and 0 is chance, with 90% intervals. Folds by area test on other parts of the city, so that "
        "knowing the neighbours does not help."
    )
    header = ("model", "inputs", "split", "photos", "spearman", "low", "high", "mean_rank_error")
    numbers = [[inputs_of(row) if key == "inputs" else row[key] for key in header] for row in rows]
    svg = to_svg(draw, height_in=1.2 + 0.4 * len(inputs))
    return Figure(f"The estimator against the {target}", sentence, svg, header, numbers)


def _rank_errors(rows: Sequence[Row], target: str) -> Figure:
    splits = list(dict.fromkeys(row["split"] for row in rows))
    names = list(estimators())
    error = np.linspace(0, 100, len(rows[0]["curve"]))
    # With no prediction all photos tie for first place, so a photo's error is its own rank.
    baselines = {"random": 1 - (1 - error / 100) ** 2, "no prediction": error / 100}

    def draw(panels: Any) -> None:
        for axes, split in zip(panels[0], splits, strict=True):
            for row in (row for row in rows if row["split"] == split):
                number = len(names) if _is_reports_alone(row) else names.index(row["model"])
                colour, dashes = COLOURS[number % len(COLOURS)], ("--", "-", "-.")
                style = {"color": colour, "linestyle": dashes[len(row["kernels"]) - 1], "linewidth": 1.2}
                axes.plot(error, 100 * np.array(row["curve"]), label=inputs_of(row), **style)
            for (name, curve), line in zip(baselines.items(), "-:", strict=True):
                axes.plot(error, 100 * curve, color=GREY, linestyle=line, linewidth=1, label=name)
            axes.set(title=SPLITS[split], xlabel="Rank error, % of the photos", xlim=(0, 100), ylim=(0, 101))
        panels[0, 0].set_ylabel("Photos with at most this error, %")
        axes.figure.legend(handles=panels[0, 0].lines, loc="outside lower center", ncols=2, fontsize=8)

    sentence = (
        f"How far unseen photos land from their place in the order of {TARGETS[target]}. The higher a curve, "
        "the smaller the errors; the grey ones are what guessing gives."
    )
    curves = {f"{inputs_of(row)}, by {row['split']}": row["curve"] for row in rows} | baselines
    numbers = np.column_stack([error, *curves.values()]).tolist()
    svg = to_svg(
        draw, height_in=3.3 + 0.09 * len(rows) / len(splits), ncols=len(splits), squeeze=False, sharey=True
    )
    return Figure(
        f"Rank errors against the {target}", sentence, svg, ["rank_error_percent", *curves], numbers
    )
