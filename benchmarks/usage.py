"""What a piece of work costs in time and memory, on Linux."""

import resource
import time
from contextlib import suppress
from typing import NamedTuple

from benchmarks.harness import peak_memory_gb
from tests.servers import Site


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_gb: float

    def __str__(self) -> str:
        digits = 3 if self.seconds < 0.1 else 1
        return f"{self.seconds:.{digits}f} / {self.cpu_seconds:.{digits}f} s, {1024 * self.peak_gb:,.0f} MB"


def command_usage(site: Site, *arguments: str) -> Usage:
    started, cpu_before = time.perf_counter(), _children_cpu_seconds()
    process = site.start(*arguments)
    peak_gb = 0.0
    while process.poll() is None:  # the peak that `getrusage` reports would include this process's own
        with suppress(OSError, IndexError):
            peak_gb = peak_memory_gb(process.pid)
        time.sleep(0.01)
    assert process.returncode == 0, process.log.read_text()[-2000:]
    return Usage(time.perf_counter() - started, _children_cpu_seconds() - cpu_before, peak_gb)


def _children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
