"""What OpenStreetMap's tags say about walking."""

from collections.abc import Mapping

TAGS = ("highway", "foot", "access", "service", "motorroad", "bridge", "tunnel", "layer")
_MOTORWAYS = {"motorway", "motorway_link"}
_NOT_FOR_WALKING = {*_MOTORWAYS, "bus_guideway", "busway", "raceway", "platform", "rest_area", "services"}
_NOT_THERE = {"", "no", "abandoned", "construction", "disused", "planned", "proposed", "razed"}
_ALLOWED = {"yes", "designated", "permissive"}
_FALSE = {"", "no", "f", "false", "0", "0.0"}
# One of these in a `highway` column shows that it holds OpenStreetMap's classes and not, say, route numbers.
COMMON_CLASSES = {
    *_MOTORWAYS,
    *("trunk", "primary", "secondary", "tertiary", "residential", "unclassified", "service", "living_street"),
    *("pedestrian", "footway", "path", "steps", "track", "cycleway"),
}


def walkable(tags: Mapping[str, str]) -> bool:
    """Whether one may walk on a way. A road counts even if its pavements are mapped separately."""
    highway, foot = tags.get("highway", ""), tags.get("foot")
    if highway in _NOT_THERE or foot in ("no", "private"):
        return False
    closed = tags.get("access") in ("no", "private") or tags.get("service") == "private"
    return foot in _ALLOWED or not (closed or highway in _NOT_FOR_WALKING or tags.get("motorroad") == "yes")


def level(tags: Mapping[str, str]) -> int:
    """Return a way's vertical level: above zero on a bridge, below zero in a tunnel."""
    layer = tags.get("layer", "").removesuffix(".0")
    if len(layer) <= 2 and layer.removeprefix("-").isdecimal() and int(layer):
        return int(layer)
    return (tags.get("bridge", "") not in _FALSE) - (tags.get("tunnel", "") not in _FALSE)
