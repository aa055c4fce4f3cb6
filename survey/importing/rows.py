"""Inserting and updating many rows, without the ORM's work on each value."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import polars as pl
from django.db import connection, connections, models

from scoring.base.progress import Progress, no_progress
from survey.importing.batches import BATCH_ROWS, OpenImport

BATCH_SECONDS = 0.1
SQLITE_CACHE_KB = 256 * 1024


def insert_rows(
    model: type[models.Model], rows: pl.DataFrame, opened: OpenImport, progress: Progress = no_progress
) -> None:
    """Unseen until the import is published. The frame's columns are named as in the database."""
    rows = rows.with_columns(origin_id=pl.lit(opened.pk, pl.Int64))
    insert = _execute_many if connection.vendor == "sqlite" else _copy
    start, size = 0, BATCH_ROWS
    with _tuned_for_bulk():
        while start < rows.height:
            progress(f"Storing {model._meta.verbose_name_plural}", start / rows.height)
            insert(model._meta.db_table, rows.slice(start, size), opened)
            start += size
            size = _next_size(size, opened.last_batch_seconds)
    if rows.height >= BATCH_ROWS:
        opened.grown_tables.add(model._meta.db_table)


def update_rows(model: type[models.Model], changes: Mapping[int, Mapping[str, Any]]) -> None:
    """Sets, for each id, just the columns given, so that other edits made meanwhile stand."""
    groups: dict[tuple[str, ...], list[Sequence[Any]]] = {}
    fields = {field.attname: field for field in model._meta.concrete_fields}
    database = connections[connection.alias]  # the proxy is slow to go through
    for pk, values in changes.items():
        prepared = [fields[name].get_db_prep_save(value, database) for name, value in values.items()]
        groups.setdefault(tuple(values), []).append([*prepared, pk])
    with connection.cursor() as cursor:
        for names, rows in groups.items():
            assignments = ", ".join(f"{connection.ops.quote_name(name)} = %s" for name in names)
            cursor.executemany(f"UPDATE {model._meta.db_table} SET {assignments} WHERE id = %s", rows)


def _next_size(size: int, seconds: float) -> int:
    """Each commit costs time, so batches are as long as a voter can be asked to wait."""
    fitting = size * min(2.0, BATCH_SECONDS / max(seconds, 1e-6))
    return int(min(max(fitting, BATCH_ROWS // 2), 10 * BATCH_ROWS))


def _execute_many(table: str, rows: pl.DataFrame, opened: OpenImport) -> None:
    # Spelled as Django spells them, since SQLite compares times as text.
    times = pl.col(pl.Datetime("us", "UTC")).dt.to_string("%Y-%m-%d %H:%M:%S%.6f").str.strip_suffix(".000000")
    rows = rows.with_columns(times, pl.col(pl.Boolean).cast(pl.Int8))
    slots = {column.name: "%s" if column.name == "name" else _slot(column) for column in rows}
    values = list(zip(*(rows[name].to_list() for name, slot in slots.items() if slot == "%s"), strict=True))
    with opened.batch(), connection.cursor() as cursor:
        cursor.executemany(f"INSERT INTO {_target(table, rows)} VALUES ({', '.join(slots.values())})", values)


def _slot(column: pl.Series) -> str:
    """Binding a value takes longer than storing it, so what never varies goes in the statement."""
    first = column[0]
    if (first is None or first == "" or isinstance(first, int)) and column.eq_missing(first).all():
        return "NULL" if first is None else repr(first)
    return "%s"


def _copy(table: str, rows: pl.DataFrame, opened: OpenImport) -> None:
    text = io.StringIO(rows.write_csv(include_header=False, quote_style="non_numeric", null_value=""))
    with opened.batch(), connection.cursor() as cursor, connection.wrap_database_errors:
        cursor.copy_expert(f"COPY {_target(table, rows)} FROM STDIN WITH (FORMAT csv)", text)


def _target(table: str, rows: pl.DataFrame) -> str:
    return f"{table} ({', '.join(map(connection.ops.quote_name, rows.columns))})"


@contextmanager
def _tuned_for_bulk() -> Iterator[None]:
    """SQLite's usual 2 MB of cache would read and write most index pages once for every row."""
    if connection.vendor != "sqlite":
        yield
        return
    with connection.cursor() as cursor:
        usual = cursor.execute("PRAGMA cache_size").fetchone()[0]
        cursor.execute(f"PRAGMA cache_size = -{SQLITE_CACHE_KB}")
        try:
            yield
        finally:
            cursor.execute(f"PRAGMA cache_size = {usual}")
