"""Cross-validate estimators on a study."""

from collections.abc import Sequence
from typing import Any

from citysafe.features.embeddings.workspace import named_workspace
from citysafe.features.predictor.evidence import keep_cross_validation, record_inputs, used_inputs
from citysafe.features.predictor.training import read_training_set
from models_ml.contract import TrainOptions
from scoring.base.progress import Progress
from survey.models import Question


def evaluate_estimators(
    question: Question, names: Sequence[str], options: TrainOptions, progress: Progress
) -> list[dict[str, Any]]:
    """Return test rows as for any model, and store the figures for the console and the study report."""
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
