import json

import numpy as np
import pytest

from models_ml.appeal.traces import NoTraceError, read_trace
from scoring.base.errors import InputError

START, END = "2022-01-05T10:00:00.000Z", "2022-01-05T11:20:00.000+01:00"
START_S = 1_641_376_800
HERE, THERE = (
    {"latitudeE7": 387100000, "longitudeE7": -91400000},
    {"latitudeE7": 387300000, "longitudeE7": -91400000},
)
SPAN, DURATION = {"startTime": START, "endTime": END}, {"startTimestamp": START, "endTimestamp": END}
STAY, TRIP = [(38.71, 0), (38.71, 600), (38.71, 1200)], [(38.71, 0), (38.73, 1200)]
HOME = {"frequentPlaces": [{"placeLocation": "1.0°, 2.0°", "label": "HOME"}]}
WAYPOINTS = {"waypoints": [{"latE7": 387200000, "lngE7": -91400000}]}


def android(**segment):
    return {"semanticSegments": [SPAN | segment, SPAN | {"timelineMemory": {}}], "userLocationProfile": HOME}


def read(tmp_path, name, text):
    (tmp_path / name).write_text(text, "utf-8")
    points = read_trace(tmp_path / name).points
    np.testing.assert_allclose(points.lon, -9.14, atol=1e-5)
    return [
        (round(float(lat), 4), time_s - START_S)
        for lat, time_s in zip(points.lat, points.time_s, strict=True)
    ]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ({"locations": [HERE | {"timestamp": START}, {"timestamp": END}]}, STAY[:1]),
        ({"locations": [HERE | {"longitudeE7": 2**32 - 91400000, "timestampMs": f"{START_S}000"}]}, STAY[:1]),
        (
            {
                "timelineObjects": [
                    {"placeVisit": {"location": HERE | {"name": "Home"}, "duration": DURATION}}
                ]
            },
            STAY,
        ),
        (
            {
                "timelineObjects": [
                    {
                        "activitySegment": {
                            "startLocation": HERE,
                            "endLocation": THERE,
                            "duration": DURATION,
                            "waypointPath": WAYPOINTS,
                        }
                    }
                ]
            },
            [(38.71, 0), (38.72, 600), (38.73, 1200)],
        ),
        (android(timelinePath=[{"point": "38.71°, -9.14°", "time": END}]), STAY[2:]),
        (android(visit={"topCandidate": {"placeLocation": {"latLng": "38.71, -9.14"}}}), STAY),
        (
            android(activity={"start": {"latLng": "38.71°, -9.14°"}, "end": {"latLng": "38.73°, -9.14°"}}),
            TRIP,
        ),
        (
            android()
            | {
                "rawSignals": [
                    {"position": {"LatLng": "38.71°, -9.14°", "timestamp": START}},
                    {"wifiScan": {}},
                ]
            },
            STAY[:1],
        ),
        (
            [
                SPAN
                | {"timelinePath": [{"point": "geo:38.71,-9.14", "durationMinutesOffsetFromStartTime": "10"}]}
            ],
            STAY[1:2],
        ),
        ([SPAN | {"visit": {"topCandidate": {"placeLocation": "geo:38.71,-9.14"}}}, None], STAY),
        ([SPAN | {"activity": {"start": "geo:38.71,-9.14", "end": "geo:38.73,-9.14"}}], TRIP),
    ],
)
def test_every_timeline_layout(tmp_path, content, expected):
    assert read(tmp_path, "Timeline.JSON", "\ufeff" + json.dumps(content, ensure_ascii=False)) == expected


@pytest.mark.parametrize("version", ["1/0", "1/1"])
def test_gpx_gives_track_points_and_no_named_places(tmp_path, version):
    text = f"""<gpx xmlns="http://www.topografix.com/GPX/{version}" xmlns:x="urn:x"><time>{END}</time>
      <wpt lat="1" lon="2"><name>Home</name><time>{START}</time></wpt><trk>
      <trkseg><trkpt lat="38.71" lon="-9.14"><time> {START} </time>
        <extensions><x:time>3</x:time></extensions></trkpt></trkseg>
      <trkseg><trkpt lat="0" lon="0"><time>{END}</time></trkpt>
        <trkpt lon="-9.14" lat="38.73"><time>{END}</time></trkpt></trkseg>
      </trk></gpx>"""
    assert read(tmp_path, "walk.gpx", text) == TRIP


def test_geolife(tmp_path):
    header = (
        "Geolife trajectory\nWGS 84\nAltitude is in Feet\nReserved 3\n0,2,255,My Track,0,0,2,8421376\n0\n"
    )
    rows = [
        f"{lat},-9.14,0,492,44566.4,2022-01-05,10:{minute}:00"
        for lat, minute in ((38.71, "00"), (400.1, "10"), (38.73, "20"))
    ]
    assert read(tmp_path, "1.plt", header + "\r\n".join(rows) + "\n\n") == TRIP


@pytest.mark.parametrize(
    ("name", "text", "error", "says"),
    [
        ("a.gpx", '<!DOCTYPE gpx [<!ENTITY a "b">]><gpx/>', InputError, "has a DOCTYPE"),
        ("a.gpx", "<gpx><trk>", InputError, "cut short"),
        ("a.gpx", '<gpx><rte><rtept lat="1" lon="2"/></rte></gpx>', NoTraceError, "planned routes"),
        ("a.gpx", '<gpx><trkpt lat="1" lon="2"/></gpx>', NoTraceError, "events need times"),
        ("a.json", '{"locations": [{"name": "Home"', InputError, "cut short"),
        ("a.json", json.dumps({"userLocationProfile": HOME}), NoTraceError, "no recorded track"),
    ],
)
def test_refusals_name_the_cause(tmp_path, name, text, error, says):
    with pytest.raises(error, match=says):
        read(tmp_path, name, text)
