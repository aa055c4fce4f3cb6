"""Claiming a job and running it, the same under Celery and the local worker."""

import logging
import threading
import time
import uuid
from contextlib import suppress
from datetime import timedelta
from types import TracebackType
from typing import Any

from django.db import Error, connection
from django.db.models import F, QuerySet
from django.utils import timezone

from citysafe.config.outages import is_database_outage, outage
from citysafe.models import Job
from citysafe.runtime.process import exit_if_asked, start_at_full_priority
from citysafe.runtime.queue import ready_jobs
from citysafe.runtime.registry import kind_of
from scoring.base.errors import InputError
from survey.storage.files import DamagedFileError

logger = logging.getLogger(__name__)

MAX_ATTEMPTS = 3
HEARTBEAT_SECONDS = 2.0
LOST_AFTER = timedelta(seconds=45)
FIRST_RETRY_AFTER = timedelta(seconds=5)
WAIT_FOR_DATABASE_SECONDS = 300

_held: set[str] = set()  # this process's claims


class ClaimLostError(Exception):
    """The job was given up for lost, or cancelled, and is no longer this worker's."""


def run_job(job_id: int) -> bool:
    """Whether this call got the job; of several workers that are given it, one does."""
    exit_if_asked()
    claim = uuid.uuid4().hex
    started = {"state": Job.State.RUNNING, "claim": claim, "heartbeat_at": timezone.now(), "progress": 0}
    _held.add(claim)
    try:
        if got := bool(ready_jobs().filter(pk=job_id).update(attempts=F("attempts") + 1, **started)):
            _attempt(Job.objects.get(pk=job_id), claim)
    except SystemExit:
        hand_back()
        raise
    finally:
        _held.discard(claim)
    return got


def hand_back() -> None:
    """Requeues what this process is running. A shutdown is not the job's fault, so it costs no attempt."""
    if _held:
        with suppress(Error):  # the clock will find it lost
            running = Job.objects.filter(state=Job.State.RUNNING, claim__in=list(_held))
            running.update(state=Job.State.QUEUED, attempts=F("attempts") - 1, sent_at=None)


def after_failure(job: Job, error: str, *, final: bool = False, met_outage: bool = False) -> dict[str, Any]:
    """The fields of a job whose attempt has ended with this error."""
    now, cause = timezone.now(), {"error": _storable(error), "met_outage": met_outage}
    if final or job.attempts >= MAX_ATTEMPTS:
        return {"state": Job.State.FAILED, "finished_at": now, **cause}
    later = now + FIRST_RETRY_AFTER * 4 ** (job.attempts - 1)
    return {"state": Job.State.QUEUED, "not_before": later, "sent_at": None, **cause}


def _attempt(job: Job, claim: str) -> None:
    job.claim = claim
    try:
        with Heartbeat(job) as heartbeat:
            result = kind_of(job.kind).function(**job.arguments, progress=heartbeat.report)
        finished = {"finished_at": timezone.now(), "result": result, "progress": 1, "step": "", "error": ""}
        _record(job, {"state": Job.State.DONE, "met_outage": False, **finished})
    except ClaimLostError:
        logger.warning("Job %s was taken from this worker", job)
    except InputError as error:
        exit_if_asked()
        # What was in a damaged file may have been made again by the next attempt.
        _record(job, after_failure(job, str(error), final=not isinstance(error, DamagedFileError)))
    except BaseException as error:  # a panic in a Rust library is no `Exception`
        exit_if_asked()
        logger.exception("Job %s failed", job)
        connection.close_if_unusable_or_obsolete()
        if cause := outage(error):
            message = f"The server could not do this just now. {cause}"
        else:
            message = f"{type(error).__name__}: {error}"
        _record(job, after_failure(job, message, met_outage=bool(cause)))


def _record(job: Job, fields: dict[str, Any]) -> None:
    """Waits out a restart of the database, so that finished work is not done again."""
    deadline = time.monotonic() + WAIT_FOR_DATABASE_SECONDS
    while True:
        try:
            _claimed(job).update(**fields)
            return
        except Error as error:
            if not is_database_outage(error) or time.monotonic() > deadline:
                raise
            connection.close()
            time.sleep(1)


def _storable(text: str) -> str:
    """It may quote a file's name or content, with characters that a database refuses."""
    return text.replace("\0", "").encode(errors="replace").decode()


def _claimed(job: Job) -> QuerySet[Job]:
    return Job.objects.filter(pk=job.pk, state=Job.State.RUNNING, claim=job.claim)


class Heartbeat(threading.Thread):
    """Writes a job's sign of life and its progress, so that the work itself never waits on the database."""

    def __init__(self, job: Job) -> None:
        super().__init__(daemon=True)
        self._job = job
        self._latest = ("", 0.0)
        self._finished = threading.Event()
        self._lost = False
        self._was_cut_off = False

    def report(self, step: str, share: float) -> None:
        if self._lost:
            raise ClaimLostError
        exit_if_asked()
        if self._was_cut_off and not connection.in_atomic_block:
            self._was_cut_off = False
            if connection.connection and not connection.is_usable():
                connection.close()  # the work's own connection went with the heartbeat's
        self._latest = (_storable(step[:200]), share)

    def run(self) -> None:
        while not self._lost and not self._finished.wait(HEARTBEAT_SECONDS):
            step, share = self._latest
            try:
                self._lost = not _claimed(self._job).update(
                    heartbeat_at=timezone.now(), step=step, progress=share
                )
            except Error:
                self._was_cut_off = True
                connection.close()  # the next beat connects again
        connection.close()

    def __enter__(self) -> "Heartbeat":
        start_at_full_priority(self)
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        self._finished.set()
        self.join()
