"""Images' street classes and scene attributes, and stored study reports."""

from django.db import models

from survey.models import Question, Study


class Description(models.Model):
    """Which street classes, or which scene attributes, each of a study's images has."""

    class Kind(models.TextChoices):
        CLASSES = "classes"
        ATTRIBUTES = "attributes"

    study = models.ForeignKey(Study, models.CASCADE, related_name="descriptions")
    kind = models.CharField(max_length=12, choices=Kind)
    source = models.CharField(max_length=500)
    images = models.PositiveIntegerField()
    file = models.CharField(max_length=200)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"{self.kind} of {self.study}"


class Analysis(models.Model):
    """A question's study report, as the console shows it."""

    question = models.ForeignKey(Question, models.CASCADE, related_name="analyses")
    refit_revision = models.BigIntegerField()  # of the question, before its votes were read
    inputs = models.JSONField(default=dict)  # see citysafe/features/scores/outdated.py
    file = models.CharField(max_length=200)
    created_at = models.DateTimeField()  # when its votes were read

    class Meta:
        verbose_name_plural = "analyses"

    def __str__(self) -> str:
        return f"analysis of {self.question}"
