"""Scoring a place from a list of what is in it, with no photo (Costa 6.3). This needs NumPy alone."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from models_ml.contract import Prediction
from models_ml.estimator.stored import read_estimator
from scoring.base.errors import InputError


def score_classes(
    files: Mapping[str, Path], classes: Iterable[str], position: tuple[float, float] | None = None
) -> Prediction:
    """With the files of an `estimator-classes`. Classes that are not listed are absent."""
    model = read_estimator(files)
    names = [_plain(name) for name in model.settings["classes"]]
    listed = {_plain(name) for name in classes} - {""}
    if unknown := sorted(listed - set(names)):
        known = ", ".join(model.settings["classes"])
        raise InputError(f"The model knows no class “{unknown[0][:80]}”. It knows: {known}.")
    present = np.array([[name in listed for name in names]], np.float32)
    return model.predictions(present, np.array([position or (np.nan, np.nan)]))[0]


def _plain(name: str) -> str:
    return " ".join(name.replace("_", " ").replace("-", " ").casefold().split())
