"""What a model supplies to plug into the frame. It deals in raw values: higher is safer, on any scale."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from PIL import Image

from models_ml.contract import Photo, TrainOptions, Workspace
from models_ml.pipeline.checkpoints import Checkpoints
from scoring.votes import Votes

Settings = Mapping[str, Any]  # JSON


@dataclass(frozen=True)
class Trial:
    """Votes to fit, and votes to judge that fit by. No photo is in both, and no test photo is in either."""

    train: Votes
    validation: Votes


@dataclass(frozen=True)
class Choice:
    settings: Settings  # what validation chose; passed back to `Learner.refit`, and shown to users
    raw: np.ndarray  # (trials, photos): every photo's raw value under each trial's fit


@dataclass(frozen=True)
class Weights:
    """All that a network needs to be built again with no other file."""

    settings: Settings
    tensors: Mapping[str, np.ndarray]
    frozen: Path | None = None  # safetensors that training does not change, stored once for all versions


@dataclass(frozen=True)
class Outputs:
    raw: np.ndarray  # (photos,)
    embedding: np.ndarray  # (photos, width): close for photos that look alike, by cosine
    # The rest only with `explain`. Grids cover the whole photo; a model with no regions gives one cell.
    regions: np.ndarray | None = None  # (photos, rows, columns): shares of raw; what is left is the base
    responses: np.ndarray | None = None  # (photos, detectors, rows, columns), before pooling


class Network(Protocol):
    """A fitted model."""

    @property
    def input_size(self) -> tuple[int, int]:
        """Width and height: photos are decoded no smaller than this, and the network resizes them."""

    @property
    def detector_weights(self) -> np.ndarray:
        """How the output rises with each latent detector; empty if there are none."""

    @property
    def patch_size(self) -> tuple[float, float]:
        """The width and height that one detector response sees, as fractions of the photo."""

    def run(self, pictures: Sequence[Image.Image], *, explain: bool) -> Outputs: ...

    def run_stored(self, photos: Sequence[Photo], *, explain: bool) -> Outputs:
        """The same for a study's own photos, through the feature cache if the model uses it."""


class Learner(Protocol):
    """A model bound to a study's voted photos, which all votes index."""

    @property
    def trials(self) -> int:
        """How many held-out fits it can afford: 1 for a slow model, up to `splits.ROTATIONS`."""

    def choose(self, trials: Sequence[Trial]) -> Choice:
        """Fit each trial's training votes, with the one set of settings that validates best over all."""

    def refit(self, votes: Votes, settings: Settings) -> Weights:
        """Fit the model to serve. After a crash this may be called without `choose`."""


@dataclass(frozen=True)
class Task:
    photos: Sequence[Photo]
    options: TrainOptions
    workspace: Workspace
    checkpoints: Checkpoints = field(repr=False)
    # Marks the photos that `choose` must learn nothing from, even unlabelled.
    testing: np.ndarray | None = None


class Model(Protocol):
    """What a name in `catalogue.MODELS` points to. One that cannot run raises `InputError`."""

    def learner(self, task: Task) -> Learner: ...

    def network(self, weights: Weights, workspace: Workspace) -> Network: ...
