"""The imagery sources. To add one, write a module that defines `SOURCE`, and name it in `MODULES`."""

from importlib import import_module

from scoring.base.errors import InputError
from survey.imagery.shots import Source

MODULES = (
    "panoramax",  # the first is the default
    "mapillary",
    "streetview",
)
SOURCES: dict[str, Source] = {
    source.name: source for source in (import_module(f"{__name__}.{name}").SOURCE for name in MODULES)
}
DEFAULT_SOURCE = next(iter(SOURCES))


def find_source(name: str) -> Source:
    if name not in SOURCES:
        raise InputError(f"There is no imagery source “{name}”. Choose one of: {', '.join(SOURCES)}.")
    return SOURCES[name]
