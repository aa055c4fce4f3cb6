"""Comparing stored times with a clock that may have been set back since they were stored.

A time far ahead of the clock counts as long past. Otherwise, setting the clock back two hours would add two
hours to every wait.
"""

from datetime import datetime, timedelta

from django.db.models import Q
from django.utils import timezone


def is_recent(moment: datetime, span: timedelta) -> bool:
    return abs(timezone.now() - moment) < span


def recent(field: str, span: timedelta) -> Q:
    """`is_recent`, as a filter."""
    now = timezone.now()
    return Q(**{f"{field}__gt": now - span, f"{field}__lt": now + span})
