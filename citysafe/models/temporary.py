from django.db import models

from survey.models import Study


class Allowance(models.Model):
    """How much of a rate limit somebody has used. The row is swept once that has run out."""

    key = models.CharField(max_length=40, primary_key=True)
    whole_at = models.FloatField()  # when all of it is to be had again, in seconds since 1970
    charged_at = models.FloatField(default=0)  # shows by how much the clock has been set back since

    backed_up = False

    def __str__(self) -> str:
        return self.key


class Submission(models.Model):
    """A console form that was sent lately, with the reply that a repeat of it gets."""

    digest = models.CharField(max_length=64, primary_key=True)
    location = models.TextField(blank=True)  # empty while the first request is at work
    messages = models.JSONField(default=list)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    backed_up = False

    def __str__(self) -> str:
        return self.digest


class UploadPart(models.Model):
    """What one request brought of an upload: pieces of files, end to end in one stored file."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="upload_parts")
    upload = models.CharField(max_length=32, db_index=True)
    file = models.CharField(max_length=200)
    pieces = models.JSONField()  # [path, offset in that file, bytes]
    size = models.PositiveBigIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"part {self.pk} of upload {self.upload}"
