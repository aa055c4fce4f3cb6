"""The state of a search for photos at an imagery source, kept so that it can be resumed."""

from django.db import models

from survey.models.images import Image
from survey.models.studies import Study


class Sampling(models.Model):
    """A search of an area for photos, and how far it has come."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="samplings")
    plan = models.CharField(max_length=64)  # a hash of the next four, by which it is found and resumed
    source = models.CharField(max_length=20)
    area = models.BinaryField()  # WKB, in longitude and latitude
    along_streets = models.BooleanField()
    step_deg = models.FloatField()
    target = models.PositiveIntegerField()
    agreed = models.BooleanField(default=False)  # the operator holds an agreement with the source
    key = models.CharField(max_length=500, blank=True, editable=False)  # from the console, while it is needed
    started_at = models.DateTimeField()
    finished = models.BooleanField(default=False)

    points = models.PositiveIntegerField(default=0)
    points_hash = models.CharField(max_length=64, blank=True)  # new streets give other points
    asked = models.PositiveIntegerField(default=0)  # the points are asked in one order
    outcomes = models.JSONField(default=dict)  # how many points had each
    tiles = models.JSONField(default=dict)  # whether a tile has any imagery, where that has been asked
    kept = models.PositiveIntegerField(default=0)
    set_aside = models.JSONField(default=dict)  # how many photos for each reason

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "plan"], name="sampling_plan_once")]

    def __str__(self) -> str:
        return f"{self.source} sampling {self.pk}"


class FetchedPhoto(models.Model):
    """A downloaded photo that is waiting for its batch to be imported, so that a crash loses none."""

    sampling = models.ForeignKey(Sampling, models.CASCADE, related_name="fetched")
    name = models.CharField(max_length=255)
    jpeg = models.BinaryField()
    lat = models.FloatField()
    lon = models.FloatField()
    captured_at = models.DateTimeField(null=True, blank=True)
    heading = models.FloatField(null=True, blank=True)
    author = models.CharField(max_length=255, blank=True)
    licence = models.CharField(max_length=255)
    source_url = models.CharField(max_length=2000, blank=True)

    def __str__(self) -> str:
        return self.name


class OnceSetAside(models.Model):
    """Marks an image that screening retired. If somebody restores it, screening leaves it alone."""

    image = models.OneToOneField(Image, models.CASCADE, primary_key=True, related_name="once_set_aside")

    def __str__(self) -> str:
        return f"image {self.pk}"
