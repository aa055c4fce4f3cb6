"""Estimate appeal from features, and measure how well the estimates rank (sections 3 and 5)."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import precision_recall_curve

from models_ml.appeal.event_features import finite
from models_ml.appeal.events import BIN_STARTS
from scoring.base.progress import Progress, no_progress
from scoring.evaluation.accuracy import spearman

TREES = 32
SAMPLE_SHARE = 0.8
LEAF_PHOTOS = 5
FEWEST_VIEWS = 21
FEWEST_RATED = 50
REPEATS = 10
APPEALING_QUANTILE = 0.75
RECALLS = np.linspace(0.05, 1, 20)


@dataclass(frozen=True)
class Accuracy:
    spearman: np.ndarray  # one for each split
    precision: np.ndarray  # at RECALLS, averaged over the splits


def appeal_of(favourites: np.ndarray, views: np.ndarray) -> np.ndarray:
    """Return favourites per view; NaN where either is missing, or the views are too few."""
    return favourites / np.where(views >= FEWEST_VIEWS, views, np.nan)


def can_learn(appeal: np.ndarray) -> bool:
    rated = appeal[np.isfinite(appeal)]
    return len(rated) >= FEWEST_RATED and bool(np.ptp(rated) > 0)


def feature_sets(events: np.ndarray, visual: np.ndarray | None) -> dict[str, np.ndarray]:
    """Name the sets of features to compare, the largest last."""
    if visual is None:
        return {"event": finite(events)}
    return {"visual": visual, "event": finite(events), "combined": np.hstack([visual, finite(events)])}


def rarity(events: np.ndarray) -> np.ndarray:
    """Rank without training data: the log of Eq. 3, taking a bin's appeal as 1 / its repetitions."""
    return logsumexp(events - np.log(BIN_STARTS), axis=1)


def estimate_appeal(
    features: np.ndarray, appeal: np.ndarray, *, seed: int = 0, threads: int = 1
) -> np.ndarray:
    """Estimate every photo's appeal. A rated photo gets its out-of-bag estimate."""
    rated = np.flatnonzero(np.isfinite(appeal))
    trees = _trees(seed, threads).fit(features[rated], appeal[rated])
    total, count = np.zeros(len(appeal)), np.zeros(len(appeal))
    for tree, sample in zip(trees.estimators_, trees.estimators_samples_, strict=True):
        unseen = np.ones(len(appeal))
        unseen[rated[sample]] = 0
        total += unseen * tree.predict(features)
        count += unseen
    return np.where(count > 0, total / np.maximum(count, 1), appeal[rated].mean())


def appealing(appeal: np.ndarray) -> np.ndarray:
    """Mark the top quarter. Ties at its edge, often at no favourites, count only if nothing is above them."""
    above = appeal > np.quantile(appeal, APPEALING_QUANTILE)
    return above if above.any() else appeal == appeal.max()


def evaluate(
    sets: Mapping[str, np.ndarray],
    appeal: np.ndarray,
    *,
    repeats: int = REPEATS,
    seed: int = 0,
    threads: int = 1,
    progress: Progress = no_progress,
) -> dict[str, Accuracy]:
    """Train on a random half of the rated photos and test on the other. All sets get the same halves."""
    rated = np.flatnonzero(np.isfinite(appeal))
    rng = np.random.default_rng(seed)
    found: dict[str, list[tuple[float, np.ndarray]]] = {name: [] for name in sets}
    for repeat in range(repeats):
        progress("Testing on held-out photos", repeat / repeats)
        train, test = np.array_split(rng.permutation(rated), 2)
        for name, features in sets.items():
            trees = _trees(int(rng.integers(2**31)), threads).fit(features[train], appeal[train])
            found[name].append(_measure(trees.predict(features[test]), appeal[test]))
    return {
        name: Accuracy(np.array([rho for rho, _ in splits]), np.mean([curve for _, curve in splits], axis=0))
        for name, splits in found.items()
    }


def _measure(estimated: np.ndarray, actual: np.ndarray) -> tuple[float, np.ndarray]:
    rho = spearman(estimated, actual)
    precision, recall, _ = precision_recall_curve(appealing(actual), estimated)
    # The strictest threshold that reaches each recall. The best precision beyond it would flatter chance.
    return rho, precision[::-1][np.searchsorted(recall[::-1], RECALLS - 1e-9)]


def _trees(seed: int, threads: int) -> RandomForestRegressor:
    """Make bagged regression trees: a random forest in which every split may use every feature."""
    return RandomForestRegressor(
        TREES,
        max_features=1.0,
        max_samples=SAMPLE_SHARE,
        min_samples_leaf=LEAF_PHOTOS,
        random_state=seed,
        n_jobs=threads,
    )
