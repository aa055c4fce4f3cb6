from collections.abc import Sequence
from typing import Any

from django.db import models
from django.dispatch import receiver

from survey import files


class Leftover(models.Model):
    """A stored file that nothing should name any more, and that is still to be deleted."""

    name = models.CharField(max_length=200)

    def __str__(self) -> str:
        return self.name


@receiver(files.left_over)
def _remember(names: Sequence[str], **_: Any) -> None:
    Leftover.objects.bulk_create(Leftover(name=name) for name in names)
