"""Jobs in which other workers prepare parts of a photo import. The photos travel through the storage."""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import IO

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from citysafe.models import Job
from citysafe.runtime.queue import PART, enqueue
from citysafe.runtime.registry import JobRequest, cleanup_task, job
from scoring.base.progress import Progress
from survey.importing.batches import scratch_folder
from survey.models import Study
from survey.storage import files

logger = logging.getLogger(__name__)

KIND = f"photos.prepare{PART}"
MIN_WAITING = 4  # offers; more are made only as these are taken, so that few are packed in vain
ABANDONED_AFTER = timedelta(hours=1)


class OtherWorkers:
    """The `Helpers` of `survey.importing.distributed`, with one job for each offer."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._open: set[int] = set()
        self.prepared = 0

    def can_take_more(self) -> bool:
        states = list(self._jobs().values_list("state", flat=True))
        return states.count(Job.State.QUEUED) < max(MIN_WAITING, states.count(Job.State.RUNNING))

    def offer(self, pack: IO[bytes]) -> int:
        with files.deleted_on_failure(files.save(files.new_name("parts", ".zip"), pack)) as file:
            arguments = {"file": file, "output": files.new_name("parts", ".zip")}
            part = enqueue(JobRequest(KIND, self._study, arguments, file))
        self._open.add(part.pk)
        logger.info("Offered %s to other workers", part)
        return part.pk

    def finished(self) -> Iterator[tuple[int, IO[bytes]]]:
        for part in self._jobs().filter(state=Job.State.DONE, result__has_key="photos"):
            with files.open_stored(part.arguments["output"]) as pack:
                yield part.pk, pack
            self.prepared += part.result["photos"] if part.result else 0
            self._withdraw(part.pk)

    def take_back(self) -> int:
        begun = self._jobs().filter(state__in=[Job.State.RUNNING, Job.State.DONE])
        progress = dict(begun.values_list("pk", "progress"))
        return self._withdraw(min(self._open, key=lambda pk: (progress.get(pk, -1), -pk)))

    def withdraw_all(self) -> None:
        self._jobs().delete()

    def _withdraw(self, pk: int) -> int:
        Job.objects.filter(pk=pk).delete()  # with its files; a worker that is running it stops
        self._open.remove(pk)
        return pk

    def _jobs(self) -> QuerySet[Job]:
        return Job.objects.filter(pk__in=self._open)


@contextmanager
def other_workers(study: Study) -> Iterator[OtherWorkers | None]:
    """Yield the helpers for an import, or None if the site has no broker. Open offers end with the block."""
    workers = OtherWorkers(study)
    try:
        yield workers if settings.BROKER_URL else None
    finally:
        workers.withdraw_all()
    if workers.prepared:
        logger.info("Other workers prepared %d photos of this import", workers.prepared)


@job(KIND, queue="cpu", title="Prepare some photos of an import", listed=False)
def prepare_part(*, file: str, output: str, progress: Progress) -> dict[str, int]:
    from survey.importing.distributed import prepare_pack

    try:
        originals = files.open_stored(file)
    except FileNotFoundError:  # withdrawn a moment ago
        return {}
    with originals, tempfile.TemporaryFile(dir=scratch_folder()) as prepared:
        count = prepare_pack(originals, prepared, progress)
        files.save(output, prepared)
    if not Job.objects.filter(kind=KIND, arguments__output=output).exists():
        files.delete(output)
    logger.info("Prepared %d photos for another worker's import", count)
    return {"photos": count}


@cleanup_task
def delete_abandoned_parts() -> None:
    """Delete the parts that a killed import left. An import that still runs would redo them itself."""
    Job.objects.filter(kind=KIND, created_at__lt=timezone.now() - ABANDONED_AFTER).delete()
