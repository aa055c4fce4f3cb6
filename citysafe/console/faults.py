"""Lets a page go on when one part of it cannot, so that its forms, and what was typed in them, remain."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib import messages
from django.http import HttpRequest

from scoring.errors import InputError
from survey.files import StorageError


@contextmanager
def shown_as_message(request: HttpRequest) -> Iterator[None]:
    """Turns a refusal, or a stored file that cannot be read, into an error message on the page."""
    try:
        yield
    except (InputError, StorageError) as error:
        messages.error(request, str(error))
