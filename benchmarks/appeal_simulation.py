"""The paper's experiment on simulated people, with a planted effect and with none.

Each simulated photo borrows the pixels of a real street photo. With a planted effect, colourful ones also
appeal more, so that every set of features has something to find.
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr, zscore

from benchmarks.harness import SHARED_DATA, print_table
from models_ml.appeal import ranking
from models_ml.appeal.event_features import event_features
from models_ml.appeal.visual import NAMES, visual_features
from models_ml.contract import Photo, Workspace
from tests.models_ml.appeal import simulation

CORES = os.cpu_count() or 1


def real_visual_features(count: int) -> np.ndarray:
    paths = sorted((SHARED_DATA / "street-photos").rglob("*.jpg"))[:count]
    with tempfile.TemporaryDirectory() as cache:
        photos = [Photo(str(path), path.read_bytes) for path in paths]
        return np.unique(visual_features(photos, Workspace(Path(cache), threads=CORES)), axis=0)


def results(visual: np.ndarray, *, effect: bool, worlds: int) -> Iterator[tuple[str, ...]]:
    found: dict[str, list[tuple[float, float]]] = {}
    for seed in range(worlds):
        rng = np.random.default_rng(seed)
        stops = simulation.simulate_stops(30, 365, rng)
        photos, chance, views = simulation.simulate_photos(stops, len(visual), rng, effect=effect)
        chance *= np.exp(0.3 * effect * zscore(visual[:, NAMES.index("colourfulness")]).clip(-3, 3))
        appeal = ranking.appeal_of(rng.binomial(views, chance), views)
        features = event_features(simulation.events_of(stops, rng), photos)
        sets, rated = ranking.feature_sets(features, visual), np.isfinite(appeal)
        for name, own in ranking.evaluate(sets, appeal, repeats=3, seed=seed, threads=CORES).items():
            found.setdefault(name, []).append(
                (own.spearman.mean(), own.precision[len(ranking.RECALLS) // 2 - 1])
            )
        untrained = spearmanr(ranking.rarity(features)[rated], appeal[rated]).statistic
        found.setdefault("event, untrained", []).append((untrained, np.nan))
    for name, figures in found.items():
        rho, precision = np.transpose(figures)
        at_half = "" if np.isnan(precision[0]) else f"{precision.mean():.2f}"
        yield "planted" if effect else "none", name, f"{rho.mean():.2f} ± {rho.std():.2f}", at_half


if __name__ == "__main__":
    quick = "--quick" in sys.argv
    pixels = real_visual_features(300 if quick else 10_000)
    print_table(
        (f"Effect, {len(pixels):,} photos", "Features", "Spearman, over worlds", "Precision at half recall"),
        [row for effect in (True, False) for row in results(pixels, effect=effect, worlds=1 if quick else 5)],
    )
