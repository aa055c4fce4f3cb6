from datetime import timedelta

from django.db import models
from django.utils import timezone


class LastTick(models.Model):
    """One row, by which any machine can tell when the clock last looked for due work."""

    NOTED_EVERY = timedelta(seconds=5)  # more often would only compete with voters for SQLite's lock

    ticked_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"ticked at {self.ticked_at}"

    @classmethod
    def note(cls) -> None:
        now = timezone.now()
        if not cls.objects.filter(ticked_at__range=(now - cls.NOTED_EVERY, now)).exists():
            cls.objects.update_or_create(pk=1, defaults={"ticked_at": now})
