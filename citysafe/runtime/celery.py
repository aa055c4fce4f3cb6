"""Celery carries job ids to the workers, on one queue for each role. Beat turns the clock and sends them."""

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
    repeat_beside,
    sweep,
)
from survey.db.clock import recent

logger = logging.getLogger(__name__)

RESEND_AFTER = timedelta(seconds=5)
DEAF_AFTER_SECONDS = 8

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


class Hearing:
    """If Redis goes down during a job, Celery swallows the error and never listens again.

    An idle worker takes a message at once, so one that leaves them waiting ends, and is started anew.
    """

    def __init__(self) -> None:
        self.idle_since = math.inf  # since its last job
        self._nothing_waited_at = 0.0

    def check(self, role: str) -> None:
        if not _has_messages(role):
            self._nothing_waited_at = time.monotonic()
        elif time.monotonic() > max(self.idle_since, self._nothing_waited_at) + DEAF_AFTER_SECONDS:
            logger.error("The %s worker no longer hears the broker.", role)
            os._exit(1)


_hearing = Hearing()


@app.task(name="citysafe.run_job")
def run_job(job_id: int) -> None:
    try:
        _hearing.idle_since = math.inf
        with logged_failure(f"Job {job_id}"):
            close_old_connections()
            worker.run_job(job_id)
    except SystemExit as stop:  # which Celery would take for the job's own, and carry on
        raise WorkerShutdown(0) from stop
    finally:
        _hearing.idle_since = time.monotonic()


def work(role: str) -> None:
    """One job at a time, in this process: CUDA does not survive a fork, and the supervisor is the pool."""
    if role == "scores":
        repeat_beside(sweep, SWEEP_SECONDS)  # here, because each machine has scratch files of its own
    repeat_beside(lambda: _hearing.check(role), TICK_SECONDS)
    alone = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True}
    app.WorkController(queues=[role], pool_cls="solo", concurrency=1, **alone).start()


def beat() -> None:
    """The clock needs neither the broker nor a free worker."""
    repeat_beside(Scheduler().turn, TICK_SECONDS)
    repeat(announce, POLL_SECONDS)


def announce() -> None:
    for role, jobs in ROLES.items():
        _announce(role, ready_jobs().filter(jobs))


def _announce(role: str, waiting: QuerySet[Job]) -> None:
    """Messages can be lost with Redis or a worker. The sign is a queue shorter than the waiting jobs."""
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
