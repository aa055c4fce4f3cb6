"""The backup file: a zip of a manifest, the secret key, each table's rows, and the stored files."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import orjson

from scoring.base.archives import DAMAGE
from scoring.base.errors import InputError
from scoring.base.progress import Progress

FORMAT = 1
MANIFEST, KEY = "citysafe-backup.json", "secret-key"
CHUNK_BYTES = 2**20
INSIDE = re.compile(r"[\w-][\w.-]*(/[\w-][\w.-]*)*", re.ASCII)  # a relative path without “..”


@dataclass(frozen=True)
class Table:
    """A table's entry in the manifest."""

    name: str
    columns: list[str]
    rows: int
    last_id: int  # the highest ever given, since stored files and links still name deleted rows


@dataclass(frozen=True)
class Manifest:
    format: int
    version: str  # of CitySAFE
    made_at: str
    migrations: list[tuple[str, str]]
    tables: list[Table]
    files: list[str]

    def rows_of(self, table: str) -> int:
        return sum(each.rows for each in self.tables if each.name == table)


def table_member(name: str) -> str:
    return f"tables/{name}.jsonl"


def file_member(name: str) -> str:
    return f"files/{name}"


class Backup:
    """A backup file, open for reading."""

    def __init__(self, path: Path, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        if MANIFEST not in archive.NameToInfo:
            raise InputError(f"{path} is a zip, but not a backup made by citysafe backup.")
        self.manifest = _parse(archive.read(MANIFEST))
        self.key = archive.read(KEY).decode()
        tables = [table_member(table.name) for table in self.manifest.tables]
        self._members = [*tables, *map(file_member, self.manifest.files)]
        if not all(map(INSIDE.fullmatch, [*self._members, *archive.NameToInfo])):
            raise InputError(f"{path} names a file outside the site, so citysafe backup did not make it.")
        self._path = path

    def open(self, member: str) -> IO[bytes]:
        return self._archive.open(member)

    def batches(self, table: Table) -> Iterator[list[list[object]]]:
        with io.BufferedReader(self.open(table_member(table.name)), CHUNK_BYTES) as lines:  # type: ignore[type-var]
            yield from map(orjson.loads, lines)

    def check(self, progress: Progress) -> None:
        """Verify every member's checksum, by reading it to its end."""
        with _unless_damaged(self._path):
            for done, member in enumerate(self._members):
                progress("Checking the backup", done / len(self._members))
                with self.open(member) as content:
                    while content.read(CHUNK_BYTES):
                        pass


@contextmanager
def open_backup(path: Path) -> Iterator[Backup]:
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            raise InputError(f"{path} is not a backup made by citysafe backup.")
        with _unless_damaged(path):
            backup = Backup(path, zipfile.ZipFile(file))
        yield backup


def is_backup(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return MANIFEST in archive.NameToInfo
    except DAMAGE:
        return False


def too_new(version: str) -> InputError:
    return InputError(f"A newer CitySAFE made this backup ({version}). Upgrade CitySAFE to restore it.")


def _parse(content: bytes) -> Manifest:
    fields = orjson.loads(content)
    if fields["format"] > FORMAT:
        raise too_new(fields["version"])
    migrations = [(app, name) for app, name in fields["migrations"]]
    tables = [Table(**table) for table in fields["tables"]]
    return Manifest(**fields | {"migrations": migrations, "tables": tables})


@contextmanager
def _unless_damaged(path: Path) -> Iterator[None]:
    """Turn the errors of a damaged file into one message."""
    try:
        yield
    except InputError:
        raise
    except (*DAMAGE, KeyError, TypeError, ValueError, OSError) as error:
        raise InputError(
            f"{path} is damaged or cut short, and nothing was restored. Copy it again, or use another backup."
        ) from error
