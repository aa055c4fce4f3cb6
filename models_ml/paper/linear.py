"""RankingSVM and SVR, as models of the pipeline. Only those on AlexNet's features import torch."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from models_ml.base.cache import stacked
from models_ml.contract import Photo, Workspace
from models_ml.descriptors.words import learn_vocabulary
from models_ml.paper.features import DESCRIPTORS, FeatureMap
from models_ml.paper.svm import Margins, Solver, ranking_margins, regression_margins
from models_ml.paper.validation import photos_in, validation_loss, without_ties
from models_ml.pipeline.interface import Choice, Outputs, Settings, Task, Trial, Weights
from models_ml.pipeline.splits import ROTATIONS
from scoring.baselines import trueskill
from scoring.votes import Votes

PENALTIES = 10 ** np.arange(0, -5.1, -0.5)  # λ, for features of unit mean square length
_PATIENCE = 3  # how many weaker penalties are tried after the best one
_VOCABULARY_PHOTOS = 300


def vote_margins(votes: Votes, photos: int) -> Margins:
    return ranking_margins(without_ties(votes), photos)


def score_margins(votes: Votes, photos: int) -> Margins:
    """Regress on TrueSkill scores from these votes alone. The paper's targets had seen its test votes."""
    if not len(scored := photos_in(votes)):
        return regression_margins(scored, np.empty(0), photos)
    scores = trueskill.rate(votes, photos)[0][scored]
    return regression_margins(scored, (scores - scores.mean()) / (scores.std() or 1), photos)


_LOSSES = {"ranksvm": vote_margins, "svr": score_margins}


@dataclass(frozen=True)
class LinearModel:
    loss: str
    features: str

    def learner(self, task: Task) -> "LinearLearner":
        if self.features in DESCRIPTORS:
            return LinearLearner(_LOSSES[self.loss], DESCRIPTORS[self.features], task, {})
        from models_ml.paper.alexnet_features import freeze_alexnet

        features, source = freeze_alexnet(task)
        return LinearLearner(_LOSSES[self.loss], features, task, {"alexnet_weights": source})

    def network(self, weights: Weights, workspace: Workspace) -> "LinearNetwork":
        if weights.frozen is None:
            return LinearNetwork(DESCRIPTORS[self.features], weights.tensors, workspace)
        from models_ml.paper.alexnet_features import load_alexnet

        return LinearNetwork(load_alexnet(weights.frozen, workspace), weights.tensors, workspace)


@dataclass(frozen=True)
class LinearLearner:
    margins: Callable[[Votes, int], Margins]
    features: FeatureMap
    task: Task
    notes: Settings
    trials: int = ROTATIONS

    def choose(self, trials: Sequence[Trial]) -> Choice:
        solver, _, _ = self._prepare(photos_in(*(trial.train for trial in trials)))
        margins = [self.margins(trial.train, len(self.task.photos)) for trial in trials]
        solutions: Sequence[np.ndarray | None] = [None] * len(trials)
        raws, losses = [], []
        for tried, penalty in enumerate(PENALTIES):
            self.task.workspace.progress("Training", tried / len(PENALTIES))
            solutions = fits = [solver.solve(m, penalty, s) for m, s in zip(margins, solutions, strict=True)]
            raws.append(np.stack([solver.raw(fit) for fit in fits]))
            losses.append(validation_loss(raws[-1], trials))
            if tried - (best := int(np.argmin(losses))) == _PATIENCE:
                break
        return Choice({"penalty": float(PENALTIES[best]), **self.notes}, raws[best])

    def refit(self, votes: Votes, settings: Settings) -> Weights:
        solver, tensors, length = self._prepare(photos_in(votes))
        solution = solver.solve(self.margins(votes, len(self.task.photos)), settings["penalty"])
        return Weights(
            settings, tensors | {"weights": solver.weights(solution) / length}, self.features.frozen
        )

    def _prepare(self, training: np.ndarray) -> tuple[Solver, dict[str, np.ndarray], float]:
        """Compute every photo's features, with the vocabulary and scaling learned from `training` alone."""
        photos, workspace, learned = self.task.photos, self.task.workspace, self._vocabulary(training)
        described = self.features.stored(photos, workspace)
        vectors = (self.features.vector(each, learned.get("vocabulary")) for each in described)
        table = stacked(vectors, len(photos), workspace)
        centre = table.mean(axis=0, where=np.isin(np.arange(len(photos)), training)[:, None], dtype=float)
        table -= centre
        length = float(np.sqrt(np.einsum("pf,pf->p", table, table)[training].mean())) or 1.0
        table /= length
        return Solver(table), learned | {"centre": centre.astype(np.float32)}, length

    def _vocabulary(self, training: np.ndarray) -> dict[str, np.ndarray]:
        if self.features.local is None:
            return {}
        self.task.workspace.progress("Learning visual words", 0.0)
        rng = np.random.default_rng(self.task.options.seed)
        sample = [self.task.photos[index] for index in rng.permutation(training)[:_VOCABULARY_PHOTOS]]
        grids = map(self.features.local, self.features.stored(sample, self.task.workspace))
        return {"vocabulary": learn_vocabulary(grids, rng)}


class LinearNetwork:
    detector_weights = np.empty(0)
    patch_size = (1.0, 1.0)

    def __init__(self, features: FeatureMap, tensors: Mapping[str, np.ndarray], workspace: Workspace) -> None:
        self._features, self._tensors, self._workspace = features, tensors, workspace
        self.input_size = (features.side, features.side)

    def run(self, pictures: Sequence[Image.Image], *, explain: bool) -> Outputs:
        return self._outputs(self._features.describe(pictures), explain)

    def run_stored(self, photos: Sequence[Photo], *, explain: bool) -> Outputs:
        return self._outputs(self._features.stored(photos, self._workspace), explain)

    def _outputs(self, described: Iterable[np.ndarray], explain: bool) -> Outputs:
        vectors = [self._features.vector(each, self._tensors.get("vocabulary")) for each in described]
        centred = np.stack(vectors) - self._tensors["centre"]
        shares = centred * self._tensors["weights"]
        return Outputs(shares.sum(axis=1), centred, self._features.regions(shares) if explain else None)
