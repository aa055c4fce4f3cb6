"""Checks the bucket when a server or worker starts, and keeps its disk cache tidy."""

import logging
import threading
import time
from typing import Any

from django.core.files.storage import default_storage

from survey.storage import disk_cache, files

logger = logging.getLogger(__name__)


def open_storage() -> None:
    """Refuses a wrong bucket or credentials. One that is merely down must not keep voters out."""
    if not files.is_remote():
        return
    bucket: Any = default_storage
    try:
        bucket.check()
    except files.StorageSettingsError:
        raise
    except files.StorageError as error:
        logger.warning("%s Starting without it.", error)
    threading.Thread(target=_keep_copies_tidy, daemon=True).start()


def _keep_copies_tidy() -> None:
    while True:
        try:
            disk_cache.tidy(default_storage.exists)
        except OSError as error:
            logger.warning("Copies of stored files were not tidied: %s", error)
        time.sleep(disk_cache.TIDY_SECONDS)
