"""A vote's reads. The ORM takes longer to build them, and PostgreSQL to plan them, than to run."""

import re
from collections import Counter
from typing import Any
from weakref import WeakKeyDictionary

from django.db import InterfaceError, OperationalError, connections
from django.db.backends.base.base import BaseDatabaseWrapper

# A plan made while a table was nearly empty reads all of it, and would until the next ANALYZE.
RUNS_OF_A_PLAN = 200

_runs: WeakKeyDictionary[Any, Counter[str]] = WeakKeyDictionary()  # on each connection


class Statement:
    """SQL with `%(name)s` parameters."""

    def __init__(self, name: str, sql: str) -> None:
        self._name, self._sql = name, sql
        parameters = list(dict.fromkeys(re.findall(r"%\((\w+)\)s", sql)))
        numbered = sql % {parameter: f"${place}" for place, parameter in enumerate(parameters, 1)}
        self._prepare = f"PREPARE {name} AS {numbered}"
        self._execute = f"EXECUTE {name} ({', '.join(f'%({parameter})s' for parameter in parameters)})"

    def rows(self, **values: Any) -> list[tuple[Any, ...]]:
        """A read is its own health check, which spares each request a round trip."""
        database = connections["default"]
        database.health_check_done = True
        was_open = database.connection is not None
        try:
            return self._read(database, values)
        except (OperationalError, InterfaceError):
            if not was_open or database.is_usable():
                raise
            database.close()
            return self._read(database, values)

    def _read(self, database: BaseDatabaseWrapper, values: dict[str, Any]) -> list[tuple[Any, ...]]:
        with database.cursor() as cursor:
            cursor.execute(self._prepared(database) if _keeps_a_session(database) else self._sql, values)
            return cursor.fetchall()

    def _prepared(self, database: BaseDatabaseWrapper) -> str:
        runs = _runs.get(database.connection) or _runs.setdefault(database.connection, Counter())
        if runs[self._name] % RUNS_OF_A_PLAN == 0:
            with database.wrap_database_errors, database.connection.cursor() as cursor:
                cursor.execute("DISCARD PLANS" if runs[self._name] else self._prepare)
        runs[self._name] += 1
        return self._execute


def _keeps_a_session(database: BaseDatabaseWrapper) -> bool:
    """Not behind a pooler that shares sessions, for which Django has this setting."""
    return database.vendor == "postgresql" and not database.settings_dict.get("DISABLE_SERVER_SIDE_CURSORS")
