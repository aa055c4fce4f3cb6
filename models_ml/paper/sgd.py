"""The paper's SGD schedule (section 3.2.2), and the order that votes are visited in.

One run of SGD on votes. After a crash it goes on from its checkpoint to the very same weights.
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
        """For the extractor and for the head, in an epoch counted from 0."""
        drop = 10 ** (epoch // self.epochs_per_rate)
        return (self.fine_tuning_rate if pretrained else self.rate) / drop, self.rate / drop


def chained_order(votes: Votes, rng: np.random.Generator) -> np.ndarray:
    """Every vote once, along random trails on which each vote shares a photo with the one before.

    A step runs each of its photos once, so this takes little over one pass a vote instead of two.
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


STEPS_PER_CHECKPOINT = 200  # and at the end of each epoch


@dataclass
class Position:
    epoch: int = 0
    step: int = 0
    best_loss: float | None = None


@dataclass
class Descent:
    ranker: Ranker
    schedule: Schedule
    pretrained: bool
    pixels: Callable[[np.ndarray], Tensor]  # of photos by index
    task: Task
    name: str  # of its checkpoint

    def __post_init__(self) -> None:
        groups = [{"params": part.parameters()} for part in (self.ranker.extractor, self.ranker.head)]
        self._optimiser = torch.optim.SGD(
            groups, momentum=self.schedule.momentum, weight_decay=self.schedule.weight_decay
        )
        self._at = Position()

    def run(self, votes: Votes, epochs: int, label: str, judge: Callable[[], float] | None = None) -> int:
        """Leave the ranker as it was after the epoch that `judge` gave the least loss, and say which."""
        if not self._resume():
            with self._seeded():
                self.ranker.start_head(self.pixels(photos_in(votes)[:32]))
        while self._at.epoch < epochs:
            for share in self._epoch(votes):
                self.task.workspace.progress(label, (self._at.epoch + share) / epochs)
            self._at.epoch, self._at.step = self._at.epoch + 1, 0
            if judge:
                self._keep_if_best(judge())
            self._save()
        if best := self.task.checkpoints.load(f"{self.name}-best"):
            self.ranker.load_state_dict(as_tensors(best[0]))
            return int(best[1]["epochs"])
        return epochs

    def _epoch(self, votes: Votes) -> Iterator[float]:
        rates = self.schedule.rates(self._at.epoch, pretrained=self.pretrained)
        for group, rate in zip(self._optimiser.param_groups, rates, strict=True):
            group["lr"] = rate
        rng = np.random.default_rng([self.task.options.seed, self._at.epoch])
        steps = np.array_split(
            chained_order(votes, rng), math.ceil(len(votes) / self.schedule.votes_per_step)
        )
        self.ranker.train()
        for step in rng.permutation(len(steps))[self._at.step :]:
            with self._seeded():
                self._step(votes.take(steps[step]))
            self._at.step += 1
            if self._at.step % STEPS_PER_CHECKPOINT == 0:
                self._save()
            yield self._at.step / len(steps)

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
        """Chance depends on the seed and the position alone, and the caller's generator is left alone."""
        seed = np.random.SeedSequence([self.task.options.seed, self._at.epoch, self._at.step])
        with torch.random.fork_rng(), torch.backends.cudnn.flags(enabled=True, deterministic=True):
            torch.manual_seed(int(seed.generate_state(1)[0]))
            yield

    def _keep_if_best(self, loss: float) -> None:
        if self._at.best_loss is None or loss <= self._at.best_loss:
            self._at.best_loss = loss
            weights = as_arrays(self.ranker.state_dict())
            self.task.checkpoints.save(f"{self.name}-best", weights, {"epochs": self._at.epoch})

    def _save(self) -> None:
        state, parameters = self._optimiser.state, self.ranker.named_parameters()
        momenta = {f"momentum.{name}": state[each]["momentum_buffer"] for name, each in parameters}
        self.task.checkpoints.save(self.name, as_arrays(self.ranker.state_dict() | momenta), vars(self._at))

    def _resume(self) -> bool:
        if (saved := self.task.checkpoints.load(self.name)) is None:
            return False
        tensors, self._at = as_tensors(saved[0]), Position(**saved[1])
        for name, each in self.ranker.named_parameters():
            self._optimiser.state[each]["momentum_buffer"] = tensors.pop(f"momentum.{name}").to(each.device)
        self.ranker.load_state_dict(tensors)
        return True
