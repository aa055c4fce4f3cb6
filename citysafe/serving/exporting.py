"""A large export runs in a process of its own. In a web process, every vote would wait for its turn."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import django

from citysafe.serving.priority import leave_the_core, yield_to_voters
from survey.tables.writing import CHUNK_BYTES, stream_table


def stream_from_process(slug: str, kind: str, extension: str, choice: dict[str, Any]) -> Iterator[bytes]:
    """A failure is raised, so that the connection breaks off and no half table passes for a whole one."""
    command = [sys.executable, "-P", "-m", __name__, json.dumps([slug, kind, extension, choice])]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, bufsize=0) as process:
        assert process.stdout
        while chunk := process.stdout.read(CHUNK_BYTES):
            yield chunk
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, "export")


def main(slug: str, kind: str, extension: str, choice: dict[str, Any]) -> None:
    leave_the_core()
    yield_to_voters("export")
    django.setup()
    from citysafe.exports import export_table
    from survey.studies import find_study

    chunks = stream_table(export_table(find_study(slug), kind, **choice), extension)
    # When the reader leaves, the pipe breaks, and that ends this process.
    with suppress(BrokenPipeError), open(sys.stdout.fileno(), "wb", closefd=False) as output:
        output.writelines(chunks)


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))
