"""Read positions and times, and nothing else, from the four layouts of Google's location history."""

import codecs
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import ijson
import numpy as np

from scoring.base.errors import InputError

STAY_STEP_S = 600.0  # a visit stands for the points that a logger would have recorded during it
LONGEST_STAY_S = 31 * 86_400.0
UNREAD = (None, None, None)

Fix = tuple[Any, Any, Any]  # latitude, longitude and time, as the file spells them
Entry = dict[str, Any]


def timeline_fixes(path: Path) -> Iterator[Fix]:
    """Yield the file's fixes, by the first layout that matches it."""
    for layout in LAYOUTS:
        found = False
        for prefix, fixes_of in layout.items():
            for entry in _entries(path, prefix):
                found = True
                try:
                    yield from fixes_of(entry)
                except (AttributeError, LookupError, TypeError, ValueError, OverflowError):
                    yield UNREAD  # there is no schema, and real exports have holes
        if found:
            return


def _entries(path: Path, prefix: str) -> Iterator[Entry]:
    with path.open("rb") as file:
        file.seek(3 if file.read(3) == codecs.BOM_UTF8 else 0)
        try:
            yield from ijson.items(file, prefix, use_float=True)
        except (ijson.JSONError, UnicodeDecodeError):  # its message quotes the file, labelled places and all
            raise InputError(f"{path.name} is not UTF-8 JSON, or is cut short. Export it again.") from None


def _record(entry: Entry) -> Iterator[Fix]:
    if "latitudeE7" in entry:  # others hold only the phone's state
        yield *_position(entry), _time(entry, "timestamp")


def _monthly(entry: Entry) -> Iterator[Fix]:
    if visit := entry.get("placeVisit"):
        place = visit.get("location", {})
        centre = (
            place if "latitudeE7" in place else {"latE7": visit["centerLatE7"], "lngE7": visit["centerLngE7"]}
        )
        yield from _stay(centre, *_duration(visit))
    elif trip := entry.get("activitySegment"):
        timed = trip.get("simplifiedRawPath", {}).get("points", [])
        waypoints = [] if timed else trip.get("waypointPath", {}).get("waypoints", [])
        yield from ((*_position(point), _time(point, "timestamp")) for point in timed)
        yield from _spread([trip["startLocation"], *waypoints, trip["endLocation"]], *_duration(trip))


def _segment(entry: Entry) -> Iterator[Fix]:
    for step in entry.get("timelinePath", []):
        minutes = step.get("durationMinutesOffsetFromStartTime")
        time_s = _time(step, "time") if minutes is None else _time(entry, "startTime") + 60 * float(minutes)
        yield *_position(step["point"]), time_s
    if visit := entry.get("visit"):
        yield from _stay(visit["topCandidate"]["placeLocation"], *_span(entry))
    if trip := entry.get("activity"):
        yield from _spread([trip["start"], trip["end"]], *_span(entry))


def _signal(entry: Entry) -> Iterator[Fix]:
    if position := entry.get("position"):
        yield *_position(position), _time(position, "timestamp")


def _stay(place: Any, start_s: float, end_s: float) -> Iterator[Fix]:
    lat, lon = _position(place)
    during = np.arange(start_s, min(end_s, start_s + LONGEST_STAY_S), STAY_STEP_S).tolist()
    return ((lat, lon, time_s) for time_s in (*during, end_s))


def _spread(places: Sequence[Any], start_s: float, end_s: float) -> Iterator[Fix]:
    times = np.linspace(start_s, end_s, len(places)).tolist()
    return ((*_position(place), time_s) for place, time_s in zip(places, times, strict=True))


def _span(entry: Entry) -> tuple[float, float]:
    return _time(entry, "startTime"), _time(entry, "endTime")


def _duration(entry: Entry) -> tuple[float, float]:
    return _time(entry["duration"], "startTimestamp"), _time(entry["duration"], "endTimestamp")


def _time(entry: Entry, key: str) -> float:
    if key not in entry:
        return float(entry[f"{key}Ms"]) / 1000
    return iso_seconds(entry[key])


def iso_seconds(text: str) -> float:
    time = datetime.fromisoformat(text)
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()


def _position(place: Any) -> tuple[float, float]:
    if isinstance(place, str):
        lat, lon = place.removeprefix("geo:").replace("°", "").split(",")
        return float(lat), float(lon)
    for lat_key, lon_key in (("latitudeE7", "longitudeE7"), ("latE7", "lngE7")):
        if lat_key in place:
            return _from_e7(place[lat_key]), _from_e7(place[lon_key])
    return _position(str(place.get("latLng") or place["LatLng"]))


def _from_e7(value: Any) -> float:
    """Convert an E7 integer to degrees. Some exports write a negative one as unsigned 32-bit."""
    whole = int(value)
    return (whole - 2**32 if whole >= 2**31 else whole) / 1e7


# The lists that each layout has. `userLocationProfile`, which labels home and work, is not among them.
LAYOUTS: tuple[dict[str, Callable[[Entry], Iterator[Fix]]], ...] = (
    {"locations.item": _record},
    {"timelineObjects.item": _monthly},
    {"semanticSegments.item": _segment, "rawSignals.item": _signal},
    {"item": _segment},
)
