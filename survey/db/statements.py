"""Run a vote's queries, written in SQL because the ORM takes longer to build them than to run them.

On PostgreSQL, the threads that run one statement at the same time share a query.
"""

from typing import Any

from django.db import InterfaceError, OperationalError, connections
from django.db.backends.base.base import BaseDatabaseWrapper

from survey.db.group_commit import GroupCommit

Row = tuple[Any, ...]


class Statement:
    """SQL with `%(name)s` parameters, whose PostgreSQL types are given by name. Its rows come in no order."""

    def __init__(self, sql: str, /, **types: str) -> None:
        self._sql, self._parameters = sql, list(types)
        arrays = ", ".join(f"%s::{kind}[]" for kind in types.values())
        # OFFSET keeps the planner from joining the parameters to whole tables.
        self._for_many = f"""
            SELECT asked.place, found.*
            FROM unnest({arrays}) WITH ORDINALITY AS asked({", ".join(types)}, place),
                 LATERAL ({sql % {parameter: f"asked.{parameter}" for parameter in types}} OFFSET 0) found
        """
        self._batches = GroupCommit(self._rows_for_many)

    def rows(self, **values: Any) -> list[Row]:
        database = connections["default"]
        database.health_check_done = True  # a read that fails reconnects, which saves this round trip
        if database.vendor == "postgresql":
            # A transaction must see its own writes, and show them to no other thread.
            return (
                self._rows_for_many([values])[0] if database.in_atomic_block else self._batches.submit(values)
            )
        with database.cursor() as cursor:
            return cursor.execute(self._sql, values).fetchall()

    def _rows_for_many(self, batch: list[dict[str, Any]]) -> list[list[Row]]:
        database = connections["default"]
        arrays = [[values[parameter] for values in batch] for parameter in self._parameters]
        was_open = database.connection is not None
        try:
            rows = self._read(database, arrays)
        except (OperationalError, InterfaceError):
            if not was_open or database.is_usable():
                raise
            database.close()
            rows = self._read(database, arrays)
        answers: list[list[Row]] = [[] for _ in batch]
        for row in rows:
            answers[row[0] - 1].append(row[1:])
        return answers

    def _read(self, database: BaseDatabaseWrapper, arrays: list[list[Any]]) -> list[Row]:
        with database.cursor() as cursor:
            cursor.execute(self._for_many, arrays)
            return cursor.fetchall()
