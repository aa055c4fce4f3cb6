"""Django's admin, for superusers. Changes go through the same functions as everywhere else."""

from citysafe.admin import (
    analysis,
    appeal,
    campaigns,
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
    "campaigns",
    "collected",
    "computed",
    "console",
    "imagery",
    "maps",
    "participants",
    "reports",
    "team",
]
