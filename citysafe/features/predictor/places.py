"""Score a place from a list of its classes, with no photo."""

from collections.abc import Iterable

from citysafe.cli.hints import command_for
from citysafe.features.predictor.versions import find_model, read_parts
from citysafe.models import Model
from models_ml.contract import Prediction
from models_ml.estimator.model import score_classes
from models_ml.registry import estimators
from scoring.base.errors import InputError
from survey.models import Question


def model_of_classes(question: Question) -> Model | None:
    """Return the pinned model that reads classes, or else the newest. It may be out of date."""
    trained = question.models.filter(complete=True, name__in=_class_readers())
    return trained.order_by("pinned", "pk").defer("patches").last()


def score_place(
    question: Question, classes: Iterable[str], version: str | None = None
) -> tuple[Model, Prediction]:
    model = find_model(question, version) if version else model_of_classes(question)
    if model is None or model.name not in _class_readers():
        name = _class_readers()[0]
        train = command_for(question, "train", f"--model {name}")
        raise InputError(f"A list of classes needs its own model. Train {name} first: {train}")
    return model, read_parts(model.files, lambda paths: score_classes(paths, classes))


def _class_readers() -> list[str]:
    return [name for name, spec in estimators().items() if spec.reads_classes]
