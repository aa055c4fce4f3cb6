"""Every model by name, and what can be done with one. torch is imported only by a model that needs it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from models_ml.base.device import chosen_device
from models_ml.base.tensor_files import part, read_header
from models_ml.contract import (
    Photo,
    Predictor,
    TrainedModel,
    TrainingSet,
    TrainOptions,
    Workspace,
    require_list_of,
    require_photos,
)
from models_ml.pipeline.interface import Model
from models_ml.pipeline.model_files import MODEL_FILE, read_model
from models_ml.pipeline.patches import strongest_detectors
from models_ml.pipeline.serving import CalibratedPredictor
from models_ml.pipeline.training import evaluate, train
from models_ml.registry import ESTIMATORS, PAPER_MODELS
from scoring.base import checks
from scoring.base.errors import InputError

# Each value is "module:attribute", naming a `frame.interface.Model`.
MODELS: dict[str, str] = {
    "rcnn": "models_ml.rcnn.model:RCNN",
    "rcnn-fast": "models_ml.rcnn.model:RCNN_FAST",
    "rcnn-tiny": "models_ml.rcnn.model:RCNN_TINY",
    **PAPER_MODELS,
    # These learn from more than photos and votes, so they name a module with its own `train` and `evaluate`.
    **dict.fromkeys(ESTIMATORS, "models_ml.estimator.training"),
}


def train_model(
    name: str, data: TrainingSet, options: TrainOptions, workspace: Workspace, out_dir: Path
) -> TrainedModel:
    """Train a model and write its files to `out_dir`. The same call after a crash resumes."""
    _require_task(data, options, workspace)
    out_dir = Path(out_dir)
    if name in ESTIMATORS:
        model = resolve_name(MODELS[name]).train(name, data, options, workspace, out_dir)
    else:
        model = train(name, _model(name), data, options, workspace, out_dir)
    return replace(model, figures={**model.figures, "device": str(chosen_device())})


def load_predictor(files: Mapping[str, Path], workspace: Workspace) -> Predictor:
    """Load a model from `TrainedModel.files` alone, with no network."""
    if _is_estimator(files):
        return resolve_name("models_ml.estimator.serving:EstimatorPredictor")(files, workspace)
    return _load(files, workspace)


def embed_photos(photos: Sequence[Photo], extractor: str, workspace: Workspace) -> np.ndarray:
    """Frozen embeddings, one float32 row a photo, from the cache that `rcnn` uses. "tiny" is built in."""
    require_photos(photos)
    return resolve_name("models_ml.rcnn.model:embed")(photos, extractor, workspace)


def evaluate_models(
    names: Sequence[str], data: TrainingSet, options: TrainOptions, workspace: Workspace
) -> list[dict[str, Any]]:
    """Two rows a model, split by "photo" and by "area": its test figures, or an `error` that says why not."""
    require_list_of("names", names, (str,), "models' names")
    _require_task(data, options, workspace)
    ranking = {name: _model(name) for name in names if name not in ESTIMATORS}
    rows = evaluate(ranking, data, options, workspace) if ranking else []
    for name in filter(ESTIMATORS.__contains__, names):
        rows += resolve_name(MODELS[name]).evaluate(name, data, options, workspace)
    return rows


def top_patches(
    files: Mapping[str, Path],
    photos: Sequence[Photo],
    workspace: Workspace,
    *,
    detectors: int = 4,
    patches: int = 8,
) -> dict[str, list[dict[str, Any]]]:
    """The strongest "safe" and "unsafe" detectors: `{"detector", "strength", "patches"}` each.

    A patch is `{"photo": key, "box": [left, top, right, bottom], "response"}`, in fractions of the photo.
    """
    require_photos(photos)
    checks.require_count("detectors", detectors)
    checks.require_count("patches", patches)
    if _is_estimator(files):
        return {"safe": [], "unsafe": []}
    network = _load(files, workspace).network
    return strongest_detectors(network, photos, workspace, detectors=detectors, patches=patches)


def _require_task(data: TrainingSet, options: TrainOptions, workspace: Workspace) -> None:
    checks.require_type("data", data, TrainingSet)
    checks.require_type("options", options, TrainOptions)
    checks.require_type("workspace", workspace, Workspace)


def _is_estimator(files: Mapping[str, Path]) -> bool:
    if not isinstance(files, Mapping):
        raise InputError("`files` must map each file's name to its path, as TrainedModel.files does.")
    return read_header(part(files, MODEL_FILE)).get("name") in ESTIMATORS


def _load(files: Mapping[str, Path], workspace: Workspace) -> CalibratedPredictor:
    stored = read_model(files)
    return CalibratedPredictor(stored, _model(stored.name).network(stored.weights, workspace), workspace)


def _model(name: str) -> Model:
    if name not in MODELS:
        raise InputError(f"There is no model named {name!r}. Choose one of: {', '.join(MODELS)}.")
    return resolve_name(MODELS[name])
