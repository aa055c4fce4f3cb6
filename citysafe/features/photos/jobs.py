"""The job that encodes photos for phones in advance. Other renditions are made on first request."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from django.db.models import Max, QuerySet

from citysafe.features.photos.originals import read_photo
from citysafe.models import Job
from citysafe.runtime.registry import JobRequest, finds_due_work, job
from models_ml.photos import PhotoError
from scoring.base.caching import register_cache
from scoring.base.progress import Progress
from survey.models import Image, Study
from survey.storage import files, renditions
from survey.storage.renditions import Rendition

KIND = "photos.renditions"
FOR_PHONES = renditions.PHONE_PX, "avif"
PHOTOS_PER_JOB = 200  # so that an import, on the same queue, does not wait long

_only_small_photos: dict[int, int] = {}  # study id -> the revision of its images when that was found
register_cache(_only_small_photos)


@job(KIND, queue="cpu", title="Prepare the photos for phones")
def make_ahead(*, study_id: int, after: int, progress: Progress) -> dict[str, int | None]:
    """Make one batch of missing renditions, for images with ids above `after`. The next job continues."""
    rows = _large_photos(study_id).filter(pk__gt=after).order_by("pk").values_list("pk", "photo__key")
    wanted = ((pk, Rendition(key, *FOR_PHONES)) for pk, key in rows)
    batch = list(islice((each for each in wanted if not renditions.is_cached(each[1])), PHOTOS_PER_JOB))
    for done, (_, rendition) in enumerate(batch):
        progress("Preparing photos", done / len(batch))
        with suppress(FileNotFoundError, PhotoError):  # voters' browsers report these
            renditions.make(rendition, read_photo(rendition.key))
    return {"after": batch[-1][0] if len(batch) == PHOTOS_PER_JOB else None}


@finds_due_work
def due_renditions() -> Iterator[JobRequest]:
    if files.is_remote():
        return  # a worker's cache may then be on another machine than the web server's
    latest = Job.objects.filter(kind=KIND).values("study").annotate(last=Max("pk")).values("last")
    done = Job.objects.filter(pk__in=latest, state=Job.State.DONE)
    reached = {
        (study, stamp): result for study, stamp, result in done.values_list("study", "stamp", "result")
    }
    for study in Study.objects.exclude(state=Study.State.CLOSED):
        stamp = str(study.images_revision)
        after = (reached.get((study.pk, stamp)) or {"after": 0})["after"]
        if after is None or _only_small_photos.get(study.pk) == study.images_revision:
            continue
        if _large_photos(study.pk).exists():
            yield JobRequest(KIND, study, {"study_id": study.pk, "after": after}, str(study.pk), stamp)
        else:
            _only_small_photos[study.pk] = study.images_revision


def _large_photos(study_id: int) -> QuerySet[Image]:
    """The images worth encoding in advance. Small ones are quick enough to encode on request."""
    return Image.objects.filter(study=study_id, photo__width__gt=renditions.THUMBNAIL_PX).showable()
