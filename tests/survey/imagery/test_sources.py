import logging
from datetime import UTC, datetime

import pytest

from scoring.base.http import ServiceError
from survey.imagery.shots import Access, Point, RefusedError
from survey.imagery.sources.mapillary import Mapillary
from survey.imagery.sources.panoramax import Panoramax
from survey.imagery.sources.streetview import StreetView
from tests.scoring.servers import HANG_UP, in_turn, serving
from tests.survey.imagery import standins
from tests.survey.imagery.standins import GOOGLE_KEY, SOUTH, TOKEN, WEST, Picture, graph_error, stac_item

HERE, FAR = Point(SOUTH, WEST), Point(SOUTH + 0.1, WEST)
CLIENTS = {
    "panoramax": (standins.panoramax, Panoramax, ""),
    "mapillary": (standins.mapillary, Mapillary, TOKEN),
    "streetview": (standins.streetview, StreetView, GOOGLE_KEY),
}


def picture(id_="1", north=0.0, **more):
    return Picture(id_, SOUTH + north, WEST, b"pixels", **more)


@pytest.mark.parametrize(
    ("name", "author", "licence", "captured_at", "heading"),
    [
        ("panoramax", "mapper", "CC-BY-SA-4.0", (2024, 5, 2, 9, 30), 120),
        ("mapillary", "mapper on Mapillary", "CC-BY-SA-4.0", (2023, 6, 15, 12), 87.5),
        ("streetview", "© Google", "All rights reserved; used by agreement", (2023, 6, 1), 180),
    ],
)
def test_credit_and_date_come_with_each_photo(name, author, licence, captured_at, heading):
    standin, client, key = CLIENTS[name]
    with standin([picture("77", north=0.0001)]) as server:
        source = client(Access(server.api, key))
        (shot,) = source.near(HERE)
        assert source.download(shot) == b"pixels"
        assert (source.near(FAR), source.has_any(FAR, 270), source.has_any(HERE, 270)) == ([], False, True)
    assert (shot.author, shot.licence, shot.heading) == (author, licence, heading)
    assert shot.captured_at == datetime(*captured_at, tzinfo=UTC)
    assert shot.position == (SOUTH + 0.0001, WEST)
    assert "=77" in shot.source_url
    assert "s3cret" not in repr(shot)


@pytest.mark.parametrize("name", CLIENTS)
@pytest.mark.parametrize("value", [None, "", "x\0", [], {}, [None], -1e300, float("nan"), True])
def test_any_field_may_be_missing_or_odd(name, value):
    standin, client, key = CLIENTS[name]
    optional = ["providers", "properties", "links", "captured_at", "compass_angle", "computed_geometry"]
    optional += ["computed_compass_angle", "is_pano", "creator", "date", "copyright", "location"]
    pictures = [
        picture(changes=dict.fromkeys(optional, value)),
        picture("2", north=0.0001, changes={"geometry": value}),
    ]
    with standin(pictures) as server:
        (shot,) = client(Access(server.api, key)).near(HERE)
    assert (shot.id, shot.position) == ("1", HERE)
    assert shot.author.isprintable()
    assert shot.author


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        *((name, fault) for name in CLIENTS for fault in (HANG_UP, (429, b""), (503, b""), (200, b"<html>"))),
        ("panoramax", (400, {"message": "canceling statement due to timeout", "status_code": 400})),
        ("mapillary", (400, graph_error(-2, "Request timed out"))),
        ("mapillary", (200, graph_error(2))),
        ("mapillary", (403, graph_error(4))),
        ("streetview", (200, {"status": "OVER_QUERY_LIMIT"})),
        ("streetview", (200, {"status": "UNKNOWN_ERROR"})),
    ],
)
def test_passing_faults_are_retried_but_not_for_ever(name, fault):
    standin, client, key = CLIENTS[name]
    with standin([picture()]) as server:
        source = client(Access(server.api, key))
        server.faults["/"] = [fault] * 5
        with pytest.raises(ServiceError, match="try again later") as error:
            source.near(HERE)
        assert len(server.requests) == 3
        assert len(source.near(HERE)) == 1
    assert "s3cret" not in str(error.value)


