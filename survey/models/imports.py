"""Imports, and the base of the rows that stay hidden until their import is published."""

from typing import Self, TypeVar

from django.db import models
from django.db.models import Q
from django.utils import timezone

from survey.models.studies import Study

Row = TypeVar("Row", bound=models.Model)


class Import(models.Model):
    """Rows are written in short batches under an import, and stay unseen until it is published."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="imports")
    source = models.CharField(max_length=255)
    published = models.BooleanField(default=False)
    heartbeat_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["study"], condition=Q(published=False), name="one_open_import")
        ]

    def __str__(self) -> str:
        return self.source


class ImportedRows(models.QuerySet[Row]):
    def visible(self) -> Self:
        unpublished = Import.objects.filter(published=False).values("pk")
        return self.filter(Q(origin=None) | ~Q(origin__in=unpublished))


class Importable(models.Model):
    origin = models.ForeignKey(
        Import, models.CASCADE, null=True, editable=False, related_name="+", db_index=False
    )

    class Meta:
        abstract = True

    @staticmethod
    def origin_index(name: str) -> models.Index:
        return models.Index(fields=["origin"], condition=Q(origin__isnull=False), name=name)
