"""Each kind of model through the catalogue, on photos with a planted effect."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from models_ml.catalogue import load_predictor, top_patches, train_model
from models_ml.contract import Photo, TrainOptions, Workspace
from models_ml.paper import alexnet, sgd
from models_ml.paper.sgd import Schedule
from models_ml.pipeline.checkpoints import Checkpoints
from models_ml.pipeline.interface import Task, Trial
from models_ml.registry import MODELS
from tests.models_ml.paper.planted import random_weights, study, unseen_streets

BRIEF = Schedule(epochs=2, epochs_per_rate=1, votes_per_step=12)


@pytest.fixture(autouse=True)
def _narrow_alexnet(monkeypatch):
    """Untrained networks get a quarter of the filters. test_architecture.py checks the real sizes."""
    narrow = replace(alexnet.LAYOUTS["untrained"], widths=(24, 64, 96, 96, 64))
    monkeypatch.setitem(alexnet.LAYOUTS, "untrained", narrow)
    monkeypatch.setattr(alexnet, "FC6_WIDTH", 512)


def shrunk(name, side=67):
    return replace(MODELS[name].build(), side=side, schedule=BRIEF)


def assert_learned(trained, workspace):
    assert trained.figures["accuracy"] > 0.75
    predictor = load_predictor(trained.files, workspace)
    predictions = predictor.predict(unseen_streets(), explain=True)
    assert predictions[0].score + 1 < predictions[1].score < predictions[2].score
    photos = study().photos[:3]
    from_files, stored = predictor.predict([each.read() for each in photos]), predictor.predict_stored(photos)
    assert [each.score for each in from_files] == pytest.approx([each.score for each in stored], abs=1e-4)
    return predictions


@pytest.mark.parametrize(
    ("name", "layout"),
    [("rcnn2-24-a", None), ("rcnn2-32-b", "caffe"), ("rcnn3-24-max", "torchvision"), ("alexnet", None)],
)
def test_a_cnn_recovers_the_planted_effect(tmp_path, monkeypatch, name, layout):
    if name == "alexnet":
        monkeypatch.undo()  # it needs its full width to learn in two epochs
    arguments = {**MODELS[name].arguments, "side": 67 if name == "alexnet" else 99, "schedule": BRIEF}
    monkeypatch.setitem(MODELS, name, replace(MODELS[name], arguments=arguments))
    if layout:
        save_file(random_weights(layout, 3), tmp_path / "a.safetensors")
    options = TrainOptions(alexnet_weights=layout and tmp_path / "a.safetensors")
    trained = train_model(name, study(votes=160), options, Workspace(tmp_path), tmp_path / "model")
    source = trained.figures["chosen"]["alexnet_weights"]
    assert source == (f"a.safetensors ({layout} layout)" if layout else "untrained")
    assert_learned(trained, Workspace(tmp_path))
    patches = top_patches(trained.files, study().photos[:4], Workspace(tmp_path))
    assert bool(patches["safe"]) == name.startswith("rcnn")


@pytest.mark.parametrize("name", ["ranksvm-gist", "svr-hog", "ranksvm-ssim", "svr-alexnet"])
def test_a_linear_model_recovers_the_planted_effect(tmp_path, name):
    trained = train_model(name, study(), TrainOptions(), Workspace(tmp_path / "cache"), tmp_path / "model")
    assert trained.figures["chosen"].get("alexnet_weights") == ("untrained" if "alexnet" in name else None)
    explanation = assert_learned(trained, Workspace(tmp_path / "elsewhere"))[2].explanation
    assert explanation.regions.shape == ((1, 1) if "alexnet" in name else (4, 4))
    assert explanation.base == pytest.approx(0, abs=1e-4)


def make_task(folder, photos=None, seed=0, **workspace):
    checkpoints = Checkpoints(folder / "checkpoints")
    return Task(
        photos or study().photos, TrainOptions(seed=seed), Workspace(folder, **workspace), checkpoints
    )


def trial():
    votes = study().votes
    lower, upper = np.minimum(votes.left, votes.right), np.maximum(votes.left, votes.right)
    return Trial(votes.take(np.flatnonzero(upper < 20)), votes.take(np.flatnonzero(lower >= 36)))


@pytest.mark.parametrize("name", ["alexnet", "ranksvm-hog"])
def test_stored_weights_give_the_values_that_were_validated(tmp_path, name):
    model, task = shrunk(name) if name == "alexnet" else MODELS[name].build(), make_task(tmp_path)
    choice = model.learner(task).choose([trial()])
    weights = model.learner(task).refit(trial().train, choice.settings)
    raw = model.network(weights, task.workspace).run_stored(task.photos, explain=False).raw
    np.testing.assert_allclose(raw, choice.raw[0], atol=0.01 * choice.raw.std())


def test_a_cnn_refitted_on_more_votes_keeps_the_scale_that_was_calibrated(tmp_path):
    model, task = shrunk("alexnet"), make_task(tmp_path)
    choice = model.learner(task).choose([trial()])
    weights = model.learner(task).refit(study().votes.take(np.arange(120)), choice.settings)
    raw = model.network(weights, task.workspace).run_stored(task.photos, explain=False).raw
    assert raw.std() == pytest.approx(choice.raw.std(), rel=1e-3)


def test_photos_outside_the_training_votes_do_not_shape_the_model(tmp_path):
    photos, model = study().photos, MODELS["svr-hog"].build()
    first, second = (
        model.learner(make_task(tmp_path, [*photos[:20], *others])).refit(trial().train, {"penalty": 0.1})
        for others in (photos[20:24], photos[40:])
    )
    for name, tensor in first.tensors.items():
        np.testing.assert_allclose(tensor, second.tensors[name], atol=1e-3 * np.abs(tensor).max())


@pytest.mark.parametrize("checkpoint_steps", [2, 200])
def test_a_crashed_run_resumes_to_the_same_result(tmp_path, monkeypatch, checkpoint_steps):
    monkeypatch.setattr(sgd, "STEPS_PER_CHECKPOINT", checkpoint_steps)
    model, shares = shrunk("alexnet"), []

    def crash(step, share):
        if share > 0.8:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        model.learner(make_task(tmp_path / "a", progress=crash)).choose([trial()])
    torch.manual_seed(checkpoint_steps)
    resumed = make_task(tmp_path / "a", progress=lambda step, share: shares.append(share))
    results = [model.learner(task).choose([trial()]) for task in (resumed, make_task(tmp_path / "b"))]
    np.testing.assert_array_equal(results[0].raw, results[1].raw)
    assert shares[0] > (0.8 if checkpoint_steps == 2 else 0.5)
    last = [Checkpoints(tmp_path / run / "checkpoints").load("held-out-untrained")[0] for run in "ab"]
    np.testing.assert_equal(*last)


def test_sgd_follows_the_schedule_and_decodes_each_photo_once(tmp_path, monkeypatch):
    reads, taken = Counter(), []
    photos = [Photo(p.key, lambda p=p: reads.update([p.key]) or p.read()) for p in study().photos]
    monkeypatch.setattr(
        sgd.SgdRun,
        "_save",
        lambda run: taken.append([(g["lr"], g["momentum"]) for g in run._optimiser.param_groups]),
    )
    save_file(random_weights("torchvision", 2), tmp_path / "a.safetensors")
    task = replace(
        make_task(tmp_path, photos), options=TrainOptions(alexnet_weights=tmp_path / "a.safetensors")
    )
    shrunk("rcnn2-24-max", 99).learner(task).choose([trial()])
    np.testing.assert_allclose(taken, [[(1e-3, 0.9), (1e-2, 0.9)], [(1e-4, 0.9), (1e-3, 0.9)]])
    assert set(reads.values()) == {1}


def test_noinit_passes_over_the_weights_and_follows_the_seed(tmp_path):
    def weights(seed):
        options = TrainOptions(alexnet_weights=tmp_path / "absent.pth", seed=seed)
        learner = shrunk("alexnet-noinit").learner(replace(make_task(tmp_path), options=options))
        return learner.refit(trial().train, {"epochs": 0, "raw_spread": 1}).tensors[
            "extractor.layers.0.weight"
        ]

    assert np.array_equal(weights(0), weights(0))
    assert not np.array_equal(weights(0), weights(1))
