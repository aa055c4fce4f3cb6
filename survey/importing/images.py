"""Importing images: from a folder, a zip or a table, or from records that a sampler makes."""

from collections.abc import Iterable, Sized
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from models_ml.photos import PhotoError
from scoring.base.progress import Progress, no_progress
from scoring.base.wording import counted
from survey.importing.batches import open_import
from survey.importing.distributed import Helpers, prepare_together
from survey.importing.photos import PhotoSpool, SpooledPhoto, map_in_order
from survey.importing.positions import Position
from survey.importing.records import BadPhotos, ImageRecord
from survey.importing.summary import ImportSummary
from survey.models import Study
from survey.tables.mistakes import Mistakes, quoted

if TYPE_CHECKING:
    from survey.importing.image_merging import Incoming

__all__ = ["ImageRecord", "add_images", "import_images"]

PHOTO_UNDER_VOTES = "People voted on the photo that is there. Give the new photo an id of its own."


def import_images(
    study: Study,
    path: str | Path,
    *,
    photos_dir: str | Path | None = None,
    positions_only: bool = False,
    skip_bad: bool = False,
    swap_coordinates: bool | None = None,
    date_order: str | None = None,
    landmarks: Iterable[Position] = (),
    helpers: Helpers | None = None,
    progress: Progress = no_progress,
) -> ImportSummary:
    """Import a folder, zip, table or photo: all or nothing, unless `skip_bad` skips unusable photos.

    If `swap_coordinates` is None, positions that look swapped are refused; True swaps them and False keeps
    them. They are compared with the study's images, the photos' EXIF and any `landmarks`.
    """
    from survey.importing.image_sources import ImageOptions, find_images

    path = Path(path)
    folder = Path(photos_dir) if photos_dir else None
    bad = BadPhotos(Mistakes(path.resolve().name), skip_bad)
    options = ImageOptions(folder, positions_only, bool(swap_coordinates), date_order)
    with find_images(path, options, bad, progress) as (records, notes):
        trusted = landmarks if swap_coordinates is None else None
        summary = _add(study, records, bad, progress, trusted, helpers)
    return replace(summary, notes=(*notes, *summary.notes))


def add_images(
    study: Study,
    records: Iterable[ImageRecord],
    *,
    source: str,
    skip_bad: bool = False,
    progress: Progress = no_progress,
) -> ImportSummary:
    """Add images from records, all or nothing. Every photo is prepared before anything is written."""
    return _add(study, records, BadPhotos(Mistakes(source), skip_bad), progress, None)


def _add(
    study: Study,
    records: Iterable[ImageRecord],
    bad: BadPhotos,
    progress: Progress,
    landmarks: Iterable[Position] | None,
    helpers: Helpers | None = None,
) -> ImportSummary:
    """Prepare, check, insert and publish the records. With `landmarks` None, positions are not checked."""
    from survey.importing.image_merging import ImageMerge

    with PhotoSpool() as spool:
        if helpers:
            paths = dict.fromkeys(record.photo for record in records if isinstance(record.photo, Path))
            prepare_together(list(paths), spool, helpers, progress)
        incoming = _prepare(records, spool, bad, no_progress if helpers else progress)
        bad.mistakes.raise_if_any()
        with open_import(study, bad.mistakes.source, progress) as opened:
            merge = ImageMerge(study, opened, landmarks or ())
            if landmarks is not None:
                merge.check_positions(incoming, bad.mistakes)
            refused = [record for record, photo in incoming if not merge.plan(record, photo)]
            for record in refused:
                bad.add(f"{record.label}: {quoted(record.name)} already has another photo", PHOTO_UNDER_VOTES)
            bad.raise_if_any(usable=len(incoming) - len(refused))
            spool.store(merge.photos, opened, progress)
            merge.insert(progress)
            with opened.publishing():
                merge.publish()
    added, updated = len(merge.new), len(merge.changes)
    notes = bad.notes()
    if bare := sum("photo_id" not in image for image in merge.new):
        notes.append(f"{counted(bare, 'image')} came without a photo, and will not be shown to voters.")
    unchanged = len(incoming) - len(refused) - added - updated
    return ImportSummary(
        tuple(notes), noun="image", added=added, updated=updated, unchanged=unchanged, skipped=bad.count
    )


def _prepare(
    records: Iterable[ImageRecord], spool: PhotoSpool, bad: BadPhotos, progress: Progress
) -> list["Incoming"]:
    """Spool each record's photo, and report bad photos, bad records and conflicting ids."""
    total = len(records) if isinstance(records, Sized) else 0
    prepare = partial(_with_photo, spool)
    no_photos = isinstance(records, list) and all(record.photo is None for record in records)
    incoming: dict[str, Incoming] = {}
    for done, (record, photo) in enumerate((map if no_photos else map_in_order)(prepare, records)):
        if photo:
            progress("Reading photos", done / total if total else 0)
        if isinstance(photo, str):
            bad.add(f"{record.label}: {photo}")
        elif fault := record.fault():
            bad.mistakes.add([f"{record.label}: {fault}"])
        elif (first := incoming.setdefault(record.name, (record, photo)))[0] is not record and (
            _content(*first) != _content(record, photo)
        ):
            line = f"{record.label}: the id {quoted(record.name)} is also that of {first[0].label}"
            bad.mistakes.add([line], "Give each image an id of its own.")
    return list(incoming.values())


def _with_photo(spool: PhotoSpool, record: ImageRecord) -> tuple[ImageRecord, SpooledPhoto | str | None]:
    """Return the record without its bytes, and either its spooled photo or what is wrong with the photo."""
    if record.photo is None:
        return record, None
    try:
        return replace(record, photo=None), spool.prepare(record.photo)
    except PhotoError as error:
        return record, f"the photo {error}"


def _content(record: ImageRecord, photo: SpooledPhoto | None) -> ImageRecord:
    """Reduce a record to what must be equal for two rows to be the same image."""
    return replace(record, where="", photo_key=photo.key if photo else record.photo_key)
