"""Helpers for forms that act on the ticked rows of a list, such as photos or voters."""

from django.db.models import Count, QuerySet
from django.http import HttpRequest

from scoring.base.wording import counted
from survey.models import Vote

RETIRED_BY_STAFF, EXCLUDED_BY_STAFF = "Retired by staff", "Excluded by staff"
LONGEST_ID, LONGEST_REASON = 18, 200


def ticked_ids(request: HttpRequest, field: str) -> list[int]:
    return [int(pk) for pk in request.POST.getlist(field) if pk.isdecimal() and len(pk) <= LONGEST_ID]


def given_reason(request: HttpRequest) -> str:
    return " ".join(request.POST.get("reason", "").replace("\0", "").split())[:LONGEST_REASON]


def votes_kept_out(votes: QuerySet[Vote]) -> str:
    """A warning if some of these votes have an imported status that stops them counting. Otherwise empty."""
    imported = votes.exclude(void__in=["", Vote.UNDONE, Vote.REPEAT])
    statuses = dict(imported.values_list("void").annotate(Count("pk")).order_by("void"))
    if not statuses:
        return ""
    names = ", ".join(f"“{status}”" for status in list(statuses)[:5])
    return (
        f"Still not counted: {counted(sum(statuses.values()), 'vote')}, imported with the status {names}. "
        "To count them, import them again with the status “counted”."
    )
