"""Read the points of GPX, GeoLife and Google Timeline files. Names and labels in them are never read."""

import csv
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any
from xml.parsers import expat

import numpy as np

from models_ml.appeal.events import Points
from models_ml.appeal.timeline import Fix, iso_seconds, timeline_fixes
from scoring.base.errors import InputError

MAX_POINTS = 100_000_000  # of one import; they are held at 16 bytes each
BATCH = 100_000
BLOCK_BYTES = 2**18
PLT_HEADER_LINES = 6


class NoTraceError(InputError):
    """The file is sound, but holds nothing that events can be made from."""


@dataclass(frozen=True)
class Trace:
    points: Points
    unusable: int  # points that lack a time or a position


def read_trace(path: Path) -> Trace:
    fixes = READERS[path.suffix.lower()](path)
    parts, total, untimed = [], 0, 0
    while len(batch := _numbers(islice(fixes, BATCH))):
        check_count(total := total + len(batch))
        untimed += int(np.isnan(batch[:, 2]).sum())
        parts.append(usable_points(*batch.T))
    kept = sum(map(len, parts))
    check_usable(path.name, total, untimed, kept)
    return Trace(Points.join(parts), total - kept)


def usable_points(lat: np.ndarray, lon: np.ndarray, time_s: np.ndarray) -> Points:
    """Drop points with no time or position, such as a logger's zeros. float32 is good to a metre or two."""
    sound = (np.abs(lat) <= 90) & (np.abs(lon) <= 180) & ((lat != 0) | (lon != 0)) & np.isfinite(time_s)
    return Points(lat[sound].astype(np.float32), lon[sound].astype(np.float32), time_s[sound])


def check_count(points: int) -> None:
    if points > MAX_POINTS:
        raise InputError(f"These traces hold over {MAX_POINTS:,} points. Import fewer people at a time.")


def check_usable(name: str, total: int, untimed: int, kept: int) -> None:
    if not total:
        raise NoTraceError(f"{name} holds no recorded track. Waypoints and planned routes are not read.")
    if 2 * untimed > total:
        raise NoTraceError(
            f"{name} has no readable time on {untimed:,} of its {total:,} points, and events need times. "
            "Export the track again with its timestamps."
        )
    if 2 * kept < total:
        raise NoTraceError(
            f"{name} has no position in degrees on most of its {total:,} points. Export it again in WGS 84."
        )


def _numbers(fixes: Iterator[Fix]) -> np.ndarray:
    numbers = ((_degrees(lat), _degrees(lon), _seconds(time)) for lat, lon, time in fixes)
    return np.fromiter(chain.from_iterable(numbers), float).reshape(-1, 3)


def _degrees(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan


def _seconds(value: Any) -> float:
    if isinstance(value, float):
        return value
    try:
        return iso_seconds(value.strip())
    except (AttributeError, ValueError):
        return math.nan


def _plt_fixes(path: Path) -> Iterator[Fix]:
    with path.open(encoding="latin-1", newline="") as file:  # only the header is ever other than ASCII
        try:
            for cells in islice(csv.reader(file, skipinitialspace=True), PLT_HEADER_LINES, None):
                if any(cells):
                    yield cells[0], "".join(cells[1:2]), "T".join(cells[5:7]) if len(cells) > 6 else None
        except csv.Error as error:
            raise InputError(f"{path.name} is not a GeoLife PLT file. Export it again.") from error


class _TrackPoints:
    """Collects each `trkpt` with the `time` directly inside it."""

    def __init__(self) -> None:
        self.fixes: list[list[Any]] = []
        self._point: list[Any] = []
        self._depth = 0  # below the open point
        self._in_time = False

    def start(self, name: str, attributes: dict[str, str]) -> None:
        if self._point:
            self._depth += 1
            self._in_time = self._depth == 1 and name.rpartition(":")[2] == "time"
        elif name.rpartition(":")[2] == "trkpt":
            self._point = [attributes.get("lat"), attributes.get("lon"), ""]

    def text(self, text: str) -> None:
        if self._in_time:
            self._point[2] = (self._point[2] + text).lstrip()[:100]

    def end(self, _name: str) -> None:
        self._in_time = False
        if self._depth:
            self._depth -= 1
        elif self._point:
            self.fixes.append(self._point)
            self._point = []


def _gpx_fixes(path: Path) -> Iterator[Any]:
    def refuse_doctype(*_: object) -> None:
        raise InputError(f"{path.name} has a DOCTYPE, which GPX does not use. Export it again.")

    parser, track = expat.ParserCreate(), _TrackPoints()
    parser.StartDoctypeDeclHandler = refuse_doctype
    parser.StartElementHandler, parser.EndElementHandler = track.start, track.end
    parser.CharacterDataHandler = track.text
    with path.open("rb") as file:
        for block in chain(iter(lambda: file.read(BLOCK_BYTES), b""), [b""]):
            try:
                parser.Parse(block, not block)
            except InputError:
                raise
            except (expat.ExpatError, ValueError, LookupError) as error:  # the last two: its encoding
                raise InputError(
                    f"{path.name} is not GPX, or is cut short ({error}). Export it again."
                ) from error
            yield from track.fixes
            track.fixes.clear()


READERS = {".gpx": _gpx_fixes, ".plt": _plt_fixes, ".json": timeline_fixes}
