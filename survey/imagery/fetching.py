"""An HTTP client for outside services, with a rate limit, size limits and checks on the links it follows."""

import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NoReturn, TypeVar

import httpx

from models_ml.photos import MAX_BYTES
from scoring.base.http import (
    RetryPolicy,
    ServiceError,
    TransientError,
    check_address,
    client,
    raise_for_status,
    read_capped,
    with_retries,
)
from survey.imagery.private_addresses import require_public

Result = TypeVar("Result")

RETRY_POLICY = RetryPolicy(attempts=5, timeout_s=40)  # Panoramax gives a query 30 s
MAX_JSON_BYTES = 16 * 2**20
MAX_REDIRECTS = 5
MAX_REPLY_S = 180


@dataclass(frozen=True)
class Reply:
    """A response that has been read whole."""

    server: str  # as messages name it
    status: int
    headers: httpx.Headers = field(repr=False)
    content: bytes = field(repr=False)

    @cached_property
    def body(self) -> dict[str, Any]:
        """The JSON object in the reply, or {} if there is none."""
        try:
            body = json.loads(self.content)
        except (ValueError, RecursionError):
            return {}
        return body if isinstance(body, dict) else {}

    def listed(self, name: str) -> list[Any]:
        """Return the list under `name` in a successful reply, or else raise."""
        if self.status != 200 or not isinstance(self.body.get(name), list):
            self.reject()
        return self.body[name]

    def photo(self) -> bytes:
        return self.content if self.status == 200 else self.reject()

    def reject(self) -> NoReturn:
        """Raise the error that fits an unusable reply: a `TransientError` if a retry may help."""
        if self.status == 200:
            raise TransientError("gave an answer of another kind than expected")
        raise_for_status(self.server, self.status, self.headers)


class Fetcher:
    """Makes one request at a time. Only the host and port of `base` may be private, or receive `secrets`."""

    def __init__(self, service: str, base: str, per_second: float, secrets: Mapping[str, str] = {}) -> None:
        self._service, self._secrets = service, secrets
        self._base = check_address(service, base)
        self._gap_s, self._next_at = 1 / per_second, 0.0

    def address(self, path: str, **query: Any) -> httpx.URL:
        return self._base.copy_with(path=self._base.path.rstrip("/") + path).copy_merge_params(query)

    def ask(self, url: httpx.URL, read: Callable[[Reply], Result], limit: int = MAX_JSON_BYTES) -> Result:
        """GET a URL and pass the reply, whatever its status, to `read`. A `TransientError` there retries."""
        server = f"The {self._service} server at {url.netloc.decode()}"
        return with_retries(server, RETRY_POLICY, lambda: read(self._get(server, url, limit)))

    def download(self, link: str, read: Callable[[Reply], bytes] = Reply.photo) -> bytes:
        return self.ask(self.follow(link), read, MAX_BYTES)

    def follow(self, link: str, start: httpx.URL | None = None) -> httpx.URL:
        """Resolve a link from a reply, refusing anything but an HTTP or HTTPS address."""
        try:
            url = (start or self._base).join(link)
            if url.scheme in ("http", "https") and url.host and 0 <= (url.port or 0) < 2**16:
                return url
        except (httpx.InvalidURL, ValueError):
            pass
        raise ServiceError(f"{self._service} gave a link that is no web address.")

    def _get(self, server: str, url: httpx.URL, limit: int) -> Reply:
        for _ in range(MAX_REDIRECTS + 1):
            reply = self._get_once(server, url, limit)
            if not (300 <= reply.status < 400 and "Location" in reply.headers):
                return reply
            url = self.follow(reply.headers["Location"], url)
        raise ServiceError(f"{server} redirects in circles. Check its address.")

    def _get_once(self, server: str, url: httpx.URL, limit: int) -> Reply:
        ours = (url.scheme, url.netloc) == (self._base.scheme, self._base.netloc)
        guard = {} if ours else {"trace": require_public(url)}
        # Uncompressed, so that the cap holds for memory too.
        headers = {"Accept-Encoding": "identity", **(self._secrets if ours else {})}
        time.sleep(max(0.0, self._next_at - time.monotonic()))
        self._next_at = time.monotonic() + self._gap_s
        options: dict[str, Any] = {"headers": headers, "timeout": RETRY_POLICY.timeout_s, "extensions": guard}
        try:
            with client().stream("GET", url, **options) as response:
                content = read_capped(server, response.iter_raw(), limit, MAX_REPLY_S)
                return Reply(server, response.status_code, response.headers, content)
        except (httpx.InvalidURL, UnicodeError):  # httpx parses a redirect even if it does not follow it
            raise ServiceError(f"{server} redirects to what is no web address.") from None
