"""Limits the size of request bodies, and holds uploaded files while a request runs."""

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
    """Let a view receive bodies of up to this size. An API view sets `most_bytes` instead."""

    def mark(view: View) -> View:
        view.most_bytes = most_bytes  # type: ignore[attr-defined]
        return view

    return mark


class BodyLimit(MiddlewareMixin):
    """Refuses a body that is too large by its Content-Length, before any of it is read."""

    def process_view(self, request: HttpRequest, view: Any, *_: Any) -> HttpResponse | None:
        length = request.META.get("CONTENT_LENGTH") or "0"
        if not length.isdecimal() or int(length) <= ORDINARY_BYTES:
            return None
        limit = getattr(getattr(view, "cls", view), "most_bytes", ORDINARY_BYTES)
        # A page's CSRF check reads the body before any access check, so anonymous users get the small limit.
        if not hasattr(view, "cls") and not request.user.is_authenticated:
            limit = ORDINARY_BYTES
        if int(length) <= limit:
            return None
        return error_page(
            request, 413, "too_large", f"This request is over the limit of {limit // 2**20:,} MB."
        )


class SharedSpoolHandler(FileUploadHandler):
    """Keeps all the files of a request in one anonymous temporary file.

    Django's handler opens a named file for each. A batch of 10,000 photos would then use up the descriptors
    that voters' connections need, and a killed process would leave personal uploads on the disk.
    """

    spool: IO[bytes] | None = None

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        self._spool().write(raw_data)

    def file_complete(self, file_size: int) -> UploadedFile:
        part = _Slice(self._spool(), self._spool().tell() - file_size, file_size)
        return UploadedFile(part, self.file_name, self.content_type, file_size)  # type: ignore[arg-type]

    def _spool(self) -> IO[bytes]:
        self.spool = self.spool or tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
        return self.spool


class _Slice(io.RawIOBase):
    """One uploaded file: a read-only range of the shared spool."""

    def __init__(self, spool: IO[bytes], start: int, size: int) -> None:
        self._spool, self._start, self._size, self._position = spool, start, size, 0

    def read(self, size: int | None = -1) -> bytes:
        left = max(0, self._size - self._position)
        self._spool.seek(self._start + self._position)
        content = self._spool.read(left if size is None or size < 0 else min(size, left))
        self._position += len(content)
        return content

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        self._spool.close()  # Django closes a request's files together, when it ends
        super().close()
