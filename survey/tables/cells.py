"""Converting typed cells (numbers, dates) to the text that a person would have typed."""

from collections.abc import Iterable, Iterator
from datetime import date, datetime, time

SPREADSHEET_DIGITS = 15


def text_rows(rows: Iterable[Iterable[object]]) -> Iterator[list[str]]:
    return ([cell_text(cell) for cell in row] for row in rows)


def cell_text(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        return "" if cell != cell else repr(cell).removesuffix(".0")
    if isinstance(cell, datetime | date | time):
        return cell.isoformat().replace("+00:00", "Z")
    return "" if cell is None else str(cell)


def spreadsheet_text(cell: object) -> str:
    """Convert a workbook's cell, writing a number of over 15 digits in scientific notation."""
    if isinstance(cell, int | float) and abs(cell) >= 10**SPREADSHEET_DIGITS:
        return f"{cell:.14E}"  # its last digits are lost, so it must not be read as an id
    return cell_text(cell)
