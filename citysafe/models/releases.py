"""Stored releases of a study's data."""

from django.db import models

from survey.models import Study


class Release(models.Model):
    """A release that waits on the server to be downloaded."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="releases")
    file = models.CharField(max_length=200)
    refit_revisions = models.JSONField(default=dict)  # what 0.1.0 recorded in place of `inputs`
    last_vote_id = models.BigIntegerField(null=True)  # it holds no later vote
    inputs = models.JSONField(default=dict)  # see citysafe/features/scores/outdated.py
    complete = models.BooleanField(default=False)
    votes = models.PositiveBigIntegerField(default=0)
    size = models.PositiveBigIntegerField(default=0)
    methods = models.TextField(blank=True)
    created_at = models.DateTimeField()  # when its votes were read

    def __str__(self) -> str:
        return f"release {self.pk} of {self.study}"
