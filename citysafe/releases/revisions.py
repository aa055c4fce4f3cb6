"""Telling whether votes have been taken away from a study since some moment."""

from datetime import datetime
from typing import NamedTuple

from django.db.models import Max

from survey.models import Erasure, Study


def refit_revisions(study: Study) -> dict[str, int]:
    return {str(pk): revision for pk, revision in study.questions.values_list("pk", "refit_revision")}


def lost_votes(study: Study, revisions: dict[str, int], since: datetime) -> bool:
    return losses_of(study).any_since(revisions, since)


class Losses(NamedTuple):
    revisions: dict[str, int]
    erased_at: datetime | None  # an erasure raises the revisions only when its refit begins

    def any_since(self, revisions: dict[str, int], since: datetime) -> bool:
        erased = self.erased_at is not None and self.erased_at >= since
        return erased or not revisions.items() <= self.revisions.items()


def losses_of(study: Study) -> Losses:
    erased_at = Erasure.objects.filter(question__study=study).aggregate(last=Max("created_at"))["last"]
    return Losses(refit_revisions(study), erased_at)
