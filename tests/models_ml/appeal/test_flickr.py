import logging

import numpy as np
import pytest

from models_ml.appeal.flickr import Flickr
from scoring.base.http import ServiceError
from tests.models_ml.appeal.standin import KEY, flickr_photo, flickr_with
from tests.scoring.servers import HASTY, in_turn, serving

START_S = 1_500_000_000


def search(server, key=KEY, **options):
    client = Flickr(key, server.url, pause_s=0, retry_policy=HASTY, **options)
    return client.photos_around(np.array([38.7123]), np.array([-9.1456]), START_S, START_S + 3_000_000)


def test_a_search_reaches_past_4000_and_gives_away_no_position():
    photos = [flickr_photo(n, 38.71, -9.14, START_S + 600 * n) for n in range(4300)]
    del photos[0]["count_faves"]
    photos[1]["datetakenunknown"] = 1
    with flickr_with(photos) as server:
        found = search(server)
    assert [photo.id for photo in found] == list(map(str, range(4300)))
    np.testing.assert_equal(
        [photo[3:] for photo in found[:3]], [(START_S, np.nan, 40), (np.nan, 2, 40), (START_S + 1200, 2, 40)]
    )
    assert all("bbox=-9.2%2C38.7%2C-9.1%2C38.8&" in request.path for request in server.requests)


def test_a_temporary_error_is_asked_again():
    photos = [flickr_photo(n, 38.71, -9.14, START_S + n) for n in range(600)]
    with flickr_with(photos, is_down=lambda: len(server.requests) in (2, 3)) as server:
        assert len(search(server)) == 600


def test_a_search_goes_on_after_an_outage_from_the_page_where_it_stopped(tmp_path):
    photos = [flickr_photo(n, 38.71, -9.14, START_S + n, datetakenunknown=n % 2) for n in range(900)]
    with flickr_with(photos, is_down=lambda: 4 <= len(server.requests) <= 6) as server:
        with pytest.raises(ServiceError, match="goes on from where it stopped"):
            search(server, cache_dir=tmp_path)
        resumed = search(server, cache_dir=tmp_path)
        assert (len(server.requests), list(tmp_path.iterdir())) == (7, [])
        np.testing.assert_equal(resumed, search(server))


def test_failures_are_named_and_the_key_never_is(caplog):
    caplog.set_level(logging.DEBUG)
    with flickr_with([]) as server, pytest.raises(ServiceError, match="refused the key") as refused:
        search(server, "secret-and-wrong")
    down = (200, {"stat": "fail", "code": 105, "message": f"No service for {KEY}"})
    with (
        serving(in_turn((503, {}), down)) as server,
        pytest.raises(ServiceError, match="No service") as failed,
    ):
        search(server)
    said = f"{refused.value} {failed.value} {caplog.text} {Flickr(KEY)}"
    assert "secret-and-wrong" not in said
    assert KEY not in said
