"""Retraining against the first training, and the memory that 100,000 photos take."""

import argparse
import io
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
from PIL import Image, ImageOps

from benchmarks.harness import peak_memory_gb, print_table
from benchmarks.predictor_data import (
    THREADS,
    as_photos,
    simulated_votes,
    street_photos,
    training_set,
)
from models_ml.catalogue import train_model
from models_ml.contract import DEFAULT_EXTRACTOR, Photo, TrainingSet, TrainOptions, Workspace
from models_ml.rcnn.extractor import Extractor
from models_ml.rcnn.loading import extractor_file, open_extractor
from models_ml.registry import RCNN_SIZE
from scoring.places import Places


def mirrored(content: bytes) -> bytes:
    file = io.BytesIO()
    ImageOps.mirror(Image.open(io.BytesIO(content))).save(file, "JPEG", quality=90)
    return file.getvalue()


def retraining(workspace: Workspace, photos: int) -> list[list[str]]:
    contents, ratings = street_photos(photos)
    contents += [mirrored(content) for content in contents[: photos - len(contents)]]
    data = training_set(
        contents, simulated_votes(np.tile(ratings, 2)[:photos], round(photos * 2.5 * 1.05), 0)
    )
    seconds, files = [], None
    for votes in (data.votes.take(np.arange(round(photos * 2.5))), data.votes):
        start, options = time.perf_counter(), TrainOptions(fine_tune=False, previous=files)
        out_dir = workspace.cache_dir / str(len(votes))
        files = train_model("rcnn", replace(data, votes=votes), options, workspace, out_dir).files
        seconds.append(time.perf_counter() - start)
    return [
        [f"First training, {photos:,} photos, extractor already prepared", f"{seconds[0]:.1f} s"],
        ["After 5% more votes", f"{seconds[1]:.1f} s ({seconds[0] / seconds[1]:.0f}x faster)"],
    ]


def memory(workspace: Workspace, extractor: Extractor, photos: int) -> list[list[str]]:
    """Extraction holds a few photos at a time and would take an hour, so real features are repeated."""
    contents, ratings = street_photos(100)
    real, random = list(extractor.of_stored(as_photos(contents))), np.random.default_rng(0)

    def repeated(_: Extractor, some: Sequence[Photo]) -> Iterator[np.ndarray]:
        return (real[int(photo.key) % len(real)].copy() for photo in some)

    data = TrainingSet(
        [Photo(str(index), bytes) for index in range(photos)],
        [random.bytes(32) for _ in range(photos)],
        Places.unknown(photos),
        simulated_votes(np.resize(ratings, photos), 3 * photos, 0),
    )
    with patch.object(Extractor, "of_stored", repeated):
        train_model("rcnn", data, TrainOptions(fine_tune=False), workspace, workspace.cache_dir / "large")
    return [[f"Peak memory, {photos:,} photos with repeated features", f"{peak_memory_gb():.1f} GB"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    quick = parser.parse_args().quick
    with TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder), threads=THREADS)
        extractor = open_extractor(extractor_file(DEFAULT_EXTRACTOR, workspace), RCNN_SIZE, workspace)
        rows = retraining(workspace, 100 if quick else 2000)
        rows += memory(workspace, extractor, 2000 if quick else 100_000)
    print_table([f"rcnn, simulated votes, {THREADS} threads", "Measured"], rows)


if __name__ == "__main__":
    main()
