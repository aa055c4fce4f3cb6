"""A file that was computed from the study is made again if it is damaged, or lost for good."""

import logging
from datetime import timedelta
from typing import Any

from django.core.files.storage import default_storage
from django.db.models import F
from django.dispatch import receiver

from citysafe.models.results import Embeddings, Model, ScoreRun
from citysafe.runtime.queue import enqueue
from citysafe.runtime.registry import JobRequest, job
from scoring.base.progress import Progress
from survey.models import Photo, Question, Study
from survey.storage import files

logger = logging.getLogger(__name__)

LOOK_AGAIN = "files.look_again"
LOOK_AGAIN_AFTER = timedelta(seconds=30)
WITNESSES = 5  # photos whose files show that the storage is there


@receiver(files.damage_found)
def _make_due_again(name: str, **_: Any) -> None:
    found = 0
    for run in ScoreRun.objects.filter(published=True, file=name, revision=F("question__revision")):
        unchanged = Question.objects.filter(pk=run.question_id, revision=run.revision)
        found += unchanged.update(revision=F("revision") + 1)
    for model in Model.objects.filter(predictions_file=name).only("pk"):
        found += Model.objects.filter(pk=model.pk, predictions_file=name).update(
            predictions_file="", predicted_revision=-1
        )
        files.delete(name)
    for part in Embeddings.objects.filter(file=name):
        found += part.delete()[0]
        part.study.mark_changed(images=True)
    if found:
        logger.error("The stored file %s is lost or damaged, and will be made again.", name)


@receiver(files.found_missing)
def _look_again_later(name: str, **_: Any) -> None:
    owners = (
        Study.objects.filter(questions__runs__file=name, questions__runs__published=True),
        Study.objects.filter(questions__models__predictions_file=name),
        Study.objects.filter(embeddings__file=name),
    )
    for study in (study for studies in owners for study in studies):
        enqueue(JobRequest(LOOK_AGAIN, study, {"name": name}, name, stamp=name, delay=LOOK_AGAIN_AFTER))


@job(LOOK_AGAIN, queue="cpu", title="Look for a missing file")
def look_again(*, name: str, progress: Progress) -> dict[str, str]:
    """Gives a file up for lost only if it is still missing while the rest of the storage is there."""
    if default_storage.exists(name):
        return {"summary": f"{name} is back."}
    if not _storage_is_there(name):
        summary = f"{name} is missing, as are other files. Check that the file storage is connected."
        return {"summary": summary, "shortfall": "not found"}
    _make_due_again(name)
    return {"summary": f"{name} is lost, and will be made again."}


def _storage_is_there(name: str) -> bool:
    if keys := Photo.objects.order_by("pk").values_list("key", flat=True)[:WITNESSES]:
        return any(default_storage.exists(files.photo_name(key)) for key in keys)
    return not files.folder_is_absent(name)
