from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from models_ml.base.cache import FeatureCache, decode_stored
from models_ml.contract import Photo, Workspace
from scoring.base.errors import InputError

PHOTOS = [Photo(str(number), bytes) for number in range(200)]


def fetch(workspace, photos, recipe="first"):
    """Checks the features, and returns the keys of those that had to be computed."""
    computed = []

    def compute(some):
        computed.extend(photo.key for photo in some)
        return [np.full(1000, int(photo.key), np.float32) for photo in some]

    rows = FeatureCache(workspace, recipe).stream(photos, compute, threads=2)
    assert [row[-1] for row in rows] == [int(photo.key) for photo in photos]
    return sorted(computed)


def test_features_are_computed_once_for_each_photo_and_recipe(tmp_path):
    workspace = Workspace(tmp_path)
    assert fetch(workspace, PHOTOS[:2] * 2) == ["0", "1"]
    assert fetch(workspace, PHOTOS[:3]) == ["2"]
    assert fetch(workspace, PHOTOS[:1], "second") == ["0"]


def test_the_cap_holds_and_keeps_what_is_in_use(tmp_path):
    workspace = Workspace(tmp_path, cache_bytes=200_000)
    fetch(workspace, PHOTOS[:1])
    for start in range(1, 200, 20):
        fetch(workspace, PHOTOS[start : start + 20])
        assert fetch(workspace, PHOTOS[:1]) == []
    assert 100_000 < sum(path.stat().st_size for path in tmp_path.rglob("*.npy")) <= 200_000


@pytest.mark.parametrize("kept_bytes", [0, 50, 2000])
def test_an_entry_cut_short_is_made_again(tmp_path, kept_bytes):
    fetch(Workspace(tmp_path), PHOTOS[5:6])
    [path] = tmp_path.rglob("*.npy")
    path.write_bytes(path.read_bytes()[:kept_bytes])
    assert fetch(Workspace(tmp_path), PHOTOS[5:6]) == ["5"]


def test_users_that_trim_each_others_entries_all_get_the_right_features(tmp_path):
    with ThreadPoolExecutor(3) as pool:
        computed = list(pool.map(fetch, [Workspace(tmp_path, cache_bytes=100_000)] * 3, [PHOTOS[:60]] * 3))
    assert set().union(*computed) == {photo.key for photo in PHOTOS[:60]}


def test_a_damaged_stored_photo_is_named():
    with pytest.raises(InputError, match="stored photo 7 is not a JPEG"):
        decode_stored(PHOTOS[7], (32, 32))
