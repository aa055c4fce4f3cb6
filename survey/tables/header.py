"""Finding the table in a file: which sheet or separator, and on which row it starts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from survey.tables.columns import Column, Headerless, missing_columns
from survey.tables.limits import MAX_COLUMNS, SEARCHED_ROWS
from survey.tables.mistakes import OtherTableError, TableError, quoted
from survey.tables.sheets import Sheet


@dataclass(frozen=True)
class Header:
    """A candidate header row, and how well it matches the declared columns."""

    sheet: Sheet
    headings: list[str]
    rows_above: int  # above the first row of data
    implied: bool  # the headings come from a headerless layout
    rank: tuple[bool, int, int]  # has the required columns; known columns; filled cells

    @cached_property
    def named_width(self) -> int:
        """The number of columns up to the last one that has a heading."""
        return max(place for place, heading in enumerate(self.headings) if heading) + 1


def find_header(
    source: str, sheets: Sequence[Sheet], columns: Sequence[Column], headerless: Headerless | None
) -> Header:
    """Find the best header in any of the sheets, or raise a `TableError` that says what is missing."""
    headers, failures = [], []
    for sheet in sheets:
        top: list[Sequence[str]] = []
        try:
            top.extend(islice(sheet.rows(), SEARCHED_ROWS))
        except TableError as error:  # quotes look broken when the text is split at the wrong separator
            failures.append(error)
        if any(len(cells) > MAX_COLUMNS for cells in top):
            raise TableError(f"{source} has more than the limit of {MAX_COLUMNS:,} columns. Drop some.")
        headers += _best_header(sheet, top, columns, headerless)
    best = max(headers, key=lambda header: header.rank, default=None)
    if not best or not best.rank[0]:
        raise failures[0] if len(failures) == len(sheets) > 0 else _not_found(source, best, columns)
    rivals = [header.sheet.name for header in headers if header.rank[:2] == best.rank[:2]]
    if len(rivals) > 1 and not best.sheet.is_text:
        raise TableError(
            f"{source} holds several such tables: {', '.join(map(quoted, rivals))}. "
            "Save each in a file of its own, and import them one by one."
        )
    return best


def _best_header(
    sheet: Sheet, top: list[Sequence[str]], columns: Sequence[Column], headerless: Headerless | None
) -> list[Header]:
    """Return a sheet's best header among its `top` rows, as a list of one, or of none if all are empty."""

    def header(cells: Sequence[str], rows_above: int, implied: bool = False) -> Header:
        headings = [cell.strip() for cell in cells]
        known = sum(bool(column.places_in(headings)) for column in columns)
        rank = (bool(known) and not missing_columns(columns, headings), known, sum(map(bool, headings)))
        return Header(sheet, headings, rows_above, implied, rank)

    filled = [(place, cells) for place, cells in enumerate(top) if any(map(str.strip, cells))]
    candidates = [header(cells, place + 1) for place, cells in filled[: None if sheet.first_row else 1]]
    named = any(candidate.rank[0] for candidate in candidates)
    if headerless and sheet.first_row and not named and (start := headerless.start_in(filled)) is not None:
        candidates = [header(list(headerless.patterns), start, implied=True)]
    return [max(candidates, key=lambda found: (*found.rank[:2], found.rank[2] > 1))] if candidates else []


def _not_found(source: str, best: Header | None, columns: Sequence[Column]) -> TableError:
    if not best:
        return OtherTableError(f"{source} is empty.")
    missing = missing_columns(columns, best.headings) or columns
    wanted = ", ".join(" or ".join(filter(None, (column.name, column.unless))) for column in missing)
    seen = ", ".join(quoted(heading) for heading in best.headings[:15] if heading)
    return OtherTableError(
        f"{source} has no column called {wanted}. Its header seems to be: {seen}. "
        f"Name the columns in the first row; these are read: {', '.join(column.name for column in columns)}."
    )
