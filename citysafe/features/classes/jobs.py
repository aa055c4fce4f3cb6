"""Tagging photos and importing classes from the console."""

from pathlib import Path

from citysafe.console.importers import importer
from citysafe.models import Job
from citysafe.runtime.queue import enqueue
from citysafe.runtime.registry import JobRequest, job
from scoring.base.progress import Progress
from survey.models import Study

TAG = "analysis.tag"


def request_tags(study: Study, segmenter: str) -> Job:
    return enqueue(JobRequest(TAG, study, {"study_id": study.pk, "segmenter": segmenter}, str(study.pk)))


@job(TAG, queue="gpu", title="Tag the photos")
def tag_photos(*, study_id: int, segmenter: str, progress: Progress) -> dict[str, str]:
    from citysafe.features.classes.tagging import tag_study

    return {"summary": tag_study(Study.objects.get(pk=study_id), progress, segmenter)}


@importer("classes", title="Import classes", back="console:analysis")
def import_classes(study: Study, path: Path, *, progress: Progress) -> str:
    from citysafe.features.classes import importing

    return importing.import_classes(study, path, progress)
