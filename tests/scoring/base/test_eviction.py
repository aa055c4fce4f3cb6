import os

import pytest

from scoring.base.eviction import evict, is_eviction_due, keep_newest


@pytest.fixture
def cache(tmp_path):
    """Files of 100 bytes, each last used at the time that is its name."""
    for used_at in (30, 10, 40, 20):
        (tmp_path / str(used_at)).write_bytes(bytes(100))
        os.utime(tmp_path / str(used_at), (used_at, used_at))
    return tmp_path


def left_in(folder):
    return sorted(int(path.name) for path in folder.iterdir())


@pytest.mark.parametrize(
    ("limits", "left"),
    [
        ({"max_bytes": 400}, [10, 20, 30, 40]),
        ({"max_bytes": 299}, [30, 40]),
        ({"max_count": 3}, [20, 30, 40]),
        ({"max_bytes": 400, "used_before": 35}, [40]),
    ],
)
def test_the_least_recently_used_go_first(cache, limits, left):
    evict([cache / "evicted by another process", *cache.iterdir()], **limits)
    assert left_in(cache) == left


def test_an_entry_may_be_a_folder(cache):
    (cache / "5/inside").mkdir(parents=True)
    os.utime(cache / "5", (5, 5))
    keep_newest(cache, 4)
    keep_newest(cache / "absent")
    assert left_in(cache) == [10, 20, 30, 40]


def test_eviction_is_due_at_first_and_after_each_sixteenth_of_the_cap(tmp_path):
    assert [is_eviction_due(tmp_path, 40, 1600) for _ in range(7)] == [True, False, False] * 2 + [True]
