"""S3-compatible storage: one request to read or write a file, one client for a process, and bounded waits."""

import os
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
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
PATIENT, HURRIED = (5, 20, 4), (1, 2, 2)
ASK_AGAIN_SECONDS = 1.0
IN_MEMORY_BYTES = 8 * 2**20  # a larger file is fetched to disk, and sent in parts
CONNECTIONS = 32
MISSING = ("NoSuchKey", "404")
PASSING = (408, 429)


class Bucket(Storage):
    """A server's process is hurried: it gives up soon, and lets no request wait while the bucket is down."""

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
        self._place = {"endpoint_url": endpoint_url, "region_name": region_name}
        self._addressing_style = addressing_style
        self._is_hurried = settings.ROLE in ("web", "inference")
        self._clients: dict[tuple[int, bool], Any] = {}
        self._making_client, self._down = threading.Lock(), threading.Lock()

    def check(self) -> None:
        with self._plain_errors():
            self._client(hurried=True).list_objects_v2(Bucket=self._bucket, Prefix=self._prefix, MaxKeys=1)

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name

    def _open(self, name: str, mode: str = "rb") -> File:
        """Fetched whole, so that no error waits for the reader, into a file that leaves no trace."""
        fetched = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES, dir=str(settings.CACHE_DIR))  # noqa: SIM115
        try:
            with self._asking(name) as client, closing(client.get_object(**self._at(name))["Body"]) as body:
                shutil.copyfileobj(body, fetched)
        except BaseException:
            fetched.close()
            raise
        fetched.seek(0)
        return File(fetched, name)

    def _save(self, name: str, content: File) -> str:
        size = content.seek(0, os.SEEK_END)
        content.seek(0)
        with self._asking(name, patient=True) as client:
            if size <= IN_MEMORY_BYTES:
                client.put_object(Body=content.read(), **self._at(name))
            else:
                client.upload_fileobj(content, **self._at(name))
        return name

    def delete(self, name: str) -> None:
        with suppress(FileNotFoundError), self._asking(name) as client:
            client.delete_object(**self._at(name))

    def exists(self, name: str) -> bool:
        with suppress(FileNotFoundError):
            return bool(self._head(name))
        return False

    def size(self, name: str) -> int:
        return self._head(name)["ContentLength"]

    def get_modified_time(self, name: str) -> datetime:
        return self._head(name)["LastModified"]

    def listdir(self, path: str) -> tuple[list[str], list[str]]:
        start = self._prefix + (f"{path.strip('/')}/" if path.strip("/") else "")
        folders, names = [], []
        with self._asking(path) as client:
            pages = client.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self._bucket, Prefix=start, Delimiter="/"):
                folders += [each["Prefix"][len(start) : -1] for each in page.get("CommonPrefixes", ())]
                names += [each["Key"][len(start) :] for each in page.get("Contents", ())]
        return folders, [name for name in names if name]  # some tools mark a folder with an empty file

    def _head(self, name: str) -> dict[str, Any]:
        with self._asking(name) as client:
            return client.head_object(**self._at(name))

    def _at(self, name: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": self._prefix + name}

    @contextmanager
    def _asking(self, name: str, *, patient: bool = False) -> Iterator[Any]:
        if self._down.locked():
            raise StorageError(f"The bucket {self._bucket} does not answer.")
        try:
            with self._plain_errors(name):
                yield self._client(hurried=self._is_hurried and not patient)
        except StorageSettingsError:
            raise
        except StorageError:
            if self._is_hurried and self._down.acquire(blocking=False):
                threading.Thread(target=self._wait_for_return, daemon=True).start()
            raise

    def _wait_for_return(self) -> None:
        try:
            while not self._answers():
                time.sleep(ASK_AGAIN_SECONDS)
        finally:
            self._down.release()

    def _answers(self) -> bool:
        try:
            self.check()
        except StorageError as error:
            return isinstance(error, StorageSettingsError)
        return True

    @contextmanager
    def _plain_errors(self, name: str = "") -> Iterator[None]:
        """A missing bucket is not a missing file, which callers would set about replacing."""
        advice = "Check CITYSAFE_STORAGE_URL, and the AWS_ credentials and their rights."
        try:
            yield
        except ClientError as error:
            code, status = (
                error.response["Error"].get("Code"),
                error.response["ResponseMetadata"]["HTTPStatusCode"],
            )
            if name and code in MISSING:
                raise FileNotFoundError(f"The stored file {name} is missing.") from error
            if status >= 500 or status in PASSING:
                raise StorageError(f"The bucket {self._bucket} is failing ({code}).") from error
            raise StorageSettingsError(f"The bucket {self._bucket} is refused ({code}). {advice}") from error
        except (ConnectionError, HTTPClientError, IncompleteReadError) as error:
            cause = type(error).__name__  # its text names the file, which would make each line differ
            raise StorageError(f"The bucket {self._bucket} does not answer ({cause}).") from error
        except BotoCoreError as error:
            raise StorageSettingsError(
                f"The bucket {self._bucket} cannot be used: {error}. {advice}"
            ) from error

    def _client(self, *, hurried: bool) -> Any:
        key = os.getpid(), hurried  # a fork must not share its parent's connections
        with self._making_client:
            if key not in self._clients:
                config = self._config(*(HURRIED if hurried else PATIENT))
                self._clients[key] = boto3.Session().client("s3", config=config, **self._place)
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
