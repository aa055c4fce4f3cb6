"""Reading many rows in short queries, so that a slow reader holds no lock and no snapshot."""

from collections.abc import Iterator
from typing import Any

from django.db.models import F, Func, IntegerField, Max, Min, Q, QuerySet, Subquery

from survey.models import Study

PAGE_ROWS = 10_000


def read_pages(
    study: Study, rows: QuerySet[Any], owner: str, owner_ids: list[int], *fields: Any
) -> Iterator[list[tuple[Any, ...]]]:
    """The `fields` of the published rows whose `owner` is among `owner_ids`, in order of arrival.

    Rows that arrive after the first page is asked for are left out, and so is the whole of an import that
    is published after it.
    """
    last_import = study.imports.filter(published=True).aggregate(last=Max("pk"))["last"] or 0
    owned = rows.model.objects.filter(**{f"{owner}__in": owner_ids})
    ends = owned.aggregate(first=Min("pk", default=1), last=Max("pk", default=0))
    # The sum hides the owner's index, through which SQLite would sort all the rows again for every page.
    rows = rows.alias(owner_id=F(owner) + 0).filter(
        Q(origin=None) | Q(origin__lte=last_import), owner_id__in=owner_ids, pk__lte=ends["last"]
    )
    start = ends["first"]
    while page := list(rows.filter(pk__gte=start).order_by("pk").values_list("pk", *fields)[:PAGE_ROWS]):
        yield [row[1:] for row in page]
        start = page[-1][0] + 1


def count_of(rows: QuerySet[Any]) -> Subquery:
    """For each row of a page in turn, where a join would group the whole table."""
    return Subquery(rows.values(total=Func("pk", function="COUNT")), output_field=IntegerField())
