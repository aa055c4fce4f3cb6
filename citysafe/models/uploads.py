from django.db import models

from survey.models import Study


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
