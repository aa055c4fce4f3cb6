"""A row's stored files go with it, once its deletion is committed."""

from functools import partial
from typing import Any

from django.db import transaction
from django.db.models.signals import post_delete
from django.dispatch import receiver

from citysafe.models.analysis import Analysis, Description
from citysafe.models.appeal import AppealRanking, TraceEvents
from citysafe.models.jobs import Job
from citysafe.models.maps import Districts, GroupScores
from citysafe.models.releases import Release
from citysafe.models.reports import Ratings, Reports
from citysafe.models.results import Embeddings, Model, ScoreRun, Streets
from citysafe.models.temporary import UploadPart
from survey.models import Photo
from survey.storage import files, renditions


@receiver(post_delete, sender=Analysis)
@receiver(post_delete, sender=AppealRanking)
@receiver(post_delete, sender=Description)
@receiver(post_delete, sender=Districts)
@receiver(post_delete, sender=Embeddings)
@receiver(post_delete, sender=GroupScores)
@receiver(post_delete, sender=Ratings)
@receiver(post_delete, sender=Release)
@receiver(post_delete, sender=Reports)
@receiver(post_delete, sender=ScoreRun)
@receiver(post_delete, sender=Streets)
@receiver(post_delete, sender=TraceEvents)
@receiver(post_delete, sender=UploadPart)
def _delete_file(instance: Any, **_: Any) -> None:
    transaction.on_commit(partial(files.delete, instance.file))


@receiver(post_delete, sender=Photo)
def _delete_renditions(instance: Photo, **_: Any) -> None:
    transaction.on_commit(partial(renditions.forget, instance.key))


@receiver(post_delete, sender=Job)
def _delete_files_of_job(instance: Job, **_: Any) -> None:
    """A job owns the stored files that it names as its `file` and its `output`."""
    for name in {"file", "output"} & instance.arguments.keys():
        transaction.on_commit(partial(files.delete, instance.arguments[name]))


@receiver(post_delete, sender=Model)
def _delete_unshared_files(instance: Model, **_: Any) -> None:
    """Versions share the parts that have not changed, such as a frozen extractor."""
    in_use = {name for parts in Model.objects.values_list("files", flat=True) for name in parts.values()}
    for name in {*instance.files.values(), instance.predictions_file} - in_use - {""}:
        transaction.on_commit(partial(files.delete, name))
