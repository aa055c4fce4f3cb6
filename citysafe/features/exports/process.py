"""Running a large export in its own process, so that it does not slow a web process's voters."""

import json
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import django

from citysafe.runtime.process import yield_to_voters
from survey.tables.writing import CHUNK_BYTES, stream_table

MAX_AT_ONCE = 4  # in each web process; an export holds its memory and connection while its reader is slow

_slots = threading.BoundedSemaphore(MAX_AT_ONCE)


class ExportProcess:
    """The bytes of an export, as the body of a streaming response. The response closes it."""

    def __init__(self, slug: str, kind: str, extension: str, choice: dict[str, Any]) -> None:
        from survey.voting.errors import TooManyError  # the child runs this module before Django is set up

        if not _slots.acquire(blocking=False):
            raise TooManyError("Too many large exports are being downloaded.", wait_seconds=30)
        command = [sys.executable, "-P", "-m", __name__, json.dumps([slug, kind, extension, choice])]
        try:
            self._process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, bufsize=0
            )
        except BaseException:
            _slots.release()
            raise

    def __iter__(self) -> Iterator[bytes]:
        """Yield the bytes. A failure breaks the connection, so that half a table never looks whole."""
        assert self._process.stdout
        yield from iter(partial(self._process.stdout.read, CHUNK_BYTES), b"")
        if self._process.wait():
            raise subprocess.CalledProcessError(self._process.returncode, "export")

    def close(self) -> None:
        try:
            with self._process:  # closes the pipe, which ends the process, and waits for it
                pass
        finally:
            _slots.release()


def main(slug: str, kind: str, extension: str, choice: dict[str, Any]) -> None:
    yield_to_voters("export")
    django.setup()
    from citysafe.features.exports.tables import export_table
    from survey.studies import find_study

    chunks = stream_table(export_table(find_study(slug), kind, **choice), extension)
    # When the reader leaves, the pipe breaks, and that ends this process.
    with suppress(BrokenPipeError), open(sys.stdout.fileno(), "wb", closefd=False) as output:
        output.writelines(chunks)


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))
