"""What the model library does with input that is misaligned or of another type."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from models_ml.catalogue import embed_photos, evaluate_models, load_predictor, top_patches, train_model
from models_ml.contract import (
    EstimatorOptions,
    Evidence,
    Photo,
    PhotoClasses,
    TrainingSet,
    TrainOptions,
    Workspace,
)
from models_ml.pipeline.serving import CalibratedPredictor
from scoring.base.errors import InputError
from scoring.places import Places
from scoring.votes import Votes
from tests.builders import jpeg

PHOTOS = [Photo(f"key{number}", bytes) for number in range(3)]
DATA = TrainingSet(PHOTOS, [bytes(32)] * 3, Places.unknown(3), Votes([0], [1], [1], [0]))
NOWHERE = Workspace(Path("unused"))
PREDICTOR = CalibratedPredictor(None, None, NOWHERE)

MISTAKES = {
    "there are 3 images": lambda: replace(DATA, votes=Votes([3], [1], [1], [0])),
    "`votes` must be": lambda: replace(DATA, votes=[(0, 1, 1)]),
    "`places` has 2": lambda: replace(DATA, places=Places.unknown(2)),
    "`fingerprints` has 1": lambda: replace(DATA, fingerprints=[bytes(32)]),
    "32 bytes": lambda: replace(DATA, fingerprints=[b"a", b"b", b"c"]),
    "entry 0 is str": lambda: replace(DATA, fingerprints=["a", "b", "c"]),
    "`photos` must be a list of Photo": lambda: replace(DATA, photos=[b"jpeg"] * 3),
    "`ratings` has 2": lambda: replace(DATA, evidence=Evidence(ratings=[1, 2])),
    r"`ratings\[0\]` is inf": lambda: Evidence(ratings=[np.inf]),
    "`events` must be a table": lambda: Evidence(events=[1, 2, 3]),
    "`classes` has 2": lambda: replace(DATA, evidence=Evidence(classes=PhotoClasses(["a"], [[1], [0]]))),
    "2 columns for 1 names": lambda: PhotoClasses(["a"], np.ones((3, 2))),
    "function that gives": lambda: Photo("key", b"jpeg"),
    "`key` must be": lambda: Photo("", bytes),
    "latitude and longitude": lambda: Photo("key", bytes, (139.7, 35.6)),
    "`threads`": lambda: Workspace(Path("unused"), threads=0),
    "`seed`": lambda: TrainOptions(seed=-1),
    "`target`": lambda: EstimatorOptions(target="rating"),
    "`c` must be above": lambda: EstimatorOptions(c=0),
    "`data` must be": lambda: train_model("rcnn-tiny", PHOTOS, TrainOptions(), NOWHERE, Path("unused")),
    "`names` must be a list": lambda: evaluate_models("rcnn-tiny", DATA, TrainOptions(), NOWHERE),
    "entry 0 is PosixPath": lambda: embed_photos([Path("street.jpg")], "tiny", NOWHERE),
    "TrainedModel.files": lambda: load_predictor(Path("model"), NOWHERE),
    "`patches`": lambda: top_patches({}, PHOTOS, NOWHERE, patches=-1),
    "read_bytes gives them, not bytes": lambda: PREDICTOR.predict(jpeg(0)),
    "read_bytes gives them, but entry 0 is str": lambda: PREDICTOR.predict(["street.jpg"]),
    "not Photo": lambda: PREDICTOR.predict_stored(PHOTOS[0]),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_each_entry_point_names_the_mistake(message):
    with pytest.raises(InputError, match=message):
        MISTAKES[message]()


def test_a_folder_may_be_given_as_text(tmp_path):
    photos = [Photo("key", lambda: jpeg(0))]
    assert len(embed_photos(photos, "tiny", Workspace(str(tmp_path)))) == 1
    assert list(tmp_path.glob("features/*/*.npy"))
