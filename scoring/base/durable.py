"""Atomic, durable file writes: write a draft, sync it, rename it, and sync its folder."""

import errno
import fcntl
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from enum import Enum, auto
from pathlib import Path

DRAFT_SUFFIX = ".part"
PRIVATE, SHARED = 0o600, 0o666  # the umask applies to both
# What network and virtual-machine file systems answer when they do not offer a kind of sync.
_UNSUPPORTED = (errno.EINVAL, errno.ENOTSUP, errno.ENOTTY, errno.EBADF)


class Sync(Enum):
    """What a power cut may leave of a file that has been written."""

    FULL = auto()  # the whole file
    CONTENT = auto()  # the whole file or none, until `sync_folders` is called: for bulk writes
    NONE = auto()  # anything: for caches that notice damage


@contextmanager
def replacing(path: Path, *, mode: int = SHARED, sync: Sync = Sync.FULL) -> Iterator[Path]:
    """Yield a draft to write and close, which then becomes `path`. A failure leaves what was there."""
    if sync is Sync.NONE:
        path.parent.mkdir(parents=True, exist_ok=True)
    else:
        make_folder(path.parent)
    draft = path.with_name(f"{path.name[:48]}.{secrets.token_hex(6)}{DRAFT_SUFFIX}")
    draft.touch(mode, exist_ok=False)
    try:
        yield draft
        if sync is not Sync.NONE:
            _sync(draft, flush_drive=sync is Sync.FULL)
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
    if sync is Sync.FULL:
        sync_folders([path.parent])


def copy_file(source: Path, target: Path) -> Path:
    with replacing(target) as draft:
        shutil.copyfile(source, draft)
    return target


def make_folder(folder: Path, mode: int = 0o777) -> None:
    """Make a folder and any missing parents, so that they outlast a power cut."""
    if not folder.is_dir():
        missing = [each for each in (folder, *folder.parents) if not each.exists()]
        folder.mkdir(mode, parents=True, exist_ok=True)
        sync_folders(each.parent for each in missing)


def sync_folders(folders: Iterable[Path]) -> None:
    """Make the renames and deletions in these folders, all on one drive, outlast a power cut."""
    distinct = list(dict.fromkeys(folders))
    for folder in distinct:
        # A folder may be open to writing but not to reading. There is then no way to sync it.
        with suppress(PermissionError), _unless_unsupported():
            _sync(folder, flush_drive=folder == distinct[-1])


def _sync(path: Path, *, flush_drive: bool) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
        # On macOS, fsync leaves the data in the drive's own cache. One flush serves all earlier syncs.
        if flush_drive and hasattr(fcntl, "F_FULLFSYNC"):
            with _unless_unsupported():
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    finally:
        os.close(descriptor)


@contextmanager
def _unless_unsupported() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
