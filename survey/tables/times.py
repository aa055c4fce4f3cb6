"""The parser for dates and times. One with no zone is UTC."""

import re
from datetime import UTC, datetime, timedelta

import polars as pl
from dateutil import parser as dateutil_parser

from survey.tables.columns import Fault, Parsed
from survey.tables.hints import DATE_ORDER
from survey.tables.values import without_null_words

UTC_TIME = pl.Datetime("us", "UTC")
YEARS = range(1826, 2200)  # from the first photograph

_THREE_NUMBERS = r"^(\d{1,2})([-/. ])\s?(\d{1,2})[-/. ]\s?(\d{4}|\d{2})(?:$|[T, ]+(.*))"
_three_numbers = re.compile(_THREE_NUMBERS)
_year_first = re.compile(r"(\d{4})(?:[-/.:](\d{1,2})(?:[-/.:](\d{1,2})(?:[T, ]+(.*))?)?)?")
_clock = re.compile(
    r"(\d{1,2})[:.h](\d\d)(?:[:.](\d\d)(?:[.,](\d+))?)?\s*(?:([ap])\.?m\.?)?"
    r"\s*(?:z|utc|gmt)?\s*(?:([+-])(\d\d?):?(\d\d)?)?(?: utc)?",
    re.IGNORECASE,
)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def timestamp(cells: pl.Series, order: str | None = None) -> Parsed:
    """`order` ("dmy", "mdy" or "ymd") settles dates such as 01/02/2024 where no other cell does."""
    cells = without_null_words(cells)
    plain = cells.str.strip_suffix("Z").str.replace("T", " ", literal=True)
    values = plain.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", time_zone="UTC", strict=False)
    values = values.set(~values.dt.year().is_between(YEARS[0], YEARS[-1]).fill_null(True), None)
    others = cells.filter(values.is_null()).drop_nulls().unique()
    if others.is_empty():
        return Parsed(values)
    order, doubtful = (order, others.clear()) if order else _find_order(others)
    read = pl.Series([_read_time(cell, order) for cell in others], dtype=UTC_TIME)
    values = values.fill_null(cells.replace_strict(others, read, default=None, return_dtype=UTC_TIME))
    ambiguous = cells.is_in(doubtful.implode())
    unread = cells.is_not_null() & values.is_null() & ~ambiguous
    serial = unread & cells.str.contains(r"^\d{5}([.,]\d+)?$")
    return Parsed(
        values,
        [
            Fault(serial, "looks like a spreadsheet's count of days", "Format that column as dates."),
            Fault(ambiguous, "could be more than one date", DATE_ORDER),
            Fault(unread & ~serial, "is not a date", "Write dates as 2024-02-01 or 2024-02-01 14:30:00."),
        ],
    )


def _find_order(cells: pl.Series) -> tuple[str, pl.Series]:
    """The order that the column shows, and the cells that stay in doubt."""
    first, mark, second, year, _ = cells.str.extract_groups(_THREE_NUMBERS).struct.unnest()
    first, second = first.cast(pl.Int32, strict=False), second.cast(pl.Int32, strict=False)
    month_first = (second > 12).any()
    day_first = (first > 12).any() or (not month_first and (mark == ".").any())  # nobody writes m.d.y
    doubtful = year.str.len_chars() == 2  # it could as well be the day
    if day_first == month_first:
        doubtful |= first != second
    return "mdy" if month_first else "dmy", cells.filter(doubtful)


def _read_time(cell: str, order: str) -> datetime | None:
    try:
        time = _parse(" ".join(cell.split()), order).astimezone(UTC)
    except (ValueError, OverflowError):
        return None
    return time if time.year in YEARS else None


def _parse(cell: str, order: str) -> datetime:
    if match := _year_first.fullmatch(cell):
        year, month, day, clock = match.groups()
        return _at(datetime(int(year), int(month or 1), int(day or 1), tzinfo=UTC), clock)
    if match := _three_numbers.match(cell):
        order = "dmy" if order == "ymd" and len(match[4]) == 4 else order
        parts = dict(zip(order, map(int, match.group(1, 3, 4)), strict=True))
        century = 0 if parts["y"] >= 100 else 1900 if parts["y"] >= 70 else 2000
        return _at(datetime(century + parts["y"], parts["m"], parts["d"], tzinfo=UTC), match[5])
    if re.fullmatch(r"\d{9,10}(\.\d+)?", cell):
        return _EPOCH + timedelta(seconds=float(cell))
    if re.fullmatch(r"\d{12,13}(\.0*)?", cell) and not cell.startswith(("19", "20")):
        return _EPOCH + timedelta(milliseconds=float(cell))
    if re.fullmatch(r"\d{8}(T?\d{4,6}Z?)?", cell) or re.search(r"[A-Za-z]{3}", cell):
        return _with_words(cell)
    raise ValueError(cell)


def _at(day: datetime, clock: str | None) -> datetime:
    if not clock:
        return day
    if not (match := _clock.fullmatch(clock)):
        raise ValueError(clock)
    hour, minute, second, fraction, half, sign, zone_hours, zone_minutes = match.groups()
    hours = int(hour) % 12 + 12 * (half.lower() == "p") if half else int(hour)
    microseconds = int((fraction or "").ljust(6, "0")[:6])
    local = day.replace(hour=hours, minute=int(minute), second=int(second or 0), microsecond=microseconds)
    offset = timedelta(hours=int(zone_hours or 0), minutes=int(zone_minutes or 0))
    return local + offset if sign == "-" else local - offset


def _with_words(cell: str) -> datetime:
    """dateutil makes up what is missing, so the year and month must not depend on its default."""

    def zone(name: str | None, offset: int | None) -> int:
        if name and offset is None:
            raise ValueError(name)  # IST is three different zones
        return offset or 0

    if len(cell) > 80 or not re.search(r"\d{4}|^\d\d?-[A-Za-z]{3}-\d\d\b", cell):
        raise ValueError(cell)
    cell = re.sub(r"(?:GMT|UTC)(?=[+-]\d)|\(.*\)$", " ", cell)  # it would read GMT+1 as an hour behind
    defaults = (datetime(2000, 1, 1, tzinfo=UTC), datetime(2001, 3, 1, tzinfo=UTC))
    first, second = (dateutil_parser.parse(cell, default=default, tzinfos=zone) for default in defaults)
    if first != second:
        raise ValueError(cell)
    return first
