"""Loopback servers that behave as the imagery services are documented to, faults included.

    with panoramax(lattice()) as server:
        monkeypatch.setenv("CITYSAFE_PANORAMAX_URL", server.api)

`server.faults` maps a part of a path to replies that come, one by one, in place of the usual.
"""

import base64
import hmac
import math
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlsplit

from tests.builders import jpeg
from tests.scoring.servers import serving

SOUTH, WEST = 38.71, -9.14
CORNERS = "38.7098, -9.1402\n38.7122, -9.1378"  # around `lattice()`
TOKEN, GOOGLE_KEY = "MLY|123|s3cret", "AIza-s3cret"


@dataclass
class Picture:
    id: str
    lat: float
    lon: float
    content: bytes
    licence: str = "CC-BY-SA-4.0"
    panorama: bool = False
    changes: dict = field(default_factory=dict)  # to its record; None leaves a field out


def lattice(side=5, step=0.0005):
    """A good photo on each point of the default grid."""
    return [
        Picture(str(1000 + n), SOUTH + n // side * step, WEST + n % side * step, jpeg(n, (320, 240)))
        for n in range(side * side)
    ]


@contextmanager
def _standin(pictures, path, answer):
    def respond(request):
        parts = urlsplit(request.path)
        request.route, request.query = parts.path.removeprefix(path), dict(parse_qsl(parts.query))
        for part, replies in server.faults.items():
            if part in request.path and replies:
                reply = replies.pop(0)
                return reply() if callable(reply) else reply
        if request.route.startswith("/photos/"):
            return server.photo(request.route.split("/")[2])
        return answer(server, request)

    def photo(id_):
        server.downloads.append(id_)
        return next(((200, each.content) for each in pictures if each.id == id_), (404, b""))

    with serving(respond) as server:
        server.api, server.faults, server.downloads, server.photo = server.url + path, {}, [], photo
        server.cdn = None  # where Mapillary's photos are, if not here
        yield server


def _inside(pictures, bbox):
    west, south, east, north = map(float, bbox.split(","))
    return [each for each in pictures if west <= each.lon <= east and south <= each.lat <= north]


def _changed(record, picture):
    return {name: value for name, value in (record | picture.changes).items() if value is not None}


def panoramax(pictures):
    def answer(server, request):
        if request.route.startswith("/pictures/"):
            return 302, b"", {"Location": "/photos/" + request.route.removeprefix("/pictures/")}
        if request.route != "/search":
            return 404, {"message": "Not found", "status_code": 404}
        west, south, east, north = map(float, request.query["bbox"].split(","))
        found = _inside(pictures, request.query["bbox"])
        found.sort(key=lambda each: math.hypot(each.lat - (south + north) / 2, each.lon - (west + east) / 2))
        features = [stac_item(each, server.api) for each in found[: int(request.query.get("limit", 10))]]
        return 200, {"type": "FeatureCollection", "links": [], "features": features}

    return _standin(pictures, "/api", answer)


def stac_item(picture, api):
    item = {
        "type": "Feature",
        "id": picture.id,
        "geometry": {"type": "Point", "coordinates": [picture.lon, picture.lat]},
        "providers": [{"name": "mapper", "roles": ["producer"]}],
        "properties": {
            "datetime": "2024-05-02T10:30:00+01:00",
            "license": picture.licence,
            "view:azimuth": 120,
            "geovisio:producer": "mapper",
            "pers:interior_orientation": {"field_of_view": 360 if picture.panorama else 70},
        },
        "assets": {
            size: {"href": f"{api}/pictures/{picture.id}/{size}.jpg"} for size in ("hd", "sd", "thumb")
        },
        "links": [{"rel": "next", "href": f"{api}/a-neighbour-in-the-sequence"}],
    }
    return _changed(item, picture)


def graph_error(code, message="", **more):
    return {"error": {"message": message, "type": "MLYApiException", "code": code, **more}}


def mapillary(pictures):
    def image(server, picture, fields):
        record = {
            "id": picture.id,
            "captured_at": 1686830400000,
            "geometry": {"type": "Point", "coordinates": [picture.lon, picture.lat]},
            "compass_angle": 87.5,
            "is_pano": picture.panorama,
            "creator": {"id": "7", "username": "mapper"},
            **{
                f"thumb_{size}_url": f"{server.cdn or server.url}/photos/{picture.id}/{size}.jpg"
                for size in (1024, 2048, "original")
            },
        }
        return {name: value for name, value in _changed(record, picture).items() if name in ("id", *fields)}

    def answer(server, request):
        if request.headers["Authorization"] != f"OAuth {TOKEN}":
            return 500, graph_error(190, f"Invalid token {request.headers['Authorization']}")
        fields = request.query.get("fields", "").split(",")
        if request.route != "/images":
            found = [image(server, each, fields) for each in pictures if f"/{each.id}" == request.route]
            return (200, found[0]) if found else (400, graph_error(100, error_subcode=33))
        west, south, east, north = map(float, request.query["bbox"].split(","))
        if max(east - west, north - south) >= 0.01:
            return 500, graph_error(1, "The box is too large")
        found = _inside(pictures, request.query["bbox"])[: min(1935, int(request.query.get("limit", 2000)))]
        return 200, {"data": [image(server, each, fields) for each in found]}

    return _standin(pictures, "", answer)


def streetview(pictures, signing_secret=""):
    def is_allowed(request):
        signed, _, signature = request.path.partition("&signature=")
        digest = hmac.digest(base64.urlsafe_b64decode(signing_secret), signed.encode(), "sha1")
        expected = base64.urlsafe_b64encode(digest).decode() if signing_secret else ""
        return request.query.get("key") == GOOGLE_KEY and signature == expected

    def answer(server, request):
        if not is_allowed(request):
            denied = {"status": "REQUEST_DENIED", "error_message": f"Bad key in {request.path}"}
            return (200, denied) if request.route else (403, b"")
        if not request.route:
            status, content = server.photo(request.query["pano"])
            is_grey = status == 404 and request.query.get("return_error_code") != "true"
            return (200, jpeg(0, (600, 300))) if is_grey else (status, content)
        lat, lon = map(float, request.query["location"].split(","))

        def distance_m(each):
            return 111_195 * math.hypot(each.lat - lat, (each.lon - lon) * math.cos(math.radians(lat)))

        nearest = min(pictures, key=distance_m, default=None)
        if not nearest or distance_m(nearest) > int(request.query.get("radius", 50)):
            return 200, {"status": "ZERO_RESULTS"}
        found = {"status": "OK", "pano_id": nearest.id, "date": "2023-06", "copyright": "© Google"}
        return 200, _changed(found | {"location": {"lat": nearest.lat, "lng": nearest.lon}}, nearest)

    return _standin(pictures, "/maps/api/streetview", answer)
