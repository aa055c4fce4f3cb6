"""Recruiting through Prolific or another panel. Panel ids have their own tables, which exports never read."""

from django.db import models

from survey.models.studies import Study
from survey.models.votes import Voter

PROLIFIC_COMPLETION = "https://app.prolific.com/submissions/complete?cc={code}"


class Panel(models.Model):
    study = models.OneToOneField(Study, models.CASCADE, related_name="panel")
    required = models.BooleanField(default=False)
    participant_parameter = models.SlugField(default="PROLIFIC_PID", db_index=False)
    session_parameter = models.SlugField(default="SESSION_ID", blank=True, db_index=False)
    study_parameter = models.SlugField(default="STUDY_ID", blank=True, db_index=False)
    completion_url = models.CharField(max_length=500, default=PROLIFIC_COMPLETION, blank=True)
    completed_code = models.CharField(max_length=100)
    no_consent_code = models.CharField(max_length=100, blank=True)
    screened_out_code = models.CharField(max_length=100, blank=True)
    failed_attention_code = models.CharField(max_length=100, blank=True)
    # It takes no newcomers. The row stays, since those who have started still need their codes.
    stopped = models.BooleanField(default=False, db_default=False)

    def __str__(self) -> str:
        return f"panel of {self.study}"

    @property
    def is_required(self) -> bool:
        return self.required and not self.stopped


class Recruit(models.Model):
    """A voter's ids at the panel."""

    voter = models.OneToOneField(Voter, models.CASCADE, primary_key=True, related_name="recruit")
    study = models.ForeignKey(Study, models.CASCADE, related_name="recruits", db_index=False)
    participant_id = models.CharField(max_length=128)
    session_id = models.CharField(max_length=128, blank=True)
    panel_study_id = models.CharField(max_length=128, blank=True)
    # The panel's codes and completion address when they joined, if those have been changed since.
    earlier_codes = models.JSONField(null=True, editable=False)
    first_browser_erased = models.BooleanField(default=False, db_default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "participant_id"], name="recruit_once")]

    def __str__(self) -> str:
        return f"recruit {self.pk}"


class Decliner(models.Model):
    """Somebody from the panel who did not consent. Their ids are kept for the approval list alone."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="decliners", db_index=False)
    participant_id = models.CharField(max_length=128)
    session_id = models.CharField(max_length=128, blank=True)
    panel_study_id = models.CharField(max_length=128, blank=True)
    declined_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "participant_id"], name="decliner_once")]

    def __str__(self) -> str:
        return f"decliner {self.pk}"


class TurnedAway(models.Model):
    """What remains of a recruit who was turned away and then erased, so that they cannot try again."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="turned_away", db_index=False)
    digest = models.CharField(max_length=32)  # a keyed hash of the panel id
    outcome = models.CharField(max_length=20, choices=Voter.Outcome)

    class Meta:
        verbose_name_plural = "turned away"
        constraints = [models.UniqueConstraint(fields=["study", "digest"], name="turned_away_once")]

    def __str__(self) -> str:
        return self.outcome
