"""The site's database models. Every module in this folder is loaded.

A new model needs no entry here: import it from its own module. The names below are only shorthand.
"""

from importlib import import_module
from pkgutil import iter_modules

from citysafe.models.access import Invitation, KeyCheck, Token
from citysafe.models.analysis import Analysis, Description
from citysafe.models.appeal import AppealRanking, TraceEvents
from citysafe.models.jobs import Job, LastTick, Leftover
from citysafe.models.maps import Districts, GroupScores
from citysafe.models.releases import Release
from citysafe.models.reports import CrossValidation, Ratings, Reports
from citysafe.models.results import Embeddings, Model, ScoreRun, Streets
from citysafe.models.temporary import Allowance, Submission, UploadPart

__all__ = [
    "Allowance",
    "Analysis",
    "AppealRanking",
    "CrossValidation",
    "Description",
    "Districts",
    "Embeddings",
    "GroupScores",
    "Invitation",
    "Job",
    "KeyCheck",
    "LastTick",
    "Leftover",
    "Model",
    "Ratings",
    "Release",
    "Reports",
    "ScoreRun",
    "Streets",
    "Submission",
    "Token",
    "TraceEvents",
    "UploadPart",
]

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
