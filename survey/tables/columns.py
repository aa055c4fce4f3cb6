"""How an importer declares its columns, and how they are found among a file's headings."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import zip_longest

import polars as pl

from survey.tables.hints import Advice


@dataclass(frozen=True)
class Fault:
    """One kind of mistake in a column, and the rows that have it."""

    rows: pl.Series  # true where it applies
    says: str  # follows the cell's text in the message, as in “is not a number”
    remedy: Advice = ""


@dataclass(frozen=True)
class Parsed:
    """A parsed column: its typed values, and any faults."""

    values: pl.Series
    faults: Sequence[Fault] = ()


Parser = Callable[[pl.Series], Parsed]  # takes a whole column of stripped text, null where empty


@dataclass(frozen=True)
class Column:
    """A column that an importer reads, found by its name or an alias.

    Headings match regardless of case, spacing and units in brackets. Earlier aliases win.
    """

    name: str
    parse: Parser
    aliases: Sequence[str] = ()
    required: bool = False
    unless: str = ""  # another column that may stand in for this required one
    clock_aliases: Sequence[str] = ()  # of a second column that holds the time of day

    def places_in(self, headings: Sequence[str]) -> list[int]:
        """Return the positions of the best-matching heading: several if the file repeats it."""
        return _first_match((self.name, *self.aliases), headings)

    def clock_in(self, headings: Sequence[str]) -> list[int]:
        """Return the positions of the heading that holds this column's time of day."""
        return _first_match(self.clock_aliases, headings)


@dataclass(frozen=True)
class Headerless:
    """A published layout that has no header row, recognised by a pattern for each cell."""

    patterns: dict[str, str]  # by heading

    def count_mismatches(self, cells: Sequence[str]) -> int:
        """Count the cells that do not match their pattern."""
        pairs = zip_longest(self.patterns.values(), map(str.strip, cells), fillvalue="")
        return sum(not re.fullmatch(pattern, cell, re.DOTALL) for pattern, cell in pairs)

    def start_in(self, rows: Sequence[tuple[int, Sequence[str]]]) -> int | None:
        """Find the number of the first data row, or None if the rows are not in this layout.

        A row with one bad cell counts as data, so that it is reported and not skipped as a title.
        """
        numbering = [str(place) for place in range(len(self.patterns))]  # what pandas writes for no header
        if all(self.count_mismatches(cells) for _, cells in rows):
            return None
        for number, cells in rows:
            if self.count_mismatches(cells) <= 1 and list(cells) != numbering:
                return number
            if sum(map(bool, cells)) > 2 and list(cells) != numbering:
                break
        return None


def missing_columns(columns: Sequence[Column], headings: Sequence[str]) -> list[Column]:
    found = {column.name for column in columns if column.places_in(headings)}
    return [column for column in columns if column.required and not found & {column.name, column.unless}]


def _first_match(names: Sequence[str], headings: Sequence[str]) -> list[int]:
    plain = [_plain(heading) for heading in headings]
    wanted = next((name for name in map(_plain, names) if name in plain), None)
    return [place for place, heading in enumerate(plain) if heading == wanted]


@lru_cache(maxsize=4096)
def _plain(heading: str) -> str:
    without_units = re.sub(r"\([^()]*\)|\[[^][]*\]", "", heading[:200])
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", without_units).casefold()))
