"""The paper's rCNNs and AlexNet ranker, as models of the pipeline."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from models_ml.base.cache import FeatureCache, batches, decode_stored
from models_ml.base.device import torch_device
from models_ml.contract import Photo, TooFewVotesError, Workspace
from models_ml.paper.alexnet import SIDE, AlexNet, as_arrays, as_tensors, square_pixels
from models_ml.paper.pretrained import starting_network
from models_ml.paper.rankers import RCNN, AlexNetRanker, Ranker
from models_ml.paper.sgd import Schedule, SgdRun
from models_ml.paper.validation import photos_in, validation_loss, without_ties
from models_ml.pipeline.interface import Choice, Outputs, Settings, Task, Trial, Weights
from scoring.votes import Votes

_PHOTOS_AT_ONCE = 16


@dataclass(frozen=True)
class ConvolutionalModel:
    depth: int
    etas: tuple[float, ...] = ()  # one for each detector; none for the AlexNet ranker
    takes_weights: bool = True
    side: int = SIDE
    schedule: Schedule = field(default_factory=Schedule)

    def ranker(self, extractor: AlexNet) -> Ranker:
        return RCNN(extractor, self.etas) if self.etas else AlexNetRanker(extractor)

    def learner(self, task: Task) -> "ConvolutionalLearner":
        return ConvolutionalLearner(self, task)

    def network(self, weights: Weights, workspace: Workspace) -> "ConvolutionalNetwork":
        ranker = self.ranker(AlexNet(weights.settings["layout"], self.depth, weights.settings["side"]))
        ranker.load_state_dict(as_tensors(weights.tensors))
        return ConvolutionalNetwork(ranker.to(torch_device(workspace)).eval())


class ConvolutionalLearner:
    trials = 1  # as in the paper, since each fit takes hours

    def __init__(self, model: ConvolutionalModel, task: Task) -> None:
        self._model, self._task, self._device = model, task, torch_device(task.workspace)
        path = task.options.alexnet_weights if model.takes_weights else None
        self._start = starting_network(path, model.depth, task.options.seed, model.side)
        self._cache = FeatureCache(task.workspace, f"square pixels {model.side}")
        seen = np.arange(len(task.photos)) if task.testing is None else np.flatnonzero(~task.testing)
        self._sample = seen[:: 1 + len(seen) // 512]

    def choose(self, trials: Sequence[Trial]) -> Choice:
        (trial,) = trials
        run = self._new_run("held-out")

        def validate() -> float:
            return validation_loss(self._raw(run.ranker, photos_in(trial.validation)), trials)

        epochs = run.train(_decided(trial.train), self._model.schedule.epochs, "Training", validate)
        raw = self._raw(run.ranker, np.arange(len(self._task.photos)), "Scoring held-out photos")
        spread = float(raw[0, self._sample].std())
        return Choice({"epochs": epochs, "alexnet_weights": self._start.source, "raw_spread": spread}, raw)

    def refit(self, votes: Votes, settings: Settings) -> Weights:
        run = self._new_run("refit")
        run.train(_decided(votes), settings["epochs"], "Training on all votes")
        # More votes give larger raw values. Scale them back, since the held-out fit sets the calibration.
        if spread := self._raw(run.ranker, self._sample)[0, self._sample].std():
            run.ranker.last_layer().weight.data *= settings["raw_spread"] / float(spread)
        shape = {"layout": self._start.layout, "side": self._model.side}
        return Weights({**settings, **shape}, as_arrays(run.ranker.state_dict()))

    def _new_run(self, stage: str) -> SgdRun:
        ranker = self._model.ranker(deepcopy(self._start.network)).to(self._device)
        pretrained, name = self._start.layout != "untrained", f"{stage}-{self._start.digest}"
        return SgdRun(ranker, self._model.schedule, pretrained, self._pixels, self._task, name)

    def _pixels(self, indices: np.ndarray) -> Tensor:
        """Load photos from the disk cache, so that each is decoded once and memory use stays flat."""
        photos, side = [self._task.photos[index] for index in indices], self._model.side
        rows = self._cache.stream(photos, lambda some: square_pixels(_decoded(some, side), side))
        return torch.from_numpy(np.stack(list(rows))).to(self._device)

    @torch.no_grad()
    def _raw(self, ranker: Ranker, indices: np.ndarray, label: str | None = None) -> np.ndarray:
        """Return raw values as (1, photos), filled in only at `indices`."""
        raw = np.zeros((1, len(self._task.photos)), np.float32)
        for done in range(0, len(indices), _PHOTOS_AT_ONCE):
            some = indices[done : done + _PHOTOS_AT_ONCE]
            raw[0, some] = ranker.eval()(self._pixels(some)).cpu().numpy()
            if label:
                self._task.workspace.progress(label, (done + len(some)) / len(indices))
        return raw


class ConvolutionalNetwork:
    def __init__(self, ranker: Ranker) -> None:
        self._ranker, self._side = ranker, ranker.extractor.side
        self.input_size = (self._side, self._side)
        self.detector_weights = ranker.detector_weights()
        share = min(1.0, ranker.window / self._side)
        self.patch_size = (share, share)

    @torch.no_grad()
    def run(self, pictures: Sequence[Image.Image], *, explain: bool) -> Outputs:
        pixels = torch.from_numpy(square_pixels(pictures, self._side))
        return self._ranker.outputs(pixels.to(self._ranker.gain.device), explain=explain)

    def run_stored(self, photos: Sequence[Photo], *, explain: bool) -> Outputs:
        # Not through the cache: a whole city's pixels would push out features that cost far more.
        parts = [self.run(_decoded(s, self._side), explain=explain) for s in batches(photos, _PHOTOS_AT_ONCE)]
        filled = [name for name, value in vars(parts[0]).items() if value is not None]
        return Outputs(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in filled})


def _decoded(photos: Sequence[Photo], side: int) -> list[Image.Image]:
    return [decode_stored(photo, (side, side)) for photo in photos]


def _decided(votes: Votes) -> Votes:
    if not len(decided := without_ties(votes)):
        raise TooFewVotesError(
            "Only ties remain once photos are set aside to check the model. Collect more votes."
        )
    return decided
