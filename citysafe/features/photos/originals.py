"""Reads stored photos, and tells a deleted photo from a storage that is not connected."""

from django.core.files.storage import default_storage

from survey.models import Photo
from survey.storage import files

PHOTOS_TRIED = 5


def read_photo(key: str) -> bytes:
    """The photo's stored JPEG. Raises as `require_photo` does."""
    require_photo(key)
    try:
        with files.open_cached(files.photo_name(key)) as file:
            return file.read()
    except FileNotFoundError:
        raise _missing_error(key) from None


def require_photo(key: str) -> None:
    """Raise `FileNotFoundError` if the photo is deleted or lost, and `StorageError` if all seem to be.

    With a bucket the database is asked, since a cached copy may outlive a deletion by another machine.
    """
    if files.is_remote():
        exists = Photo.objects.filter(key=key).exists()
    else:
        exists = default_storage.exists(files.photo_name(key))
    if not exists:
        raise _missing_error(key)


def _missing_error(key: str) -> OSError:
    if Photo.objects.filter(key=key).exists():
        others = Photo.objects.exclude(key=key).order_by("-pk").values_list("key", flat=True)[:PHOTOS_TRIED]
        if others and not any(default_storage.exists(files.photo_name(other)) for other in others):
            return files.StorageError("The stored photos are missing. Check that their storage is attached.")
    return FileNotFoundError(key)
