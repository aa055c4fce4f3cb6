"""Tables in a backup. Each line of a table's file is a batch of rows, stored column by column as JSON.

Values are stored as SQLite holds them, whichever database they come from, so a backup restores into either.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import IO, Any

import orjson
from django.apps import apps
from django.db import connection, models

from citysafe.features.backups.archive import Table
from scoring.base.progress import Progress
from survey.db import bulk

# Tables that no backup holds: sessions, and those of models that set `backed_up = False`.
SKIPPED_TABLES = {"django_session"} | {
    model._meta.db_table for model in apps.get_models() if not getattr(model, "backed_up", True)
}
BLANKED = {("survey_sampling", "key")}  # columns that hold secrets
BATCH_ROWS, BATCH_OF_LARGE_ROWS = 10_000, 100


@dataclass(frozen=True)
class Codec:
    """How one type of field is written to a backup and read back. The functions never get a null."""

    from_postgresql: str = "{}"  # SQL that selects the column as SQLite would hold it
    encode: Callable[[Any], Any] | None = None  # for values that JSON lacks
    decode: Callable[[Any], Any] | None = None
    may_be_large: bool = False


CODECS = {
    "IntegerField": Codec(),
    "BooleanField": Codec("{}::int"),
    "FloatField": Codec(encode=lambda x: x if math.isfinite(x) else str(x), decode=float),
    "CharField": Codec(),
    "SlugField": Codec(),
    "TextField": Codec(may_be_large=True),
    "JSONField": Codec("{}::text", may_be_large=True),
    # SQLite compares times as text, so they must be formatted exactly as Django formats them there.
    "DateTimeField": Codec(
        "replace(to_char({} AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS.US'), '.000000', '')"
    ),
    "BinaryField": Codec(encode=lambda data: data.hex(), decode=bytes.fromhex, may_be_large=True),
}


def dump(model: type[models.Model], output: IO[bytes], progress: Progress) -> Table:
    """Write a model's rows, and return its entry for the manifest."""
    name, codecs, rows = model._meta.db_table, codecs_of(model), 0
    last_id = bulk.read_last_id(model)
    size = BATCH_OF_LARGE_ROWS if any(codec.may_be_large for codec in codecs.values()) else BATCH_ROWS
    for batch in bulk.fetch_batches(_select_all(name, codecs), size):
        columns = zip(zip(*batch, strict=True), codecs.values(), strict=True)
        output.write(orjson.dumps([_convert(values, codec.encode) for values, codec in columns]) + b"\n")
        rows += len(batch)
        progress("Copying tables", rows / max(rows, last_id))
    return Table(name, list(codecs), rows, last_id)


def load(model: type[models.Model], table: Table, batches: Iterable[list[Any]], progress: Progress) -> None:
    """Replace a model's rows with a backup's. Call it inside `bulk.loading`."""
    import polars as pl

    codecs, done = codecs_of(model), 0
    with connection.cursor() as cursor:
        cursor.execute(f"DELETE FROM {bulk.quote(table.name)}")  # a migration may have added rows
    for batch in batches:
        columns = zip(table.columns, batch, strict=True)
        decoded = {name: _convert(values, codecs[name].decode) for name, values in columns}
        rows = pl.DataFrame(decoded, strict=False)  # an SQLite column may mix types
        bulk.prepare_insert(table.name, rows)()
        done += rows.height
        progress("Restoring tables", done / table.rows)
    bulk.set_last_id(model, table.last_id)


def codecs_of(model: type[models.Model]) -> dict[str, Codec]:
    """Return the codec of each of a model's columns."""
    return {str(field.column): _codec_of(field) for field in model._meta.concrete_fields}


def _codec_of(field: "models.Field[Any, Any]") -> Codec:
    if isinstance(field, models.ForeignKey):
        return _codec_of(field.target_field)
    kind = "IntegerField" if isinstance(field, models.IntegerField) else field.get_internal_type()
    if kind not in CODECS:
        raise NotImplementedError(f"A backup cannot hold {field}. Add {kind} to CODECS in {__name__}.")
    return CODECS[kind]


def _select_all(table: str, codecs: dict[str, Codec]) -> str:
    def select(name: str, codec: Codec) -> str:
        if (table, name) in BLANKED:
            return "''"
        # The plus sign hides the column's declared type, so that Python's sqlite3 leaves the values raw.
        return ("+{}" if connection.vendor == "sqlite" else codec.from_postgresql).format(bulk.quote(name))

    return f"SELECT {', '.join(map(select, codecs, codecs.values()))} FROM {bulk.quote(table)}"


def _convert(values: Sequence[Any], convert: Callable[[Any], Any] | None) -> Sequence[Any]:
    return [None if value is None else convert(value) for value in values] if convert else values
