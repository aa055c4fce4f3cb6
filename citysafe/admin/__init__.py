"""Django's admin, for superusers. Changes go through the same functions as everywhere else."""

from citysafe.admin import (
    analysis,
    appeal,
    collected,
    computed,
    console,
    imagery,
    maps,
    participants,
    reports,
    team,
)

__all__ = [
    "analysis",
    "appeal",
    "collected",
    "computed",
    "console",
    "imagery",
    "maps",
    "participants",
    "reports",
    "team",
]
