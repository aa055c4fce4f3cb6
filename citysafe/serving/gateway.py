"""From Granian's own interface, RSGI, to Django.

Granian's WSGI interface lets a client's `X_Forwarded_For` overwrite the proxy's `X-Forwarded-For`, and waits
for ever on a phone that loses its signal in mid-request.
"""

import io
import logging
import re
from collections.abc import Callable
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from django.core.handlers.wsgi import WSGIHandler

logger = logging.getLogger(__name__)

SILENCE_SECONDS = 60
WITHOUT_PREFIX = ("CONTENT_TYPE", "CONTENT_LENGTH")
BOUNDARY = re.compile(r';\s*boundary\s*=\s*("[^"]*"|[^;]*)', re.IGNORECASE)


class ClientGoneError(OSError):
    def __init__(self) -> None:
        super().__init__("The client left, or fell silent.")


class Gateway:
    def __init__(self, django: WSGIHandler) -> None:
        self._django = django

    def __call__(self, scope: Any, protocol: Any) -> None:
        exchange = protocol._inner  # with callbacks, since the blocking calls have no time limit
        headers: list[tuple[str, str]] = []
        response: Any = self._django(_environ(scope, exchange), lambda _, given: headers.extend(given))  # type: ignore[arg-type]
        try:
            if response.streaming:
                _stream(response, exchange.writer(response.status_code, headers))
            else:
                exchange.write_bytes(response.status_code, headers, response.content)
        finally:
            response.close()


def _environ(scope: Any, exchange: Any) -> dict[str, Any]:
    environ = {
        "REQUEST_METHOD": scope.method,
        "PATH_INFO": scope.path.encode().decode("latin-1"),
        "QUERY_STRING": scope.query_string.encode().decode("latin-1"),
        "REMOTE_ADDR": scope.client.rpartition(":")[0].strip("[]"),
        "SERVER_NAME": "localhost",
        "SERVER_PORT": "80",
        "wsgi.url_scheme": "http",
        "wsgi.input": io.BufferedReader(_Body(exchange)),
    }
    for name, value in scope.headers.items():
        if "_" not in name:
            key = name.upper().replace("-", "_")
            key = key if key in WITHOUT_PREFIX else f"HTTP_{key}"
            separator = "; " if name == "cookie" else ","
            environ[key] = environ[key] + separator + value if key in environ else value
    if "HTTP_COOKIE" not in environ and "cookie" in scope.headers:  # Granian gives no such header's value
        logger.warning("Cookies were lost, since one has letters outside ASCII. See docs/https.md.")
    if ";" in (stated := environ.get("CONTENT_TYPE", "")):
        # Django decodes a request by any codec that is named here, and fails on many. All are read as UTF-8.
        boundary = BOUNDARY.search(stated)
        environ["CONTENT_TYPE"] = stated.partition(";")[0] + (boundary[0] if boundary else "")
    return environ


class _Body(io.RawIOBase):
    def __init__(self, exchange: Any) -> None:
        self._exchange, self._reader = exchange, None
        self._chunk, self._is_last = memoryview(b""), False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._chunk and not self._is_last:
            self._reader = reader = self._reader or self._exchange.reader()
            self._is_last = True  # after a failure, too
            chunk, self._is_last = _wait(reader.read)
            self._chunk = memoryview(chunk)
        part, self._chunk = self._chunk[: len(buffer)], self._chunk[len(buffer) :]
        buffer[: len(part)] = part
        return len(part)


def _stream(response: Any, writer: Any) -> None:
    """A failure breaks the connection off, so that half a file never passes for a whole one."""
    try:
        for chunk in response:
            _wait(partial(writer.write_bytes, chunk))
    except Exception as error:
        writer.abort()
        if not isinstance(error, ClientGoneError):
            logger.exception("A download failed")


def _wait(start: Callable[[Callable[..., None], Callable[[], None]], Any]) -> Any:
    """Starts a read or a write, and gives what it reports."""
    outcomes: SimpleQueue[Any] = SimpleQueue()
    pending = start(lambda *outcome: outcomes.put(outcome), lambda: outcomes.put(None))
    try:
        outcome = outcomes.get(timeout=SILENCE_SECONDS) if pending or not outcomes.empty() else ()
    except Empty:
        pending()  # calls it off
        outcome = None
    if outcome is None:
        raise ClientGoneError
    return outcome
