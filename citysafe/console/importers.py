"""Imports from the browser: files are stored, a job runs an importer on them, and then they are deleted.

In a module that `jobs.registry.MODULES` names:

    @importer("districts", title="Import districts", back="console:map")
    def import_districts(study: Study, path: Path, *, progress: Progress) -> object: ...

and in its page: {% include "console/upload.html" with importer="districts" label="Drop a file here" %}

`path` is the one file or folder that was dropped, or else a folder of them all. What the function returns is
shown as text, with its `notes` if it has any, and so is an `InputError`. The options that an `AdvisedError`
names, and those that the importer always `offers`, become a form (remedies.py) and come back as keywords.
"""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple, TypeVar

from django.core.files.uploadedfile import UploadedFile
from django.db.models import QuerySet, Sum
from django.utils import timezone

from citysafe.models import Job, UploadPart
from citysafe.runtime.queue import enqueue, key_of
from citysafe.runtime.registry import JobRequest, cleanup_task, job, kind_of
from scoring.base.errors import InputError
from scoring.base.progress import Progress
from survey.importing.batches import scratch_folder
from survey.importing.folders import check_length, is_litter, leaves_folder
from survey.models import Study
from survey.storage import files
from survey.tables import limits
from survey.tables.hints import AdvisedError
from survey.tables.mistakes import quoted

Importer = TypeVar("Importer", bound=Callable[..., object])

KIND = "import."
SEVERAL = "the upload"  # the folder that holds what was dropped; messages name it
MOST_BYTES = limits.MAX_ZIP_BYTES
KEEP_UNUSED = timedelta(days=1)  # long enough to try again with other options
BLOCK_BYTES = 2**20
COPY = "upload-"  # begins the name of the folder in which a worker puts an upload together
ABOUT_VOTERS = (f"{KIND}votes", f"{KIND}voters")
DELETED_BY_ERASURE = (
    "A voter has been erased who is, or may be, in these files, so the server has deleted them and imported "
    "nothing. Remove erased voters from your copy, and drop it again."
)


class Registered(NamedTuple):
    back: str
    offers: Sequence[str]
    personal: bool


_importers: dict[str, Registered] = {}


class Piece(NamedTuple):
    path: str
    offset: int
    content: UploadedFile


def importer(
    name: str, *, title: str, back: str, offers: Sequence[str] = (), personal: bool = False
) -> Callable[[Importer], Importer]:
    """`back` names the page to which the user returns. A `personal` upload never waits for a second try."""

    def register(function: Importer) -> Importer:
        @job(KIND + name, queue="cpu", title=title)
        def run(*, study_id: int, upload: str, options: dict[str, Any], progress: Progress) -> dict[str, Any]:
            study = Study.objects.get(pk=study_id)
            parts = study.upload_parts.filter(upload=upload)

            def report(step: str, share: float) -> None:
                progress(step, share)
                if KIND + name in ABOUT_VOTERS and not parts.exists():  # or it would bring the voter back
                    raise InputError(DELETED_BY_ERASURE)

            was_stored = parts.exists()
            try:
                with _on_disk(study, upload, progress) as path, _noting_options(study, upload):
                    summary = function(study, path, progress=report, **options)
            except Exception:
                if was_stored and not parts.exists():  # the error itself may quote the voter
                    raise InputError(DELETED_BY_ERASURE) from None
                if personal:
                    parts.delete()
                raise
            parts.delete()
            return {"summary": str(summary), "notes": list(getattr(summary, "notes", ()))}

        _importers[KIND + name] = Registered(back, offers, personal)
        return function

    return register


def find_importer(kind: str) -> Registered | None:
    with suppress(KeyError):
        kind_of(kind)  # loads the modules that register importers
    return _importers.get(kind)


def store_pieces(study: Study, upload: str, pieces: Sequence[Piece]) -> None:
    """Safe to repeat: a piece that arrives twice is written to the same place twice."""
    pieces = [piece for piece in pieces if not any(map(is_litter, _checked_path(piece.path).parts))]
    if not pieces:
        return
    listed = [(piece.path, piece.offset, piece.content.size or 0) for piece in pieces]
    size = sum(length for _, _, length in listed)
    earlier = study.upload_parts.filter(upload=upload).aggregate(size=Sum("size", default=0))["size"]
    if earlier + size > MOST_BYTES:
        raise InputError(f"This upload is over the limit of {MOST_BYTES // limits.GB} GB. Split it.")
    if not all(0 <= offset <= earlier + size - length for _, offset, length in listed):
        raise InputError("A part of this upload is missing. Drop the files again.")
    with tempfile.TemporaryFile(dir=scratch_folder()) as joined:
        for piece in pieces:
            joined.writelines(piece.content.chunks())
        file = files.save(files.new_name("uploads", ".bin"), joined)
    with files.deleted_on_failure(file):
        study.upload_parts.create(upload=upload, file=file, pieces=listed, size=size)


