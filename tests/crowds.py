"""What a paid panel leaves in a study, for voters who were imported, so that no page is empty."""

from datetime import timedelta

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from survey.models import Answer, Flag, Panel, Recruit, Study, Voter

ASKED, OPTIONS = "Do you live here?", ["Yes", "No"]
FLAGGING, EXCLUDED, RETIRED = 5, 50, 100  # one in so many


@transaction.atomic
def add_panel(study: Study) -> None:
    """Each voter who is no recruit yet becomes one, and answers; a few flag a photo or are excluded."""
    Panel.objects.get_or_create(study=study, defaults={"completed_code": "DONE"})
    newcomers, now = study.voters.filter(recruit=None), timezone.now()
    newcomers.update(outcome=Voter.Outcome.COMPLETED, consented_at=now - timedelta(hours=1), finished_at=now)
    voters = list(newcomers.order_by("pk").values_list("pk", flat=True))
    Recruit.objects.bulk_create(
        Recruit(voter_id=pk, study=study, participant_id=f"{pk:024x}", session_id=f"{pk:024d}")
        for pk in voters
    )
    question = study.background_questions.get_or_create(text=ASKED, options=OPTIONS)[0]
    Answer.objects.bulk_create(
        Answer(voter_id=pk, question=question, option=OPTIONS[pk % 2]) for pk in voters
    )
    images, reasons = list(study.images.values_list("pk", flat=True)), Flag.Reason.values
    Flag.objects.bulk_create(
        Flag(voter_id=pk, image_id=images[7 * pk % len(images)], reason=reasons[pk % len(reasons)])
        for pk in voters[::FLAGGING]
    )
    _one_in(EXCLUDED, study.voters).update(excluded="Too fast")
    _one_in(RETIRED, study.images).update(retired="Blurred")
    study.mark_changed(images=True)


def _one_in(count, rows):
    return rows.alias(rest=F("pk") % count).filter(rest=3)
