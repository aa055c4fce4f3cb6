"""Writing XLSX, Parquet and GeoPackage files. A writer may leave scratch files beside its output."""

from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any

from survey.tables.table import Table, finite, iso_time

SHEET_ROWS = 1_048_576  # Excel's limit


def sheet_name(first: str, part: int) -> str:
    """Name one of the sheets over which a long table is spread."""
    return first if part == 1 else f"{first} part {part}"


class _ExactFloat(float):
    """A float that formats with all its digits. XlsxWriter asks for 16, and some doubles need 17."""

    def __format__(self, _: str) -> str:
        return repr(self).upper()


def write_xlsx(table: Table, path: Path) -> None:
    import xlsxwriter

    # Times stay text: a spreadsheet's dates have no zone and no microseconds.
    spellings = {datetime: iso_time, float: lambda value: finite(value) and _ExactFloat(value)}
    rows = chain.from_iterable(zip(*columns, strict=True) for columns in table.spelled(spellings))
    options = {"constant_memory": True, "tmpdir": str(path.parent), "use_zip64": True}
    with xlsxwriter.Workbook(path, options) as book:
        sheet, line = _add_sheet(book, table), 1
        for row in rows:
            if line == SHEET_ROWS:
                sheet, line = _add_sheet(book, table), 1
            sheet.write_row(line, 0, row)
            line += 1


def _add_sheet(book: Any, table: Table) -> Any:
    sheet = book.add_worksheet(sheet_name(table.name, len(book.worksheets()) + 1))
    sheet.add_write_handler(str, _write_text)
    sheet.freeze_panes(1, 0)
    for position, kind in enumerate(table.columns.values()):
        sheet.set_column(position, position, 28 if kind in (str, datetime) else 14)
    sheet.write_row(0, 0, list(table.columns))
    return sheet


def _write_text(sheet: Any, line: int, position: int, text: str, *_: object) -> int:
    """Write text as text. By default XlsxWriter makes formulas and links, and takes `<r>` for its markup."""
    if text.startswith("<r>"):
        return sheet.write_rich_string(line, position, "<", "r", text[2:])
    return sheet.write_string(line, position, text) if text else 0


def write_parquet(table: Table, path: Path) -> None:
    import polars as pl

    schema = pl.Schema(
        {name: pl.Datetime("us", "UTC") if kind is datetime else kind for name, kind in table.columns.items()}
    )
    parts = []
    for number, columns in enumerate(table.spelled({datetime: lambda time: time})):
        parts.append(path.with_name(f"{number}.parquet"))
        pl.DataFrame(columns, schema, orient="col").write_parquet(parts[-1], compression="lz4")
    (pl.scan_parquet(parts, glob=False) if parts else pl.LazyFrame(schema=schema)).sink_parquet(path)


def write_geopackage(table: Table, path: Path) -> None:
    batches = table.spelled({datetime: iso_time})  # GeoPackage's time type stops at milliseconds
    _append_features(table, path, next(batches, [[] for _ in table.columns]))
    for columns in batches:
        _append_features(table, path, columns)


def _append_features(table: Table, path: Path, columns: list[list[Any]]) -> None:
    import numpy as np
    import pyogrio.raw
    import shapely

    empty = [np.array([value is None for value in values], dtype=bool) for values in columns]
    arrays = {
        name: np.array(values, dtype=object)
        if kind in (str, datetime)
        else np.array([0 if value is None else value for value in values], dtype=kind)
        for (name, kind), values in zip(table.columns.items(), columns, strict=True)
    }
    geometry, placing = None, {}
    if table.has_positions:
        masks = dict(zip(arrays, empty, strict=True))
        geometry = shapely.to_wkb(shapely.points(arrays["lon"], arrays["lat"]))
        geometry[masks["lat"] | masks["lon"]] = None
        placing = {"geometry_type": "Point", "crs": "EPSG:4326"}
    fields = (list(arrays.values()), list(arrays), empty)
    pyogrio.raw.write(str(path), geometry, *fields, layer=table.name, append=path.exists(), **placing)
