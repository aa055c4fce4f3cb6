"""Excluding a campaign or a period, and counting it again. Each returns a message on what it did."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from citysafe.features.campaigns.events import span_in_words
from scoring.base.errors import InputError
from scoring.base.wording import counted
from survey.models import Campaign, ExcludedPeriod, Question, Study, Vote

FOLLOW = "Scores, models and maps follow by themselves."
YEARS = range(1900, 2200)


@transaction.atomic
def set_campaign(study: Study, number: int, *, excluded: bool) -> str:
    """Exclude a campaign, or keep it: its votes then count, and it raises no notice."""
    list(study.questions.select_for_update(no_key=True))  # a search for campaigns may be storing its finds
    campaign = Campaign.objects.filter(question__study=study, pk=number).first()
    if campaign is None:
        raise InputError(
            f"This study has no campaign {number}. It may have become part of another: list them again."
        )
    if not (excluded or campaign.excluded or campaign.kept):
        Campaign.objects.filter(pk=number).update(kept=True)
        return f"Campaign {number} is kept. Its votes go on counting, and it no longer raises a notice."
    if campaign.excluded == excluded:
        return f"Nothing changed: campaign {number} was already {'excluded' if excluded else 'counted'}."
    votes = Vote.objects.filter(campaign=campaign, void="")
    before = votes.counted().count()
    Campaign.objects.filter(pk=number).update(excluded=excluded, kept=not excluded)
    Question.objects.filter(pk=campaign.question_id).update(
        revision=F("revision") + 1, refit_revision=F("refit_revision") + 1
    )
    return _outcome(f"Campaign {number}", excluded, abs(votes.counted().count() - before))


def exclude_period(study: Study, start: str, end: str, reason: str = "") -> str:
    """Exclude the votes between two ISO 8601 times, UTC by default. A date alone means all of that day."""
    first, last = _moment(start, "start"), _moment(end, "end")
    if last <= first:
        raise InputError("The period must end after it starts.")
    if last < timezone.now() and not votes_in(ExcludedPeriod(study=study, start=first, end=last)).exists():
        raise InputError(
            f"No vote was cast from {span_in_words(first, last)}. Check the dates and the time zone."
        )
    with transaction.atomic():
        period = study.excluded_periods.get_or_create(start=first, end=last, defaults={"excluded": False})[0]
        if _add_reason(period, reason) and period.excluded:
            return f"Period {period.pk} was already excluded. Its reason is now “{period.reason}”."
        return set_period(study, period.pk, excluded=True)


def _add_reason(period: ExcludedPeriod, reason: str) -> bool:
    """Add a reason to any that the period has, and return whether it is new."""
    if reason in period.reason:
        return False
    earlier, period.reason = period.reason, "; ".join(filter(None, (period.reason, reason)))
    if len(period.reason) > ExcludedPeriod.LONGEST_REASON:
        beside = f", with the one that it has: “{earlier}”" if earlier else ""
        raise InputError(
            f"A period's reason can have {ExcludedPeriod.LONGEST_REASON} characters{beside}. Shorten it."
        )
    period.save(update_fields=["reason"])
    return True


@transaction.atomic
def set_period(study: Study, number: int, *, excluded: bool) -> str:
    period = study.excluded_periods.filter(pk=number).first()
    if period is None:
        raise InputError(f"This study has no period {number}.")
    name = f"Period {number} ({span_in_words(period.start, period.end)})"
    if period.excluded == excluded:
        return f"Nothing changed: p{name[1:]} was already {'excluded' if excluded else 'counted'}."
    before = votes_in(period).counted().count()
    study.excluded_periods.filter(pk=number).update(excluded=excluded)
    changed = abs(votes_in(period).counted().count() - before)
    study.mark_changed(refit=changed > 0)
    return _outcome(name, excluded, changed)


def votes_in(period: ExcludedPeriod) -> Any:
    votes: QuerySet[Vote] = Vote.objects.visible().filter(question__study=period.study_id)
    return votes.filter(voted_at__gte=period.start, voted_at__lt=period.end)


def _outcome(subject: str, excluded: bool, changed: int) -> str:
    if excluded:
        return f"{subject} is excluded, which leaves out {counted(changed, 'more vote')}. {FOLLOW}"
    return f"{subject} counts again, which brings back {counted(changed, 'vote')}. {FOLLOW}"


def _moment(text: str, which: str) -> datetime:
    text = text.strip().upper().removesuffix("UTC").strip()
    try:
        if len(text) <= len("2027-03-01"):
            moment = datetime.combine(date.fromisoformat(text) + timedelta(days=which == "end"), time())
        else:
            moment = datetime.fromisoformat(text)
    except (ValueError, OverflowError):
        moment = None
    if moment is None or moment.year not in YEARS:
        raise InputError(
            f"The period's {which} is not a time. Write it like 2027-03-01 14:30, or 2027-03-01."
        )
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
