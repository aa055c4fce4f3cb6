"""What servers and workers do about a bucket: check it at the start, and keep copies of what is in use."""

import logging
import threading
import time
from typing import Any

from django.core.files.storage import default_storage

from survey import copies, files
from survey.models import Photo

logger = logging.getLogger(__name__)

PHOTOS_TRIED = 5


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
    """A photo's stored content. Raises as `require_photo` does."""
    require_photo(key)
    try:
        with files.open_kept(files.photo_name(key)) as file:
            return file.read()
    except FileNotFoundError:
        raise _absence(key) from None


def require_photo(key: str) -> None:
    """Raise `FileNotFoundError` if the photo is deleted or lost, and `StorageError` if all seem to be.

    With a bucket the database is asked, since a cached copy may outlive a deletion by another machine.
    """
    if files.is_remote():
        exists = Photo.objects.filter(key=key).exists()
    else:
        exists = default_storage.exists(files.photo_name(key))
    if not exists:
        raise _absence(key)


def _absence(key: str) -> OSError:
    if Photo.objects.filter(key=key).exists():
        others = Photo.objects.exclude(key=key).order_by("-pk").values_list("key", flat=True)[:PHOTOS_TRIED]
        if others and not any(default_storage.exists(files.photo_name(other)) for other in others):
            return files.StorageError("The stored photos are missing. Check that their storage is attached.")
    return FileNotFoundError(key)


def _keep_copies_tidy() -> None:
    while True:
        try:
            copies.tidy(default_storage.exists)
        except OSError as error:
            logger.warning("Copies of stored files were not tidied: %s", error)
        time.sleep(copies.TIDY_SECONDS)
