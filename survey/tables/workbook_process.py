"""Converting a workbook to text, in a separate process with a memory limit.

Calamine holds every cell from the first to the last, empty or not, each with its own copy of a shared text.
So a small file can need any amount of memory, and calamine aborts its process when it runs out.
"""

import json
import resource
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from survey.tables.cells import spreadsheet_text

DAMAGED, TOO_LARGE = 3, 4
CELLS_A_LINE = 50_000


def write_sheets(path: str, most_cells: int, most_bytes: int) -> int:
    """Print JSON lines: each sheet's name, and then lists of its rows. Return the exit code."""
    with CalamineWorkbook.from_path(path) as book:
        for about in book.sheets_metadata:
            if about.typ != SheetTypeEnum.WorkSheet or about.visible != SheetVisibleEnum.Visible:
                continue
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
            last_row, last_column = sheet.end or (0, 0)
            if (last_row + 1) * (last_column + 1) > most_cells:
                return TOO_LARGE
            print(json.dumps(about.name))
            for line in _lines(sheet, last_column + 1):
                if (most_bytes := most_bytes - sys.stdout.write(line)) < 0:
                    return TOO_LARGE
    return 0


def _lines(sheet: Any, width: int) -> Iterator[str]:
    rows = iter(sheet.iter_rows() if sheet.height else ())
    while some := [list(map(spreadsheet_text, row)) for row in islice(rows, CELLS_A_LINE // width + 1)]:
        yield json.dumps(some) + "\n"


def main(path: str, most_cells: int, most_bytes: int, most_memory: int) -> int:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError, OSError):  # a lower limit is set, or the system has no such limit
        resource.setrlimit(resource.RLIMIT_DATA, (most_memory, most_memory))
    try:
        return write_sheets(path, most_cells, most_bytes)
    except MemoryError:
        return TOO_LARGE
    except BaseException as error:  # a Rust panic is not an Exception
        return TOO_LARGE if "Cell limit" in str(error) else DAMAGED


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], *map(int, sys.argv[2:])))
