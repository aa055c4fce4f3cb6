"""Listing and finding files in a folder or zip.

A name that a user gives is looked up in the folder's listings, and never opened as a path.
"""

import os
import shutil
import tempfile
import unicodedata
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import islice
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath

from models_ml.photos import SUFFIXES
from scoring.base import archives
from scoring.base.errors import InputError
from scoring.base.progress import Progress
from survey.importing.batches import scratch_folder
from survey.tables import limits
from survey.tables.mistakes import quoted

SYSTEM_FILES = frozenset({"__macosx", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin", "lost+found"})
LONGEST_PATH_BYTES, LONGEST_NAME_BYTES = 1000, 255


def is_litter(name: str) -> bool:
    """Whether a name is that of a hidden or system file, such as Thumbs.db."""
    return name.startswith((".", "~$")) or name.lower() in SYSTEM_FILES


def is_photo(path: PurePath) -> bool:
    """Whether a file's extension is that of a photo."""
    return path.suffix.lower() in SUFFIXES


def is_visible_photo(path: PurePath) -> bool:
    """Whether a file is a photo, and not a hidden one such as the `._` twin that macOS writes."""
    return is_photo(path) and not path.name.startswith(".")


def leaves_folder(name: str) -> bool:
    """Whether a path is absolute or steps up with “..”."""
    path = PureWindowsPath(name)  # which takes both kinds of slash
    return bool(path.anchor) or ".." in path.parts


def check_length(path: str) -> None:
    lengths = [len(part.encode()) for part in PurePosixPath(path).parts]
    if max(lengths, default=0) > LONGEST_NAME_BYTES or sum(lengths) + len(lengths) > LONGEST_PATH_BYTES:
        raise InputError(f"The name {quoted(path)} is too long. Shorten it.")


class Folder:
    """A folder that a user gave. Lookups never leave it."""

    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise InputError(f"There is no folder {root}.")
        self.root = root.resolve()
        self._listing = cache(_listing)

    def files(self) -> list[Path]:
        """List all files by name, without system files. A link to a folder is listed but not followed."""
        found = list(islice(_walk(self.root), limits.MAX_FILES + 1))
        if len(found) > limits.MAX_FILES:
            raise InputError(f"{self.root.name} has more than the limit of {limits.MAX_FILES:,} files.")
        return found

    def find(self, name: str, start: Path) -> Path | None:
        """Find a file from `start`, ignoring letter case, the kind of slash and a missing photo extension."""
        path = start
        for part in PureWindowsPath(name).parts:
            if part == ".." and path != self.root:
                path = path.parent
                continue
            matches = self._listing(path).get(_folded(part), [])
            exact = [match for match in matches if match == part] or matches
            if len(exact) != 1:
                return None
            path /= exact[0]
        return None if path.is_dir() else path

    def holds(self, path: Path) -> bool:
        """Whether a path is a regular file inside the folder, even after following links."""
        return path.is_file() and path.resolve().is_relative_to(self.root)


def _walk(folder: Path) -> Iterator[Path]:
    with os.scandir(folder) as listing:
        entries = sorted((entry.name, entry.is_dir(follow_symlinks=False)) for entry in listing)
    for name, is_folder in entries:
        if not is_litter(name):
            yield from _walk(folder / name) if is_folder else [folder / name]


def _listing(folder: Path) -> dict[str, list[str]]:
    """Map each case-folded name in a folder, and each photo's name without extension, to the real names."""
    names: dict[str, list[str]] = {}
    stems: dict[str, list[str]] = {}
    for path in folder.iterdir() if folder.is_dir() else []:
        names.setdefault(_folded(path.name), []).append(path.name)
        if is_photo(path):
            stems.setdefault(_folded(path.stem), []).append(path.name)
    return stems | names


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


@contextmanager
def opened_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    """Open a zip that is within the limits. Damage found inside the block raises an `InputError`."""
    try:
        with path.open("rb") as file:
            yield archives.open_zip(
                file, path.name, most_files=limits.MAX_FILES, most_bytes=limits.MAX_ZIP_BYTES
            )
    except archives.DAMAGE as error:
        raise InputError(
            f"{path.name} cannot be unpacked: it is damaged or has a password. "
            "Unpack it yourself and import the folder."
        ) from error


@contextmanager
def unpacked(path: Path, progress: Progress) -> Iterator[Path]:
    """Unpack a zip into a scratch folder, and yield that.

    If the zip holds just one folder, yield that one, so that ids are the same as in an import of the folder.
    """
    with tempfile.TemporaryDirectory(dir=scratch_folder()) as scratch:
        with opened_zip(path) as archive:
            _unpack(archive, path, Path(scratch), progress)
        top = list(Path(scratch).iterdir())
        yield top[0] if len(top) == 1 and top[0].is_dir() else Path(scratch)


def _unpack(archive: zipfile.ZipFile, path: Path, folder: Path, progress: Progress) -> None:
    _check_zip(archive, path, folder)
    entries = archive.infolist()
    for done, entry in enumerate(entries):
        progress("Unpacking", done / len(entries))
        name = entry.filename.replace("\\", "/")
        if name.endswith("/") or any(map(is_litter, PurePosixPath(name).parts)):
            continue
        try:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with archive.open(entry) as packed, (folder / name).open("xb") as file:
                shutil.copyfileobj(packed, file)
        except (FileExistsError, NotADirectoryError) as error:
            raise InputError(f"{path.name} holds {quoted(name)} twice. Pack the folder again.") from error


def _check_zip(archive: zipfile.ZipFile, path: Path, folder: Path) -> None:
    expanded = archives.expanded_bytes(archive)
    if expanded > shutil.disk_usage(folder).free:
        raise InputError(f"The data folder's disk has no room to unpack {path.name} ({expanded:,} bytes).")
    for entry in archive.infolist():
        if leaves_folder(entry.filename):
            raise InputError(f"{path.name} names {quoted(entry.filename)}, which is outside the zip.")
        check_length(entry.filename.replace("\\", "/"))
