"""Finding the processes that a test's own process has started."""

import os
import signal
from contextlib import suppress
from pathlib import Path

from tests.requirements import require
from tests.servers import wait_for


def _parents():
    require(Path("/proc/self/stat").exists(), "processes are found through Linux's /proc")
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, IndexError):
            state, parent = stat.read_text().rpartition(")")[2].split()[:2]
            if state != "Z":
                parents[int(stat.parent.name)] = int(parent)
    return parents


def children(pid):
    return sorted(child for child, parent in _parents().items() if parent == pid)


def family(pid):
    """The process and its descendants."""
    return [pid, *(member for child in children(pid) for member in family(child))]


def alive(pids):
    return sorted(_parents().keys() & set(pids))


def all_in_role(process, role):
    with suppress(OSError):
        commands = {pid: Path(f"/proc/{pid}/cmdline").read_text() for pid in children(process.pid)}
        return [pid for pid, command in commands.items() if f"\0{role}\0" in command]
    return []


def in_role(process, role):
    return wait_for(lambda: all_in_role(process, role), f"the {role} process")[0]


def kill(*pids):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    wait_until_gone(pids)


def wait_until_gone(pids):
    wait_for(lambda: not alive(pids), f"processes {pids} to end", seconds=60)
