"""Inserting an import's rows in short batches, and updating many rows at once."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl
from django.db import connection, connections, models

from scoring.base.progress import Progress, no_progress
from survey.db import bulk
from survey.importing.batches import BATCH_ROWS, OpenImport

BATCH_SECONDS = 0.1


def insert_rows(
    model: type[models.Model], rows: pl.DataFrame, opened: OpenImport, progress: Progress = no_progress
) -> None:
    """Insert rows that stay hidden until the import is published. The frame has the table's column names."""
    rows = rows.with_columns(origin_id=pl.lit(opened.pk, pl.Int64))
    start, size = 0, BATCH_ROWS
    with bulk.large_cache():
        while start < rows.height:
            progress(f"Storing {model._meta.verbose_name_plural}", start / rows.height)
            insert = bulk.prepare_insert(model._meta.db_table, rows.slice(start, size))
            with opened.batch():
                insert()
            start += size
            size = _next_size(size, opened.last_batch_seconds)
    if rows.height >= BATCH_ROWS:
        opened.grown_tables.add(model._meta.db_table)


def update_rows(model: type[models.Model], changes: Mapping[int, Mapping[str, Any]]) -> None:
    """Set just the given columns of each row, so that other edits made meanwhile are kept."""
    groups: dict[tuple[str, ...], list[Sequence[Any]]] = {}
    fields = {field.attname: field for field in model._meta.concrete_fields}
    database = connections[connection.alias]  # `connection` is a proxy, and slow in a loop
    for pk, values in changes.items():
        prepared = [fields[name].get_db_prep_save(value, database) for name, value in values.items()]
        groups.setdefault(tuple(values), []).append([*prepared, pk])
    with connection.cursor() as cursor:
        for names, rows in groups.items():
            assignments = ", ".join(f"{bulk.quote(name)} = %s" for name in names)
            cursor.executemany(f"UPDATE {model._meta.db_table} SET {assignments} WHERE id = %s", rows)


def _next_size(size: int, seconds: float) -> int:
    """Size the next batch to take `BATCH_SECONDS`: few commits, but no long wait for a voter."""
    fitting = size * min(2.0, BATCH_SECONDS / max(seconds, 1e-6))
    return int(min(max(fitting, BATCH_ROWS // 2), 10 * BATCH_ROWS))
