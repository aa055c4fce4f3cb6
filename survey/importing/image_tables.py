"""Reading a table of images, and finding the photos that its rows name."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath

from survey.importing.folders import Folder, is_photo, leaves_folder
from survey.importing.photos import photo_ids
from survey.importing.records import MAX_LENGTHS, BadPhotos, ImageRecord
from survey.tables import values
from survey.tables.columns import Parsed
from survey.tables.hints import NAME_PHOTOS, POSITIONS_ONLY
from survey.tables.mistakes import quoted
from survey.tables.reading import Column, Headerless, Rows, read_table
from survey.tables.times import timestamp

PHOTO_FOLDERS = ("photos", "images")  # looked into when no folder is given
_NUMBER = r"[+−-]?\d{1,3}([.,]\d+)?([eE][+-]?\d+)?"
CITY_SAFE_POINTS = Headerless({"lat": _NUMBER, "lon": _NUMBER, "id": r"(?![+−-]?\d+[.,]\d+$).+"})
EXPORTED_PHOTO = re.compile(r"photos/[0-9a-f]{2}/([0-9a-f]{32})\.jpg")
TOTAL = r"(?i)^((grand |sub-?)?totals?|sum|mean|average):?$"
OUTSIDE = "A table or zip can name only the files inside its own folder."


@dataclass(frozen=True)
class ImageOptions:
    photos_dir: Path | None = None
    positions_only: bool = False
    swapped: bool = False
    date_order: str | None = None


ID = Column(
    "id",
    values.identifier,
    ("image_id", "photo_id", "img_id", "point_id", "location_id", "identifier", "name"),
    required=True,
    unless="file",
)
FILE = Column(
    "file",
    lambda cells: Parsed(values.without_null_words(cells)),
    (
        *("file_name", "file_path", "path", "file_location", "source_file", "image_file", "image_path"),
        *("photo_file", "photo_path", "image_name", "image", "photo", "img", "picture"),
    ),
)


def read_image_table(path: Path, options: ImageOptions) -> Rows:
    def text(name: str, *aliases: str) -> Column:
        return Column(name, partial(values.optional_text, longest=MAX_LENGTHS[name]), aliases)

    dates = ("capture_date", "date_taken", "taken_at", "date_time_original", "datetime", "timestamp", "date")
    columns = [
        ID,
        *values.position_columns(swapped=options.swapped),
        FILE,
        Column("captured_at", partial(timestamp, order=options.date_order), dates, clock_aliases=["time"]),
        Column("heading", values.heading, ("compass_angle", "bearing", "azimuth", "gps_img_direction")),
        text("author", "creator", "photographer", "credit", "artist"),
        text("licence", "license"),
        text("source_url", "url", "link"),
        Column("retired", partial(values.reason, longest=MAX_LENGTHS["retired"])),
    ]
    rows = read_table(path, columns, headerless=CITY_SAFE_POINTS).settle_positions(swapped=options.swapped)
    refuse_totals(rows)
    rows.mistakes.raise_if_any()
    return rows


def refuse_totals(rows: Rows) -> None:
    """Record a mistake for a spreadsheet's row of totals. The table must have the columns `ID` and `FILE`."""
    is_total = rows.frame["id"].str.contains(TOTAL) & rows.frame["file"].is_null()
    rows.refuse(is_total, "id", "looks like a row of totals", "Remove that row, or give it another id.")


class PhotoFinder:
    """Finds a table's photos: in the folder given, or else beside the table and in the usual sub-folders."""

    def __init__(self, folder: Folder, table: Path | None) -> None:
        self.folder = folder
        self.starts = [folder.root]
        if table:
            beside = table.parent.resolve()
            usual = {*PHOTO_FOLDERS, table.stem.lower()}
            self.starts = [beside, *sorted(p for p in beside.iterdir() if p.name.lower() in usual)]

    def find(self, name: str) -> Path | None:
        """Find a photo. An absolute path, often from another computer, is tried by ever shorter endings."""
        path = PureWindowsPath(name)
        endings = (
            ["/".join(path.parts[skip:]) for skip in range(1, len(path.parts))] if path.anchor else [name]
        )
        found = (self.folder.find(ending, start) for ending in endings for start in self.starts)
        return next(filter(None, found), None)


def table_records(
    rows: Rows, finder: PhotoFinder | None, bad: BadPhotos, *, by_id: bool, prefix: str = ""
) -> Iterator[ImageRecord]:
    """Yield a record for each row. With `by_id` and no `file` column, photos are found by the rows' ids."""
    named = rows.frame["file"].drop_nulls().to_list() if finder else []
    stored = photo_ids([match[1] for match in map(EXPORTED_PHOTO.fullmatch, named) if match])
    for cells in rows.frame.iter_rows(named=True):
        where, name, file = f"{prefix}row {cells.pop('row')}", cells.pop("id"), cells.pop("file")
        details = {key: value for key, value in cells.items() if value is not None}
        if finder and (wanted := file or (by_id and "file" not in rows.headings and name)):
            where += f", {quoted(wanted)}"
            if (exported := EXPORTED_PHOTO.fullmatch(wanted)) and exported[1] in stored:
                details["photo_key"] = exported[1]
            elif (photo := finder.find(wanted)) and finder.folder.holds(photo) and (file or is_photo(photo)):
                details["photo"] = photo
            elif file:
                _report_missing(f"{where} in column {quoted(rows.headings['file'])}", file, photo, bad)
                continue
        yield ImageRecord(name or id_from_path(file or ""), where=where, **details)


def id_from_path(name: str) -> str:
    """Derive an image's id from its photo's path: the relative path without the extension."""
    path = PureWindowsPath(name)
    relative = PurePosixPath(path.name if path.anchor else path.as_posix())
    return unicodedata.normalize(
        "NFC", str(relative).removesuffix(relative.suffix * is_photo(relative))
    ).strip()


def _report_missing(where: str, file: str, found: Path | None, bad: BadPhotos) -> None:
    if found or leaves_folder(file):
        bad.add(f"{where}: this is outside the folder", OUTSIDE, NAME_PHOTOS, POSITIONS_ONLY)
    else:
        bad.add(f"{where}: there is no such file", NAME_PHOTOS, POSITIONS_ONLY)
