"""Limits on what is imported, set well above the largest published study."""

from pathlib import Path

from scoring.base.archives import GB
from survey.tables.mistakes import TableError

MAX_TABLE_BYTES = 2 * GB
MAX_GEOJSON_BYTES = GB // 2  # it is parsed whole
MAX_ROWS = 10_000_000
SEARCHED_ROWS = 100  # for the header
MAX_COLUMNS = 16_384  # as in Excel
MAX_CELLS = 50_000_000  # of one sheet or layer
MAX_WORKBOOK_MEMORY = 4 * GB
MAX_WORKBOOK_PARTS = 10_000
MAX_FILES = 1_000_000  # in a folder or a zip
MAX_ZIP_BYTES = 100 * GB  # expanded


def check_bytes(path: Path, limit: int) -> None:
    if path.stat().st_size > limit:
        raise TableError(f"{path.name} is larger than the limit of {limit / GB:g} GB. Split it.")


def check_rows(path: Path, rows: int) -> None:
    if rows > MAX_ROWS:
        raise TableError(f"{path.name} has more than the limit of {MAX_ROWS:,} rows. Split it.")


def check_cells(path: Path, rows: int, columns: int) -> None:
    check_rows(path, rows)
    if rows * columns > MAX_CELLS:
        raise TableError(f"{path.name} has more than the limit of {MAX_CELLS:,} cells. Split it.")
