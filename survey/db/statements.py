"""Running a query that is written in SQL, for paths on which building it with the ORM is too slow."""

from typing import Any

from django.db import connection

Row = tuple[Any, ...]


def fetch_rows(sql: str, **parameters: Any) -> list[Row]:
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return cursor.fetchall()