def is_stored(study: Study, upload: str) -> bool:
    return study.upload_parts.filter(upload=upload).exists()


def start_import(study: Study, kind: str, upload: str, **options: Any) -> Job:
    """Safe to repeat: if the upload has been imported already, this returns the job that did it."""
    arguments = {"study_id": study.pk, "upload": upload, "options": options}
    work = JobRequest(kind, study, arguments, f"{study.pk}:{upload}")
    if is_stored(study, upload):
        return enqueue(work)
    if earlier := study.jobs.filter(key=key_of(work)).exclude(state=Job.State.FAILED).last():
        return earlier
    raise InputError("The server has no files to import. Drop them again.")


@cleanup_task
def delete_unused_uploads() -> None:
    recent = UploadPart.objects.filter(created_at__gt=timezone.now() - KEEP_UNUSED).values("upload")
    waiting = Job.objects.filter(kind__startswith=KIND, state__in=Job.OPEN)
    unused = UploadPart.objects.exclude(upload__in=_uploads_of(waiting))
    unused.exclude(upload__in=recent).delete()
    personal = [kind for kind, registered in _importers.items() if registered.personal]
    failed = Job.objects.filter(kind__in=personal, state=Job.State.FAILED)  # if killed, it deleted nothing
    unused.filter(upload__in=_uploads_of(failed)).delete()


@cleanup_task
def delete_abandoned_copies() -> None:
    """Deletes the copies of uploads that killed workers have left on this machine."""
    copies = list(
        scratch_folder().glob(f"{COPY}*")
    )  # first, so that a job that starts meanwhile keeps its own
    running = _uploads_of(Job.objects.filter(kind__startswith=KIND, state=Job.State.RUNNING))
    for copy in copies:
        if copy.name.split("-")[1] not in running:
            shutil.rmtree(copy, ignore_errors=True)


def _uploads_of(jobs: QuerySet[Job]) -> list[str]:
    return [arguments.get("upload", "") for arguments in jobs.values_list("arguments", flat=True)]


def _checked_path(path: str) -> PurePosixPath:
    checked = PurePosixPath(path)
    if not checked.parts or "\0" in path or leaves_folder(path):
        raise InputError(f"{quoted(path)} is not a file inside the folder that was dropped.")
    check_length(path)
    return checked


@contextmanager
def _noting_options(study: Study, upload: str) -> Iterator[None]:
    """Leaves the options that would settle an error in the job's result, for its page to offer."""
    try:
        yield
    except AdvisedError as error:
        running = study.jobs.filter(state=Job.State.RUNNING, arguments__upload=upload)
        running.update(result={"options": error.options})
        raise InputError(error.on_page) from error


@contextmanager
def _on_disk(study: Study, upload: str, progress: Progress) -> Iterator[Path]:
    parts = list(study.upload_parts.filter(upload=upload).order_by("pk"))
    if not parts:
        raise InputError("The uploaded files are no longer on the server. Drop them again.")
    with tempfile.TemporaryDirectory(prefix=f"{COPY}{upload}-", dir=scratch_folder()) as scratch:
        root = Path(scratch).resolve() / SEVERAL
        for done, part in enumerate(parts):
            progress("Fetching the upload", done / len(parts))
            with files.open_stored(part.file) as stored:
                for path, offset, size in part.pieces:
                    _write_piece(stored, size, root / path, offset)
        top = list(root.iterdir())
        try:
            yield top[0] if len(top) == 1 else root
        except InputError as error:  # the user knows the files by their own names
            message = str(error).replace(f"{root}/", "").replace(str(root), SEVERAL)
            raise InputError(message) from error


def _write_piece(stored: IO[bytes], size: int, target: Path, offset: int) -> None:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        target.touch()
        with target.open("r+b") as file:
            file.seek(offset)
            for start in range(0, size, BLOCK_BYTES):
                file.write(stored.read(min(BLOCK_BYTES, size - start)))
    except (FileExistsError, NotADirectoryError, IsADirectoryError) as error:
        raise InputError(f"A file and a folder share a name at {quoted(target.name)}. Rename one.") from error


def one_file(path: Path) -> Path:
    if path.is_dir():
        raise InputError("That was a folder, or several files. Drop one file at a time.")
    return path


def gis_file(path: Path) -> Path:
    """A shapefile is several files."""
    shapefiles = [file for file in path.glob("*") if file.suffix.lower() == ".shp"]
    return shapefiles[0] if len(shapefiles) == 1 else one_file(path)
