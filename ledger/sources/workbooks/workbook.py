"""Chooses the sheet of a workbook, and opens it as a table."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import takewhile
from pathlib import Path

from ledger import limits
from ledger.errors import NoSuchColumn, NotArrived, Refusal
from ledger.sources import header
from ledger.sources.header import Candidate
from ledger.sources.table import Reading, Row, Table
from ledger.sources.workbooks import ods, xls, xlsx
from ledger.sources.workbooks.sheets import Sheet
from ledger.values import names

_READERS = {".xlsx": xlsx.sheets, ".xlsm": xlsx.sheets, ".xls": xls.sheets, ".ods": ods.sheets}


@contextmanager
def open_sheet(path: Path, suffix: str, name: str, reading: Reading) -> Iterator[Table]:
    _check_size(path, name, zipped=suffix != ".xls")
    with warnings.catch_warnings(), ExitStack() as stack:
        warnings.simplefilter("ignore")  # The libraries' warnings quote cells.
        sheet, found = _choose(_READERS[suffix](path, stack), name, reading)
        title, width = f'{name}, sheet "{sheet.name}"', len(found.cells)

        def rows() -> Iterator[Row]:
            previous = found.line
            for number, cells in sheet.rows():
                if number > found.line:
                    if found.filled == 1:  # Here an empty row may be a missing value.
                        yield from ((empty, [None] * width) for empty in range(previous + 1, number))
                    previous = number
                    # A cell keeps its column whatever stands beside it, so no row has too many or too few.
                    yield number, [*cells, *[None] * width][:width]

        yield Table(title, found.cells, rows, "row", loose=True)


def _check_size(path: Path, name: str, *, zipped: bool) -> None:
    parts = {"": path.stat().st_size}
    if not parts[""]:
        raise NotArrived(f"{name} is empty: it has no rows.")
    if zipped:
        if not zipfile.is_zipfile(path):
            raise Refusal(f"{name} is damaged, has a password, or is not a workbook. Save it again.")
        with zipfile.ZipFile(path) as archive:
            parts = {part.filename: part.file_size for part in archive.infolist()}
    # Sheets are streamed; every other part is loaded whole.
    loaded = sum(size for part, size in parts.items() if "worksheets/" not in part and part != "content.xml")
    for size, most in ((sum(parts.values()), limits.MAX_WORKBOOK_BYTES), (loaded, limits.MAX_SHARED_TEXT_BYTES)):
        if size > most:
            raise Refusal(f"{name} unpacks to over {most // 10**6:,} MB. Save the sheet as CSV.")


def _header(sheet: Sheet, name: str, column: str) -> Candidate:
    def top() -> Iterator[dict[str, Candidate]]:
        previous = 0
        for number, cells in takewhile(lambda row: row[0] <= limits.MAX_HEADER_ROW, sheet.top()):
            if number > previous + 1:
                yield {"": Candidate.of_sheet(number - 1, [])}
            yield {"": Candidate.of_sheet(number, cells)}
            previous = number

    return header.find(name, top(), column)


def _choose(sheets: list[Sheet], name: str, reading: Reading) -> tuple[Sheet, Candidate]:
    """The sheet that is named, or else the only visible one that has the column."""
    column = reading.columns[0]

    def listed(some: list[Sheet]) -> str:
        return ", ".join(f'"{sheet.name}"' for sheet in some)

    if reading.options.sheet:
        for sheet in sheets:
            if names.fold(sheet.name) == names.fold(reading.options.sheet):
                return sheet, _header(sheet, f'{name}, sheet "{sheet.name}"', column)
        raise Refusal(f'{name} has no sheet "{reading.options.sheet}". Give --sheet one of {listed(sheets)}.')
    fitting, misses = [], []
    for sheet in sheets:
        try:
            if not sheet.hidden:
                fitting.append((sheet, _header(sheet, name, column)))
        except NoSuchColumn as miss:
            misses.append(miss)
    if len(fitting) > 1:
        choices = listed([sheet for sheet, _ in fitting])
        raise Refusal(f'{name} has "{column}" on the sheets {choices}. Choose one with --sheet.')
    if fitting:
        return fitting[0]
    if hidden := [sheet for sheet in sheets if sheet.hidden]:
        raise NoSuchColumn(
            f'{name} has no column "{column}" on a visible sheet. To read a hidden one ({listed(hidden)}), '
            "name it with --sheet."
        )
    raise max(misses, key=lambda miss: "Did you mean" in str(miss))
