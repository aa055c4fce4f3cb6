"""The checks behind `/readyz`. They leave out Redis and the workers, since voting needs neither."""

import logging
import shutil
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache

from django.core.files.storage import default_storage
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from citysafe.config.database import OUR_APPS
from citysafe.runtime.first_start import has_shared_key
from scoring.base.caching import VersionedCache
from survey.models import Photo
from survey.storage import files

logger = logging.getLogger(__name__)

OK, SILENT, UNREACHABLE = "ok", "does not answer", "cannot be reached"
FRESH_SECONDS = 2  # how long results are cached, since anyone may call the endpoint
STORAGE_SECONDS = 3
LEAST_FREE_BYTES = 2**20
PHOTOS_TRIED = 5  # one lost photo must not mark every server as not ready

_results: VersionedCache[dict[str, str]] = VersionedCache(1)


def check_results() -> dict[str, str]:
    """For each check, `ok` or what is wrong, in words that are safe to show to anyone."""
    return _results.get(None, time.monotonic() // FRESH_SECONDS, _check_all)


def can_take_votes(checks: dict[str, str]) -> bool:
    """Whether the server is ready. A storage outage is excused: it hits all servers, and voting goes on."""
    return all(
        outcome == OK or (name == "storage" and outcome in (SILENT, UNREACHABLE))
        for name, outcome in checks.items()
    )


def _check_all() -> dict[str, str]:
    database = _outcome(_database)
    others = {"migrations": _migrations, "key": _key, "storage": _storage}
    return {"database": database} | {
        name: _outcome(check) if database == OK else "not checked" for name, check in others.items()
    }


def _outcome(check: Callable[[], str]) -> str:
    try:
        return check()
    except Exception as error:  # each storage backend has errors of its own
        logger.error("The check of the %s failed: %s", check.__name__.strip("_"), error)
        return UNREACHABLE


def _database() -> str:
    is_sqlite = connection.vendor == "sqlite"
    with connection.cursor() as cursor:
        cursor.execute("SELECT 'off'" if is_sqlite else "SHOW transaction_read_only")
        if cursor.fetchone()[0] == "on":
            return "is read-only"
    if is_sqlite and shutil.disk_usage(connection.settings_dict["NAME"]).free < LEAST_FREE_BYTES:
        return "is on a full disk"
    return OK


def _migrations() -> str:
    applied = MigrationRecorder.Migration.objects.filter(app__in=OUR_APPS).values_list("app", "name")
    return OK if set(applied) == _own_migrations() else "are of another version of CitySAFE"


@cache
def _own_migrations() -> set[tuple[str, str]]:
    return {key for key in MigrationLoader(None).disk_migrations if key[0] in OUR_APPS}


def _key() -> str:
    return OK if has_shared_key() else "is not the database's"


def _storage() -> str:
    keys = Photo.objects.order_by("-pk").values_list("key", flat=True)[:PHOTOS_TRIED]
    search = _storage_probe.search([files.photo_name(key) for key in keys])
    if not wait([search], STORAGE_SECONDS).done:
        return SILENT
    return OK if search.result() else "lacks the photos"


class _StorageProbe:
    """Looks for files on a thread of its own, so that a storage that hangs blocks no web thread."""

    def __init__(self) -> None:
        self._thread, self._lock = ThreadPoolExecutor(1), threading.Lock()
        self._latest: Future[bool] | None = None

    def search(self, names: list[str]) -> Future[bool]:
        with self._lock:
            if self._latest is None or self._latest.done():
                self._latest = self._thread.submit(self._has_any, names)
            return self._latest

    @staticmethod
    def _has_any(names: list[str]) -> bool:
        return any(map(default_storage.exists, names or ["photos/none"])) or not names


_storage_probe = _StorageProbe()
