"""Eviction of the least recently used entries of a disk cache, which several processes may share.

An entry's modification time is the time of its last use, so a reader calls `os.utime` on a hit.
"""

import math
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from stat import S_ISDIR

EVICTIONS_PER_CAP = 16  # listing a cache is slow, so a process evicts only this often while filling it

_bytes_since_eviction: dict[Path, float] = {}


def evict(
    paths: Iterable[Path], *, max_bytes: float = math.inf, max_count: float = math.inf, used_before: float = 0
) -> None:
    """Delete the oldest entries until the rest fit both limits, and any last used before `used_before`.

    An entry is a file or a folder. Only files count towards `max_bytes`.
    """
    entries = []
    for path in paths:
        with suppress(FileNotFoundError):  # another process has just evicted it
            status = path.stat()
            entries.append((status.st_mtime_ns, 0 if S_ISDIR(status.st_mode) else status.st_size, path))
    count, total_bytes = len(entries), sum(size for _, size, _ in entries)
    for used_at_ns, size, path in sorted(entries):
        if total_bytes <= max_bytes and count <= max_count and used_at_ns >= used_before * 1e9:
            break
        with suppress(FileNotFoundError):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        count, total_bytes = count - 1, total_bytes - size


def keep_newest(folder: Path, count: int = 8) -> None:
    """Limit a cache of a few large files or folders to its `count` most recently used."""
    evict(folder.glob("*"), max_count=count)


def is_eviction_due(folder: Path, new_bytes: int, cap_bytes: int) -> bool:
    """Count a coming write to the cache in `folder`, and say whether to evict before it."""
    written = _bytes_since_eviction.get(folder, math.inf)
    is_due = written > cap_bytes / EVICTIONS_PER_CAP
    _bytes_since_eviction[folder] = new_bytes + (0 if is_due else written)
    return is_due
