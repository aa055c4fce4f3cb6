"""The jobs that make releases for the console, and delete those that are old or hold erased votes."""

import tempfile
from datetime import timedelta

from django.db.models import Count
from django.utils import timezone

from citysafe.features.scores.outdated import erasures_of
from citysafe.models import Job, Release
from citysafe.runtime.queue import enqueue
from citysafe.runtime.registry import JobRequest, cleanup_task, job
from scoring.base.progress import Progress
from survey.importing.batches import scratch_folder
from survey.models import Erasure, Study
from survey.storage import files

KIND = "release.make"
KEEP = 5
ABANDONED_AFTER = timedelta(days=1)


def request_release(study: Study) -> Job:
    return enqueue(JobRequest(KIND, study, {"study_id": study.pk}, str(study.pk)))


@job(KIND, queue="cpu", title="Make a release")
def make_release(*, study_id: int, progress: Progress) -> dict[str, str]:
    from citysafe.features.releases.writing import write_release

    study = Study.objects.get(pk=study_id)
    with tempfile.TemporaryFile(dir=scratch_folder()) as packed:
        written = write_release(study, packed, progress)
        release = study.releases.create(
            file=files.new_name("releases", ".zip"),
            inputs=written.inputs,
            last_vote_id=written.last_vote_id,
            created_at=written.read_at,
            votes=written.votes,
            size=packed.tell(),
            methods=written.settings["methods"],
        )
        files.save(release.file, packed)
    if not study.releases.filter(pk=release.pk).update(complete=True):  # the study was deleted meanwhile
        files.delete(release.file)
    return {"summary": f"Made a release of {release.votes:,} votes."}


def available_releases(study: Study) -> list[Release]:
    """The newest releases that hold no erased votes. They may be out of date."""
    stored = study.releases.filter(complete=True).order_by("-pk")
    counts = {f"in_{release.pk}": Count("pk", filter=erasures_of(release)) for release in stored}
    erased = Erasure.objects.filter(question__study=study).aggregate(**counts)
    return [release for release in stored if not erased[f"in_{release.pk}"]][:KEEP]


@cleanup_task
def delete_old_releases() -> None:
    Release.objects.filter(complete=False, created_at__lt=timezone.now() - ABANDONED_AFTER).delete()
    for study in Study.objects.filter(releases__complete=True).distinct():
        stored = set(study.releases.filter(complete=True).values_list("pk", flat=True))
        study.releases.filter(pk__in=stored - {release.pk for release in available_releases(study)}).delete()