@pytest.mark.parametrize("name", ["mapillary", "streetview"])
def test_a_bad_key_is_neither_retried_nor_quoted_nor_logged(name, caplog):
    standin, client, _ = CLIENTS[name]
    caplog.set_level(logging.DEBUG)
    with standin([picture()]) as server, pytest.raises(RefusedError, match="refused") as error:
        client(Access(server.api, "wrong-s3cret")).near(HERE)
    assert len(server.requests) == 1
    assert "s3cret" not in str(error.value) + caplog.text


def test_panoramax_licences_are_checked_one_by_one():
    opened = ["CC-BY-SA-4.0", "etalab-2.0", "CC0-1.0", "CC-BY-4.0"]
    closed = ["proprietary", "CC-BY-NC-4.0", "CC-BY-ND-4.0", "", None]
    with standins.panoramax(
        [picture(str(n), licence=each) for n, each in enumerate(opened + closed)]
    ) as server:
        assert [shot.licence for shot in Panoramax(Access(server.api)).near(HERE)] == opened + [""] * 5


def test_panoramax_follows_a_next_link_but_not_for_ever():
    with standins.panoramax([picture()]) as server:
        closed = stac_item(picture("2", licence="proprietary"), server.api)
        links = [{"rel": "next", "href": f"{server.api}/search?bbox={HERE.bbox(50)}"}]
        server.faults["/search"] = [(200, {"features": [closed], "links": links})] * 6
        source = Panoramax(Access(server.api))
        assert {shot.id for shot in source.near(HERE)} == {"2"}
        assert [shot.id for shot in source.near(HERE)] == ["2", "1"]


def test_mapillary_narrows_a_box_that_is_cut_short_or_refused():
    crowd = [picture(str(n), north=0.0004) for n in range(10, 2010)]
    with standins.mapillary([*crowd, picture("1")]) as server:
        source = Mapillary(Access(server.api, TOKEN))
        assert "1" in {shot.id for shot in source.near(HERE)}
        server.faults["/images"] = [
            (500, graph_error(1, "Please reduce the amount of data you're asking for"))
        ]
        assert [shot.id for shot in source.near(HERE)] == ["1"]


def test_mapillary_renews_an_expired_link_and_sends_its_token_nowhere_else(monkeypatch):
    monkeypatch.setattr(
        "survey.imagery.private_addresses.is_public", lambda address: True
    )  # the stand-in CDN
    pictures = [picture()]
    with standins.mapillary(pictures) as server, serving(in_turn((403, b""), (200, b"new"))) as cdn:
        server.cdn, source = cdn.url, Mapillary(Access(server.api, TOKEN))
        (shot,) = source.near(HERE)
        assert source.download(shot) == b"new"
        pictures.clear()
        with pytest.raises(ServiceError, match="no longer on Mapillary"):
            source.download(shot)
    assert [request.route for request in server.requests] == ["/images", "/1", "/1", "/1"]
    assert [request.headers["Authorization"] for request in cdn.requests] == [None, None]


def test_google_is_asked_as_in_the_paper_with_a_signature_and_gives_no_grey_photo():
    pictures, secret = [picture(changes={"date": "2019"})], "c2lnbmluZy1zZWNyZXQ_-w=="
    with standins.streetview(pictures, secret) as server:
        source = StreetView(Access(server.api, GOOGLE_KEY, secret))
        (shot,) = source.near(HERE)
        assert source.download(shot) == b"pixels"
        pictures.clear()
        with pytest.raises(ServiceError, match="404"):
            source.download(shot)
    metadata, photo, _ = (request.query for request in server.requests)
    assert (metadata["source"], metadata["radius"]) == ("outdoor", "50")
    assert (photo["size"], photo["pitch"], shot.captured_at.year) == ("600x300", "10", 2019)
