"""Comparing estimators, and scoring a place from its classes."""

from collections.abc import Iterable, Sequence
from typing import Any

from citysafe.hints import command_for
from citysafe.models import Model
from citysafe.predictor.training import read_training_set
from citysafe.predictor.versions import find_model, read_parts
from citysafe.predictor.workspace import named_workspace
from citysafe.reports.evidence import keep_cross_validation, record_inputs, used_inputs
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

    before = record_inputs(question)
    data, rows = read_training_set(question, options.estimator), []
    for name in names:
        rows += (own := evaluate_models([name], data, options, named_workspace(name, progress)))
        if done := [row for row in own if not row["error"]]:
            validated = [each for row in done for each in row["cross_validation"]["rows"]]
            target = done[0]["target"]
            used = used_inputs(before, name, target, options.estimator)
            keep_cross_validation(question, name, target, validated, used)
    return rows


def model_of_classes(question: Question) -> Model | None:
    """The pinned one, or else the newest. It may be out of date."""
    trained = question.models.filter(complete=True, name=BY_CLASSES)
    return trained.order_by("pinned", "pk").defer("patches").last()


def score_place(
    question: Question,
    classes: Iterable[str],
    version: str | None = None,
    at: tuple[float, float] | None = None,
) -> tuple[Model, Prediction]:
    model = find_model(question, version) if version else model_of_classes(question)
    if model is None or model.name != BY_CLASSES:
        train = command_for(question, "train", f"--model {BY_CLASSES}")
        raise InputError(f"A list of classes needs its own model. Train {BY_CLASSES} first: {train}")
    return model, read_parts(model.files, lambda paths: score_classes(paths, classes, at))
