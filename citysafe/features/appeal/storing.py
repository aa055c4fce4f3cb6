"""Storing a study's events and its latest ranking."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path

from django.db import IntegrityError, transaction

from citysafe.features.appeal import ranking, traces
from citysafe.features.appeal.candidates import Candidates
from citysafe.features.appeal.columns import DEFAULT_OPTIONS, ReadOptions
from citysafe.features.appeal.event_features import read_events
from citysafe.features.appeal.people import add_people
from citysafe.features.embeddings.workspace import workspace
from citysafe.features.scores.outdated import Versions
from citysafe.models.appeal import AppealRanking, TraceEvents
from models_ml.appeal.charts import event_figures
from models_ml.contract import no_progress
from scoring.base.errors import InputError
from scoring.base.progress import Progress
from scoring.base.wording import Summary, counted
from survey.models import Study
from survey.storage import files
from survey.tables.writing import stream_table

CHANGED = "The study's events changed meanwhile, so nothing was saved. Try again."


def import_traces(
    study: Study,
    path: Path,
    *,
    photo_table: Path | None = None,
    reading: ReadOptions = DEFAULT_OPTIONS,
    replace: bool = False,
    progress: Progress = no_progress,
) -> Summary:
    """Add traces' events to the study's, or `replace` them. Any ranking is kept, marked out of date."""
    found = traces.read_events(path, photo_table, reading, progress)
    progress("Saving events", 1)
    old = TraceEvents.objects.filter(study=study).first()
    kept = (read_events(old), old.people) if old and not replace else None
    events, known, notes = add_people(study, kept, found)
    summary, figures = traces.describe(events), [asdict(figure) for figure in event_figures(events)]
    with _publishing(files.save_arrays(files.new_name("events", ".npz"), vars(events))) as file:
        fields = {"file": file, "summary": summary, "figures": figures, "people": known}
        if old is None:
            TraceEvents.objects.create(study=study, **fields)
        elif TraceEvents.objects.filter(file=old.file).update(**fields):
            transaction.on_commit(partial(files.delete, old.file))
        else:
            raise InputError(CHANGED)
    if AppealRanking.objects.filter(events__study=study).exists():
        notes.append("The ranking is kept, marked as out of date. Rank the photos again to use these traces.")
    text = f"Read {counted(found.points, 'point')}. The study has {summary}."
    return Summary(text, [*found.notes, *notes])


def events_of(study: Study) -> TraceEvents:
    if stored := TraceEvents.objects.filter(study=study).first():
        return stored
    raise InputError("This study has no events yet. Import traces first.")


def rank_and_keep(
    stored: TraceEvents, photos: Candidates, progress: Progress = no_progress, inputs: Versions | None = None
) -> Summary:
    """Rank the photos and replace the stored ranking. `inputs` records its inputs other than the traces."""
    inputs = {**(inputs or {}), "traces": stored.file}
    ranked = ranking.rank_photos(read_events(stored), photos, workspace(progress))
    figures = [asdict(figure) for figure in ranking.figures_of(ranked, workspace(progress))]
    notes, table = ranking.notes_on(ranked), io.BytesIO(b"".join(stream_table(ranked.table(), "csv")))
    with _publishing(files.save(files.new_name("appeal", ".csv"), table)) as file:
        if not TraceEvents.objects.select_for_update().filter(file=stored.file).values_list("pk"):
            raise InputError(CHANGED)
        AppealRanking.objects.filter(events=stored).delete()
        AppealRanking.objects.create(
            events=stored, file=file, summary=ranked.summary, notes=notes, figures=figures, inputs=inputs
        )
    return Summary(ranked.summary, notes)


@contextmanager
def _publishing(file: str) -> Iterator[str]:
    """Open a transaction for a new file's row, and delete the file if that fails."""
    try:
        with files.deleted_on_failure(file), transaction.atomic():
            yield file
    except IntegrityError as error:
        raise InputError(CHANGED) from error
