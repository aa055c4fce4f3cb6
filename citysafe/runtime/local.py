"""The worker and the clock of a site that has no broker."""

from citysafe.runtime.queue import POLL_SECONDS, ROLES, ready_jobs
from citysafe.runtime.scheduler import SWEEP_SECONDS, TICK_SECONDS, Scheduler, repeat, repeat_beside, sweep
from citysafe.runtime.worker import run_job


def work(role: str) -> None:
    if role == "scores":
        repeat_beside(sweep, SWEEP_SECONDS)
    repeat(lambda: run_ready_jobs(role), POLL_SECONDS)


def turn_the_clock() -> None:
    repeat(Scheduler().turn, TICK_SECONDS)


def run_ready_jobs(role: str) -> None:
    while job := ready_jobs().filter(ROLES[role]).first():
        run_job(job.pk)
