"""Serving renditions of photos: the phones' one is made ahead by a job, the others when first asked for."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from django.db.models import Max, QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.utils.cache import add_never_cache_headers
from django.views.decorators.http import require_safe

from citysafe.jobs.registry import Work, finds_due_work, job
from citysafe.models import Job
from citysafe.site.storage import require_photo, viewed_photo
from citysafe.site.views import CACHED_FOR_GOOD, error_body
from models_ml.photos import PhotoError
from scoring.progress import Progress
from survey import files, renditions
from survey.caching import forgets
from survey.models import Image, Study
from survey.models.images import photo_url
from survey.renditions import Rendition

PATH = (
    r"^photos/(?P<key>[0-9a-f]{32})"
    rf"-(?P<width_px>{'|'.join(map(str, renditions.WIDTHS_PX))})"
    rf"\.(?P<format>{'|'.join(renditions.ENCODINGS)})\Z"
)
KIND = "photos.renditions"
FOR_PHONES = renditions.PHONE_PX, "avif"
PHOTOS_PER_JOB = 200  # so that an import, on the same queue, does not wait long
MOST_WAITING = 6  # requests to one web process, so that most of its threads stay free for votes

_encoder = threading.Lock()
_places_in_line = threading.BoundedSemaphore(MOST_WAITING)
_nothing_to_make: dict[int, int] = {}  # by study: the revision at which it had only small photos
forgets(_nothing_to_make)


@require_safe
def serve(_request: HttpRequest, key: str, width_px: str, format: str) -> HttpResponse:
    """Send a rendition, or redirect to the stored photo while too many are waiting to be made."""
    wanted = Rendition(key, int(width_px), format)
    try:
        require_photo(key)
        content = renditions.read_cached(wanted) or _make_unless_busy(wanted)
    except (FileNotFoundError, PhotoError):
        # By the JSON, the voting page tells this from the 404 of a captive portal or a proxy.
        missing = JsonResponse(error_body("not_found", "This photo is missing or damaged."), status=404)
        return _uncached(missing)
    if content is None:
        return _uncached(redirect(photo_url(key)))
    return HttpResponse(content, f"image/{format}", headers=CACHED_FOR_GOOD)


def make_in_turn(wanted: Rendition) -> bytes:
    """Make a rendition, one at a time in this process, unless another request has made it meanwhile."""
    jpeg = viewed_photo(wanted.key)  # outside the lock, since a bucket may be slow
    with _encoder:
        return renditions.read_cached(wanted) or renditions.make(wanted, jpeg)


def _make_unless_busy(wanted: Rendition) -> bytes | None:
    if not _places_in_line.acquire(blocking=False):
        return None
    try:
        return make_in_turn(wanted)
    finally:
        _places_in_line.release()


def _uncached(response: HttpResponse) -> HttpResponse:
    add_never_cache_headers(response)
    return response


@job(KIND, queue="cpu", title="Prepare the photos for phones")
def make_ahead(*, study_id: int, after: int, progress: Progress) -> dict[str, int | None]:
    """Make some missing renditions, from the image after the one with that id. The next job goes on."""
    rows = _large_photos(study_id).filter(pk__gt=after).order_by("pk").values_list("pk", "photo__key")
    wanted = ((pk, Rendition(key, *FOR_PHONES)) for pk, key in rows)
    batch = list(islice((each for each in wanted if not renditions.is_cached(each[1])), PHOTOS_PER_JOB))
    for done, (_, rendition) in enumerate(batch):
        progress("Preparing photos", done / len(batch))
        with suppress(FileNotFoundError, PhotoError):  # voters' browsers report these
            renditions.make(rendition, viewed_photo(rendition.key))
    return {"after": batch[-1][0] if len(batch) == PHOTOS_PER_JOB else None}


@finds_due_work
def due_renditions() -> Iterator[Work]:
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
        if after is None or _nothing_to_make.get(study.pk) == study.images_revision:
            continue
        if _large_photos(study.pk).exists():
            yield Work(KIND, study, {"study_id": study.pk, "after": after}, str(study.pk), stamp)
        else:
            _nothing_to_make[study.pk] = study.images_revision


def _large_photos(study_id: int) -> QuerySet[Image]:
    """The others are encoded too quickly to be worth a job."""
    return Image.objects.filter(study=study_id, photo__width__gt=renditions.THUMBNAIL_PX).showable()
