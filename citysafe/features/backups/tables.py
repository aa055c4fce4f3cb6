"""Reading and writing whole tables. A line of a table's member is a batch of rows, column by column."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any

import orjson
from django.apps import apps
from django.db import connection, models, transaction

from citysafe.features.backups.archive import Table
from citysafe.features.backups.columns import Kind, converted, kind_of
from scoring.base.progress import Progress

# Tables that no backup holds: sessions, and those of models that set `backed_up = False`.
SKIPPED_TABLES = {"django_session"} | {
    model._meta.db_table for model in apps.get_models() if not getattr(model, "backed_up", True)
}
BLANKED = {("survey_sampling", "key")}
BATCH_ROWS, BATCH_OF_LARGE_ROWS = 10_000, 100
SQLITE_CACHE_KB = 128 * 1024

quote = connection.ops.quote_name


@contextmanager
def snapshot() -> Iterator[None]:
    """Every read inside sees one moment, and no writer waits for it."""
    with connection.cursor() as cursor:
        is_sqlite = connection.vendor == "sqlite"
        cursor.execute("BEGIN DEFERRED" if is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def dump(model: type[models.Model], output: IO[bytes], progress: Progress) -> Table:
    name, kinds, rows = model._meta.db_table, kinds_of(model), 0
    last_id = _last_id(model)
    for batch in _batches(model, kinds):
        columns = zip(zip(*batch, strict=True), kinds.values(), strict=True)
        output.write(orjson.dumps([converted(values, kind.to_backup) for values, kind in columns]) + b"\n")
        rows += len(batch)
        progress("Copying tables", rows / max(rows, last_id))
    return Table(name, list(kinds), rows, last_id)


def load(model: type[models.Model], table: Table, batches: Iterable[list[Any]], progress: Progress) -> None:
    kinds, done = kinds_of(model), 0
    insert = _insert if connection.vendor == "sqlite" else _copy
    target = f"{quote(table.name)} ({', '.join(map(quote, table.columns))})"
    with connection.cursor() as cursor, connection.wrap_database_errors:
        cursor.execute(f"DELETE FROM {quote(table.name)}")  # what a migration may have put there
        for batch in batches:
            insert(cursor, target, zip(batch, map(kinds.__getitem__, table.columns), strict=True))
            done += len(batch[0])
            progress("Restoring tables", done / table.rows)
    _set_last_id(model, table.last_id)


@contextmanager
def loading(names: list[str]) -> Iterator[None]:
    """One transaction. References are checked at its end, all at once, which is far quicker."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor, connection.constraint_checks_disabled(), transaction.atomic():
            cursor.execute(f"PRAGMA cache_size = -{SQLITE_CACHE_KB}")
            yield
            connection.check_constraints(names)
        return
    with connection.cursor() as cursor, transaction.atomic():
        cursor.execute(
            "SELECT conrelid::regclass::text, quote_ident(conname), pg_get_constraintdef(oid) "
            "FROM pg_constraint WHERE contype = 'f' AND conrelid = ANY(%s::regclass[])",
            [list(map(quote, names))],
        )
        references = cursor.fetchall()
        for table, name, _ in references:
            cursor.execute(f"ALTER TABLE {table} DROP CONSTRAINT {name}")
        yield
        cursor.execute(f"ANALYZE {', '.join(map(quote, names))}")
        for table, name, definition in references:
            cursor.execute(f"ALTER TABLE {table} ADD CONSTRAINT {name} {definition}")


def kinds_of(model: type[models.Model]) -> dict[str, Kind]:
    return {str(field.column): kind_of(field) for field in model._meta.concrete_fields}


def _batches(model: type[models.Model], kinds: dict[str, Kind]) -> Iterator[list[tuple[Any, ...]]]:
    table, is_sqlite = model._meta.db_table, connection.vendor == "sqlite"
    # The plus sign hides a column's declared type, by which Python would convert each value.
    spelled = (
        "''"
        if (table, name) in BLANKED
        else ("+{}" if is_sqlite else kind.from_postgresql).format(quote(name))
        for name, kind in kinds.items()
    )
    query = f"SELECT {', '.join(spelled)} FROM {quote(table)}"
    size = BATCH_OF_LARGE_ROWS if any(kind.may_be_large for kind in kinds.values()) else BATCH_ROWS
    with connection.cursor() as cursor:
        if is_sqlite:
            cursor.execute(query)
            yield from iter(lambda: cursor.fetchmany(size), [])
            return
        cursor.execute(f"DECLARE backup NO SCROLL CURSOR FOR {query}")
        while cursor.execute(f"FETCH {size} FROM backup") or cursor.rowcount:
            yield cursor.fetchall()
        cursor.execute("CLOSE backup")


def _insert(cursor: Any, target: str, batch: Iterable[tuple[list[Any], Kind]]) -> None:
    columns = [converted(values, kind.to_sqlite) for values, kind in batch]
    slots = ", ".join(["%s"] * len(columns))
    cursor.executemany(f"INSERT INTO {target} VALUES ({slots})", list(zip(*columns, strict=True)))


def _copy(cursor: Any, target: str, batch: Iterable[tuple[list[Any], Kind]]) -> None:
    columns = [converted(values, kind.to_copy, null="\\N") for values, kind in batch]
    text = "\n".join(map("\t".join, zip(*columns, strict=True))) + "\n"
    cursor.copy_expert(f"COPY {target} FROM STDIN", io.BytesIO(text.encode()), size=2**20)


def _last_id(model: type[models.Model]) -> int:
    if not (serial := model._meta.auto_field):
        return 0
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [model._meta.db_table])
        else:
            query = "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s))"
            cursor.execute(query, [quote(model._meta.db_table), serial.column])
        given = cursor.fetchone()[0] or 0
    return max(given, model._base_manager.aggregate(last=models.Max("pk"))["last"] or 0)


def _set_last_id(model: type[models.Model], last_id: int) -> None:
    if not (last_id and (serial := model._meta.auto_field)):
        return
    table = model._meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", [table, last_id])
        else:
            query = "SELECT setval(pg_get_serial_sequence(%s, %s), %s)"
            cursor.execute(query, [quote(table), serial.column, last_id])
