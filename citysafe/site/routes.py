"""What a feature adds to the site. Each has a `urls` module that names its `ROUTES`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from itertools import chain
from typing import NamedTuple

from django.urls import URLPattern

FEATURES = (
    "console",
    "imagery",
    "participants",
    "campaigns",
    "maps",
    "predictor",
    "analysis",
    "releases",
    "reports",
    "appeal",
)
# The console's menu, in the order of a study's life. A section that is not named here comes last.
MENU = {
    "": ("Overview",),
    "Prepare": ("Photos", "Imagery", "Survey", "Recruitment", "Import", "Reports"),
    "Results": (
        "Voters",
        "Campaigns",
        "Scores",
        "Map",
        "Models",
        "Estimator",
        "Analysis",
        "Appeal",
        "Exports",
        "Release",
    ),
    "Manage": ("Team", "API", "Settings"),
}


class Section(NamedTuple):
    title: str
    url_name: str  # takes the study's slug
    editors_only: bool = False

    @property
    def group(self) -> str:
        return next((group for group, titles in MENU.items() if self.title in titles), "More")


@dataclass(frozen=True)
class Routes:
    pages: Sequence[URLPattern] = ()  # under /s/<slug>/
    api: Sequence[URLPattern] = ()  # under /api/v1/studies/<slug>/, named "api:..."
    console: Sequence[URLPattern] = ()  # under /console/studies/<slug>/, named "console:..."
    staff: Sequence[URLPattern] = ()  # under /console/, named "console:..."
    sections: Sequence[Section] = ()


@cache
def all_routes() -> list[Routes]:
    return [import_module(f"citysafe.{feature}.urls").ROUTES for feature in FEATURES]


def all_sections() -> list[Section]:
    place = {title: at for at, title in enumerate(chain(*MENU.values()))}
    sections = (section for routes in all_routes() for section in routes.sections)
    return sorted(sections, key=lambda section: place.get(section.title, len(place)))
