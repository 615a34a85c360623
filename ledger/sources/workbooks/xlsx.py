"""xlsx, through openpyxl, which shows errors, formulas and number formats."""

import functools
import re
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ledger.errors import require
from ledger.sources.table import Row, is_empty
from ledger.sources.workbooks.sheets import DATE, ERROR, UNCALCULATED, Sheet, check_row, formatted


def sheets(path: Path, stack: ExitStack) -> list[Sheet]:
    openpyxl = require("openpyxl", "workbooks", "Reading xlsx")

    @functools.cache
    def book(results: bool) -> Any:
        """openpyxl shows formulas or their results, not both. The second view is opened only if there are formulas."""
        file = stack.enter_context(open(path, "rb"))  # noqa: SIM115
        return openpyxl.load_workbook(file, read_only=True, data_only=results, keep_links=False)

    def numbered(title: str, results: bool) -> Iterator[tuple[int, Any]]:
        sheet = book(results)[title]
        sheet.reset_dimensions()  # A wrong stated size would cut rows off.
        return enumerate(sheet.iter_rows(min_row=1, min_col=1), 1)

    # Programs that cannot calculate write 0 for each result, and ask the next one to recalculate.
    with zipfile.ZipFile(path) as archive:
        parts = (archive.read(part) for part in archive.namelist() if part.endswith("workbook.xml"))
        zeros_are_placeholders = any(re.search(rb'fullCalcOnLoad="(1|true)"', part) for part in parts)

    def result(cell: Any) -> Any:
        if (cell.value is None and cell.data_type != "str") or (cell.value == 0 and zeros_are_placeholders):
            return UNCALCULATED
        return _value(cell)

    def rows(title: str) -> Iterator[Row]:
        calculated = None
        for number, row in numbered(title, False):
            check_row(number)
            if any(cell.data_type == "f" for cell in row):
                calculated = calculated or numbered(title, True)
                results = next(cells for other, cells in calculated if other == number)
                cells = [result(r) if c.data_type == "f" else _value(c) for c, r in zip(row, results, strict=True)]
            else:
                cells = [_value(cell) for cell in row]
            if not is_empty(cells):
                yield number, cells

    return [
        Sheet(each.title, each.sheet_state != "visible", reader := functools.partial(rows, each.title), reader)
        for each in book(False).worksheets
    ]


def _value(cell: Any) -> Any:
    value = cell.value
    if cell.data_type == "e":
        return DATE if _is_date_format(cell.number_format) else ERROR  # openpyxl makes an error of a date out of range.
    return formatted(value, cell.number_format) if type(value) in (int, float) else value


@functools.lru_cache(maxsize=256)
def _is_date_format(number_format: str) -> bool:
    from openpyxl.styles.numbers import is_date_format

    return bool(is_date_format(number_format))
