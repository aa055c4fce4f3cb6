"""What the console asks of the workers."""

from datetime import date
from pathlib import Path
from typing import Any

from citysafe.console.importers import one_file
from citysafe.console.uploads import importer
from citysafe.jobs.registry import job
from models_ml.contract import Progress
from scoring.errors import InputError
from survey.models import Question, Study


@importer("reports", title="Import reports", back="console:reports")
def import_reports(
    study: Study,
    path: Path,
    *,
    progress: Progress,
    swap_coordinates: bool | None = None,
    date_order: str | None = None,
) -> object:
    from citysafe.reports.importing import add_reports
    from citysafe.reports.tables import read_reports

    return add_reports(study, read_reports(study, one_file(path), swap_coordinates, date_order), progress)


@importer("scores", title="Import ratings", back="console:estimator", offers=["question"])
def import_scores(
    study: Study,
    path: Path,
    *,
    progress: Progress,
    question: str | None = None,
    swap_coordinates: bool | None = None,
) -> object:
    from citysafe.reports.rating_tables import import_ratings

    progress("Reading ratings", 0.0)
    return import_ratings(study.question(question), one_file(path), swap_coordinates=swap_coordinates)


@job("reports.fetch", queue="cpu", title="Fetch reports")
def fetch_reports(*, study_id: int, address: str, since: str, progress: Progress) -> dict[str, Any]:
    from citysafe.reports import open311

    study = Study.objects.get(pk=study_id)
    summary = open311.import_reports(study, address, date.fromisoformat(since), progress, trusted=False)
    return {"summary": str(summary), "notes": summary.notes}


@job("estimators.evaluate", queue="gpu", title="Cross-validate the estimator")
def evaluate(*, question_id: int, name: str, estimator: dict[str, Any], progress: Progress) -> dict[str, Any]:
    from citysafe.predictor.jobs import job_options
    from citysafe.reports.estimating import evaluate_estimators

    question = Question.objects.get(pk=question_id)
    by_photo, _ = evaluate_estimators(question, [name], job_options(question, name, estimator), progress)
    if by_photo["error"]:
        raise InputError(by_photo["error"])
    return {
        "summary": f"Spearman correlation of {name} on unseen photos: {by_photo['spearman']:.2f}.",
        "notes": by_photo["left_out"],
        "shortfall": "tested without reports" if by_photo["left_out"] else "",
    }
