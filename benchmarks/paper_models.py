"""Porzi's Tables 2 and 3 on real street photos, with votes simulated from Place Pulse 1.0 ratings.

Unless `--full` is given, the CNNs get half-size photos and one epoch at each learning rate.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness import print_table
from benchmarks.predictor_data import THREADS, street_photos, training_set
from models_ml.contract import TrainingSet, TrainOptions, Workspace
from models_ml.paper.convolutional import ConvolutionalModel
from models_ml.paper.sgd import Schedule
from models_ml.pipeline.holdout import hold_out, make_task, voted_photos
from models_ml.pipeline.interface import Model
from models_ml.pipeline.splits import photo_folds
from models_ml.registry import MODELS, TABLE_2, TABLE_3, is_estimator
from scoring.simulation.voters import simulate_votes

SMALL_SIDE, SHORT_SCHEDULE = 115, Schedule(epochs=3, epochs_per_rate=1)


def sized(name: str, options: TrainOptions, *, full: bool) -> tuple[Model, str]:
    model = MODELS[name].build()
    if full or not isinstance(model, ConvolutionalModel):
        return model, "full"
    side = model.side if name == "alexnet" and options.alexnet_weights else SMALL_SIDE  # fc6 fixes the size
    return replace(model, side=side, schedule=SHORT_SCHEDULE), f"{side} px, {SHORT_SCHEDULE.epochs} epochs"


def rows(
    names: list[str], data: TrainingSet, options: TrainOptions, workspace: Workspace, *, full: bool
) -> Iterator[list[object]]:
    voted = voted_photos(data, photo_folds(data.fingerprints))
    for name in names:
        model, size = sized(name, options, full=full)
        task = make_task(name, voted, options, workspace)
        found = hold_out(model.learner(task), voted, task.checkpoints).figures()
        task.checkpoints.clear()
        interval, start = f"{found['low']:.1%} to {found['high']:.1%}", found["chosen"].get("alexnet_weights")
        yield [name, f"{found['accuracy']:.1%}", interval, found["decided_votes"], size, start or ""]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a smoke run on 100 photos")
    parser.add_argument("--full", action="store_true", help="the CNNs at the paper's size and schedule")
    parser.add_argument("--alexnet-weights", type=Path)
    parser.add_argument(
        "--models", nargs="+", choices=[n for n in MODELS if not is_estimator(n)], metavar="NAME"
    )
    given = parser.parse_args()
    # Without weights, `alexnet` is `alexnet-noinit` over again.
    names = given.models or [n for n in (*TABLE_2, *TABLE_3) if n != "alexnet" or given.alexnet_weights]
    contents, truth = street_photos(100 if given.quick else None)
    votes = simulate_votes(truth, 300 if given.quick else 4000, rng=np.random.default_rng(0))
    data, options = training_set(contents, votes), TrainOptions(alexnet_weights=given.alexnet_weights)
    agree = ((truth[votes.left] - truth[votes.right]) * votes.outcome > 0)[votes.outcome != 0].mean()
    print(f"{len(votes)} simulated votes on {len(truth)} photos; the ratings themselves get {agree:.1%}.\n")
    with TemporaryDirectory() as cache:
        workspace = Workspace(Path(cache), threads=THREADS)
        header = ["Model", "Accuracy", "90% interval", "Test votes", "Size", "AlexNet weights"]
        print_table(header, rows(names, data, options, workspace, full=given.full))


if __name__ == "__main__":
    main()
