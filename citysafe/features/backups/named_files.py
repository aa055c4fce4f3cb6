"""Which stored files the database names."""

from collections.abc import Iterator

from django.apps import apps

from citysafe.models import Job, Model
from survey.models import Photo
from survey.storage import files


def named_files() -> set[str]:
    photos = map(files.photo_name, Photo.objects.values_list("key", flat=True))
    parts = Model.objects.filter(complete=True).values_list("files", flat=True)
    waiting = Job.objects.exclude(state=Job.State.DONE).filter(arguments__has_key="file")
    return {
        *photos,
        *_in_file_columns(),
        *(name for each in parts for name in each.values()),
        *(arguments["file"] for arguments in waiting.values_list("arguments", flat=True)),
    } - {""}


def _in_file_columns() -> Iterator[str]:
    """A column called `file` or `..._file` names one. A row that is not yet `complete` may lack its file."""
    for model in apps.get_models():
        names = [field.name for field in model._meta.concrete_fields]
        rows = model._base_manager.filter(**{"complete": True} if "complete" in names else {})
        for name in names:
            if name.rpartition("_")[2] == "file":
                yield from rows.values_list(name, flat=True)
