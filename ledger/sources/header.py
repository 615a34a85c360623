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
    """One way to read a row as the header. That header takes up the lines from `line` to `last_line`."""

    line: int
    last_line: int
    cells: list[str]
    separator: str = ""

    @classmethod
    def of_sheet(cls, row: int, cells: Iterable[object]) -> "Candidate":
        return cls(row, row, [as_text(cell) for cell in cells])

    @cached_property
    def keys(self) -> list[str]:
        return [column_key(cell) for cell in self.cells]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.keys))

    @property
    def has_numbers(self) -> bool:
        return any(cell[:1].isdigit() and looks_numeric(cell) for cell in self.keys)


Readings = Mapping[str, Candidate]


def first_of_widest(top: Iterable[Readings], is_data: Callable[[Candidate], bool]) -> Candidate | None:
    """The first of the widest rows above any data. Only its cells may be shown: those of others may be a person's."""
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
    """The first row that names the column, unless it is a title such as "Report,Salary" above the real header.

    `top` gives each line's readings by separator. No row that could be a record is ever passed over.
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
    if len(later.cells) > len(earlier.cells):
        return True
    same_column = later.keys.index(key) == earlier.keys.index(key)
    return not later.has_numbers and (later.filled > earlier.filled or (after_gap and same_column))


def _could_be_record(row: Candidate | None, header: Candidate, key: str) -> bool:
    if row is None or (header.separator and len(row.cells) != len(header.cells)):
        return False
    cell = "".join(row.keys[header.keys.index(key) :][:1])
    # Short text may be a missing-value marker.
    return looks_numeric(cell) or (header.filled > 1 and len(cell) <= 7 and not any(map(str.isdigit, cell)))
