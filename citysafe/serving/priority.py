"""Voting comes first, then predictions and scores, then training and exports."""

import os

from django.conf import settings

LAST_IN_LINE = ("gpu", "export")


def keep_to_one_core(number: int) -> None:
    """A web process's threads take turns anyway, and hand over faster on one core.

    Only where every core gets a process: on a larger machine, the chosen ones may be the busy ones.
    """
    if hasattr(os, "sched_setaffinity") and settings.WEB_PROCESSES == settings.CORES:
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, [cores[number % len(cores)]])


def leave_the_core() -> None:
    """For a web process's child. The leader of its group is kept to none."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, os.sched_getaffinity(os.getpgrp()))


def yield_to_voters(role: str) -> None:
    os.nice(19 if role in LAST_IN_LINE else 5)
    if role != "inference":
        settings.MODEL_THREADS = max(1, settings.CORES - 1)  # jobs leave a core free
        for library in ("OMP", "OPENBLAS", "NUMBA"):
            os.environ.setdefault(f"{library}_NUM_THREADS", str(settings.MODEL_THREADS))
