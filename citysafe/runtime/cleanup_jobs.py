"""Deleting the files that could not be deleted at the time, or that a failed import left."""

import time
from pathlib import PurePosixPath

from django.core.files.storage import default_storage

from citysafe.models import Allowance, Leftover, Model
from citysafe.runtime.registry import cleanup_task
from survey.models import Import, Photo
from survey.storage import files

AT_ONCE = 2000


@cleanup_task
def delete_leftovers() -> None:
    for leftover in Leftover.objects.order_by("pk")[:AT_ONCE]:
        is_photo = leftover.name.startswith("photos/")
        if is_photo and Import.objects.filter(published=False).exists():
            continue  # it may be about to name this one
        if files.folder_is_absent(leftover.name):
            continue  # the file may come back with its volume
        if not _is_named_again(leftover.name):
            default_storage.delete(leftover.name)
        leftover.delete()


def _is_named_again(name: str) -> bool:
    """Photos and models are named by their content, so one that was deleted can come back."""
    if name.startswith("models/"):
        return any(name in parts.values() for parts in Model.objects.values_list("files", flat=True))
    return name.startswith("photos/") and Photo.objects.filter(key=PurePosixPath(name).stem).exists()


@cleanup_task
def forget_allowances() -> None:
    Allowance.objects.filter(whole_at__lt=time.time()).delete()
