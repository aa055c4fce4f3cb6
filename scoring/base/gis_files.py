"""Opens users' GIS files safely. No file may reach GDAL, and no coordinate system PROJ, by another route.

GDAL picks a format by content, and many formats can point to other files and hosts. So it never sees GeoJSON,
and sees GeoPackages and shapefiles only as checked, renamed copies in a folder of their own.
"""

import re
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import pyogrio
import pyproj
import shapely
from pyogrio.errors import CRSError, DataLayerError, DataSourceError

from scoring.base import archives
from scoring.base.errors import InputError

MAX_ZIPPED_FILES = 10_000
SHAPEFILE_PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg")
SHAPEFILE, GEOPACKAGE, ZIP = b"\0\0\x27\x0a", b"SQLi", b"PK\3\4"
_DAMAGE = (
    *(DataSourceError, DataLayerError, CRSError, shapely.errors.ShapelyError, sqlite3.Error),
    *(*archives.DAMAGE, LookupError, ValueError),
    UnboundLocalError,  # from pyogrio, where a .prj file is not UTF-8
)
# A coordinate system can name files of its own, which PROJ would open.
_NAMES_A_FILE = re.compile(r"PARAMETERFILE|_GRIDS|(grids|init|file|model)\s*=(?!@null\s)", re.IGNORECASE)


class Source(NamedTuple):
    """A layer that GDAL may open."""

    name: str
    path: str
    layer: str | None = None
    has_shapes: bool = True


def kind_of(path: Path) -> bytes:
    """The file's first four bytes, to compare with `SHAPEFILE`, `GEOPACKAGE` and `ZIP`."""
    with path.open("rb") as file:
        return file.read(4)


def check_size(path: Path, most_bytes: int) -> None:
    if path.stat().st_size > most_bytes:
        limit = archives.in_words(most_bytes)
        raise InputError(f"{path.name} is larger than the limit of {limit}. Clip or simplify its shapes.")


@contextmanager
def checked_layers(path: Path, most_bytes: int) -> Iterator[list[Source]]:
    """Yield the layers of a GeoPackage, shapefile or zip of shapefiles. Damage raises `InputError`."""
    check_size(path, most_bytes)
    try:
        with tempfile.TemporaryDirectory(prefix="citysafe-layers-") as folder:
            yield _sources(path, Path(folder), most_bytes)
    except InputError:
        raise
    except UnicodeDecodeError as error:
        raise InputError(f"The text in {path.name} is not UTF-8. Save it with that encoding.") from error
    except _DAMAGE as error:
        raise _damaged(path) from error


def to_degrees(crs: str, file_name: str) -> pyproj.Transformer:
    """A transformer from x and y in this coordinate system to longitude and latitude."""
    unusable = InputError(f"{file_name} has an unknown coordinate system. Save it as EPSG:4326.")
    if not isinstance(crs, str) or _NAMES_A_FILE.search(crs):
        raise unusable
    try:
        return pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
    except (pyproj.exceptions.ProjError, ValueError) as error:
        raise unusable from error


def _damaged(path: Path) -> InputError:
    parts = " A shapefile needs its .shx, .dbf and .prj files beside it, or in one zip with it."
    return InputError(
        f"{path.name} is damaged or incomplete. Export it again.{parts * (path.suffix.lower() != '.gpkg')}"
    )


def _sources(path: Path, folder: Path, most_bytes: int) -> list[Source]:
    kind = kind_of(path)
    if kind == GEOPACKAGE:
        copy = _plain_geopackage(path, folder / "0.gpkg")
        return [
            Source(str(name), copy, name, shapes is not None) for name, shapes in pyogrio.list_layers(copy)
        ]
    copies = _unzipped(path, folder, most_bytes) if kind == ZIP else _copied(path, folder, most_bytes)
    return [Source(name, _whole_shapefile(copy, path)) for name, copy in copies]


def _plain_geopackage(path: Path, copy: Path) -> str:
    """Copy a GeoPackage's plain tables only: a virtual table can read files, and a view can run for ever."""
    shutil.copyfile(path, copy)
    with closing(sqlite3.connect(copy)) as database, database:
        database.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA writable_schema = ON"
        )
        database.execute(
            "DELETE FROM sqlite_master WHERE sql NOT LIKE 'CREATE TABLE %' "
            "AND sql NOT LIKE 'CREATE INDEX %' AND sql NOT LIKE 'CREATE UNIQUE INDEX %'"
        )
    with closing(sqlite3.connect(copy)) as database:
        database.execute("SELECT 1 FROM gpkg_contents")
        computed = "SELECT 1 FROM sqlite_master AS t, pragma_table_xinfo(t.name) WHERE hidden = 2"
        if database.execute(computed).fetchone():
            raise InputError(f"{path.name} has a column that is computed on reading. Export the layer again.")
    return str(copy)


def _unzipped(path: Path, folder: Path, most_bytes: int) -> Iterator[tuple[str, Path]]:
    with path.open("rb") as file:
        archive = archives.open_zip(file, path.name, most_files=MAX_ZIPPED_FILES, most_bytes=most_bytes)
        members = {
            each.filename.lower(): each for each in archive.infolist() if Path(each.filename).name[:1] != "."
        }
        stems = [name.removesuffix(".shp") for name in members if name.endswith(".shp")]
        if not stems:
            raise InputError(f"{path.name} holds no shapefile. Unpack it, and take the file with the shapes.")
        for number, stem in enumerate(stems):
            for suffix in SHAPEFILE_PARTS:
                if member := members.get(stem + suffix):
                    with archive.open(member) as packed, (folder / f"{number}{suffix}").open("wb") as copy:
                        shutil.copyfileobj(packed, copy)
            yield Path(members[stem + ".shp"].filename).stem, folder / f"{number}.shp"


def _copied(path: Path, folder: Path, most_bytes: int) -> Iterator[tuple[str, Path]]:
    shutil.copyfile(path, folder / "0.shp")
    for part in path.parent.iterdir():
        if part.stem == path.stem and part.suffix.lower() in SHAPEFILE_PARTS[1:] and part.is_file():
            check_size(part, most_bytes)
            shutil.copyfile(part, folder / f"0{part.suffix.lower()}")
    yield path.stem, folder / "0.shp"


def _whole_shapefile(copy: Path, path: Path) -> str:
    """Check a shapefile against its stated length, since GDAL reads a truncated one without an error."""
    with copy.open("rb") as file:
        header = file.read(28)
    if not header.startswith(SHAPEFILE) or 2 * int.from_bytes(header[24:]) > copy.stat().st_size:
        raise _damaged(path)
    return str(copy)
