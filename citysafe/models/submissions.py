from django.db import models


class Submission(models.Model):
    """A console form that was sent lately, with the reply that a repeat of it gets."""

    digest = models.CharField(max_length=64, primary_key=True)
    location = models.TextField(blank=True)  # empty while the first request is at work
    messages = models.JSONField(default=list)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    def __str__(self) -> str:
        return self.digest
