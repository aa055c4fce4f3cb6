"""Fine-tune the extractor from the frozen model, for as many epochs as validation supports."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from models_ml.pipeline.interface import Choice, Settings, Task, Trial
from models_ml.rcnn.backbone import load_backbone, save_backbone
from models_ml.rcnn.descent import Descent, WholeNetwork
from models_ml.rcnn.extractor import Size
from models_ml.rcnn.frozen import FrozenLearner
from models_ml.rcnn.head import Head
from models_ml.rcnn.validating import PROBE_VOTES, clear_winner, validation_losses
from scoring.votes import Votes

MOST_EPOCHS = 4


@dataclass(frozen=True)
class FineTuner:
    task: Task
    frozen: FrozenLearner
    extractor: Path
    size: Size

    def choose(self, trials: Sequence[Trial], frozen: Choice) -> Choice:
        """Unless fine-tuning was asked for, it is dropped as soon as it shows no promise."""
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
        _, descent = self._run("all votes", votes, settings, settings["fine_tune_epochs"], held_out=False)
        network = descent.network.cpu()
        return network.head(), save_backbone(network.backbone, self.task.checkpoints.folder / "tuned")

    def _run(
        self, name: str, votes: Votes, settings: Settings, epochs: int, *, held_out: bool
    ) -> tuple[list[np.ndarray], Descent]:
        """Returns, for a held-out fit, every photo's raw value after each epoch."""
        task = self.task
        head = self.frozen.fit_head(votes, settings, held_out=held_out)
        descent = Descent(
            WholeNetwork(load_backbone(self.extractor, self.size), head), task.photos, task.workspace
        )
        raw: list[np.ndarray] = []
        if saved := task.checkpoints.load(name):
            raw = list(saved[0].pop("raw"))
            if saved[0]:
                descent.restore(saved[0])
        for epoch in range(len(raw), epochs):
            task.workspace.progress(f"Fine-tuning ({name})", epoch / epochs)
            descent.epoch(votes, epoch, task.options.seed)
            raw.append(descent.raw(range(len(task.photos) if held_out else 0)))
            spent = held_out and epoch == epochs - 1  # only its raw values are needed again
            task.checkpoints.save(name, {"raw": np.array(raw), **({} if spent else descent.state())}, {})
        return raw, descent
