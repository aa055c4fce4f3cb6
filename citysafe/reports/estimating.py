"""Comparing estimators, and scoring a place from its classes."""

from collections.abc import Iterable, Sequence
from typing import Any

from citysafe.models import Model
from citysafe.predictor.training import read_training_set
from citysafe.predictor.versions import find_model, local_files
from citysafe.predictor.workspace import named_workspace
from citysafe.reports.evidence import keep_cross_validation
from models_ml.contract import Prediction, Progress, TrainOptions
from models_ml.estimator.places import score_classes
from scoring.errors import InputError
from survey.models import Question

BY_CLASSES = "estimator-classes"


def evaluate_estimators(
    question: Question, names: Sequence[str], options: TrainOptions, progress: Progress
) -> list[dict[str, Any]]:
    """Rows as for any model. The figures are kept for the console and the study report."""
    from models_ml.catalogue import evaluate_models

    data, rows = read_training_set(question, options.estimator), []
    for name in names:
        rows += (own := evaluate_models([name], data, options, named_workspace(name, progress)))
        if done := [row for row in own if not row["error"]]:
            validated = [each for row in done for each in row["cross_validation"]["rows"]]
            keep_cross_validation(question, name, done[0]["target"], validated)
    return rows


def model_of_classes(question: Question) -> Model | None:
    """The live one, or else the newest that has not learned from votes which were since withdrawn."""
    current = question.models.filter(complete=True, name=BY_CLASSES, refit_revision=question.refit_revision)
    return current.order_by("live", "pk").defer("patches").last()


def score_place(
    question: Question,
    classes: Iterable[str],
    version: str | None = None,
    at: tuple[float, float] | None = None,
) -> tuple[Model, Prediction]:
    model = find_model(question, version) if version else model_of_classes(question)
    if model is None or model.name != BY_CLASSES:
        raise InputError(f"A list of classes needs its own model. Train {BY_CLASSES} first.")
    return model, score_classes(local_files(model.files), classes, at)
