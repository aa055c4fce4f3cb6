"""Checks the bucket when a server or worker starts, and keeps its disk cache tidy."""

import logging
import threading
import time
from typing import Any

from django.core.files.storage import default_storage

from survey.storage import disk_cache, files

logger = logging.getLogger(__name__)


def open_storage() -> None:
    """Refuse a wrong bucket or wrong credentials. If the bucket is only down, warn and start without it."""
    if not files.is_remote():
        return
    bucket: Any = default_storage
    try:
        bucket.check()
    except files.StorageSettingsError:
        raise
    except files.StorageError as error:
        logger.warning("%s Starting without it.", error)
    threading.Thread(target=_keep_cache_tidy, daemon=True).start()


def _keep_cache_tidy() -> None:
    while True:
        try:
            disk_cache.tidy(default_storage.exists)
        except OSError as error:
            logger.warning("The disk cache of stored files was not tidied: %s", error)
        time.sleep(disk_cache.TIDY_SECONDS)
