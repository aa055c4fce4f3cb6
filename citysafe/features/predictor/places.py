"""Scoring a place from a list of what is in it, with no photo."""

from collections.abc import Iterable

from citysafe.cli.hints import command_for
from citysafe.features.predictor.versions import find_model, read_parts
from citysafe.models import Model
from models_ml.contract import Prediction
from models_ml.estimator.model import score_classes
from scoring.base.errors import InputError
from survey.models import Question

BY_CLASSES = "estimator-classes"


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
