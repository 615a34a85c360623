"""Finds the header among the first rows of a text file or a sheet."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from ledger import limits
from ledger.errors import Refusal, Text, message
from ledger.sources.numerals import looks_numeric
from ledger.sources.table import as_text, no_such_column
from ledger.values.names import column_key


@dataclass(frozen=True)
class Candidate:
    """A row that may be the header, split into cells by one separator. It takes up the lines `line` to `last_line`."""

    line: int
    last_line: int
    cells: list[str]
    separator: str = ""

    @classmethod
    def of_sheet(cls, row: int, cells: Iterable[object]) -> "Candidate":
        """Return the candidate for a spreadsheet's row, which takes up one line and has no separator."""
        return cls(row, row, [as_text(cell) for cell in cells])

    @cached_property
    def keys(self) -> list[str]:
        """The cells in the form in which column names are compared, ignoring case and extra spaces."""
        return [column_key(cell) for cell in self.cells]

    @property
    def filled(self) -> int:
        """The number of cells that are not blank."""
        return sum(map(bool, self.keys))

    @property
    def has_numbers(self) -> bool:
        """Whether any cell starts with a digit and looks like a number, as in a row of data."""
        return any(cell[:1].isdigit() and looks_numeric(cell) for cell in self.keys)


# The ways to split one line into cells, by separator. A sheet's row has only one, under "".
Readings = Mapping[str, Candidate]


def first_of_widest(top: Iterable[Readings], is_data: Callable[[Candidate], bool]) -> Candidate | None:
    """Return the likeliest header: the first row with the most filled cells, above any row that `is_data` accepts.

    Each item of `top` is one line, split by each possible separator. The result is None if no row comes before the
    data. A message may show only the returned row's cells, since another row may be a person's.
    """
    best = None
    for readings in top:
        if any(map(is_data, readings.values())):
            break
        widest = max(readings.values(), key=lambda candidate: len(candidate.cells))
        if best is None or widest.filled > best.filled:
            best = widest
    return best


def find(
    source: str, top: Iterable[Mapping[str, Candidate]], column: str, advice: Text = " Check its name."
) -> Candidate:
    """Return the header: the first row that names `column`, unless that is a title such as "Report,Salary".

    Each item of `top` is one of the first lines, split by each possible separator. A later row that also names the
    column replaces an earlier one if it looks more like a header. The search stops at the first row that could be a
    record, so none is ever passed over. If no row names the column, the error ends with a hint or with `advice`.
    """
    key = column_key(column)
    header: Candidate | None = None
    rows_searched: list[Readings] = []
    after_gap, last_line = False, 0
    for readings in top:
        widest = max(readings.values(), key=lambda candidate: len(candidate.cells), default=None)
        if widest is None or (header and widest.line <= header.last_line):
            continue
        last_line = widest.line
        if len(widest.cells) > limits.MAX_COLUMNS:
            raise Refusal(f"{source} has over {limits.MAX_COLUMNS:,} columns. Save fewer.")
        if not widest.filled:
            after_gap = True
            continue
        with_column = max(
            (candidate for candidate in readings.values() if key in candidate.keys),
            key=lambda candidate: len(candidate.cells),
            default=None,
        )
        if header is None:
            header, after_gap = with_column, False
            rows_searched.append(readings)
        elif with_column and _outranks(with_column, header, key, after_gap):
            header, after_gap = with_column, False
        elif _could_be_record(readings.get(header.separator), header, key):
            break
    if header is None:
        likely_header = first_of_widest(rows_searched, lambda row: row.has_numbers)
        titles = [cell for cell in likely_header.cells if cell.strip()] if likely_header else []
        limit = f" The header must be within the first {limits.MAX_HEADER_ROW} rows."
        raise no_such_column(
            source, column, titles, message("{}{}", advice, limit if last_line >= limits.MAX_HEADER_ROW else "")
        )
    return header


def _outranks(later: Candidate, earlier: Candidate, key: str, after_gap: bool) -> bool:
    """Return whether `later` is more likely to be the header than `earlier`, when both have the column name `key`.

    It is if it has more cells. Otherwise it must have no numbers, and either have more filled cells, or come after an
    empty row (`after_gap`) with the name in the same column.
    """
    if len(later.cells) > len(earlier.cells):
        return True
    same_column = later.keys.index(key) == earlier.keys.index(key)
    return not later.has_numbers and (later.filled > earlier.filled or (after_gap and same_column))


def _could_be_record(row: Candidate | None, header: Candidate, key: str) -> bool:
    """Return whether a row below the header could be a person's data, judging by its cell in the column `key`.

    In a text file, the row must have as many cells as the header. The cell must look like a number or, if the header
    has several titles, be blank or short text without digits, such as "n/a".
    """
    if row is None or (header.separator and len(row.cells) != len(header.cells)):
        return False
    cell = "".join(row.keys[header.keys.index(key) :][:1])
    # Short text may be a missing-value marker.
    return looks_numeric(cell) or (header.filled > 1 and len(cell) <= 7 and not any(map(str.isdigit, cell)))
