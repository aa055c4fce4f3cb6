from dataclasses import replace

import numpy as np
import pytest

from models_ml.appeal import events as events_module
from models_ml.appeal.event_features import event_features, place_features, usable_features
from models_ml.appeal.events import Events, Points, find_events, merge_people
from tests.models_ml.appeal.direct import double_loop, scattered_events

KM = 1 / 111.195  # in degrees of latitude
DAY = 86_400


def merge_events(stored, new):
    return merge_people(stored, new, {})[0]


def north(*fixes):
    """Each is kilometres north of one spot, and seconds."""
    km, time_s = np.array(fixes, float).T
    return Points(46 + km * KM, np.full(len(km), 6.0), time_s)


def test_an_event_ends_an_hour_or_ten_kilometres_from_its_first_point():
    trace = north((0, 0), (0, 1800), (9.9, 3600), (9.9, 3601), (19.8, 3700), (20, 3800))
    events = find_events(trace.take(np.array([3, 0, 5, 1, 4, 2])))
    assert list(zip(events.start_s, events.end_s, strict=True)) == [(0, 3600), (3601, 3700), (3800, 3800)]
    assert events.lat[0] == pytest.approx(46 + 3.3 * KM)


def test_an_event_across_the_date_line_stays_there():
    events = find_events(Points(np.zeros(2), np.array([179.99, -179.99]), np.array([0.0, 60])))
    assert np.abs(events.lon) == pytest.approx([180])


def test_blocks_make_no_difference(monkeypatch):
    rng = np.random.default_rng(0)
    trace = north(*zip(rng.normal(0, 2, 900).cumsum(), rng.exponential(200, 900).cumsum(), strict=True))
    whole = find_events(trace)
    monkeypatch.setattr(events_module, "BLOCK", 7)
    np.testing.assert_equal(vars(find_events(trace)), vars(whole))


def test_repetitions_count_events_within_a_kilometre_and_the_last_bin_is_open():
    stays = [0] * 9 + [0.9] + [5] * 9 + [50] * 2500
    events = find_events(north(*((km, day * DAY) for day, km in enumerate(stays))))
    assert events.repetitions[[0, 9, 10, 19]].tolist() == [10, 10, 9, 2500]
    assert events.bins[[0, 10, 19]].tolist() == [1, 0, 7]


def test_a_photo_counts_in_the_event_during_which_it_was_taken():
    trace = north((0, 0), (0, 3000), (0, 20_000), (0, 21_000))
    taken_s = np.array([-5000, -60, 10, 3500, 10_000, 19_900, 90_000.0])
    assert find_events(trace, taken_s).photos.tolist() == [3, 1]


def test_merging_adds_people_and_doubles_nobody():
    def person(days, km=0, photos=None):
        return Events.of_people([find_events(north(*((km, day * DAY) for day in days)), photos)])

    stored = person(range(8), photos=np.array([5.0 * DAY]))
    np.testing.assert_equal(vars(merge_events(stored, stored)), vars(stored))
    longer = merge_events(stored, person(range(4, 12)))
    assert (longer.people, len(longer), set(longer.repetitions)) == (1, 12, {12})
    assert np.flatnonzero(longer.photos).tolist() == [5]
    assert merge_events(stored, person(range(8), km=3)).people == 2
    met_once = person([0, 1.5, 2.5, 3.5])
    assert merge_events(stored, met_once).people == 2


@pytest.fixture(scope="module")
def scattered():
    rng = np.random.default_rng(1)
    events = scattered_events(2500, 200, rng)
    lat, lon = rng.normal([[46.5], [6.6]], 0.3, (2, 24))
    photos = Points(lat, lon, rng.choice(events.start_s, 24) + rng.normal(0, 4000, 24))
    return events.take(events.bins != 3), photos


def test_features_agree_with_the_double_loop_also_where_terms_underflow(scattered):
    events, photos = scattered
    photos = Points.join(
        [photos, Points(np.array([-40, 46.5]), np.array([170, 6.6]), np.array([1.265e9, 0]))]
    )
    found = event_features(events, photos, threads=2)
    np.testing.assert_allclose(found, double_loop(events, photos), rtol=0, atol=1e-6)
    assert np.isneginf(found[:, 3]).all()
    assert -np.inf < found[-1, 0] < -30_000


def test_features_by_place_agree_with_the_double_loop(scattered):
    events, photos = scattered
    crowded = replace(events, lat=46.5 + (events.lat - 46.5) / 30, lon=6.6 + (events.lon - 6.6) / 30)
    expected = double_loop(crowded, photos, timed=False)
    np.testing.assert_allclose(place_features(crowded, photos), expected, rtol=0, atol=1e-3)


def test_time_is_used_only_where_the_photos_share_the_traces_period(scattered):
    events, photos = scattered
    for time_s in (photos.time_s + 900 * DAY, photos.time_s * np.nan):
        found = usable_features(events, replace(photos, time_s=time_s))
        np.testing.assert_equal(found, place_features(events, photos))
    found = usable_features(events, replace(photos, time_s=np.append(np.nan, photos.time_s[1:])))
    np.testing.assert_allclose(found[1:], event_features(events, photos)[1:])
    np.testing.assert_equal(found[0], np.median(found[1:], axis=0))
