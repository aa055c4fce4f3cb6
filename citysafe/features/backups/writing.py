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
from citysafe.models import Job, Model
from citysafe.runtime.first_start import has_shared_key
from scoring.base.durable import PRIVATE, replacing
from scoring.base.errors import InputError
from scoring.base.progress import Progress
from survey.db import bulk
from survey.importing.photos import WRITERS, map_in_order
from survey.models import Photo
from survey.storage import files

MAX_SNAPSHOTS = 20


def write_backup(path: Path, progress: Progress, *, skip_missing: bool = False) -> tuple[Manifest, set[str]]:
    """Write a backup, and return its manifest and the names of the files that the storage has lost."""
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
    """Open a snapshot whose files have all been copied. Yield the files that it names, and the lost ones.

    Most files are copied first, to keep the snapshot short. A file is deleted only after its row, so a
    missing one was probably pruned and the next snapshot will not name it. If that one does, the file is
    lost.
    """
    copied: set[str] = set()
    gone = _copy_files(archive, named_files(), copied, progress)
    for _ in range(MAX_SNAPSHOTS):
        with bulk.snapshot():
            named = named_files()
            gone_before, gone = gone, _copy_files(archive, named, copied, progress)
            if gone <= gone_before:
                yield named, gone
                return
    raise InputError("Files were deleted faster than they could be copied. Try again in a few minutes.")


def _copy_files(archive: zipfile.ZipFile, named: set[str], copied: set[str], progress: Progress) -> set[str]:
    """Copy the files that are not yet in `copied`, add them to it, and return the names that are missing."""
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
    """Open a private draft that replaces `path` on success. A failure leaves whatever was there."""
    target = path.resolve()
    if not target.parent.is_dir() or (target.exists() and not target.is_file()):
        raise InputError(f"{path} cannot be written. Name a file in a folder that exists.")
    if target.exists() and target.stat().st_size and not is_backup(target):
        raise InputError(f"{path} exists and is not a backup, so it is left alone. Choose another name.")
    with replacing(target, mode=PRIVATE) as draft, draft.open("wb") as file:
        yield file


def named_files() -> set[str]:
    """List every stored file that the database refers to."""
    photos = map(files.photo_name, Photo.objects.values_list("key", flat=True))
    parts = Model.objects.filter(complete=True).values_list("files", flat=True)
    waiting = Job.objects.exclude(state=Job.State.DONE).filter(arguments__has_key="file")
    return {
        *photos,
        *_in_file_columns(),
        *(name for each in parts for name in each.values()),
        *(arguments["file"] for arguments in waiting.values_list("arguments", flat=True)),
    } - {""}


def _in_file_columns() -> Iterator[str]:
    """Yield the values of all columns called `file` or `..._file`, skipping rows that are not `complete`."""
    for model in apps.get_models():
        names = [field.name for field in model._meta.concrete_fields]
        rows = model._base_manager.filter(**{"complete": True} if "complete" in names else {})
        for name in names:
            if name.rpartition("_")[2] == "file":
                yield from rows.values_list(name, flat=True)
