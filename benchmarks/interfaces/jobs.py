"""The work that follows a vote, and the clock's own. It runs in a process that has opened the site."""

import secrets
import time
from collections.abc import Callable
from pathlib import Path

from django.utils import timezone

from benchmarks.harness import peak_memory_gb
from benchmarks.usage import Usage
from citysafe.runtime.registry import kind_of
from citysafe.runtime.scheduler import sweep, tick
from models_ml.contract import no_progress
from survey.models import Study, Vote

WARM_UP_BELOW_SECONDS = 2.0


def time_job(slug: str, kind: str) -> Usage:
    """A worker has run before, so short work is timed again without its imports, and groups once fitted."""
    work = _work(Study.objects.get(slug=slug), kind)
    usage = _after_a_vote(work)
    was_cold = kind == "maps.groups" or usage.seconds < WARM_UP_BELOW_SECONDS
    return _after_a_vote(work) if was_cold else usage


def _work(study: Study, kind: str) -> Callable[[], object]:
    if kind in (clock := {"tick": tick, "sweep": sweep}):
        return clock[kind]
    function, ids = kind_of(kind).function, {"study_id": study.pk, "question_id": study.question().pk}
    arguments = {name: pk for name, pk in ids.items() if name in function.__annotations__}
    return lambda: function(**arguments, progress=no_progress)


def _after_a_vote(work: Callable[[], object]) -> Usage:
    vote = Vote.objects.counted().latest("pk")
    vote.pk, vote.name, vote.noticed, vote.voted_at = None, secrets.token_hex(8), False, timezone.now()
    vote.save(force_insert=True)
    Path("/proc/self/clear_refs").write_text("5")  # starts the peak of memory anew
    started, cpu_started = time.perf_counter(), time.process_time()
    work()
    return Usage(time.perf_counter() - started, time.process_time() - cpu_started, peak_memory_gb())
