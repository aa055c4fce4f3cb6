"""A table on its way out, and how its values are spelled as text."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

Row = Sequence[Any]

# A spreadsheet set to another separator also starts a cell after a semicolon, tab or line break.
# Apostrophes that are already there gain one more, so that reading can take exactly one off.
FORMULA_START = r"(^|[;\t\r\n])('*[=+\-@])"
ESCAPED_FORMULA_START = r"(^|[;\t\r\n])'('*[=+\-@])"
_formula_start = re.compile(FORMULA_START)
_formula_on_a_line = re.compile(FORMULA_START.replace("^|", ""))


@dataclass(frozen=True)
class Table:
    """`columns` maps each name to str, int, float, bool or datetime. None and NaN are empty cells.

    `batches` is read once, and each batch is a sequence of rows. Columns called `lat` and `lon` place the
    rows in the geographic formats.
    """

    columns: Mapping[str, type]
    batches: Iterable[Sequence[Row]]
    name: str = "table"

    @property
    def has_positions(self) -> bool:
        return "lat" in self.columns and "lon" in self.columns

    def spelled(self, spellings: Mapping[type, Callable[[Any], Any]]) -> Iterator[list[list[Any]]]:
        """Each batch as a list of columns: plain Python values, respelled by type, and None where empty."""
        converters = [({float: finite} | dict(spellings)).get(kind, kind) for kind in self.columns.values()]
        for batch in self.batches:
            if len(batch):
                yield [
                    [None if value is None else convert(value) for value in values]
                    for convert, values in zip(converters, zip(*batch, strict=True), strict=True)
                ]


def finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def iso_time(time: datetime) -> str:
    return time.astimezone(UTC).isoformat().replace("+00:00", "Z")


def escape_formulas(texts: list[str | None]) -> list[str | None]:
    """Hardly any column has one, and one look at the whole of it is several times quicker."""
    if not _formula_on_a_line.search("\n".join(["", *filter(None, texts)])):
        return texts
    return [text and escape_formula(text) for text in texts]


def escape_formula(text: str) -> str:
    return _formula_start.sub(r"\1'\2", text) if _formula_start.search(text) else text
