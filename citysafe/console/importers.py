"""Imports from the browser: the upload is stored, a job runs an importer on it, and then it is deleted.

In a feature's `jobs` module:

    @importer("districts", title="Import districts", back="console:map")
    def import_districts(study: Study, path: Path, *, progress: Progress) -> object: ...

and in its page: {% include "console/upload.html" with importer="districts" label="Drop a file here" %}

`path` is the one file or folder that was dropped, or else a folder of them all. The job's page shows the
return value as text, with its `notes` if it has any, or the message of an `InputError`. After a failure, the
page has a form (import_options.py) with the options that the importer `offers` and those that the error
names. The next attempt gets them as keyword arguments.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from citysafe.console.uploads import assembled, is_stored
from citysafe.models import Job
from citysafe.runtime.queue import enqueue, key_of
from citysafe.runtime.registry import JobRequest, job, kind_of
from scoring.base.errors import InputError
from scoring.base.progress import Progress
from survey.models import Study
from survey.tables.hints import AdvisedError

Importer = TypeVar("Importer", bound=Callable[..., object])

KIND = "import."
ABOUT_VOTERS = (f"{KIND}votes", f"{KIND}voters")
DELETED_BY_ERASURE = (
    "A voter has been erased who is, or may be, in these files, so the server has deleted them and imported "
    "nothing. Remove erased voters from your copy, and drop it again."
)


class ImporterInfo(NamedTuple):
    back: str
    offers: Sequence[str]
    personal: bool


_importers: dict[str, ImporterInfo] = {}


def importer(
    name: str, *, title: str, back: str, offers: Sequence[str] = (), personal: bool = False
) -> Callable[[Importer], Importer]:
    """Register a function as the job that imports uploads of this name.

    `back` is the URL name of the page to return to. A `personal` upload is deleted after a failure too,
    instead of being kept for a second attempt.
    """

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
                with assembled(study, upload, progress) as path, _recording_options(study, upload):
                    summary = function(study, path, progress=report, **options)
            except Exception:
                if was_stored and not parts.exists():  # the error itself may quote the voter
                    raise InputError(DELETED_BY_ERASURE) from None
                if personal:
                    parts.delete()
                raise
            parts.delete()
            return {"summary": str(summary), "notes": list(getattr(summary, "notes", ()))}

        _importers[KIND + name] = ImporterInfo(back, offers, personal)
        return function

    return register


def find_importer(kind: str) -> ImporterInfo | None:
    with suppress(KeyError):
        kind_of(kind)  # loads the modules that register importers
    return _importers.get(kind)


def start_import(study: Study, kind: str, upload: str, **options: Any) -> Job:
    """Queue the import. If this upload has been imported already, return the job that did it."""
    arguments = {"study_id": study.pk, "upload": upload, "options": options}
    work = JobRequest(kind, study, arguments, f"{study.pk}:{upload}")
    if is_stored(study, upload):
        return enqueue(work)
    if earlier := study.jobs.filter(key=key_of(work)).exclude(state=Job.State.FAILED).last():
        return earlier
    raise InputError("The server has no files to import. Drop them again.")


def personal_kinds() -> list[str]:
    """The kinds of job whose uploads are personal data."""
    return [kind for kind, registered in _importers.items() if registered.personal]


@contextmanager
def _recording_options(study: Study, upload: str) -> Iterator[None]:
    """Save the options that could resolve an error in the job's result, for its page to offer."""
    try:
        yield
    except AdvisedError as error:
        running = study.jobs.filter(state=Job.State.RUNNING, arguments__upload=upload)
        running.update(result={"options": error.options})
        raise InputError(error.on_page) from error


def one_file(path: Path) -> Path:
    """Return the path, or refuse it if it is a folder."""
    if path.is_dir():
        raise InputError("That was a folder, or several files. Drop one file at a time.")
    return path


def gis_file(path: Path) -> Path:
    """Return the one GIS file of an upload. For a shapefile, which has several parts, that is its `.shp`."""
    shapefiles = [file for file in path.glob("*") if file.suffix.lower() == ".shp"]
    return shapefiles[0] if len(shapefiles) == 1 else one_file(path)
