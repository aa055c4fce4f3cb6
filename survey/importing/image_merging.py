"""Merging incoming images with those that a study already has."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

import polars as pl

from scoring.base.errors import InputError
from scoring.base.progress import Progress
from survey.db.paging import read_pages
from survey.importing.batches import OpenImport
from survey.importing.photos import SpooledPhoto, photo_ids
from survey.importing.positions import Position, looks_swapped
from survey.importing.records import ImageRecord
from survey.importing.rows import insert_rows, update_rows
from survey.models import Image, Photo, Study, Vote
from survey.tables.hints import KEEP, SWAP
from survey.tables.mistakes import SHOWN, Mistakes

Incoming = tuple[ImageRecord, SpooledPhoto | None]

DETAILS: dict[str, Any] = {
    "lat": pl.Float64,
    "lon": pl.Float64,
    "captured_at": pl.Datetime("us", "UTC"),
    "heading": pl.Float64,
    **dict.fromkeys(("author", "licence", "source_url", "retired"), pl.String),
}
# Encoding a photo again, as another site or version does, moves a few bits of its fingerprint.
SAME_PHOTO_SHARE = 0.1


@dataclass
class ImageMerge:
    """A plan of the images to add and to change. Nothing visible changes before `publish`."""

    study: Study
    opened: OpenImport
    landmarks: Iterable[Position] = ()  # where else the study is known to lie
    new: list[dict[str, Any]] = field(default_factory=list)
    changes: dict[int, dict[str, Any]] = field(default_factory=dict)
    photos: list[SpooledPhoto] = field(default_factory=list)
    _replaced: list[int] = field(default_factory=list)

    @cached_property
    def stored(self) -> dict[str, dict[str, Any]]:
        """The study's images, by name."""
        names = ("name", "id", "photo__key", *DETAILS)
        images: dict[str, dict[str, Any]] = {}
        for page in read_pages(self.study, Image.objects.all(), "study", [self.study.pk], *names):
            images |= {row[0]: dict(zip(names, row, strict=True)) for row in page}
            self.opened.beat()
        return images

    def check_positions(self, incoming: Sequence[Incoming], mistakes: Mistakes) -> None:
        """Record a mistake for each position whose latitude and longitude look swapped."""
        placed = [record for record, _ in incoming if record.lat is not None]
        if not placed:
            return
        from_cameras = ((photo.details.lat, photo.details.lon) for _, photo in incoming if photo)
        from_study = ((image["lat"], image["lon"]) for image in self.stored.values())
        trusted = _complete(chain(from_cameras, from_study, self.landmarks))
        suspects = [placed[i] for i in looks_swapped(_complete((r.lat, r.lon) for r in placed), trusted)]
        lines = [
            f"{record.label}: latitude {record.lat} and longitude {record.lon} look swapped; "
            "the other way round, it would lie with the rest of the study"
            for record in suspects[:SHOWN]
        ]
        mistakes.add(lines, SWAP, KEEP, count=len(suspects))

    def plan(self, record: ImageRecord, photo: SpooledPhoto | None) -> bool:
        """Plan one image. Return False, planning nothing, if it would replace a photo that has votes."""
        self.opened.beat()
        stored = self.stored.get(record.name)
        given = {name: value for name in DETAILS if (value := getattr(record, name)) not in (None, "")}
        values = {
            name: value for name, value in _exif(photo).items() if not stored or stored[name] is None
        } | given
        if key := (photo.key if photo else record.photo_key):
            if not stored or not stored["photo__key"]:
                values["photo__key"] = key
            elif not _same_photo(stored["photo__key"], key, photo):
                if stored["id"] in self._voted_on:
                    return False
                self._replaced.append(stored["id"])
                values |= _exif(photo) | given | {"photo__key": key}
        if photo and "photo__key" in values:
            self.photos.append(photo)
        if not stored:
            self.new.append(values | {"name": record.name})
        elif changed := {name: value for name, value in values.items() if value != stored[name]}:
            self.changes[stored["id"]] = changed
        return True

    def insert(self, progress: Progress) -> None:
        """Insert the new images, still hidden. Their photos must be stored first."""
        with_photo = [row for row in chain(self.new, self.changes.values()) if "photo__key" in row]
        ids = photo_ids([row["photo__key"] for row in with_photo])
        for row in with_photo:
            row["photo_id"] = ids[row.pop("photo__key")]
        rows = pl.DataFrame(self.new, {"name": pl.String, "photo_id": pl.Int64, **DETAILS})
        rows = rows.with_columns(pl.col(pl.String).fill_null(""), study_id=pl.lit(self.study.pk, pl.Int64))
        insert_rows(Image, rows, self.opened, progress)

    def publish(self) -> None:
        """Apply the changes to existing images. Call it inside `OpenImport.publishing`."""
        if self._replaced and not self._images_with_votes().isdisjoint(self._replaced):
            raise InputError("A photo that was to be replaced has just had a vote, so nothing was changed.")
        update_rows(Image, self.changes)
        if self.new or self.changes:
            self.study.mark_changed(images=True)

    @cached_property
    def _voted_on(self) -> set[int]:
        return self._images_with_votes()

    def _images_with_votes(self) -> set[int]:
        """Find the images that have votes. With `IN … OR IN …`, PostgreSQL would scan the votes for each."""
        votes = Vote.objects.filter(question__study=self.study)
        return set(votes.values_list("left", flat=True).union(votes.values_list("right", flat=True)))


def _complete(positions: Iterable[tuple[float | None, float | None]]) -> list[tuple[float, float]]:
    return [(lat, lon) for lat, lon in positions if lat is not None and lon is not None]


def _exif(photo: SpooledPhoto | None) -> dict[str, Any]:
    if not photo:
        return {}
    exif = photo.details
    values = {"lat": exif.lat, "lon": exif.lon, "captured_at": exif.captured_at, "heading": exif.heading_deg}
    return {name: value for name, value in values.items() if value is not None}


def _same_photo(stored_key: str, key: str, photo: SpooledPhoto | None) -> bool:
    """Whether two photos are the same picture, even if one was encoded again."""
    if key == stored_key:
        return True
    ours = bytes(Photo.objects.get(key=stored_key).fingerprint)
    theirs = photo.details.fingerprint if photo else bytes(Photo.objects.get(key=key).fingerprint)
    differing = (int.from_bytes(ours) ^ int.from_bytes(theirs)).bit_count()
    return differing <= SAME_PHOTO_SHARE * 8 * len(ours)
