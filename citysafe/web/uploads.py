"""Receiving files: how much a request may send, and where its files wait."""

import io
import tempfile
from collections.abc import Callable
from typing import IO, Any, TypeVar

from django.core.files.uploadedfile import UploadedFile
from django.core.files.uploadhandler import FileUploadHandler
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from citysafe.web.errors import error_page

View = TypeVar("View", bound=Callable[..., Any])

ORDINARY_BYTES = 2**20
IN_MEMORY_BYTES = 2**18


def takes_uploads(most_bytes: int) -> Callable[[View], View]:
    def mark(view: View) -> View:
        view.most_bytes = most_bytes  # type: ignore[attr-defined]
        return view

    return mark


class BodyLimit(MiddlewareMixin):
    """Refuses on the stated length, before anything is read."""

    def process_view(self, request: HttpRequest, view: Any, *_: Any) -> HttpResponse | None:
        length = request.META.get("CONTENT_LENGTH") or "0"
        if not length.isdecimal() or int(length) <= ORDINARY_BYTES:
            return None
        limit = getattr(getattr(view, "cls", view), "most_bytes", ORDINARY_BYTES)
        # The API checks access before it reads a body, but a page's CSRF check reads it first.
        if not hasattr(view, "cls") and not request.user.is_authenticated:
            limit = ORDINARY_BYTES
        if int(length) <= limit:
            return None
        return error_page(
            request, 413, "too_large", f"This request is over the limit of {limit // 2**20:,} MB."
        )


class OneSpool(FileUploadHandler):
    """Keeps all the files of a request in one, since thousands would use up the process's descriptors."""

    spool: IO[bytes] | None = None

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        self._spool().write(raw_data)

    def file_complete(self, file_size: int) -> UploadedFile:
        window = _Window(self._spool(), self._spool().tell() - file_size, file_size)
        return UploadedFile(window, self.file_name, self.content_type, file_size)  # type: ignore[arg-type]

    def _spool(self) -> IO[bytes]:
        self.spool = self.spool or tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
        return self.spool


class _Window(io.RawIOBase):
    def __init__(self, spool: IO[bytes], start: int, size: int) -> None:
        self._spool, self._start, self._size, self._at = spool, start, size, 0

    def read(self, size: int | None = -1) -> bytes:
        left = max(0, self._size - self._at)
        self._spool.seek(self._start + self._at)
        content = self._spool.read(left if size is None or size < 0 else min(size, left))
        self._at += len(content)
        return content

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = max(0, offset + (0, self._at, self._size)[whence])
        return self._at

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        self._spool.close()  # Django closes a request's files together, when it ends
        super().close()
