"""Voting comes first, then predictions and scores, then training and exports."""

import os

from django.conf import settings

LAST_IN_LINE = ("gpu", "export")


def yield_to_voters(role: str) -> None:
    os.nice(19 if role in LAST_IN_LINE else 5)
    if role != "inference":
        settings.MODEL_THREADS = max(1, settings.CORES - 1)  # jobs leave a core free
        for library in ("OMP", "OPENBLAS", "NUMBA"):
            os.environ.setdefault(f"{library}_NUM_THREADS", str(settings.MODEL_THREADS))
