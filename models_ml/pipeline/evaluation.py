"""Compare models on a study's own votes (Porzi et al., Table 2)."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from models_ml.contract import TrainingSet, TrainOptions, Workspace
from models_ml.pipeline.holdout import hold_out, make_task, require_enough_votes, voted_photos
from models_ml.pipeline.interface import Model
from models_ml.pipeline.splits import area_folds, photo_folds
from scoring.base.errors import InputError


def evaluate(
    models: Mapping[str, Model], data: TrainingSet, options: TrainOptions, workspace: Workspace
) -> list[dict[str, Any]]:
    require_enough_votes(data.votes)
    splits: dict[str, Callable[[], np.ndarray]] = {
        "photo": cache(lambda: photo_folds(data.fingerprints)),
        "area": cache(lambda: area_folds(data.places, data.fingerprints)),
    }

    def figures(name: str, split: str) -> dict[str, Any]:
        try:
            voted = voted_photos(data, splits[split]())
            task = make_task(name, voted, options, workspace)
            with threadpool_limits(workspace.threads):
                fit = hold_out(models[name].learner(task), voted, task.checkpoints)
        except InputError as error:
            return {"error": str(error)}
        task.checkpoints.clear()
        return {"error": None, **fit.figures()}

    return [{"model": name, "split": split, **figures(name, split)} for name in models for split in splits]
