"""A model is one record and its code: nothing else has to know its name."""

import csv
import io
import json
import subprocess
import sys

import numpy as np
import pytest

from citysafe.features.predictor.versions import live_model
from citysafe.runtime.local import run_ready_jobs
from models_ml.base.cache import decode_stored
from models_ml.base.tensor_files import write_tensors
from models_ml.estimator.image_features import FeatureReader
from models_ml.pipeline.interface import Choice, Outputs, Weights
from models_ml.registry import MODELS, EstimatorSpec, Family, ModelSpec
from tests.builders import add_images, add_votes, jpeg, settle, staff_client
from tests.citysafe.console.pages import url

SIZE = (32, 32)


def mean_colours(pictures):
    return np.array([np.asarray(picture).mean(axis=(0, 1)) / 255 for picture in pictures])


def stored_colours(photos):
    return mean_colours([decode_stored(photo, SIZE) for photo in photos])


class Brightness:
    """Holds that brighter is safer. It is its own learner and its own network."""

    trials, input_size, detector_weights, patch_size = 13, SIZE, np.empty(0), (1, 1)

    def learner(self, task):
        self.photos = task.photos
        return self

    def choose(self, trials):
        return Choice({}, np.tile(self.run_stored(self.photos, explain=False).raw, (len(trials), 1)))

    def refit(self, votes, settings):
        return Weights(settings, {})

    def network(self, weights, workspace):
        return self

    def run(self, pictures, *, explain):
        return Outputs((colours := mean_colours(pictures)).sum(axis=1), colours)

    def run_stored(self, photos, *, explain):
        return Outputs((colours := stored_colours(photos)).sum(axis=1), colours)


class MeanColour:
    def frozen_file(self, options, workspace):
        return write_tensors(workspace.cache_dir / "mean-colour.safetensors", {"none": np.zeros(1)}, {})

    def open(self, frozen, workspace):
        return FeatureReader(SIZE, mean_colours, stored_colours)


@pytest.fixture
def town(study, settings):
    settings.EXTRACTOR = "tiny"
    study.method = "wins"
    study.save()
    add_images(study, 40)
    add_votes(study, 400)
    return study


def assert_brighter_scores_higher(cli, folder, name):
    for brightness in (100, 200):
        (folder / f"{brightness}.jpg").write_bytes(jpeg(900, brightness=brightness))
    dark, bright = csv.DictReader(io.StringIO(cli("predict", "town", folder).stdout))
    assert float(dark["score"]) + 2 < float(bright["score"])
    assert bright["model"].startswith(f"{name}-v")


def test_a_new_model_is_offered_trained_evaluated_and_served(town, cli, monkeypatch, tmp_path):
    spec = ModelSpec("brightness", Family.RCNN, f"{__name__}:Brightness")
    monkeypatch.setitem(MODELS, spec.name, spec)

    assert "brightness" in cli("models", "names").stdout.split()
    editor = staff_client(town)
    for page in ("settings", "models"):
        assert ">brightness</option>" in editor.get(url(town, page)).text
    assert cli("study", "set", "town", "--model", "brightness").exit_code == 0
    settle()

    assert live_model(town.question()).figures["accuracy"] > 0.7
    assert_brighter_scores_higher(cli, tmp_path, "brightness")
    monkeypatch.setattr("citysafe.features.evaluation.commands._evaluate_methods", lambda *_: {})  # slow
    rows = json.loads(cli("evaluate", "town", "--model", "brightness", "--json").stdout)["models"]
    assert [(row["model"], row["error"]) for row in rows] == [("brightness", None)] * 2


def test_a_new_estimator_is_offered_trained_drawn_and_served(town, cli, monkeypatch, tmp_path):
    spec = EstimatorSpec(
        "estimator-colour",
        builder=f"{__name__}:MeanColour",
        features="colour",
        label="Mean colour",
        description="The colour of the whole photo",
    )
    monkeypatch.setitem(MODELS, spec.name, spec)
    editor, page = staff_client(town), url(town, "estimator")

    assert "The colour of the whole photo" in editor.get(page).text
    editor.post(page, {"name": spec.name, "target": "scores", "train": ""})
    run_ready_jobs("gpu")

    shown = editor.get(page)
    assert "It went live." in shown.text
    assert {row[1] for row in shown.context["figures"][0].rows} == {"Mean colour"}
    assert_brighter_scores_higher(cli, tmp_path, spec.name)


def test_reading_the_records_loads_no_model():
    program = "import sys, models_ml.registry; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "torch" not in loaded
    assert [name for name in loaded if name.startswith("models_ml.")] == ["models_ml.registry"]
