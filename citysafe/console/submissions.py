"""Makes a form take effect once, however often a reload or a double click sends it.

Django masks the CSRF token afresh for each page that it renders, so the token is also a one-time form key
that no form can lack. A POST with the same token, address and values as an earlier one is a repeat, and gets
the earlier one's redirect and messages. A view must therefore redirect whenever it has changed something.
"""

import json
import time
from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from typing import Any, cast

from django.conf import settings
from django.contrib import messages
from django.contrib.messages.storage.base import BaseStorage
from django.http import HttpRequest, HttpResponseBase, HttpResponseRedirect
from django.utils import timezone
from django.utils.crypto import salted_hmac

from citysafe.models import Submission
from citysafe.web.errors import error_page

View = Callable[..., HttpResponseBase]

FORM_KEY = "csrfmiddlewaretoken"
REMEMBERED_FOR = timedelta(days=1)
WAIT_SECONDS, POLL_SECONDS = 20, 0.05
UNFINISHED = (
    "This form was sent before, and the server has not finished with it. Nothing was done a second time. "
    "Open the page again in a moment to see the result."
)


def submitted_once(view: View) -> View:
    """Run the view only for the first of identical POSTs. The others wait for it, and get its reply."""

    @wraps(view)
    def guard(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if not _has_form_key(request):
            return view(request, *args, **kwargs)
        Submission.objects.filter(created_at__lt=timezone.now() - REMEMBERED_FOR).delete()
        while True:  # the primary key decides which of two simultaneous requests is the first
            submission, is_first = Submission.objects.get_or_create(digest=_digest(request))
            if is_first:
                break
            if reply := earlier_reply(request):
                return reply
        shown_before, response = len(_pending_messages(request)), None
        try:
            return (response := view(request, *args, **kwargs))
        finally:
            _store_reply(submission, response, _pending_messages(request)[shown_before:])

    return guard


def earlier_reply(request: HttpRequest) -> HttpResponseBase | None:
    """The reply to an earlier, identical POST that took effect. Waits for one that is still running."""
    deadline = time.monotonic() + WAIT_SECONDS
    while _has_form_key(request) and (earlier := Submission.objects.filter(pk=_digest(request)).first()):
        if earlier.location or time.monotonic() > deadline:
            return _replay(request, earlier)
        time.sleep(POLL_SECONDS)
    return None


def _has_form_key(request: HttpRequest) -> bool:
    """Whether the POST has a per-page token. The bare cookie passes the CSRF check too, but never varies."""
    key = request.POST.get(FORM_KEY)
    return bool(key) and key != request.COOKIES.get(settings.CSRF_COOKIE_NAME)


def _digest(request: HttpRequest) -> str:
    uploads = [(file.name, file.size) for _, files in request.FILES.lists() for file in files]
    content = json.dumps([request.get_full_path(), sorted(request.POST.lists()), uploads])
    return salted_hmac("submission", content, algorithm="sha256").hexdigest()


def _store_reply(
    submission: Submission, response: HttpResponseBase | None, new_messages: list[list[Any]]
) -> None:
    """Store the redirect for repeats. Forget a form that changed nothing, so that it can be sent again."""
    if isinstance(response, HttpResponseRedirect) and all(
        level < messages.ERROR for level, _ in new_messages
    ):
        submission.location, submission.messages = response.url, new_messages
        submission.save()
    else:
        submission.delete()


def _replay(request: HttpRequest, submission: Submission) -> HttpResponseBase:
    if not submission.location:
        return error_page(request, 409, "unfinished", UNFINISHED)
    pending = _pending_messages(request)
    for message in submission.messages:
        if message not in pending:
            messages.add_message(request, *message)
    return HttpResponseRedirect(submission.location)


def _pending_messages(request: HttpRequest) -> list[list[Any]]:
    """The level and text of each message that has yet to be shown, without marking them as shown."""
    storage = cast(BaseStorage, messages.get_messages(request))
    was_used = storage.used
    pending = [[message.level, str(message)] for message in storage]
    storage.used = was_used
    return pending
