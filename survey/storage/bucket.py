"""Storage in an S3-compatible bucket, with one request for each read or write.

It does not build on django-storages, in which every method used here would need replacing or wrapping. That
takes a missing bucket for a missing file, downloads lazily so that errors reach the reader, makes a client
for each thread, and has one set of timeouts.
"""

import os
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import (
    BotoCoreError,
    ClientError,
    ConnectionError,
    HTTPClientError,
    IncompleteReadError,
)
from django.conf import settings
from django.core.files import File
from django.core.files.storage import Storage

from survey.storage.files import StorageError, StorageSettingsError

# Seconds to connect, seconds of silence, and attempts.
LONG_TIMEOUTS, SHORT_TIMEOUTS = (5, 20, 4), (1, 2, 2)
PROBE_SECONDS = 1.0
IN_MEMORY_BYTES = 8 * 2**20  # a larger file is fetched to disk, and sent in parts
CONNECTIONS = 32
MISSING_CODES = ("NoSuchKey", "404")
TRANSIENT_STATUSES = (408, 429)


class Bucket(Storage):
    """Web processes and the predictor use short timeouts and a circuit breaker. Workers wait and retry."""

    def __init__(
        self,
        *,
        bucket: str,
        prefix: str = "",
        endpoint_url: str | None = None,
        region_name: str | None = None,
        addressing_style: str = "auto",
    ) -> None:
        self._bucket, self._prefix = bucket, f"{prefix}/" if prefix else ""
        self._endpoint = {"endpoint_url": endpoint_url, "region_name": region_name}
        self._addressing_style = addressing_style
        self._fails_fast = settings.ROLE in ("web", "inference")
        self._clients: dict[tuple[int, bool], Any] = {}
        self._client_lock, self._circuit_open = threading.Lock(), threading.Lock()

    def check(self) -> None:
        with self._translated_errors():
            self._client(fail_fast=True).list_objects_v2(Bucket=self._bucket, Prefix=self._prefix, MaxKeys=1)

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name

    def _open(self, name: str, mode: str = "rb") -> File:
        """Download the whole file into an anonymous one, so that any error is raised here, not on reading."""
        fetched = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES, dir=str(settings.CACHE_DIR))  # noqa: SIM115
        try:
            with (
                self._request(name) as client,
                closing(client.get_object(**self._location(name))["Body"]) as body,
            ):
                shutil.copyfileobj(body, fetched)
        except BaseException:
            fetched.close()
            raise
        fetched.seek(0)
        return File(fetched, name)

    def _save(self, name: str, content: File) -> str:
        size = content.seek(0, os.SEEK_END)
        content.seek(0)
        with self._request(name, is_write=True) as client:
            if size <= IN_MEMORY_BYTES:
                client.put_object(Body=content.read(), **self._location(name))
            else:
                client.upload_fileobj(content, **self._location(name))
        return name

    def delete(self, name: str) -> None:
        with suppress(FileNotFoundError), self._request(name) as client:
            client.delete_object(**self._location(name))

    def exists(self, name: str) -> bool:
        with suppress(FileNotFoundError):
            return bool(self._head(name))
        return False

    def size(self, name: str) -> int:
        return self._head(name)["ContentLength"]

    def listdir(self, path: str) -> tuple[list[str], list[str]]:
        start = self._prefix + (f"{path.strip('/')}/" if path.strip("/") else "")
        folders, names = [], []
        with self._request(path) as client:
            pages = client.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self._bucket, Prefix=start, Delimiter="/"):
                folders += [each["Prefix"][len(start) : -1] for each in page.get("CommonPrefixes", ())]
                names += [each["Key"][len(start) :] for each in page.get("Contents", ())]
        return folders, [name for name in names if name]  # some tools mark a folder with an empty file

    def _head(self, name: str) -> dict[str, Any]:
        with self._request(name) as client:
            return client.head_object(**self._location(name))

    def _location(self, name: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": self._prefix + name}

    @contextmanager
    def _request(self, name: str, *, is_write: bool = False) -> Iterator[Any]:
        """Yield a client. An outage opens the circuit, and calls then fail at once until a probe succeeds."""
        if self._circuit_open.locked():
            raise StorageError(f"The bucket {self._bucket} does not answer.")
        try:
            with self._translated_errors(name):
                yield self._client(fail_fast=self._fails_fast and not is_write)
        except StorageSettingsError:
            raise
        except StorageError:
            if self._fails_fast and self._circuit_open.acquire(blocking=False):
                threading.Thread(target=self._close_circuit_when_back, daemon=True).start()
            raise

    def _close_circuit_when_back(self) -> None:
        try:
            while not self._answers():
                time.sleep(PROBE_SECONDS)
        finally:
            self._circuit_open.release()

    def _answers(self) -> bool:
        try:
            self.check()
        except StorageError as error:
            return isinstance(error, StorageSettingsError)
        return True

    @contextmanager
    def _translated_errors(self, name: str = "") -> Iterator[None]:
        """Raise our errors for boto's. A missing bucket is no missing file, which callers would rebuild."""
        advice = "Check CITYSAFE_STORAGE_URL, and the AWS_ credentials and their rights."
        try:
            yield
        except ClientError as error:
            code = error.response["Error"].get("Code")
            status = error.response["ResponseMetadata"]["HTTPStatusCode"]
            if name and code in MISSING_CODES:
                raise FileNotFoundError(f"The stored file {name} is missing.") from error
            if status >= 500 or status in TRANSIENT_STATUSES:
                raise StorageError(f"The bucket {self._bucket} is failing ({code}).") from error
            raise StorageSettingsError(f"The bucket {self._bucket} is refused ({code}). {advice}") from error
        except (ConnectionError, HTTPClientError, IncompleteReadError) as error:
            cause = type(error).__name__  # not its text, which names the file
            raise StorageError(f"The bucket {self._bucket} does not answer ({cause}).") from error
        except BotoCoreError as error:
            raise StorageSettingsError(
                f"The bucket {self._bucket} cannot be used: {error}. {advice}"
            ) from error

    def _client(self, *, fail_fast: bool) -> Any:
        key = os.getpid(), fail_fast  # a fork must not share its parent's connections
        with self._client_lock:
            if key not in self._clients:
                config = self._config(*(SHORT_TIMEOUTS if fail_fast else LONG_TIMEOUTS))
                self._clients[key] = boto3.Session().client("s3", config=config, **self._endpoint)
            return self._clients[key]

    def _config(self, connect_seconds: int, silent_seconds: int, attempts: int) -> Config:
        return Config(
            connect_timeout=connect_seconds,
            read_timeout=silent_seconds,
            retries={"mode": "standard", "total_max_attempts": attempts},
            max_pool_connections=CONNECTIONS,
            s3={"addressing_style": self._addressing_style},
            request_checksum_calculation="when_required",  # many servers other than Amazon's refuse them
        )
