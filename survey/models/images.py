"""A study's images, and the stored photos that they show."""

from typing import Self

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from survey.models.imports import Importable, ImportedRows
from survey.models.studies import Study


def photo_url(key: str) -> str:
    return f"/photos/{key}.jpg"


class Photo(models.Model):
    """A stored JPEG. Ids record the order of arrival, on which the permanent splits rest."""

    key = models.CharField(max_length=32, unique=True)  # the hash of its content
    fingerprint = models.BinaryField()
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()

    def __str__(self) -> str:
        return self.key

    @property
    def url(self) -> str:
        return photo_url(self.key)


class Images(ImportedRows["Image"]):
    def active(self) -> Self:
        return self.visible().filter(retired="")

    def showable(self) -> Self:
        return self.active().filter(photo__isnull=False)


class Image(Importable):
    """A place at a time in one study, usually with a photo."""

    # Indexed by itself too: in the order of their names, a study's rows lie all over the table.
    study = models.ForeignKey(Study, models.CASCADE, related_name="images")
    name = models.CharField("id", max_length=255)  # the user's own
    photo = models.ForeignKey(Photo, models.PROTECT, null=True, blank=True, related_name="images")
    lat = models.FloatField(null=True, blank=True, validators=[MinValueValidator(-90), MaxValueValidator(90)])
    lon = models.FloatField(
        null=True, blank=True, validators=[MinValueValidator(-180), MaxValueValidator(180)]
    )
    captured_at = models.DateTimeField(null=True, blank=True)
    heading = models.FloatField(null=True, blank=True, help_text="Degrees clockwise from north.")
    author = models.CharField(max_length=255, blank=True)
    licence = models.CharField(max_length=255, blank=True)
    source_url = models.CharField(max_length=2000, blank=True)
    retired = models.CharField(max_length=200, blank=True, help_text="Why it is no longer shown or scored.")

    objects = Images.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="image_name_once")]
        indexes = [
            Importable.origin_index("image_origin"),
            # Every look at counted votes needs these few, and would otherwise read all images of all studies.
            models.Index(fields=["study"], condition=~models.Q(retired=""), name="image_retired"),
        ]

    def __str__(self) -> str:
        return self.name


def source_link(source_url: str) -> str | None:
    """Return the address if it is safe to link to. A scheme other than HTTP could run a script."""
    return source_url if source_url.lower().startswith(("http://", "https://")) else None


def credit_line(author: str, licence: str) -> str:
    return ", ".join(filter(None, (author, licence)))
