"""Opens users' zips safely: the number of entries and the unpacked size are checked before unpacking."""

import io
import zipfile
import zlib
from typing import IO, Any

from scoring.base.errors import InputError

GB = 2**30
MAX_RATIO = 100  # photos hardly shrink, and tables about tenfold
SMALL_BYTES = 2**27  # below this, any ratio is harmless
LISTED_BYTES = 400  # for each file, on average: its name and its details
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeDecodeError)
_ENTRY = b"PK\1\2"


def open_zip(file: IO[bytes], name: str, *, most_files: int, most_bytes: int) -> zipfile.ZipFile:
    """Open a zip, or refuse one past the limits. This, and reading entries, may raise any of `DAMAGE`."""
    packed = file.seek(0, io.SEEK_END)
    too_many = InputError(f"{name} has more than the limit of {most_files:,} files. Split it.")
    source = _GuardedFile(file, packed, most_files, too_many)
    archive = zipfile.ZipFile(source)
    source.is_listed = True
    if len(entries := archive.infolist()) > most_files:
        raise too_many
    # Python inflates the other methods in one go, whatever size an entry states.
    if any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries):
        raise InputError(f"{name} is packed by an unusual method. Pack it again as a usual zip (Deflate).")
    check_expansion(name, packed, expanded_bytes(archive), most_bytes)
    return archive


def expanded_bytes(archive: zipfile.ZipFile) -> int:
    """The total unpacked size. `zipfile` never returns more than an entry states."""
    return sum(entry.file_size for entry in archive.infolist())


def check_expansion(name: str, packed: int, expanded: int, most_bytes: int) -> None:
    if expanded > most_bytes:
        raise InputError(f"{name} expands beyond the limit of {in_words(most_bytes)}. Split it.")
    if expanded > max(SMALL_BYTES, MAX_RATIO * packed):
        raise InputError(
            f"{name} expands beyond the limit of {MAX_RATIO} times its own size. "
            "Unpack it yourself, and give what it holds."
        )


def in_words(size: int) -> str:
    """A size in bytes as text, such as “2 GB”."""
    return f"{size / GB:g} GB" if size >= GB // 2 else f"{size / 2**20:g} MB"


class _GuardedFile:
    """Counts a zip's entries before `ZipFile` builds an object for each, whatever count the zip states."""

    def __init__(self, file: IO[bytes], size: int, most_files: int, too_many: InputError) -> None:
        self._file, self._size, self._most_files, self._too_many = file, size, most_files, too_many
        self.is_listed = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_SET and not 0 <= offset <= self._size:
            raise zipfile.BadZipFile("It points outside itself")
        return self._file.seek(offset, whence)

    def read(self, size: int = -1) -> bytes:
        if self.is_listed:
            return self._file.read(size)
        if min(size, self._size) > max(2**20, self._most_files * LISTED_BYTES):
            raise self._too_many
        listing = self._file.read(min(size, self._size))
        if listing.startswith(_ENTRY) and listing.count(_ENTRY) > self._most_files:
            raise self._too_many
        return listing
