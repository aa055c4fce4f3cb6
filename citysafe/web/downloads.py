"""Tables as downloads."""

import tempfile

from django.http import FileResponse, StreamingHttpResponse

from survey.tables.writing import Table, find_format, stream_table

IN_MEMORY_BYTES = 2**20


def download(table: Table, name: str, extension: str) -> StreamingHttpResponse:
    """Writes the whole table first, so that a slow reader holds no thread or database connection."""
    file = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115 (the response closes it)
    for chunk in stream_table(table, extension):
        file.write(chunk)
    file.seek(0)
    return as_attachment(FileResponse(file), name, extension)


def as_attachment(response: StreamingHttpResponse, name: str, extension: str) -> StreamingHttpResponse:
    response["Content-Type"] = find_format(extension).content_type
    response["Content-Disposition"] = f'attachment; filename="{name}.{extension}"'
    response["Cache-Control"] = "no-store"
    return response
