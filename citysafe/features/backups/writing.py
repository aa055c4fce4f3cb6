"""Making a backup while the site runs."""

import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import IO

import orjson
from django.apps import apps
from django.conf import settings
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from citysafe.features.backups import tables
from citysafe.features.backups.archive import (
    CHUNK_BYTES,
    FORMAT,
    KEY,
    MANIFEST,
    Manifest,
    Table,
    file_member,
    is_backup,
    table_member,
)
from citysafe.features.backups.named_files import named_files
from citysafe.runtime.first_start import has_shared_key
from scoring.base.durable import PRIVATE, replacing
from scoring.base.errors import InputError
from scoring.base.progress import Progress
from survey.importing.photos import WRITERS, map_in_order
from survey.storage import files

MOST_SNAPSHOTS = 20


def write_backup(path: Path, progress: Progress, *, skip_missing: bool = False) -> tuple[Manifest, set[str]]:
    """Also returns the names of the files that the storage has lost."""
    if not has_shared_key():
        raise InputError(
            "This database is used with another secret key, so the backup would sign every voter out. "
            "Run this with the server's data folder, or with its CITYSAFE_SECRET_KEY."
        )
    with (
        _replacing(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(KEY, settings.SECRET_KEY)
        with _snapshot_with_files(archive, progress) as (named, lost):
            if lost and not skip_missing:
                raise InputError(
                    f"The storage lacks {len(lost):,} of {len(named):,} files, such as {min(lost)}. "
                    "Check CITYSAFE_STORAGE_URL. If they are lost, back up the rest with --skip-missing."
                )
            manifest = Manifest(
                format=FORMAT,
                version=version("citysafe"),
                made_at=timezone.now().isoformat(timespec="seconds"),
                migrations=sorted(MigrationRecorder.Migration.objects.values_list("app", "name")),
                tables=list(_copy_tables(archive, progress)),
                files=sorted(named - lost),
            )
        archive.writestr(MANIFEST, orjson.dumps(manifest))
    return manifest, lost


@contextmanager
def _snapshot_with_files(archive: zipfile.ZipFile, progress: Progress) -> Iterator[tuple[set[str], set[str]]]:
    """The files go first, so that the snapshot is short and needs only those that came since.

    A file is deleted only after its row. So one that is gone was pruned, and the next snapshot will not name
    it; if that does, the file is lost.
    """
    copied: set[str] = set()
    gone = _copy_files(archive, named_files(), copied, progress)
    for _ in range(MOST_SNAPSHOTS):
        with tables.snapshot():
            named = named_files()
            gone_before, gone = gone, _copy_files(archive, named, copied, progress)
            if gone <= gone_before:
                yield named, gone
                return
    raise InputError("Files were deleted faster than they could be copied. Try again in a few minutes.")


def _copy_files(archive: zipfile.ZipFile, named: set[str], copied: set[str], progress: Progress) -> set[str]:
    """Adds to `copied`, and returns the names that are gone."""
    wanted = sorted(named - copied)
    contents = map_in_order(_opened, wanted, WRITERS) if files.is_remote() else map(_opened, wanted)
    for done, (name, content) in enumerate(zip(wanted, contents, strict=True)):
        progress("Copying files", done / len(wanted))
        if content is not None:
            # A member made this way is not compressed: photos and weights would hardly shrink.
            with content, archive.open(zipfile.ZipInfo(file_member(name)), "w", force_zip64=True) as member:
                shutil.copyfileobj(content, member, CHUNK_BYTES)
            copied.add(name)
    return named - copied


def _opened(name: str) -> IO[bytes] | None:
    try:
        return files.open_stored(name)
    except FileNotFoundError:
        return None


def _copy_tables(archive: zipfile.ZipFile, progress: Progress) -> Iterator[Table]:
    for model in apps.get_models(include_auto_created=True):
        if model._meta.db_table not in tables.SKIPPED_TABLES:
            with archive.open(table_member(model._meta.db_table), "w", force_zip64=True) as member:
                yield tables.dump(model, member, progress)


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    """For its owner's eyes alone. A failure leaves no file, or the backup that was there."""
    target = path.resolve()
    if not target.parent.is_dir() or (target.exists() and not target.is_file()):
        raise InputError(f"{path} cannot be written. Name a file in a folder that exists.")
    if target.exists() and target.stat().st_size and not is_backup(target):
        raise InputError(f"{path} exists and is not a backup, so it is left alone. Choose another name.")
    with replacing(target, mode=PRIVATE) as draft, draft.open("wb") as file:
        yield file
