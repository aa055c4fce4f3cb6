"""Checkpoints, from which a training run resumes after a crash."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from models_ml.base.tensor_files import ModelFileError, read_tensors, write_tensors


@dataclass(frozen=True)
class Checkpoints:
    folder: Path  # named for the run's model, photos, votes and options

    def save(self, name: str, tensors: Mapping[str, np.ndarray], state: Mapping[str, Any]) -> None:
        write_tensors(self.folder / f"{name}.safetensors", tensors, {"state": state})

    def load(self, name: str) -> tuple[dict[str, np.ndarray], dict[str, Any]] | None:
        """Return the saved tensors and state, or None if the checkpoint is missing or damaged."""
        try:
            tensors, header = read_tensors(self.folder / f"{name}.safetensors")
        except ModelFileError:
            return None
        return tensors, header["state"]

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
