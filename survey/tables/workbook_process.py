"""A workbook's cells as text, read by a process of its own with a cap on its memory.

The reader holds every cell from the first to the last, empty or not, and a copy of a shared text in each. So
a small file can ask for any amount, and the reader ends its process when it gets none.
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
    """Lines of JSON: each sheet's name, and then lists of its rows."""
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
    with suppress(ValueError, OSError):  # a lower cap holds already, or the system has none
        resource.setrlimit(resource.RLIMIT_DATA, (most_memory, most_memory))
    try:
        return write_sheets(path, most_cells, most_bytes)
    except MemoryError:
        return TOO_LARGE
    except BaseException as error:  # a panic of the reader is no Exception
        return TOO_LARGE if "Cell limit" in str(error) else DAMAGED


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], *map(int, sys.argv[2:])))
