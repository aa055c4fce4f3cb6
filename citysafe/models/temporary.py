"""Short-lived rows that requests create: rate limit counts, submitted forms and parts of uploads."""

from django.db import models

from survey.models import Study


class Allowance(models.Model):
    """One client's token bucket for one rate limit. The row is deleted once the bucket is full again."""

    key = models.CharField(max_length=40, primary_key=True)
    whole_at = models.FloatField()  # when the bucket is full again, as Unix time
    charged_at = models.FloatField(default=0)  # shows whether the clock has been set back since

    backed_up = False

    def __str__(self) -> str:
        return self.key


class Submission(models.Model):
    """A recently posted console form, with the reply to give if it is posted again."""

    digest = models.CharField(max_length=64, primary_key=True)
    location = models.TextField(blank=True)  # empty while the first request is running
    messages = models.JSONField(default=list)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    backed_up = False

    def __str__(self) -> str:
        return self.digest


class UploadPart(models.Model):
    """The pieces of files that one request of an upload brought, joined in one stored file."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="upload_parts")
    upload = models.CharField(max_length=32, db_index=True)
    file = models.CharField(max_length=200)
    pieces = models.JSONField()  # [path, offset in that file, bytes]
    size = models.PositiveBigIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"part {self.pk} of upload {self.upload}"
