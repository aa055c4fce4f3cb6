"""The report's section on how well the scoring methods and models predict held-out data."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from citysafe.cli.hints import command_for
from citysafe.features.citizen_reports.figures import estimator_figures, outdated_estimators
from citysafe.features.evaluation.comparison import compare_on_held_out
from citysafe.features.scores.snapshot import Snapshot
from citysafe.web.document import Section
from models_ml.figures import GREY, Figure, label, to_svg
from scoring.base.errors import InputError
from scoring.base.progress import Progress
from scoring.places import Places
from survey.models import Question

TITLE = "Model comparison"
MOST_VOTES = 30_000  # each method is fitted five times
BASELINES = ("trueskill", "wins")
NEEDS_MODEL = (
    "No model of the photos has been tested. Import photos, and then train one under Models or with “{}”."
)


def comparison(question: Question, snapshot: Snapshot, seed: int, progress: Progress) -> Section:
    figures, notes = [], []
    try:
        figures.append(_methods(question, snapshot, seed, progress))
    except InputError as error:
        notes.append(str(error))
    models = [*_models(question), *estimator_figures(question)]
    if not models:
        notes.append(NEEDS_MODEL.format(command_for(question, "train")))
    return Section(TITLE, figures + models, notes + outdated_estimators(question))


def _methods(question: Question, snapshot: Snapshot, seed: int, progress: Progress) -> Figure:
    sample = _subsample(snapshot, seed)
    results = compare_on_held_out(
        sample, seed, progress, list(dict.fromkeys([question.study.method, *BASELINES]))
    )
    header = ("method", "accuracy", "accuracy_low", "accuracy_high", "log_loss", "decided")
    rows = [[row[name] for name in header] for row in results["methods"]]
    sentence = (
        "How often each way of scoring names the winner of votes that it was not fitted to "
        f"({results['tested']}), with 95% intervals. The study's own method, {rows[0][0]}, is right in "
        f"{rows[0][1]:.1%} of {rows[0][-1]:,}; a coin would reach 50%."
    )
    if sample is not snapshot:
        sentence += (
            f" This is a sample: the {len(sample.problem.votes):,} votes among {sample.problem.images:,} "
            "random images. With all the votes, each method is likely to do better."
        )
    return Figure("Scoring methods", sentence, _accuracies(rows), header, rows)


def _subsample(snapshot: Snapshot, seed: int) -> Snapshot:
    """Keep the votes among a random subset of images, if there are more than `MOST_VOTES`."""
    problem, votes = snapshot.problem, snapshot.problem.votes
    if len(votes) <= MOST_VOTES:
        return snapshot
    number = np.random.default_rng(seed).permutation(problem.images)
    later = np.maximum(number[votes.left], number[votes.right])
    rows = np.sort(np.argsort(later, kind="stable")[:MOST_VOTES])
    kept = np.argsort(number)[: later[rows].max() + 1]
    some = replace(
        problem,
        votes=replace(votes, left=number[votes.left], right=number[votes.right]).take(rows),
        places=Places(problem.places.lat[kept], problem.places.lon[kept], problem.places.year[kept]),
        embeddings=None if problem.embeddings is None else problem.embeddings[kept],
        keys=snapshot.image_ids[kept],
    )
    return replace(snapshot, problem=some, chosen_adaptively=snapshot.chosen_adaptively[rows])


def _models(question: Question) -> list[Figure]:
    trained = question.models.filter(complete=True, refit_revision=question.refit_revision).order_by(
        "live", "pk"
    )
    tested = {model.name: model for model in trained if model.figures.get("accuracy") is not None}
    if not tested:
        return []
    header = ("model", "accuracy", "low", "high", "decided_votes")
    rows = [[model.version, *map(model.figures.get, header[1:])] for model in tested.values()]
    sentence = (
        "How often each trained model names the winner of votes between photos that it has never seen, with "
        "90% intervals. Models that were trained at different times were tested on different numbers of "
        "votes."
    )
    return [Figure("Models of the photos", sentence, _accuracies(rows), header, rows)]


def _accuracies(rows: Sequence[Sequence[Any]]) -> str:
    share, low, high = 100 * np.array([row[1:4] for row in rows], float).T

    def draw(axes: Any) -> None:
        axes.hlines(range(len(rows)), low, high)
        axes.plot(share, range(len(rows)), "o")
        axes.axvline(50, color=GREY, linestyle="--")
        axes.set_yticks(range(len(rows)), [label(row[0]) for row in rows])
        axes.set(xlabel="Winners named, %", ylim=(len(rows) - 0.5, -0.5))

    return to_svg(draw, height_in=0.9 + 0.3 * len(rows))
