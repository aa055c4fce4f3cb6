from citysafe.models import departures, repairs, stored_files
from citysafe.models.access import KeyCheck, Token
from citysafe.models.analysis import Analysis, Description
from citysafe.models.appeal import AppealRanking, TraceEvents
from citysafe.models.clock import LastTick
from citysafe.models.invitations import Invitation
from citysafe.models.jobs import Job
from citysafe.models.leftovers import Leftover
from citysafe.models.limits import Allowance
from citysafe.models.maps import Districts, GroupScores
from citysafe.models.releases import Release
from citysafe.models.reports import CrossValidation, Ratings, Reports
from citysafe.models.results import Embeddings, Model, ScoreRun, Streets
from citysafe.models.submissions import Submission
from citysafe.models.uploads import UploadPart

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
    "departures",
    "repairs",
    "stored_files",
]
