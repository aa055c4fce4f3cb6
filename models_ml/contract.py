"""What every model is given and gives back. Importing this needs no torch."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from models_ml.estimator.names import EPSILON, C
from models_ml.photos import PhotoError
from models_ml.topics.nearby import PlacedTopics
from scoring.errors import InputError
from scoring.methods import DEFAULT_METHOD
from scoring.places import Places
from scoring.progress import Progress, no_progress
from scoring.votes import Votes

DEFAULT_EXTRACTOR = "facebook/dinov2-small"


class TooFewVotesError(InputError):
    pass


@dataclass(frozen=True)
class Photo:
    key: str  # the hash of its content
    read: Callable[[], bytes]  # not called when what is needed of the photo is cached
    position: tuple[float, float] | None = None  # latitude and longitude, for models that read reports


@dataclass(frozen=True)
class PhotoClasses:
    names: Sequence[str]
    present: np.ndarray  # (photos, names): 1 or 0, and NaN for a photo that is not described
    source: str = ""  # what found them, by which a new photo's can be found


@dataclass(frozen=True)
class Evidence:
    """What the estimator may use beside photos and votes. Arrays have a row a photo, NaN where unknown."""

    ratings: np.ndarray | None = None
    reports: PlacedTopics | None = None
    classes: PhotoClasses | None = None
    events: np.ndarray | None = None
    method: str = DEFAULT_METHOD  # that turns the votes into scores


@dataclass(frozen=True)
class TrainingSet:
    """Photos in the order they were imported, which keeps each in the same split for good."""

    photos: Sequence[Photo]
    fingerprints: Sequence[bytes]
    places: Places
    votes: Votes  # `left` and `right` index `photos`; a photo may have no vote
    evidence: Evidence = Evidence()


@dataclass(frozen=True)
class Workspace:
    cache_dir: Path  # all of it can be made again; processes may share it
    cache_bytes: int = 8 * 2**30
    threads: int = 1
    progress: Progress = no_progress


@dataclass(frozen=True)
class EstimatorOptions:
    target: str | None = None  # "scores" or "ratings"; None: the scores, if there are enough votes
    reports: bool = True  # where the study has them
    events: bool = False
    c: float = C
    epsilon: float = EPSILON
    vgg_weights: Path | None = None  # None: from the hub


@dataclass(frozen=True)
class TrainOptions:
    extractor: str = DEFAULT_EXTRACTOR  # a Hugging Face name or a folder
    alexnet_weights: Path | None = None
    fine_tune: bool | None = None  # None: where there is a GPU and it validates better
    seed: int = 0
    previous: Mapping[str, Path] | None = None  # the live model's files, to start from and compare with
    estimator: EstimatorOptions = EstimatorOptions()


@dataclass(frozen=True)
class TrainedModel:
    """Files are safetensors with a format version. An unchanged part has the same bytes each time."""

    name: str
    files: Mapping[str, Path]
    figures: Mapping[str, Any]  # JSON: held-out results, and what was chosen
    clearly_worse: bool = False  # than `TrainOptions.previous`, on validation photos


@dataclass(frozen=True)
class Explanation:
    """`base` plus the sum of `regions` is `raw`. The grid covers the whole upright photo, row by row."""

    base: float
    regions: np.ndarray
    raw: float


@dataclass(frozen=True)
class Prediction:
    score: float
    low: float
    high: float
    unfamiliar: bool
    explanation: Explanation | None = field(default=None)


class Predictor(Protocol):
    def predict(self, contents: Sequence[bytes], *, explain: bool = False) -> list[Prediction | PhotoError]:
        """Score photo files, in order. A bad file gives its error in its place."""

    def predict_stored(self, photos: Sequence[Photo]) -> list[Prediction]:
        """Score a study's own photos, through the feature cache."""
