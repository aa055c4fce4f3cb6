"""What a form sends about the rows that were ticked in a list."""

from django.http import HttpRequest

RETIRED_BY_STAFF, EXCLUDED_BY_STAFF = "Retired by staff", "Excluded by staff"
LONGEST_ID, LONGEST_REASON = 18, 200


def ticked_ids(request: HttpRequest, field: str) -> list[int]:
    return [int(pk) for pk in request.POST.getlist(field) if pk.isdecimal() and len(pk) <= LONGEST_ID]


def given_reason(request: HttpRequest) -> str:
    return " ".join(request.POST.get("reason", "").replace("\0", "").split())[:LONGEST_REASON]
