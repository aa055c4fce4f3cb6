"""Files just past each stated limit. Most are tiny, and would take gigabytes if they were believed."""

import gzip
import io
import json
import struct
import zipfile
import zlib

import polars as pl
import xlsxwriter

from models_ml import photos
from survey.tables import limits

MB = 2**20


def zipped(contents, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method, compresslevel=1) as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    return packed.getvalue()


def stating(size, contents, method=zipfile.ZIP_DEFLATED):
    """A zip whose last entry says that it expands to `size`."""
    packed = bytearray(zipped(contents, method))
    struct.pack_into("<I", packed, packed.rindex(b"PK\1\2") + 24, size)
    return bytes(packed)


def listing(count):
    """A zip that lists so many files, and says that it has one."""
    one = zipped({"a": b""})
    start, end = one.index(b"PK\1\2"), one.index(b"PK\5\6")
    ending = bytearray(one[end:])
    struct.pack_into("<I", ending, 12, (end - start) * count)
    return one[:start] + one[start:end] * count + ending


def png(side):
    def chunk(kind, content):
        return (
            struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))
        )

    header = struct.pack(">IIBBBBB", side, side, 8, 6, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(bytes(MB)))


def workbook(rows):
    """`rows` is XML. Its stated dimension is one cell, and its shared text 0 has 30,000 letters."""
    plain = io.BytesIO()
    with xlsxwriter.Workbook(plain, {"in_memory": True}) as book:
        book.add_worksheet().write(0, 0, "x" * 30_000)
    with zipfile.ZipFile(plain) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    sheet = "xl/worksheets/sheet1.xml"
    return zipped(parts | {sheet: parts[sheet].replace(b"</sheetData>", rows.encode() + b"</sheetData>")})


def parquet(value, rows, **options):
    content = io.BytesIO()
    pl.select(id=pl.repeat(value, rows, **options)).write_parquet(content)
    return content.getvalue()


def sparse_geojson(features):
    own = [{"geometry": None, "properties": {f"p{n % 1000}": 1}} for n in range(features)]
    return json.dumps({"type": "FeatureCollection", "features": own}).encode()


def oversized():
    """File name: its importer, its content or else its size, and the words of its refusal."""
    long_text, inner = "x" * 30_000, stating(100 * MB, {"a.gpx": b"<gpx/>"})
    return {
        "heavy.csv": ("votes", limits.MAX_TABLE_BYTES + 1, "limit of 2 GB"),
        "long.csv": ("voters", b"voter\n" + b"a\n" * (limits.MAX_ROWS + 200), "limit of 10,000,000 rows"),
        "one-line.csv": ("votes", b"," * 3 * MB, "line of over 1 MB"),
        "wide.csv": ("reports", b"a," * limits.MAX_COLUMNS + b"\n", "limit of 16,384 columns"),
        "long.parquet": ("images", parquet(1, limits.MAX_ROWS + 1), "limit of 10,000,000 rows"),
        "repeats.parquet": (
            "images",
            parquet(long_text, 200_000, dtype=pl.Enum([long_text])),
            "limit of 2 GB",
        ),
        "stray.xlsx": (
            "votes",
            workbook('<row r="900000"><c r="CV900000"><v>1</v></c></row>'),
            "stray cells",
        ),
        "repeats.xlsx": ("votes", workbook('<row><c t="s"><v>0</v></c></row>' * 200_000), "of memory"),
        "swells.xlsx": ("scores", stating(200 * MB, {"xl/workbook.xml": b"<a/>"}), "100 times its own size"),
        "heavy.geojson": ("images", limits.MAX_GEOJSON_BYTES + 1, "limit of 0.5 GB"),
        "sparse.geojson": ("images", sparse_geojson(50_001), "limit of 50,000,000 cells"),
        "pixels.png": ("images", png(40_000), "limit of 120 megapixels"),
        "heavy.jpg": ("images", photos.MAX_BYTES + 1, "limit of 64 MB"),
        "swells.zip": ("images", stating(200 * MB, {"a.jpg": b"a"}), "100 times its own size"),
        "understates.zip": ("images", stating(10, {"a.jpg": bytes(8 * MB)}), "damaged"),
        "bzip2.zip": ("classes", stating(10, {"a.png": bytes(MB)}, zipfile.ZIP_BZIP2), "unusual method"),
        "maps.zip": ("classes", zipped({"a.png": bytes(photos.MAX_BYTES + 1)}), "limit of 64 MB"),
        "many.zip": ("images", listing(limits.MAX_FILES + 1), "limit of 1,000,000 files"),
        "nested.zip": ("traces", zipped({"a.zip": inner, "b.zip": inner}), "100 times its own size"),
        "streets.zip": ("streets", stating(200 * MB, {"a.shp": b"a"}), "100 times its own size"),
        "streets.osm.gz": ("streets", gzip.compress(b" " * MB) * 4000, "100 times its own size"),
        "streets.geojson": ("streets", limits.MAX_GEOJSON_BYTES + 1, "limit of 0.5 GB"),
        "districts.zip": ("districts", stating(101 * MB, {"a.shp": b"a"}), "limit of 100 MB"),
    }
