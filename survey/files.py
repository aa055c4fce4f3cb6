"""Stored files: photos, score runs and models. A file is written once, whole, and never changed."""

import hashlib
import io
import os
import shutil
import tempfile
import uuid
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO

import numpy as np
from django.conf import settings
from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage
from django.dispatch import Signal

from scoring.errors import InputError

damage_found = Signal()  # with the file's `name`, so that what can be computed again is


class DamagedFileError(InputError):
    pass


class DurableFolder(FileSystemStorage):
    """A local folder in which a crash leaves the whole file or none, as an object store does."""

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name

    def _save(self, name: str, content: IO[bytes]) -> str:
        content.seek(0)
        write_whole(Path(self.path(name)), content)
        return name


def write_whole(path: Path, content: IO[bytes]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".part-", delete=False) as draft:
        try:
            shutil.copyfileobj(content, draft)
            draft.flush()
            os.fsync(draft.fileno())
            Path(draft.name).replace(path)
        finally:
            Path(draft.name).unlink(missing_ok=True)


def save(name: str, content: IO[bytes]) -> str:
    return default_storage.save(name, File(content))


def read(name: str) -> bytes:
    with default_storage.open(name) as file:
        return file.read()


def save_arrays(name: str, arrays: Mapping[str, np.ndarray]) -> str:
    content = io.BytesIO()
    np.savez(content, allow_pickle=False, **arrays)
    return save(name, content)


def read_arrays(name: str, *prefixes: str) -> dict[str, np.ndarray]:
    """The arrays whose names start with one of the prefixes, or all of them."""
    try:
        with default_storage.open(name) as file, np.load(file, allow_pickle=False) as arrays:
            return {key: arrays[key] for key in arrays.files if key.startswith(prefixes or "")}
    except (FileNotFoundError, EOFError, ValueError, NotImplementedError, zipfile.BadZipFile) as error:
        damage_found.send_robust(None, name=name)
        raise DamagedFileError(
            f"The stored file {name} is missing or damaged. Restore it from a backup, or make it again."
        ) from error


def delete(name: str) -> None:
    default_storage.delete(name)
    forget_copy(name)


def forget_copy(name: str) -> None:
    _cached_copy(name).unlink(missing_ok=True)


def local_path(name: str) -> Path:
    """The file on this machine's disk, fetched first if the storage is remote."""
    if isinstance(default_storage, FileSystemStorage):
        return Path(default_storage.path(name))
    path = _cached_copy(name)
    if not path.exists():
        with default_storage.open(name) as file:
            write_whole(path, file)
    return path


def new_name(folder: str, suffix: str) -> str:
    return f"{folder}/{uuid.uuid4().hex}{suffix}"


def content_key(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def photo_name(key: str) -> str:
    return f"photos/{key[:2]}/{key}.jpg"


def _cached_copy(name: str) -> Path:
    return settings.CACHE_DIR / "files" / name
