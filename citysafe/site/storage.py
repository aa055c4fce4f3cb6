"""What servers and workers do about a bucket: check it at the start, and keep copies of what is in use."""

import logging
import threading
import time
from typing import Any

from django.core.files.storage import default_storage

from survey import copies, files
from survey.models import Photo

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


def viewed_photo(key: str) -> bytes:
    """The database says whether it still exists, since another machine may have deleted it."""
    if files.is_remote() and not Photo.objects.filter(key=key).exists():
        raise FileNotFoundError(key)
    with files.open_kept(files.photo_name(key)) as file:
        return file.read()


def _keep_copies_tidy() -> None:
    while True:
        try:
            copies.tidy(default_storage.exists)
        except OSError as error:
            logger.warning("Copies of stored files were not tidied: %s", error)
        time.sleep(copies.TIDY_SECONDS)
