"""What a source knows of a photo, and what every source can do."""

import math
import re
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, ClassVar, NamedTuple, Protocol

from scoring.base.http import ServiceError

METRES_PER_DEGREE = 111_195
RADIUS_M = 50  # the paper's, and Google's default
MOST_TILT_DEG = 40  # more is a failed measurement, and not a camera on a street


class RefusedError(ServiceError):
    """The source will not serve this key, so no other photo is worth trying."""


class Point(NamedTuple):
    lat: float
    lon: float

    def offset_m(self, lat: Any, lon: Any) -> tuple[Any, Any]:
        """North and east to a nearby position, or to arrays of them."""
        east_deg = (lon - self.lon) * math.cos(math.radians(self.lat))
        return (lat - self.lat) * METRES_PER_DEGREE, east_deg * METRES_PER_DEGREE

    def distance_m(self, other: "Point") -> float:
        return math.hypot(*self.offset_m(*other))

    def bbox(self, radius_m: float) -> str:
        """West, south, east, north."""
        tall = radius_m / METRES_PER_DEGREE
        wide = tall / max(math.cos(math.radians(self.lat)), 0.01)
        west, east = max(self.lon - wide, -180), min(self.lon + wide, 180)
        return f"{west:.6f},{max(self.lat - tall, -90):.6f},{east:.6f},{min(self.lat + tall, 90):.6f}"


class Tilt(NamedTuple):
    """How a camera was held, in the signs of the Photo Sphere (GPano) tags."""

    pitch_deg: float = 0.0  # positive where it looked up
    roll_deg: float = 0.0  # positive where its right side was down


@dataclass(frozen=True)
class Shot:
    id: str
    position: Point  # the camera's
    licence: str  # empty where it allows no reuse
    author: str = ""
    source_url: str = ""
    captured_at: datetime | None = None
    heading: float | None = None
    panorama: bool | None = False  # None where the source does not say
    link: str = field(default="", repr=False)
    tilt: Tilt | None = None  # None where the source does not say


@dataclass(frozen=True)
class Access:
    url: str
    key: str = field(default="", repr=False)
    signing_secret: str = field(default="", repr=False)


class Source(Protocol):
    title: ClassVar[str]
    key_setting: ClassVar[str]  # empty where no key is needed
    needs_agreement: ClassVar[bool]

    def __init__(self, access: Access) -> None: ...

    def near(self, point: Point) -> list[Shot]:
        """In any order. Some may lie beyond `RADIUS_M`."""

    def has_any(self, point: Point, radius_m: float) -> bool:
        """False only if there is surely nothing that far north, south, east or west."""

    def download(self, shot: Shot) -> bytes: ...


def dig(record: Any, *path: str | int) -> Any:
    """None where a field is missing, as any field of any provider may be."""
    try:
        for step in path:
            record = record[step]
    except (LookupError, TypeError):
        return None
    return record


def entries(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def text(value: Any, longest: int = 255) -> str:
    return "".join(filter(str.isprintable, value)).strip()[:longest] if isinstance(value, str) else ""


def identifier(value: Any) -> str:
    """Empty unless it is safe inside an address."""
    return (
        str(value)
        if isinstance(value, str | int) and re.fullmatch(r"[\w-][\w.-]{0,199}", str(value), re.A)
        else ""
    )


def bearing(value: Any) -> float | None:
    return value % 360 if within(value, 720) else None


def tilt(pitch_deg: Any, roll_deg: Any) -> Tilt | None:
    """None unless an angle is given and both are plausible. A missing one is level, and 355° is -5°."""
    if not (within(pitch_deg, 360) or within(roll_deg, 360)):
        return None
    angles = Tilt(*((each + 180) % 360 - 180 if within(each, 360) else 0 for each in (pitch_deg, roll_deg)))
    return angles if math.hypot(*angles) <= MOST_TILT_DEG else None


def position(lat: Any, lon: Any) -> Point | None:
    return Point(lat, lon) if within(lat, 90) and within(lon, 180) else None


def geojson_position(geometry: Any) -> Point | None:
    return position(dig(geometry, "coordinates", 1), dig(geometry, "coordinates", 0))


def within(value: Any, most: float) -> bool:
    return isinstance(value, int | float) and abs(value) <= most
