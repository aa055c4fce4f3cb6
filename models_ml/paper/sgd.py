"""Train a CNN on votes with the paper's SGD schedule (section 3.2.2).

After a crash, a run resumes from its checkpoint and reaches exactly the same weights.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from models_ml.paper.alexnet import as_arrays, as_tensors
from models_ml.paper.rankers import Ranker
from models_ml.paper.validation import photos_in
from models_ml.pipeline.interface import Task
from models_ml.pipeline.torch_layers import vote_loss
from scoring.base.errors import InputError
from scoring.votes import Votes

STEPS_PER_CHECKPOINT = 200  # and at the end of each epoch


@dataclass(frozen=True)
class Schedule:
    rate: float = 0.01
    fine_tuning_rate: float = 0.001
    momentum: float = 0.9
    epochs_per_rate: int = 6
    # The paper gives none of the rest.
    epochs: int = 18
    votes_per_step: int = 32
    weight_decay: float = 5e-4
    largest_gradient: float = 2.0

    def rates(self, epoch: int, *, pretrained: bool) -> tuple[float, float]:
        """Return the learning rates of the extractor and of the head, for an epoch counted from 0."""
        drop = 10 ** (epoch // self.epochs_per_rate)
        return (self.fine_tuning_rate if pretrained else self.rate) / drop, self.rate / drop


def chained_order(votes: Votes, rng: np.random.Generator) -> np.ndarray:
    """Order the votes along random trails, on which each vote shares a photo with the one before.

    A step runs each of its photos once, so a vote then costs little over one forward pass instead of two.
    """
    shuffled, left, right = rng.permutation(len(votes)).tolist(), votes.left.tolist(), votes.right.tolist()
    waiting: dict[int, list[int]] = defaultdict(list)
    for vote in shuffled:
        waiting[left[vote]].append(vote)
        waiting[right[vote]].append(vote)
    # A trail can only end at a photo with an odd number of votes; starting at those makes the fewest.
    starts = sorted(waiting, key=lambda photo: len(waiting[photo]) % 2 == 0)
    visited: dict[int, None] = {}
    for photo in (*starts, *(left[vote] for vote in shuffled)):
        while waiting[photo]:
            if (vote := waiting[photo].pop()) not in visited:
                visited[vote] = None
                photo = left[vote] + right[vote] - photo
    return np.array(list(visited), dtype=int)


@dataclass
class Position:
    """How far a run has come. It is saved with each checkpoint."""

    epoch: int = 0
    step: int = 0
    best_loss: float | None = None


@dataclass
class SgdRun:
    ranker: Ranker
    schedule: Schedule
    pretrained: bool
    pixels: Callable[[np.ndarray], Tensor]  # loads photos by index
    task: Task
    name: str  # of its checkpoint

    def __post_init__(self) -> None:
        groups = [{"params": part.parameters()} for part in (self.ranker.extractor, self.ranker.head)]
        self._optimiser = torch.optim.SGD(
            groups, momentum=self.schedule.momentum, weight_decay=self.schedule.weight_decay
        )
        self._position = Position()

    def train(
        self, votes: Votes, epochs: int, label: str, validate: Callable[[], float] | None = None
    ) -> int:
        """Train for `epochs`, keep the weights of the epoch with the least `validate()`, and return it."""
        if not self._resume():
            with self._seeded():
                self.ranker.start_head(self.pixels(photos_in(votes)[:32]))
        while self._position.epoch < epochs:
            for share in self._epoch(votes):
                self.task.workspace.progress(label, (self._position.epoch + share) / epochs)
            self._position.epoch, self._position.step = self._position.epoch + 1, 0
            if validate:
                self._keep_if_best(validate())
            self._save()
        if best := self.task.checkpoints.load(f"{self.name}-best"):
            self.ranker.load_state_dict(as_tensors(best[0]))
            return int(best[1]["epochs"])
        return epochs

    def _epoch(self, votes: Votes) -> Iterator[float]:
        rates = self.schedule.rates(self._position.epoch, pretrained=self.pretrained)
        for group, rate in zip(self._optimiser.param_groups, rates, strict=True):
            group["lr"] = rate
        rng = np.random.default_rng([self.task.options.seed, self._position.epoch])
        steps = np.array_split(
            chained_order(votes, rng), math.ceil(len(votes) / self.schedule.votes_per_step)
        )
        self.ranker.train()
        for step in rng.permutation(len(steps))[self._position.step :]:
            with self._seeded():
                self._step(votes.take(steps[step]))
            self._position.step += 1
            if self._position.step % STEPS_PER_CHECKPOINT == 0:
                self._save()
            yield self._position.step / len(steps)

    def _step(self, votes: Votes) -> None:
        photos, sides = np.unique(np.r_[votes.left, votes.right], return_inverse=True)
        pixels = self.pixels(photos)
        mirrored = (torch.rand(len(photos)) < 0.5).to(pixels.device)
        pixels[mirrored] = pixels[mirrored].flip(2)
        left, right = self.ranker(pixels)[torch.from_numpy(sides)].chunk(2)
        self._optimiser.zero_grad()
        vote_loss(left - right, torch.tensor(votes.outcome, device=pixels.device)).backward()
        size = torch.nn.utils.clip_grad_norm_(self.ranker.parameters(), self.schedule.largest_gradient)
        if not size.isfinite():
            raise InputError("Training diverged. Try another seed, or other AlexNet weights.")
        self._optimiser.step()

    @contextmanager
    def _seeded(self) -> Iterator[None]:
        """Seed torch from the run's seed and position alone, leaving the caller's generator untouched."""
        seed = np.random.SeedSequence([self.task.options.seed, self._position.epoch, self._position.step])
        with torch.random.fork_rng(), torch.backends.cudnn.flags(enabled=True, deterministic=True):
            torch.manual_seed(int(seed.generate_state(1)[0]))
            yield

    def _keep_if_best(self, loss: float) -> None:
        if self._position.best_loss is None or loss <= self._position.best_loss:
            self._position.best_loss = loss
            weights = as_arrays(self.ranker.state_dict())
            self.task.checkpoints.save(f"{self.name}-best", weights, {"epochs": self._position.epoch})

    def _save(self) -> None:
        state, parameters = self._optimiser.state, self.ranker.named_parameters()
        momenta = {f"momentum.{name}": state[each]["momentum_buffer"] for name, each in parameters}
        self.task.checkpoints.save(
            self.name, as_arrays(self.ranker.state_dict() | momenta), vars(self._position)
        )

    def _resume(self) -> bool:
        if (saved := self.task.checkpoints.load(self.name)) is None:
            return False
        tensors, self._position = as_tensors(saved[0]), Position(**saved[1])
        for name, each in self.ranker.named_parameters():
            self._optimiser.state[each]["momentum_buffer"] = tensors.pop(f"momentum.{name}").to(each.device)
        self.ranker.load_state_dict(tensors)
        return True
