"""Events found in GPS traces, and the last appeal ranking made from them."""

from django.db import models

from survey.models import Study


class TraceEvents(models.Model):
    """A study's events. They are personal data: only counts are ever shown, and only to editors."""

    study = models.OneToOneField(Study, models.CASCADE, related_name="trace_events")
    file = models.CharField(max_length=200)
    summary = models.CharField(max_length=300)
    figures = models.JSONField(default=list)
    people = models.JSONField(default=list)  # for each, the keyed hashes by which a later import knows them

    class Meta:
        verbose_name_plural = "trace events"

    def __str__(self) -> str:
        return f"events of {self.study}"


class AppealRanking(models.Model):
    events = models.OneToOneField(TraceEvents, models.CASCADE, related_name="ranking")
    file = models.CharField(max_length=200)  # CSV
    summary = models.CharField(max_length=300)
    inputs = models.JSONField(default=dict)  # see citysafe/features/scores/outdated.py
    notes = models.JSONField(default=list)
    figures = models.JSONField(default=list)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"ranking by {self.events}"
