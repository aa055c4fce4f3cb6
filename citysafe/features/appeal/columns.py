"""The columns that tables of traces and of photos share, and how their times are read."""

from dataclasses import dataclass
from zoneinfo import available_timezones

import numpy as np
import polars as pl

from scoring.base.errors import InputError
from survey.tables import values
from survey.tables.columns import Column, Parsed
from survey.tables.mistakes import OtherTableError, quoted
from survey.tables.reading import Rows
from survey.tables.times import UTC_TIME, timestamp

TIME = "timestamp"
PERSON = Column(
    "person",
    values.optional_identifier,
    (
        *("person_id", "user", "user_id", "uid", "participant", "participant_id", "subject", "subject_id"),
        *("respondent", "respondent_id", "owner", "individual", "device", "device_id"),
    ),
)
_TIME_ALIASES = (
    *("captured_at", "taken_at", "date_taken", "date_time_original", "capture_date", "recorded_at"),
    *("tracked_at", "datetime", "timestamp_utc", "timestamp_ms", "time_utc", "utc", "date", "time"),
)
_HAS_ZONE = r"(?i)^\d{9,13}(\.\d*)?$|:\d\d.*(z|utc|gmt|[+-]\d\d?:?\d*)(\s*\(.*\))?$|\dz$"


@dataclass(frozen=True)
class Reading:
    """How to read what a table leaves open."""

    date_order: str | None = None
    time_zone: str | None = None  # of times that name none; otherwise they are UTC
    swapped: bool = False

    def __post_init__(self) -> None:
        if self.time_zone and self.time_zone not in available_timezones():
            raise InputError(
                f"There is no time zone {quoted(self.time_zone)}. Name one such as Europe/Lisbon."
            )

    def position_columns(self) -> list[Column]:
        """A row may leave both empty, as a logger does while it has no fix."""
        return values.position_columns(swapped=self.swapped)

    def time_column(self, *, required: bool = False) -> Column:
        return Column(TIME, self._times, _TIME_ALIASES, required, clock_aliases=("time", "hour", "time_utc"))

    def from_local(self, times: pl.Series) -> pl.Series:
        """Times that were read as UTC, but are the clock's in `time_zone`."""
        if not self.time_zone:
            return times

        def placed(clock: pl.Series) -> pl.Series:
            return clock.dt.replace_time_zone(self.time_zone, ambiguous="earliest", non_existent="null")

        skipped = placed(times.dt.offset_by("1h"))  # a clock that missed the change to summer time
        return placed(times).fill_null(skipped).dt.convert_time_zone("UTC")

    def _times(self, cells: pl.Series) -> Parsed:
        """Loggers write millions of times, so their usual spellings are read a column at a time."""
        if cells.str.contains(r"^\d{9,10}(\.\d+)?$").all():
            return Parsed((cells.cast(pl.Float64) * 1e6).cast(pl.Int64).cast(UTC_TIME))
        if cells.str.contains(r"^1[0-8]\d{11}$").all():
            return Parsed((cells.cast(pl.Int64) * 1000).cast(UTC_TIME))
        zoned = cells.str.replace(" ", "T").str.to_datetime(
            "%Y-%m-%dT%H:%M:%S%.f%:z", time_unit="us", time_zone="UTC", strict=False
        )
        if zoned.null_count() == cells.null_count():
            return Parsed(zoned)
        parsed = timestamp(cells, self.date_order)
        has_zone = cells.str.contains(_HAS_ZONE).fill_null(True)
        return Parsed(parsed.values.zip_with(has_zone, self.from_local(parsed.values)), parsed.faults)


AS_WRITTEN = Reading()


def require(rows: Rows, *names: str) -> Rows:
    """For columns that must be there, though some of their cells may be empty."""
    if missing := [name for name in names if name not in rows.headings]:
        seen = ", ".join(map(quoted, [*rows.headings.values(), *rows.ignored][:15]))
        raise OtherTableError(
            f"{rows.mistakes.source} has no column called {', '.join(missing)}. "
            f"Its header seems to be: {seen}. It needs: {', '.join(names)}."
        )
    return rows


def seconds(times: pl.Series) -> np.ndarray:
    """Since 1970; NaN where empty."""
    return numbers(times.dt.epoch("us")) / 1e6


def numbers(column: pl.Series) -> np.ndarray:
    return column.cast(pl.Float64).to_numpy()
