"""Citizen reports, outside ratings, and how well the estimator does with them."""

from django.db import models

from survey.models import Question, Study


class Reports(models.Model):
    """All of a study's reports. Their words are in the file alone."""

    study = models.OneToOneField(Study, models.CASCADE, related_name="reports")
    file = models.CharField(max_length=200)
    count = models.PositiveIntegerField()
    settings = models.JSONField(default=dict)  # how the topics were found
    topics = models.JSONField(default=list)  # share, and the words that may be shown

    class Meta:
        verbose_name_plural = "reports"

    def __str__(self) -> str:
        return f"reports of {self.study}"

    def topic_names(self) -> list[str]:
        leading = (", ".join(word for word, _ in topic["words"][:3]) for topic in self.topics)
        return [f"{number}. {words or '(no everyday word)'}" for number, words in enumerate(leading, 1)]


class Ratings(models.Model):
    """Answers to a question that were collected elsewhere, on a scale of their own."""

    question = models.OneToOneField(Question, models.CASCADE, related_name="ratings")
    file = models.CharField(max_length=200)
    column = models.CharField(max_length=200)
    count = models.PositiveIntegerField()
    placed = models.PositiveIntegerField()  # how many have a position of their own
    low = models.FloatField()
    high = models.FloatField()

    class Meta:
        verbose_name_plural = "ratings"

    def __str__(self) -> str:
        return f"ratings of {self.question}"


class CrossValidation(models.Model):
    """The latest figures of one estimator, from training or evaluating it."""

    question = models.ForeignKey(Question, models.CASCADE, related_name="cross_validations")
    name = models.CharField(max_length=60)
    target = models.CharField(max_length=10)
    figures = models.JSONField(default=dict)
    inputs = models.JSONField(default=dict)  # see citysafe/features/scores/outdated.py
    pictures = models.JSONField(default=list)  # beside the target's other estimators, as they then stood
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["question", "name", "target"], name="validated_once")]

    def __str__(self) -> str:
        return f"{self.name} on the {self.target} of {self.question}"
