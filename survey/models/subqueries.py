"""A subquery that stays quick on PostgreSQL however many ids it gives."""

from typing import Any

from django.db.models import Subquery


class AlwaysHashed(Subquery):
    """For the right side of an `IN` that cannot become a join, as under `OR`, `CASE` or `FILTER`.

    PostgreSQL hashes such a list only while it expects it to fit `work_mem`: about 260,000 ids by default.
    Past that it reads the whole list for each row. It expects any array to be short.
    """

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        return self.as_sql(compiler, connection, template="(SELECT unnest(ARRAY(%(subquery)s)))")
