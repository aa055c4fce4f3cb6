"""This machine's disk cache of files from the bucket and of photos' renditions."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from scoring.base.eviction import evict, is_eviction_due

UNUSED_SECONDS = 3600
TIDY_SECONDS = 300
# A loaded model may read its files by path at any time, so these stay for as long as they are stored.
MODELS_FOLDER = "models"


def path_of(name: str) -> Path:
    return settings.CACHE_DIR / "files" / name


def make_room(size: int) -> None:
    """Keep the cache near its size cap. Call it before adding `size` bytes."""
    if is_eviction_due(path_of(""), size, settings.CACHE_BYTES):
        evict(_cached_files(models=False), max_bytes=settings.CACHE_BYTES)


def tidy(is_stored: Callable[[str], bool]) -> None:
    """Delete unused entries. They must expire, since a machine that deletes a file cannot reach this copy."""
    now = time.time()
    evict(_cached_files(models=False), max_bytes=settings.CACHE_BYTES, used_before=now - UNUSED_SECONDS)
    for path in _cached_files(models=True):
        name = path.relative_to(path_of("")).as_posix()
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < now - TIDY_SECONDS and not is_stored(name):
                path.unlink()


def _cached_files(*, models: bool) -> Iterator[Path]:
    for folder, _, names in os.walk(path_of("")):
        if Path(folder).is_relative_to(path_of(MODELS_FOLDER)) == models:
            yield from (Path(folder, name) for name in names)
