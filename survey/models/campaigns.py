"""Attempts to move an area's score, the evidence for them, and the periods that staff have excluded."""

from django.db import models

from survey.models.studies import Question, Study


class Offer(models.Model):
    """A pair that was served other than in reply to a new vote, as on a reload.

    With the votes, offers show which pairs were passed over. An erased voter's offers stay, without an owner.
    Otherwise a campaign could erase its throwaway voters, and the evidence with them.
    """

    question = models.ForeignKey(Question, models.CASCADE, related_name="offers", db_index=False)
    voter = models.ForeignKey("Voter", models.SET_NULL, null=True, related_name="offers")
    left_id = models.BigIntegerField()
    right_id = models.BigIntegerField()
    served_ms = models.BigIntegerField()  # since 1970

    class Meta:
        indexes = [models.Index(fields=["question", "served_ms"], name="offer_time")]

    def __str__(self) -> str:
        return f"offer {self.pk}"


class Campaign(models.Model):
    """Suspect votes that belong together. Its times and counts are those of its `votes`."""

    class Kind(models.TextChoices):
        PICKED = "picked"  # the pairs of one area were picked out from those served
        PASSED = "passed"  # voters who passed over nearly all pairs, with no area in common
        LEANING = "leaning"  # a burst of votes for or against one area

    question = models.ForeignKey(Question, models.CASCADE, related_name="campaigns")
    kind = models.CharField(max_length=8, choices=Kind)
    excluded = models.BooleanField()
    kept = models.BooleanField(default=False, db_default=False)  # staff have looked, and let its votes count
    area = models.JSONField(default=list)  # the ids of its images
    effect = models.JSONField(null=True)  # on the area's score; null until it has been worked out

    def __str__(self) -> str:
        return f"campaign {self.pk}"

    @property
    def is_decided(self) -> bool:
        """Whether staff have kept it or excluded a burst. It then takes no votes that they did not see."""
        return self.kept or self.excluded == (self.kind == self.Kind.LEANING)


class ExcludedPeriod(models.Model):
    """Votes cast from `start` until just before `end` do not count, on any question."""

    LONGEST_REASON = 200

    study = models.ForeignKey(Study, models.CASCADE, related_name="excluded_periods")
    start = models.DateTimeField()
    end = models.DateTimeField()
    reason = models.CharField(max_length=LONGEST_REASON, blank=True)
    excluded = models.BooleanField(default=True)  # false once counted again, so that the reason is kept

    class Meta:
        ordering = ["start", "id"]
        constraints = [models.UniqueConstraint(fields=["study", "start", "end"], name="period_once")]

    def __str__(self) -> str:
        return f"period {self.pk}"


class Screening(models.Model):
    """How far a question's votes have been searched for picked pairs."""

    question = models.OneToOneField(Question, models.CASCADE, primary_key=True, related_name="screening")
    revision = models.BigIntegerField(default=-1)  # of the question
    last_vote = models.BigIntegerField(default=0)  # the highest id seen
    # The next search starts after this vote's id, and at this time among the offers.
    from_vote = models.BigIntegerField(default=0)
    from_ms = models.BigIntegerField(default=0)
    # Votes that had counted before they were found out, since models were last retrained for that reason.
    found_late = models.PositiveIntegerField(default=0)

    def __str__(self) -> str:
        return f"screening of {self.question}"
