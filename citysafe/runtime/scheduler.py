"""The clock of the site: what is due gets queued, and what was abandoned gets cleared."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db import close_old_connections, connection
from django.utils import timezone

from citysafe.config.database import copy_write_ahead_log, empty_write_ahead_log
from citysafe.models import Job, LastTick
from citysafe.runtime import registry
from citysafe.runtime.queue import enqueue, key_of
from citysafe.runtime.worker import LOST_AFTER, after_failure
from survey.db.clock import is_recent, recent
from survey.studies import notice_votes

logger = logging.getLogger(__name__)

TICK_SECONDS = 2.0
SWEEP_SECONDS = 60.0
STEADY_SECONDS = 6.0
REST_AFTER_FAILURE = timedelta(minutes=5)
RESTS_WITH_SAME_INPUTS = [timedelta(hours=hours) for hours in (0.25, 1, 6, 24)]
RESTS_AFTER_OUTAGE = [timedelta(seconds=seconds) for seconds in (15, 30, 60, 120)]  # before those
KEEP_DONE = timedelta(days=7)
KEEP_OF_EACH_KEY = 10  # no fewer than the rests, which are counted by these rows


class Scheduler:
    """After an outage or a sleep every heartbeat looks old, so workers get time to write theirs again."""

    def __init__(self) -> None:
        self._ticked_at = self._steady_from = 0.0

    def turn(self) -> None:
        now = time.time()  # the monotonic clock stands still while a laptop sleeps
        if abs(now - self._ticked_at) > STEADY_SECONDS:
            self._steady_from = now + STEADY_SECONDS
        tick(requeue_lost=now >= self._steady_from)
        LastTick.note()
        self._ticked_at = time.time()


def tick(*, requeue_lost: bool = True) -> None:
    if requeue_lost:
        _requeue_lost()
    notice_votes()
    copy_write_ahead_log()
    for find_due in registry.finders():
        with logged_failure(find_due.__name__):
            for work in find_due():
                if _is_worth_trying(work):
                    enqueue(work)


def sweep() -> None:
    from survey.importing.batches import sweep_abandoned

    for sweeper in (*registry.sweepers(), sweep_abandoned, _prune_jobs, empty_write_ahead_log):
        with logged_failure(sweeper.__name__):
            sweeper()


def repeat(duty: Callable[[], object], seconds: float) -> None:
    while True:
        with logged_failure("Background work"):
            close_old_connections()
            duty()
        time.sleep(seconds)


def repeat_beside(duty: Callable[[], object], seconds: float) -> None:
    threading.Thread(target=repeat, args=(duty, seconds), daemon=True).start()


@contextmanager
def logged_failure(what: str) -> Iterator[None]:
    """For loops that must outlive a database restart, or a fault in one of their parts."""
    try:
        yield
    except Exception:
        logger.exception("%s failed", what)
        connection.close_if_unusable_or_obsolete()


def _requeue_lost() -> None:
    lost = Job.objects.filter(~recent("heartbeat_at", LOST_AFTER), state=Job.State.RUNNING)
    for job in lost:
        cause = "Its worker stopped. It may have been killed, or run out of memory."
        lost.filter(pk=job.pk, claim=job.claim).update(**after_failure(job, cause))


def _is_worth_trying(work: registry.JobRequest) -> bool:
    """A failure may pass, as when a download finds no network, so the same inputs get a few more tries."""
    earlier = Job.objects.filter(key=key_of(work))
    last = earlier.order_by("pk").last()
    if last is None or last.state == Job.State.DONE:
        return True
    if last.finished_at is None:
        return False
    early = RESTS_AFTER_OUTAGE if last.met_outage else []
    rests = [*early, REST_AFTER_FAILURE, *RESTS_WITH_SAME_INPUTS]
    failures = earlier.filter(state=Job.State.FAILED, stamp=work.stamp).count()
    return failures < len(rests) and not is_recent(last.finished_at, rests[failures])


def _prune_jobs() -> None:
    """Automatic jobs go by number, since the last of each kind tells what is due."""
    Job.objects.filter(stamp="", state=Job.State.DONE, finished_at__lt=timezone.now() - KEEP_DONE).delete()
    automatic = Job.objects.exclude(stamp="").exclude(state__in=Job.OPEN)
    for key in list(automatic.values_list("key", flat=True).distinct()):
        old = automatic.filter(key=key).order_by("-pk").values_list("pk", flat=True)[KEEP_OF_EACH_KEY:]
        Job.objects.filter(pk__in=list(old)).delete()
