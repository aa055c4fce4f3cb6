"""Reports that are kept for the console, until votes are taken away."""

import io
from datetime import datetime

import orjson
from django.utils import timezone

from citysafe.analysis.document import Report, Section
from citysafe.models import Analysis
from citysafe.releases.revisions import lost_votes
from models_ml.figures import Figure
from survey import files
from survey.models import Question


def store_report(question: Question, report: Report, refit_revision: int, read_at: datetime) -> None:
    content = orjson.dumps(report, option=orjson.OPT_SERIALIZE_NUMPY, default=list)
    file = files.save(files.new_name("analyses", ".json"), io.BytesIO(content))
    with files.deleted_on_failure(file):
        question.analyses.create(file=file, refit_revision=refit_revision, created_at=read_at)
    # One that lies in the future was made before the clock was set back.
    question.analyses.exclude(created_at__range=(read_at, timezone.now())).delete()


def current_analysis(question: Question) -> Analysis | None:
    analysis = question.analyses.order_by("created_at").last()
    return analysis if analysis and not is_outdated(analysis) else None


def is_outdated(analysis: Analysis) -> bool:
    revisions = {str(analysis.question_id): analysis.refit_revision}
    return lost_votes(analysis.question.study, revisions, analysis.created_at)


def read_report(analysis: Analysis) -> Report:
    stored = orjson.loads(files.read(analysis.file))
    sections = [
        Section(section["title"], [Figure(**figure) for figure in section["figures"]], section["notes"])
        for section in stored["sections"]
    ]
    return Report(stored["title"], stored["lead"], sections)
