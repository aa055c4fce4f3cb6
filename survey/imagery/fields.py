"""Reading the fields of a source's JSON reply, any of which may be missing or of the wrong type."""

import math
import re
from typing import Any

from survey.imagery.shots import Point, Tilt

MOST_TILT_DEG = 40  # a steeper tilt is a failed measurement, not a camera on a street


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
