"""Runs jobs without a broker: workers poll the job table."""

from citysafe.runtime.queue import POLL_SECONDS, ROLES, ready_jobs
from citysafe.runtime.scheduler import SWEEP_SECONDS, TICK_SECONDS, Scheduler, repeat, repeat_in_thread, sweep
from citysafe.runtime.worker import run_job


def work(role: str) -> None:
    if role == "scores":
        repeat_in_thread(sweep, SWEEP_SECONDS)
    repeat(lambda: run_ready_jobs(role), POLL_SECONDS)


def run_scheduler() -> None:
    repeat(Scheduler().step, TICK_SECONDS)


def run_ready_jobs(role: str) -> None:
    while job := ready_jobs().filter(ROLES[role]).first():
        run_job(job.pk)
