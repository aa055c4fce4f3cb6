"""Fine-tune the extractor and the head together, for as many epochs as validation supports."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from models_ml.base.cache import FeatureCache, batches, decode_stored
from models_ml.base.device import torch_device
from models_ml.contract import Photo, Workspace
from models_ml.pipeline.interface import Choice, Settings, Task, Trial
from models_ml.pipeline.torch_layers import DetectorHead, vote_loss
from models_ml.rcnn.backbone import Backbone, load_backbone, mixed_precision, save_backbone
from models_ml.rcnn.extractor import Size, resized
from models_ml.rcnn.frozen import FrozenLearner
from models_ml.rcnn.head import Head
from models_ml.rcnn.validation import PROBE_VOTES, clear_winner, validation_losses
from scoring.base.threads import prefetch_map
from scoring.votes import Votes

MOST_EPOCHS = 4
BATCH_VOTES = 32
LEARNING_RATE = 5e-6
_WARM_UP_STEPS = 20


class WholeNetwork(nn.Module):
    """The extractor, detectors and output as one torch module, initialised from the frozen model."""

    def __init__(self, backbone: Backbone, head: Head) -> None:
        super().__init__()
        self.backbone, self._start = backbone, head
        self.linear = nn.Parameter(torch.tensor(head.linear))
        self.detectors = DetectorHead(backbone.layout.channels, head.etas.tolist(), kernel=1)
        start = {
            "filters.weight": head.filters[:, :, None, None],
            "filters.bias": head.biases,
            "output.weight": head.output[None],
        }
        self.detectors.load_state_dict({name: torch.tensor(value) for name, value in start.items()})

    def forward(self, pixels: Tensor) -> Tensor:
        features, layout = self.backbone(pixels).float(), self.backbone.layout
        embedding, cells = features[:, : layout.embedding_width], features[:, layout.embedding_width :]
        grid = cells.unflatten(1, (layout.rows, layout.columns, -1)).permute(0, 3, 1, 2)
        with torch.autocast(pixels.device.type, enabled=False):  # small differences of large sums
            return embedding @ self.linear + self.detectors(grid)

    def head(self) -> Head:
        now = {name: value.cpu().numpy() for name, value in self.detectors.state_dict().items()}
        return replace(
            self._start,
            filters=now["filters.weight"][:, :, 0, 0],
            biases=now["filters.bias"],
            output=now["output.weight"][0],
            linear=self.linear.detach().cpu().numpy(),
        )


class Trainer:
    """Trains a `WholeNetwork` with AdamW.

    Photos are decoded once into the cache, and threads prefetch them into pinned memory so that the GPU never
    waits. A DataLoader would use processes, which a Celery worker may not start.
    """

    def __init__(self, network: WholeNetwork, photos: Sequence[Photo], workspace: Workspace) -> None:
        self._device = torch_device(workspace)
        self._cuda = self._device.type == "cuda"
        self.network, self._photos = network.to(self._device), photos
        self._threads = max(workspace.threads, 2)
        self._size = network.backbone.layout.size
        self._cache = FeatureCache(workspace, f"pixels {self._size}")
        trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
        self._optimiser = torch.optim.AdamW(trained, LEARNING_RATE, fused=True)
        self._scaler = torch.amp.GradScaler(enabled=self._cuda)

    def epoch(self, votes: Votes, number: int, seed: int) -> None:
        order = np.random.default_rng([seed, number]).permutation(len(votes))
        steps = [votes.take(np.array(rows)) for rows in batches(order.tolist(), BATCH_VOTES)]
        for step, tensors in enumerate(prefetch_map(self._load_votes, steps, self._threads), 1):
            pixels, sides, outcome = (each.to(self._device, non_blocking=True) for each in tensors)
            warmed = min(1, (number * len(steps) + step) / _WARM_UP_STEPS)
            self._optimiser.param_groups[0]["lr"] = LEARNING_RATE * warmed * 0.7**number
            with mixed_precision(self._device):
                left, right = self.network(pixels)[sides]
            self._scaler.scale(vote_loss(left - right, outcome)).backward()
            self._scaler.step(self._optimiser)
            self._scaler.update()
            self._optimiser.zero_grad()

    def raw(self, photos: Sequence[int]) -> np.ndarray:
        loaded = prefetch_map(self._load_photos, batches(photos, 2 * BATCH_VOTES), self._threads)
        with torch.no_grad(), mixed_precision(self._device):
            values = [self.network(pixels.to(self._device, non_blocking=True)) for pixels in loaded]
        return torch.cat(values).cpu().numpy() if values else np.empty(0)

    def state(self) -> dict[str, np.ndarray]:
        moments = self._optimiser.state_dict()["state"]
        tensors = {f"{index} {name}": value for index in moments for name, value in moments[index].items()}
        return {name: value.cpu().numpy() for name, value in (tensors | self.network.state_dict()).items()}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        self.network.load_state_dict(
            {name: torch.tensor(state.pop(name)) for name in self.network.state_dict()}
        )
        optimiser = self._optimiser.state_dict()
        for key, value in state.items():
            index, name = key.split()
            optimiser["state"].setdefault(int(index), {})[name] = torch.tensor(value)
        self._optimiser.load_state_dict(optimiser)

    def _load_votes(self, votes: Votes) -> tuple[Tensor, Tensor, Tensor]:
        photos, sides = np.unique(np.r_[votes.left, votes.right], return_inverse=True)
        return (
            self._load_photos(photos.tolist()),
            self._pinned(sides.reshape(2, -1)),
            self._pinned(votes.outcome),
        )

    def _load_photos(self, photos: Sequence[int]) -> Tensor:
        pixels = self._cache.stream([self._photos[index] for index in photos], self._decode)
        return self._pinned(np.stack(list(pixels)))

    def _decode(self, photos: Sequence[Photo]) -> Iterator[np.ndarray]:
        return (resized(decode_stored(photo, self._size), self._size) for photo in photos)

    def _pinned(self, array: np.ndarray) -> Tensor:
        tensor = torch.from_numpy(array)
        return tensor.pin_memory() if self._cuda else tensor


@dataclass(frozen=True)
class FineTuner:
    """Chooses the number of epochs, and runs the final fit. Every epoch is checkpointed."""

    task: Task
    frozen: FrozenLearner
    extractor: Path
    size: Size

    def choose(self, trials: Sequence[Trial], frozen: Choice) -> Choice:
        """Choose the number of epochs. Unless fine-tuning was asked for, give up if it gains nothing."""
        by_epochs = []
        for index, trial in enumerate(trials):
            raw, _ = self._run(f"trial {index}", trial.train, frozen.settings, MOST_EPOCHS, held_out=True)
            by_epochs.append(np.column_stack([frozen.raw[index], *raw]))
            losses = validation_losses(np.array(by_epochs), trials[: index + 1])
            asked = self.task.options.fine_tune
            epochs = 1 + int(losses.sum(axis=0)[1:].argmin()) if asked else clear_winner(losses)
            if epochs == 0 and len(losses) >= PROBE_VOTES:
                return frozen
        return Choice({**frozen.settings, "fine_tune_epochs": epochs}, np.array(by_epochs)[:, :, epochs])

    def refit(self, votes: Votes, settings: Settings) -> tuple[Head, Path]:
        _, trainer = self._run("all votes", votes, settings, settings["fine_tune_epochs"], held_out=False)
        network = trainer.network.cpu()
        return network.head(), save_backbone(network.backbone, self.task.checkpoints.folder / "tuned")

    def _run(
        self, name: str, votes: Votes, settings: Settings, epochs: int, *, held_out: bool
    ) -> tuple[list[np.ndarray], Trainer]:
        """Train for `epochs`. For a held-out fit, also return every photo's raw value after each epoch."""
        task = self.task
        head = self.frozen.fit_head(votes, settings, held_out=held_out)
        trainer = Trainer(
            WholeNetwork(load_backbone(self.extractor, self.size), head), task.photos, task.workspace
        )
        raw: list[np.ndarray] = []
        if saved := task.checkpoints.load(name):
            raw = list(saved[0].pop("raw"))
            if saved[0]:
                trainer.restore(saved[0])
        for epoch in range(len(raw), epochs):
            task.workspace.progress(f"Fine-tuning ({name})", epoch / epochs)
            trainer.epoch(votes, epoch, task.options.seed)
            raw.append(trainer.raw(range(len(task.photos) if held_out else 0)))
            is_finished = held_out and epoch == epochs - 1  # only its raw values are needed again
            task.checkpoints.save(
                name, {"raw": np.array(raw), **({} if is_finished else trainer.state())}, {}
            )
        return raw, trainer
