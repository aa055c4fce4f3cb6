"""A damaged file that was computed from the study becomes due again, whoever has come across it."""

import logging
from typing import Any

from django.db.models import F
from django.dispatch import receiver

from citysafe.models.results import Embeddings, Model, ScoreRun
from survey import files
from survey.models import Question

logger = logging.getLogger(__name__)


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
        logger.error("The stored file %s is missing or damaged, and will be made again.", name)
