from collections.abc import Iterator
from typing import Any

from django.http import StreamingHttpResponse

from citysafe.exports import export_table
from citysafe.serving.exporting import stream_from_process
from survey.models import Study, Vote
from survey.tables.writing import Table, find_format, stream_table

MOST_ROWS_IN_PLACE = 25_000  # these take less time than a process takes to start


def download(table: Table, name: str, extension: str) -> StreamingHttpResponse:
    return _attachment(stream_table(table, extension), name, extension)


def download_export(study: Study, kind: str, extension: str, **choice: Any) -> StreamingHttpResponse:
    table = export_table(study, kind, **choice)  # it reads no rows yet, but refuses a wrong choice
    rows = Vote.objects.filter(question__study=study) if kind in ("votes", "voters") else study.images.all()
    if rows[MOST_ROWS_IN_PLACE:].exists():
        chunks = stream_from_process(study.slug, kind, extension, choice)
    else:
        chunks = stream_table(table, extension)
    return _attachment(chunks, f"{study.slug}-{kind}", extension)


def _attachment(chunks: Iterator[bytes], name: str, extension: str) -> StreamingHttpResponse:
    headers = {
        "Content-Disposition": f'attachment; filename="{name}.{extension}"',
        "Cache-Control": "no-store",
    }
    return StreamingHttpResponse(chunks, find_format(extension).content_type, headers=headers)
