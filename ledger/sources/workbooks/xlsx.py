"""Reads an xlsx workbook through openpyxl, which shows errors, formulas and number formats."""

import functools
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ledger.errors import require
from ledger.sources.table import Row, is_empty
from ledger.sources.workbooks import xlsx_parts
from ledger.sources.workbooks.sheets import DATE, ERROR, UNCALCULATED, Sheet, check_row, formatted

# The built-in date formats of East Asian and Thai Excel. openpyxl does not know them, and gives the day's number.
_LOCAL_DATE_FORMATS = {*range(27, 37), *range(50, 59), *range(71, 82)}


def sheets(original: Path | io.BytesIO, stack: ExitStack) -> list[Sheet]:
    """Return the sheets of an xlsx workbook, which stays open until `stack` is closed. Rows are read on demand.

    A formula gives its saved result, or a marker that is refused as a number if it was never calculated.
    """
    openpyxl = require("openpyxl", "workbooks", "Reading xlsx")
    file = xlsx_parts.transitional(original)
    archive = stack.enter_context(zipfile.ZipFile(file))

    @functools.cache
    def book(results: bool) -> Any:
        """Return the workbook, opened to show either its formulas or their saved `results`.

        openpyxl cannot show both at once. The view with results is opened only if there are formulas.
        """
        handle = open(file, "rb") if isinstance(file, Path) else io.BytesIO(file.getvalue())  # noqa: SIM115
        return openpyxl.load_workbook(stack.enter_context(handle), read_only=True, data_only=results, keep_links=False)

    def numbered(title: str, results: bool) -> Iterator[tuple[int, Any]]:
        """Return a sheet's rows of openpyxl cells, numbered from 1, with either formulas or their `results`."""
        sheet = book(results)[title]
        sheet.reset_dimensions()  # A wrong stated size would cut rows off.
        return enumerate(sheet.iter_rows(min_row=1, min_col=1), 1)

    # Programs that cannot calculate write 0 for each result, and ask the next one to recalculate.
    zeros_are_placeholders = re.search(rb'fullCalcOnLoad="(1|true)"', xlsx_parts.workbook(archive)) is not None

    def result(cell: Any) -> Any:
        """Return a formula's saved result, or UNCALCULATED if it has none or only a placeholder of 0."""
        if (cell.value is None and cell.data_type != "str") or (cell.value == 0 and zeros_are_placeholders):
            return UNCALCULATED
        return _value(cell)

    def rows(title: str) -> Iterator[Row]:
        """Yield (row number, cells) for each row that has content, with saved results in place of formulas."""
        calculated = None
        for number, row in numbered(title, False):
            check_row(number)
            if any(cell.data_type == "f" for cell in row):
                calculated = calculated or numbered(title, True)
                results = next(cells for other, cells in calculated if other == number)
                cells = [
                    result(saved) if cell.data_type == "f" else _value(cell)
                    for cell, saved in zip(row, results, strict=True)
                ]
            else:
                cells = [_value(cell) for cell in row]
            if not is_empty(cells):
                yield number, cells

    def as_sheet(sheet: Any) -> Sheet:
        read = functools.partial(rows, sheet.title)
        merged = functools.partial(xlsx_parts.merged, archive, sheet._worksheet_path)
        totals = functools.partial(xlsx_parts.totals, archive, sheet._worksheet_path)
        return Sheet(sheet.title, sheet.sheet_state != "visible", read, read, merged, totals)

    return [as_sheet(sheet) for sheet in book(False).worksheets]


def _value(cell: Any) -> Any:
    """Return an openpyxl cell's value. A number keeps any unit or percent sign that its format shows.

    An error gives "#N/A", and a number in one of Excel's Asian date formats becomes a date.
    """
    value = cell.value
    if cell.data_type == "e":
        return DATE if _is_date_format(cell.number_format) else ERROR  # openpyxl makes an error of a date out of range.
    if type(value) is str and "_x00" in value:  # Excel writes a control character as _x000D_.
        return re.sub("_x00([01][0-9A-F])_", lambda code: chr(int(code[1], 16)), value).replace("\r\n", "\n")
    if type(value) not in (int, float):
        return value
    if cell.style_array.numFmtId in _LOCAL_DATE_FORMATS and cell.number_format == "General":
        from openpyxl.utils.datetime import from_excel

        return from_excel(value, cell.parent.parent.epoch)
    return formatted(value, cell.number_format)


@functools.lru_cache(maxsize=256)
def _is_date_format(number_format: str) -> bool:
    from openpyxl.styles.numbers import is_date_format

    return bool(is_date_format(number_format))
