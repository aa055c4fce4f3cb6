"""Costa's Figures 11 and 12 on Boston: photos and citizen reports against Place Pulse's human ratings.

python -m benchmarks.estimator_boston [--quick] [--cache FOLDER] [--pictures FILE.svg] [--memory]

The first run extracts features, which takes some minutes on a CPU; `--cache` keeps them for the next.
"""

import argparse
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import SHARED_DATA, peak_memory_gb, print_table
from benchmarks.predictor_data import THREADS, as_photos
from models_ml.catalogue import evaluate_models
from models_ml.contract import Evidence, PhotoClasses, TrainingSet, TrainOptions, Workspace
from models_ml.estimator import charts
from models_ml.estimator.kernels import Block, intersection_features, memory_mapped
from models_ml.estimator.regression import fit_regression
from models_ml.photos import decode_photo, fingerprint
from models_ml.registry import estimators
from models_ml.semantics.tagger import Tagger
from models_ml.semantics.tags import StreetTags
from models_ml.topics.model import find_topics
from models_ml.topics.nearby import PlacedTopics
from models_ml.topics.words import bag_of_words
from scoring.evaluation.accuracy import spearman
from scoring.places import Places
from scoring.votes import Votes


def boston(workspace: Workspace, *, quick: bool) -> TrainingSet:
    """Each distinct photo, with the mean position and rating of the Place Pulse points that it stands for."""
    folder = SHARED_DATA / "street-photos"
    table = pl.read_csv(folder / "photos.csv").filter(City="Boston").drop_nulls()
    rows: dict[bytes, list[list[float]]] = {}
    for name, *values in table.select("Filename", "QS_Safer", "Latitude", "Longitude").rows():
        rows.setdefault((folder / "photos" / name).read_bytes(), []).append(values)
    contents = list(rows)[: 100 if quick else None]
    ratings, lat, lon = np.array([np.mean(rows[content], axis=0) for content in contents]).T
    photos, classes = as_photos(contents), None
    if not quick:
        classes = PhotoClasses(StreetTags.names, StreetTags(Tagger(workspace)).describe(photos))
    return TrainingSet(
        photos,
        [fingerprint(decode_photo(content)) for content in contents],
        Places(lat, lon, np.full(len(lat), np.nan)),
        Votes(*np.empty((4, 0), int)),
        Evidence(ratings, boston_reports(3000 if quick else None), classes),
    )


def boston_reports(limit: int | None) -> PlacedTopics:
    table = pl.read_csv(SHARED_DATA / "boston-reports" / "reports.csv", n_rows=limit).drop_nulls()
    topics = find_topics([bag_of_words(text) for text in table["description"]])
    return PlacedTopics(table["lat"].to_numpy(), table["long"].to_numpy(), topics.shares)


def accuracy(workspace: Workspace, *, quick: bool, picture: Path | None) -> None:
    data, names = boston(workspace, quick=quick), ["estimator-streetscore"] if quick else list(estimators())
    results: dict[str, dict] = {name: {"rows": []} for name in names}
    for row in evaluate_models(names, data, TrainOptions(), workspace):
        results[row["model"]]["rows"] += row["cross_validation"]["rows"]
    cells: dict[str, dict[str, list[str]]] = {}
    for row in (row for each in results.values() for row in each["rows"]):
        correlation = "{spearman:.2f} ({low:.2f} to {high:.2f})".format(**row)
        own = cells.setdefault(charts.inputs_of(row), {})
        own[row["split"]] = [correlation, f"{row['mean_rank_error']:.1%}"]
    print(f"{row['photos']} photos, {row['photos_near_reports']} of them within 200 m of a report.\n")
    header = ["Inputs", "Spearman, folds by photo", "Rank error", "Spearman, folds by area", "Rank error"]
    print_table(header, ([inputs, *own["photo"], *own["area"]] for inputs, own in cells.items()))
    for number, figure in enumerate(charts.compare(results, "ratings") if picture else [], 1):
        picture.with_stem(f"{picture.stem}-{number}").write_text(figure.svg, "utf-8")


def memory(folder: Path, images: int, width: int = 4096) -> None:
    """One fit on synthetic features as wide as VGG16's, beside topics."""
    peak, rng = [0], np.random.default_rng(0)

    def watch() -> None:
        while True:
            status = Path("/proc/self/status").read_text()
            peak[0] = max(peak[0], int(status.partition("RssAnon:")[2].split()[0]))
            time.sleep(0.05)

    threading.Thread(target=watch, daemon=True).start()
    causes, mixing = (
        rng.standard_normal((images, 32), np.float32),
        rng.standard_normal((32, width), np.float32),
    )
    topics, parts = rng.dirichlet(np.ones(9), images), np.array_split(np.arange(images), images // 500)
    looks = (causes[part] @ mixing + 12 * rng.random((len(part), width), np.float32) - 8 for part in parts)
    blocks = {
        "vgg16": Block(memory_mapped((row for each in looks for row in each.clip(0)), images, folder)),
        "reports": Block(
            memory_mapped(
                (row for part in parts for row in intersection_features(topics[part])), images, folder
            ),
            by_range=False,
        ),
    }
    truth = 5 + causes[:, 0] + 5 * topics[:, 0]
    target = truth + rng.standard_normal(images)
    rows, tested, started = np.arange(1000, images), np.arange(1000), time.perf_counter()
    fitted = fit_regression(blocks, rows, target[rows])
    seconds, correlation = (
        time.perf_counter() - started,
        spearman(fitted.lead(blocks, tested), target[tested]),
    )
    header = ["Images", "Own memory, GB", "With the mapped file, GB", "One fit, s", "Spearman", "At best"]
    figures = f"{peak[0] / 2**20:.2f}", f"{peak_memory_gb():.2f}", f"{seconds:.0f}", f"{correlation:.2f}"
    print_table(header, [[f"{images:,}", *figures, f"{spearman(truth[tested], target[tested]):.2f}"]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--pictures", type=Path)
    parser.add_argument("--memory", action="store_true", help="measure one fit on 100,000 images instead")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if asked.memory:
            memory(Path(scratch), 5000 if asked.quick else 100_000)
        else:
            workspace = Workspace(asked.cache or Path(scratch), threads=THREADS)
            accuracy(workspace, quick=asked.quick, picture=asked.pictures)


if __name__ == "__main__":
    main()
