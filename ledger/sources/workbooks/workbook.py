"""Chooses the sheet of a workbook, and opens it as a table."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from ledger import limits
from ledger.errors import MisspeltColumn, NoSuchColumn, NotArrived, Refusal, message
from ledger.model.requests import ReleaseRequest, TableOptions
from ledger.sources.files import File, check_unpacked
from ledger.sources.header import Candidate
from ledger.sources.table import (
    DeclaredTotal,
    MergedRow,
    Reading,
    Row,
    Shortcut,
    SourceTable,
    UnderAMerge,
    Unreadable,
    is_empty,
)
from ledger.sources.workbooks import headers, ods, xls, xlsx
from ledger.sources.workbooks.headers import Title
from ledger.sources.workbooks.sheets import Area, Sheet
from ledger.values import names

_READERS = {".xlsx": xlsx.sheets, ".xlsm": xlsx.sheets, ".xls": xls.sheets, ".ods": ods.sheets}
_MERGED = Unreadable("is merged with another cell, so it has no content of its own. Unmerge the cells")


@contextmanager
def open_table(file: File, reading: Reading) -> Iterator[SourceTable]:
    """Yield one sheet of a workbook as a table.

    This chooses the sheet, finds the row that names the first column (`marked`), and widens it to the whole header,
    which merged cells may spread over several rows. The table's rows are those below the header, with merges applied.
    """
    book = file.seekable()
    _check_size(book, file.name, zipped=file.suffix != ".xls")
    with warnings.catch_warnings(), ExitStack() as stack:
        warnings.simplefilter("ignore")  # The libraries' warnings quote cells.
        sheet, marked = _choose_sheet(_READERS[file.suffix](book, stack), file.name, reading)
        name, merged = f'{file.name}, sheet "{sheet.name}"', sheet.merged()
        top = headers.Top(sheet, merged)
        marked = marked or top.find_unmarked(name)
        head = top.header_at(marked.line, reading.columns)
        if isinstance(reading.options, ReleaseRequest):
            top.check_first_person(head, name, reading.options)
        header_row = Candidate(head.named_row, head.last_row, headers.texts_of(head.titles, len(marked.cells)))
        value_keys = set(map(names.column_key, reading.columns[: reading.values]))
        value_columns = {index for index, key in enumerate(header_row.keys) if key in value_keys}
        named_keys = set(map(names.column_key, reading.columns))
        wide = [title for title in head.titles if title.is_wide and names.column_key(title.text) in named_keys]
        skipped = reading.options.skip_after_header if isinstance(reading.options, TableOptions) else None

        def rows(shortcut: Shortcut) -> Iterator[Row]:
            stored = _refusing_shared_titles(sheet.rows(), wide, name)
            return _rows(stored, merged, sheet.totals(), header_row, value_columns, skipped or 0)

        yield SourceTable(name, header_row.cells, rows, "row", free_form=True)


def _refusing_shared_titles(rows: Iterator[Row], wide: list[Title], name: str) -> Iterator[Row]:
    """Yield the rows, but refuse a title that is merged across columns once a later one of them has content.

    Some reports merge every cell of a column sideways, for the layout. There the title does name one column.
    """
    for number, cells in rows:
        for title in wide:
            area = title.area
            if number > area.last_row and not is_empty(cells[area.first_column + 1 : area.last_column + 1]):
                raise Refusal(
                    f'{name}, row {area.first_row}: the title "{title.text}" is merged across several columns, so it '
                    "does not name one of them. Use a title from the row below it. If there is none, unmerge the "
                    "cells and give each column its own title."
                )
        yield number, cells


def _rows(
    stored: Iterator[Row], merged: list[Area], totals: list[Area], header: Candidate, value_columns: set[int], skip: int
) -> Iterator[Row]:
    """Yield every row below the header, empty ones too, cut or padded to the header's width and with merges applied.

    `stored` gives the sheet's rows that have content. `merged` holds its merged cells, and `totals` the rows that it
    declares to be totals. `value_columns` holds the indexes of the columns whose means are released. A row's class
    (`DeclaredTotal`, `MergedRow` or `UnderAMerge`) tells the scan what is special about it.

    The scan leaves out the first `skip` rows. A user may have counted the header's lower rows among those, so they are
    yielded for the scan to leave out. Otherwise it would leave out a person.
    """
    width, previous = len(header.cells), header.last_line
    totals = [area for area in totals if any(map(area.has_column, value_columns))]
    waiting = sorted((area for area in merged if area.first_row > header.last_line), reverse=True)
    # The merges that the rows have reached, each with what it shows.
    merges: dict[Area, Any] = {}

    def empty_rows(stop: int) -> Iterator[Row]:
        """Yield the empty rows between the previous stored row and row `stop`.

        A row is marked as `UnderAMerge` if a merged cell from above shows content over it.
        """
        # Where one person takes up several merged rows, the later ones are no empty rows.
        last_covered_row = max(
            (area.last_row for area in merges if any(map(area.has_column, value_columns))), default=0
        )
        last_shown_row = _last_row_shown(merges)
        for empty in range(max(previous, last_covered_row) + 1, stop):
            yield empty, (UnderAMerge if empty <= last_shown_row else list)([None] * width)

    for number, stored_cells in stored:
        if number <= header.last_line:
            if number > header.line and skip and not is_empty(stored_cells):
                skip -= 1
                yield number, stored_cells
            continue
        yield from empty_rows(number) if number > previous + 1 else ()
        previous = number
        # A cell keeps its column whatever stands beside it, so no row has too many or too few.
        cells = [*stored_cells, *[None] * width][:width]
        while waiting and waiting[-1].first_row <= number:
            area = waiting.pop()
            merges[area] = cells[area.first_column] if area.first_row == number and area.first_column < width else None
        merges = {area: content for area, content in merges.items() if number <= area.last_row}
        for area, content in merges.items():
            _apply_merge(area, content, number, cells, value_columns)
        if any(area.first_row <= number <= area.last_row for area in totals):
            yield number, DeclaredTotal(cells)
        elif merges:
            hidden = {
                column for area in merges for column in range(area.first_column + 1, min(area.last_column + 1, width))
            }
            yield number, MergedRow(cells, hidden)
        else:
            yield number, cells
    yield from islice(empty_rows(_last_row_shown(merges) + 1), 1)


def _last_row_shown(merges: dict[Area, Any]) -> int:
    """Return the last row that a merged cell with content reaches, or 0. `merges` maps each area to its content."""
    return max((area.last_row for area, content in merges.items() if not is_empty([content])), default=0)


def _apply_merge(area: Area, content: Any, number: int, cells: list[Any], value_columns: set[int]) -> None:
    """Overwrite the cells of row `number` that a merged area hides. The area's top left cell is left as it is.

    A merged label applies to all its cells, so they get its `content`. A merged value belongs to one cell only, so a
    hidden cell becomes unreadable if it or the area's first cell is in a value column. A heading (a merge within one
    row that crosses a value column, with nothing beside it) leaves its hidden cells empty.
    """
    outside = [cell for column, cell in enumerate(cells) if not area.has_column(column)]
    # A merge of labels alone is never a heading: else the row's label would depend on whether it has a value.
    is_heading = area.first_row == area.last_row and is_empty(outside) and any(map(area.has_column, value_columns))
    for column in range(area.first_column, min(area.last_column + 1, len(cells))):
        if (number, column) != (area.first_row, area.first_column):
            cells[column] = None if is_heading else _MERGED if value_columns & {column, area.first_column} else content


def _check_size(book: Path | io.BytesIO, name: str, *, zipped: bool) -> None:
    """Refuse a workbook that is empty, that is really an xlsb file, or that would unpack to too many bytes."""
    parts = {"": book.stat().st_size if isinstance(book, Path) else book.getbuffer().nbytes}
    if not parts[""]:
        raise NotArrived(f"{name} is empty: it has no rows.")
    if zipped:
        with zipfile.ZipFile(book) as archive:
            parts = {part.filename: part.file_size for part in archive.infolist()}
    if "xl/workbook.bin" in parts:
        raise Refusal(f"{name} is a binary Excel workbook (xlsb). Open it in Excel, and save it as xlsx.")
    check_unpacked(name, sum(parts.values()))
    # Sheets are streamed; every other part is loaded whole.
    loaded = sum(size for part, size in parts.items() if "worksheets/" not in part and part != "content.xml")
    check_unpacked(name, loaded, limits.MAX_SHARED_TEXT_BYTES)


def _choose_sheet(sheets: list[Sheet], name: str, reading: Reading) -> tuple[Sheet, Candidate | None]:
    """Return the sheet to read, and its header row that names the first column (None if no column is named).

    The sheet is the one that the user named, or else the only visible one that has the column. If no column is named
    either, it is the only visible sheet with content. Refuse if there is no such sheet, or there are several.
    """
    column = reading.columns[0] if reading.columns else ""

    def listed(subset: list[Sheet]) -> str:
        return ", ".join(f'"{sheet.name}"' for sheet in subset)

    if reading.options.sheet:
        for sheet in sheets:
            if names.fold(sheet.name) == names.fold(reading.options.sheet):
                return sheet, headers.find(sheet, f'{name}, sheet "{sheet.name}"', column) if column else None
        raise Refusal(
            message('{} has no sheet "{}". Give {sheet} one of {}.', name, reading.options.sheet, listed(sheets))
        )
    if not column:
        used = [sheet for sheet in sheets if not (sheet.hidden or all(is_empty(cells) for _, cells in sheet.top()))]
        if len(used) != 1:
            raise Refusal(message("{} has the sheets {}. Choose one with {sheet}.", name, listed(sheets)))
        return used[0], None
    fitting, misses = [], []
    for sheet in sheets:
        try:
            if not sheet.hidden:
                fitting.append((sheet, headers.find(sheet, name, column)))
        except NoSuchColumn as miss:
            misses.append(miss)
    if len(fitting) > 1:
        choices = listed([sheet for sheet, _ in fitting])
        raise Refusal(message('{} has "{}" on the sheets {}. Choose one with {sheet}.', name, column, choices))
    if fitting:
        return fitting[0]
    if hidden := [sheet for sheet in sheets if sheet.hidden]:
        raise NoSuchColumn(
            message(
                '{} has no column "{}" on a visible sheet. To read a hidden one ({}), name it with {sheet}.',
                name,
                column,
                listed(hidden),
            )
        )
    raise max(misses, key=lambda miss: isinstance(miss, MisspeltColumn), default=Refusal(f"{name} has no sheets."))
