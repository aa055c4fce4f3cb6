"""Serving photos to participants and maps, as stored or in a lighter size and format."""

import threading

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.utils.cache import add_never_cache_headers
from django.views.decorators.http import require_safe

from citysafe.features.photos.originals import read_photo, require_photo
from citysafe.web.errors import error_body
from citysafe.web.express import express
from models_ml.photos import PhotoError
from survey.models.images import photo_url
from survey.storage import renditions
from survey.storage.renditions import Rendition

CACHE_FOR_EVER = {"Cache-Control": "public, max-age=31536000, immutable"}
RENDITION_PATH = (
    r"^photos/(?P<key>[0-9a-f]{32})"
    rf"-(?P<width_px>{'|'.join(map(str, renditions.WIDTHS_PX))})"
    rf"\.(?P<format>{'|'.join(renditions.ENCODINGS)})\Z"
)
MOST_WAITING = 6  # for the encoder, in each web process, so that most threads stay free for votes

_encoding_lock = threading.Lock()
_queue_slots = threading.BoundedSemaphore(MOST_WAITING)


@express
@require_safe
def photo(_request: HttpRequest, key: str) -> HttpResponse:
    try:
        content = read_photo(key)
    except FileNotFoundError:
        raise Http404 from None
    return HttpResponse(content, "image/jpeg", headers=CACHE_FOR_EVER)


@require_safe
def rendition(_request: HttpRequest, key: str, width_px: str, format: str) -> HttpResponse:
    """Send a rendition, or redirect to the stored photo while too many are waiting to be made."""
    wanted = Rendition(key, int(width_px), format)
    try:
        require_photo(key)
        content = renditions.read_cached(wanted) or _make_unless_busy(wanted)
    except (FileNotFoundError, PhotoError):
        # JSON, so that the voting page can tell this 404 from a captive portal's or a proxy's.
        missing = JsonResponse(error_body("not_found", "This photo is missing or damaged."), status=404)
        return _uncached(missing)
    if content is None:
        return _uncached(redirect(photo_url(key)))
    return HttpResponse(content, f"image/{format}", headers=CACHE_FOR_EVER)


def make_in_turn(wanted: Rendition) -> bytes:
    """Make a rendition, one at a time in this process, unless another request has made it meanwhile."""
    jpeg = read_photo(wanted.key)  # outside the lock, since a bucket may be slow
    with _encoding_lock:
        return renditions.read_cached(wanted) or renditions.make(wanted, jpeg)


def _make_unless_busy(wanted: Rendition) -> bytes | None:
    if not _queue_slots.acquire(blocking=False):
        return None
    try:
        return make_in_turn(wanted)
    finally:
        _queue_slots.release()


def _uncached(response: HttpResponse) -> HttpResponse:
    add_never_cache_headers(response)
    return response
