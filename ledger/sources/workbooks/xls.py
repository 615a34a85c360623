"""Reads an xls workbook through xlrd."""

import io
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ledger.errors import require
from ledger.sources.table import Row, Unreadable, is_empty
from ledger.sources.workbooks.sheets import DATE, ERROR, Area, Sheet, formatted

_NO_RESULT = Unreadable("is a formula with no result, perhaps never calculated. Save the workbook as xlsx")


def sheets(file: Path | io.BytesIO, stack: ExitStack) -> list[Sheet]:
    """Return the sheets of an xls workbook, which is loaded whole and released when `stack` is closed."""
    xlrd = require("xlrd", "workbooks", "Reading xls")
    content = file.read_bytes() if isinstance(file, Path) else file.getvalue()
    book = stack.enter_context(
        xlrd.open_workbook(file_contents=content, formatting_info=True, ragged_rows=True, logfile=io.StringIO())
    )

    def value(cell: Any) -> Any:
        """Return an xlrd cell's value. A number keeps any unit or percent sign that its format shows."""
        if cell.ctype == xlrd.XL_CELL_NUMBER:
            style = book.format_map.get(book.xf_list[cell.xf_index].format_key)
            return formatted(cell.value, (style and style.format_str) or "General")
        if cell.ctype == xlrd.XL_CELL_DATE:
            try:
                return xlrd.xldate_as_datetime(cell.value, book.datemode)
            except OverflowError:
                return DATE
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return bool(cell.value)
        return ERROR if cell.ctype == xlrd.XL_CELL_ERROR else cell.value

    def rows(sheet: Any) -> Iterator[Row]:
        """Yield (row number, cells) for each row that has content."""
        for number, row in enumerate(sheet.get_rows(), 1):
            if not is_empty(cells := [value(cell) for cell in row]):
                # Only a formula gives empty text, and in xls one that was never calculated does too.
                texts = (cell.ctype == xlrd.XL_CELL_TEXT for cell in row)
                yield (
                    number,
                    [_NO_RESULT if is_text and not cell else cell for cell, is_text in zip(cells, texts, strict=True)],
                )

    def as_sheet(sheet: Any) -> Sheet:
        """Return an xlrd sheet as a `Sheet`. xlrd's merged ranges count from 0, and leave out their ends."""
        merged = [Area(top + 1, bottom, left, right - 1) for top, bottom, left, right in sheet.merged_cells]
        return Sheet(sheet.name, sheet.visibility != 0, lambda: rows(sheet), lambda: rows(sheet), lambda: merged)

    return [as_sheet(sheet) for sheet in book.sheets()]
