"""Runs jobs under Celery: beat queues due work and sends job ids, on one Celery queue for each role."""

import logging
import math
import os
import time
from contextlib import suppress
from datetime import timedelta

from celery import Celery
from celery.exceptions import WorkerShutdown
from django.conf import settings
from django.db import close_old_connections
from django.db.models import QuerySet
from django.utils import timezone
from kombu import Connection
from kombu.exceptions import ChannelError, OperationalError
from redis import RedisError

from citysafe.models import Job
from citysafe.runtime import worker
from citysafe.runtime.queue import POLL_SECONDS, ROLES, ready_jobs
from citysafe.runtime.scheduler import (
    SWEEP_SECONDS,
    TICK_SECONDS,
    Scheduler,
    logged_failure,
    repeat,
    repeat_in_thread,
    sweep,
)
from survey.db.clock import recent

logger = logging.getLogger(__name__)

RESEND_AFTER = timedelta(seconds=5)
STALLED_AFTER_SECONDS = 8

# Without Celery's Django fix-up, which would import code from the working folder.
app = Celery("citysafe", broker=settings.BROKER_URL, fixups=[])
app.conf.update(
    task_ignore_result=True,
    task_publish_retry=False,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_transport_options={"socket_timeout": 10, "socket_connect_timeout": 10, "socket_keepalive": True},
)


class BrokerWatchdog:
    """Ends a worker that has stopped consuming, so that the supervisor starts a new one.

    If Redis goes down during a job, Celery swallows the error and never consumes again. The sign is an idle
    worker whose queue stays non-empty.
    """

    def __init__(self) -> None:
        self.idle_since = math.inf  # infinite during a job, and before the first
        self._queue_empty_at = 0.0

    def check(self, role: str) -> None:
        if not _has_messages(role):
            self._queue_empty_at = time.monotonic()
        elif time.monotonic() > max(self.idle_since, self._queue_empty_at) + STALLED_AFTER_SECONDS:
            logger.error("The %s worker no longer receives from the broker.", role)
            os._exit(1)


_watchdog = BrokerWatchdog()


@app.task(name="citysafe.run_job")
def run_job(job_id: int) -> None:
    try:
        _watchdog.idle_since = math.inf
        with logged_failure(f"Job {job_id}"):
            close_old_connections()
            worker.run_job(job_id)
    except SystemExit as stop:  # Celery would treat it as the job's failure, and keep running
        raise WorkerShutdown(0) from stop
    finally:
        _watchdog.idle_since = time.monotonic()


def work(role: str) -> None:
    """Run one job at a time, in this process. CUDA does not survive a fork, so the supervisor is the pool."""
    if role == "scores":
        repeat_in_thread(sweep, SWEEP_SECONDS)  # here, because each machine has scratch files of its own
    repeat_in_thread(lambda: _watchdog.check(role), TICK_SECONDS)
    standalone = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True}
    app.WorkController(queues=[role], pool_cls="solo", concurrency=1, **standalone).start()


def beat() -> None:
    """Run the scheduler, and send ready jobs to the broker. The scheduler goes on while Redis is down."""
    repeat_in_thread(Scheduler().step, TICK_SECONDS)
    repeat(dispatch, POLL_SECONDS)


def dispatch() -> None:
    for role, jobs in ROLES.items():
        _dispatch(role, ready_jobs().filter(jobs))


def _dispatch(role: str, waiting: QuerySet[Job]) -> None:
    """Send the ids of unsent jobs. Resend all if Redis holds fewer messages than there are sent jobs."""
    now = timezone.now()
    due = waiting.filter(~recent("sent_at", RESEND_AFTER))
    if not due.exists():
        return
    with app.connection_for_write() as broker:
        broker.ensure_connection(max_retries=0)
        if _queue_length(broker, role) >= waiting.exclude(sent_at=None).count():
            due = due.filter(sent_at=None)
        for job_id in list(due.values_list("pk", flat=True)):
            if due.filter(pk=job_id).update(sent_at=now):
                run_job.apply_async([job_id], queue=role, connection=broker)


def _has_messages(role: str) -> bool:
    with suppress(OperationalError, RedisError), app.connection_for_read() as broker:  # beat logs these
        broker.ensure_connection(max_retries=0)
        return _queue_length(broker, role) > 0
    return False


def _queue_length(broker: Connection, role: str) -> int:
    try:
        return broker.default_channel.queue_declare(role, passive=True).message_count
    except ChannelError:  # Redis keeps no empty list
        return 0
