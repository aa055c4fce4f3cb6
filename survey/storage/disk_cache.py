"""This machine's cache of remote files and of photos' renditions. The least recently used go first."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from django.conf import settings

UNUSED_SECONDS = 3600
TIDY_SECONDS = 300
TRIMS_PER_CAP = 16
# Models are read by path, at any time while they are loaded, so they stay for as long as they are stored.
HELD = "models"

_written = float("inf")  # by this process, since it last trimmed


def path_of(name: str) -> Path:
    return _root() / name


def make_room(size: int) -> None:
    global _written
    _written += size
    if _written > settings.CACHE_BYTES / TRIMS_PER_CAP:
        _written = 0
        _trim(unused_since=0)


def tidy(is_stored: Callable[[str], bool]) -> None:
    """Delete unused copies. With a bucket they must expire, since no other machine can delete them."""
    _trim(unused_since=time.time() - UNUSED_SECONDS)
    for used_at, _, path in _listed(held=True):
        if used_at < time.time() - TIDY_SECONDS and not is_stored(path.relative_to(_root()).as_posix()):
            path.unlink(missing_ok=True)


def _trim(*, unused_since: float) -> None:
    copies = _listed(held=False)
    excess = sum(size for _, size, _ in copies) - settings.CACHE_BYTES
    for used_at, size, path in sorted(copies):
        if excess <= 0 and used_at > unused_since:
            break
        path.unlink(missing_ok=True)
        excess -= size


def _listed(*, held: bool) -> list[tuple[float, int, Path]]:
    found = []
    for folder, _, names in os.walk(_root()):
        if Path(folder).is_relative_to(_root() / HELD) == held:
            for path in (Path(folder, name) for name in names):
                with suppress(FileNotFoundError):  # another process is at it
                    status = path.stat()
                    found.append((status.st_mtime, status.st_size, path))
    return found


def _root() -> Path:
    return settings.CACHE_DIR / "files"
