"""Accuracy on unseen photos, against a tuned linear head on the same extractor."""

import argparse
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.datasets import place_pulse
from benchmarks.harness import print_table
from benchmarks.predictor_data import THREADS, simulated_votes, street_photos, training_set
from models_ml.catalogue import embed_photos, load_predictor, train_model
from models_ml.contract import DEFAULT_EXTRACTOR, TrainOptions, Workspace
from models_ml.pipeline.splits import photo_folds
from models_ml.rcnn.logistic import fit_votes
from models_ml.rcnn.projections import embedding_basis
from scoring.votes import Votes

STRENGTHS = np.logspace(-5, -1, 9)


def accuracy(values: np.ndarray, votes: Votes) -> float:
    decided = votes.take(np.flatnonzero(votes.outcome))
    return 100 * float(np.mean(np.sign(values[decided.left] - values[decided.right]) == decided.outcome))


def linear_head(embeddings: np.ndarray, votes: Votes, folds: np.ndarray) -> np.ndarray:
    """Logistic regression on standardised embeddings, ties included, its penalty cross-validated by photo."""
    features = (embeddings - embeddings.mean(axis=0)) / embeddings.std(axis=0)
    left, right = np.tile(votes.left, 2), np.tile(votes.right, 2)
    won = np.r_[votes.outcome >= 0, votes.outcome > 0]  # every vote twice, and a tie once each way
    differences = features[left] - features[right]
    sides = [(folds[left] % 3 == fold, folds[right] % 3 == fold) for fold in range(3)]
    splits = [(np.flatnonzero(~a & ~b), np.flatnonzero(a & b)) for a, b in sides]

    def fitted(strength: float, rows: np.ndarray | slice) -> np.ndarray:
        model = LogisticRegression(C=strength, fit_intercept=False, tol=1e-3, max_iter=300)
        return model.fit(differences[rows], won[rows]).coef_[0]

    def loss(strength: float) -> float:
        leads = [(differences[held] @ fitted(strength, rest)) * (2 * won[held] - 1) for rest, held in splits]
        return float(np.logaddexp(0, -np.concatenate(leads)).sum())

    return features @ fitted(min(STRENGTHS, key=loss), slice(None))


def from_pixels(workspace: Workspace, quick: bool) -> dict[tuple[int, str], list[float]]:
    contents, ratings = street_photos(120 if quick else None)
    data = training_set(contents, simulated_votes(ratings, 1, 0))
    embeddings, folds = (
        embed_photos(data.photos, DEFAULT_EXTRACTOR, workspace),
        photo_folds(data.fingerprints),
    )
    results: dict[tuple[int, str], list[float]] = {}
    for split in range(1 if quick else 5):
        order = np.random.default_rng(0).permutation(len(ratings))
        unseen = order[split::5]
        seen, test = np.setdiff1d(order, unseen), simulated_votes(ratings[unseen], 20_000, 100 + split)
        for count in (200, 2000):
            votes = simulated_votes(ratings[seen], count, split)
            votes = replace(votes, left=seen[votes.left], right=seen[votes.right])
            values = {"linear head": linear_head(embeddings, votes, folds)[unseen]}
            for name in ("rcnn", "rcnn-fast"):
                with TemporaryDirectory() as folder:
                    model = train_model(
                        name, replace(data, votes=votes), TrainOptions(), workspace, Path(folder)
                    )
                    found = load_predictor(model.files, workspace).predict_stored(
                        [data.photos[i] for i in unseen]
                    )
                values[name] = np.array([prediction.score for prediction in found])
            for name, each in values.items():
                results.setdefault((count, name), []).append(accuracy(each, test))
    return results


def from_embeddings(quick: bool) -> dict[tuple[int, str], list[float]]:
    """Real votes come with no photos, so only the linear part of `rcnn` runs, at its usual prior."""
    problem = place_pulse()
    votes, embeddings = problem.votes, problem.embeddings
    results: dict[tuple[int, str], list[float]] = {}
    for split in range(1 if quick else 5):
        order = np.random.default_rng(100 + split).permutation(len(votes))
        for count in (200, 2000):
            train = votes.take(order[:count])
            seen = train.per_image(len(embeddings)) > 0
            test = votes.take(np.flatnonzero(~seen[votes.left] & ~seen[votes.right]))
            features = embedding_basis(embeddings[seen]).project(embeddings)
            weights, _ = fit_votes(
                features, train, np.full((features.shape[1], 1), 0.3), np.ones((count, 1), bool)
            )
            values = {
                "linear head": linear_head(embeddings, train, np.arange(len(embeddings))),
                "rcnn, linear part": features @ weights[:, 0],
            }
            for name, each in values.items():
                results.setdefault((count, name), []).append(accuracy(each, test))
    return results


def report(title: str, results: dict[tuple[int, str], list[float]]) -> None:
    rows = []
    for (count, name), each in results.items():
        gain = np.subtract(each, results[count, "linear head"])
        error = gain.std(ddof=1) / np.sqrt(len(gain)) if len(gain) > 1 else np.nan
        rows.append([name, count, f"{np.mean(each):.1f}%", f"{gain.mean():+.1f} ± {error:.1f}"])
    print_table([title, "Votes", "Accuracy", "Points over the linear head (± standard error)"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the features between runs")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        workspace = Workspace(arguments.cache or Path(folder), threads=THREADS)
        report("Street photos, simulated votes", from_pixels(workspace, arguments.quick))
    report("Place Pulse 2, real votes", from_embeddings(arguments.quick))


if __name__ == "__main__":
    main()
