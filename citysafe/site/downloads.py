"""Tables as downloads."""

import tempfile
from typing import Any

from django.http import FileResponse, StreamingHttpResponse

from citysafe.exports import export_table, why_scores_are_outdated
from citysafe.serving.exporting import ExportProcess
from survey.models import Study, Vote
from survey.tables.writing import Table, find_format, stream_table

MOST_ROWS_IN_PLACE = 25_000  # these take less time than a process takes to start
IN_MEMORY_BYTES = 2**20


def download(table: Table, name: str, extension: str) -> StreamingHttpResponse:
    """Writes the whole table first, so that a slow reader holds no thread or database connection."""
    file = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115 (the response closes it)
    for chunk in stream_table(table, extension):
        file.write(chunk)
    file.seek(0)
    return _as_attachment(FileResponse(file), name, extension)


def download_export(study: Study, kind: str, extension: str, **choice: Any) -> StreamingHttpResponse:
    table = export_table(study, kind, **choice)  # it reads no rows yet, but refuses a wrong choice
    rows = Vote.objects.filter(question__study=study) if kind in ("votes", "voters") else study.images.all()
    name = f"{study.slug}-{kind}"
    if not rows[MOST_ROWS_IN_PLACE:].exists():
        response = download(table, name, extension)
    else:
        find_format(extension)  # refuses a wrong one before a process starts
        process = ExportProcess(study.slug, kind, extension, choice)
        response = _as_attachment(StreamingHttpResponse(process), name, extension)
    if kind == "scores":
        question = study.question(choice.get("question_key"))
        if why := why_scores_are_outdated(question, choice.get("run_id")):
            response["CitySAFE-Outdated"] = why
    return response


def _as_attachment(response: StreamingHttpResponse, name: str, extension: str) -> StreamingHttpResponse:
    response["Content-Type"] = find_format(extension).content_type
    response["Content-Disposition"] = f'attachment; filename="{name}.{extension}"'
    response["Cache-Control"] = "no-store"
    return response
