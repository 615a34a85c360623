"""What every source is opened as."""

from array import array
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from ledger.errors import MisspeltColumn, NoSuchColumn, Refusal
from ledger.model.requests import FileOptions
from ledger.values import names
from ledger.values.names import column_key

# A cell is text, a number, None, `Measured`, `Labelled` or `Unreadable`. Anything else is refused as a value.
Cells = Sequence[Any]
# The physical line or row number, and its cells.
Row = tuple[int, Cells]

# A row that holds only these is empty.
FILLER = " \t\r\n\xa0,;|" + names.INVISIBLE

# DuckDB casts "1_000", "+-5" and "17.583" to numbers without a doubt.
CAST_TRAPS = ("_", "+", ".")

# The checks for footers see this many of the last rows.
TAIL_ROWS = 20
# A total's label stands in one of this many first columns.
LABEL_COLUMNS = 3


@dataclass(frozen=True)
class Measured:
    """A number that a workbook or a quantity gives with a unit, a currency or a percent sign."""

    number: float
    unit: str


@dataclass(frozen=True)
class Labelled:
    """A code to which a statistics file gives a label. A filter finds it by any of `names`."""

    code: Any
    label: str
    names: tuple[Any, ...]


class DeclaredTotal(list[Any]):
    """The cells of a row that the file itself declares to be a row of totals."""


@dataclass(frozen=True)
class Unreadable:
    """A cell that has no value, such as an uncalculated formula. `cause` follows the column's name in a message."""

    cause: str


class Progress:
    """How far a scan has come. `share_done` may be called from another thread, if `is_shown`."""

    def __init__(self, *, is_shown: bool = False) -> None:
        self.is_shown = is_shown
        self.share_done: Callable[[], float | None] = lambda: None
        # Called just before a query that leaves Python idle.
        self.before_long_query: Callable[[], object] = lambda: None


@dataclass(frozen=True)
class Reading:
    """How to open a source. The first of `columns` marks the header.

    `whole_rows` asks for the unnamed columns too.
    """

    columns: tuple[str, ...]
    options: FileOptions = field(default_factory=FileOptions)
    whole_rows: bool = False


@dataclass(frozen=True)
class Bulk:
    """A table as DuckDB can scan it."""

    # Its FROM clause, and the NumPy arrays that this names.
    relation: str
    # SQL for each column: for the cell that `Table.rows` gives, and for the nearest float if it is a typed number.
    # `cells` has None for a column that DuckDB cannot see.
    cells: Sequence[str | None]
    numbers: Sequence[str | None]
    # The last rows with content, and how many empty ones with all their separators follow them.
    tail: Sequence[Cells] = ()
    trailing_empty_rows: int = 0
    # Those of CAST_TRAPS that may occur in it, and whether a cell may be quoted.
    traps: Sequence[str] = CAST_TRAPS
    has_quotes: bool = False
    arrays: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Piece:
    """Some of a table's rows, from `first_line` on. `open` may be called once."""

    first_line: int
    open: Callable[[], AbstractContextManager[Bulk]]
    # Given how many rows DuckDB found, the line of each; or None if `Table.rows` would give another number.
    lines: Callable[[int], Sequence[int] | None]


@dataclass
class Shortcut:
    """Once `take` is set, a large table offers it pieces, and `Table.rows` leaves out each piece that it takes.

    A piece that it turns down is offered again in smaller parts. At least `spare_rows` rows follow every piece.
    """

    take: Callable[[Piece], bool] | None = None
    spare_rows: int = TAIL_ROWS


@dataclass(frozen=True)
class Table:
    """`rows` may be called once. `bulk` gives the same rows quicker, if it can, but without their line numbers.

    In a `free_form` table (text or a sheet) a row may be empty, a note or a total; in the others each is a record.
    Only text has a `separator`. `other_titles` are those of the columns that the rows leave out.
    """

    name: str
    header: Sequence[str]
    rows: Callable[[], Iterator[Row]]
    row_word: str
    free_form: bool = False
    separator: str | None = None
    bulk: Callable[[], Bulk | None] = lambda: None
    shortcut: Shortcut = field(default_factory=Shortcut)
    other_titles: Collection[str] = ()
    # What a release from this table must say about how it was read.
    assumptions: tuple[str, ...] = ()
    # A DuckDB database that the table has open already.
    database: Any = None

    @property
    def has_one_column(self) -> bool:
        """If so, an empty row cannot be told from a missing value. A sheet's table may start in any column."""
        return self.free_form and (len(self.header) if self.separator else sum(map(bool, self.header))) == 1

    def place(self, lines: Iterable[int]) -> str:
        return ", ".join([self.name, *(f"{self.row_word} {line}" for line in lines)])

    def index(self, column: str) -> int:
        return locate(self.name, self.header, column)


def locate(source: str, header: Sequence[str], column: str) -> int:
    key = column_key(column)
    found = [index for index, title in enumerate(header) if column_key(title) == key]
    if len(found) > 1:
        raise Refusal(f'{source} has the column "{column}" twice. Rename or remove one.')
    if not found:
        raise no_such_column(source, column, header)
    return found[0]


def no_such_column(source: str, column: str, titles: Iterable[str], advice: str = " Check its name.") -> NoSuchColumn:
    hint = names.suggestion(column, (title.strip() for title in titles if names.is_unicode(title)))
    return (MisspeltColumn if hint else NoSuchColumn)(f'{source} has no column "{column}".{hint or advice}')


def narrowed(source: str, header: Sequence[str], reading: Reading) -> list[int]:
    """The columns that a typed source must give: those asked for, and the first few, which may label a total."""
    return sorted({*range(len(header))[:LABEL_COLUMNS], *(locate(source, header, name) for name in reading.columns)})


def as_text(cell: Any) -> str:
    """A cell as text. Every kind of null is blank, and a typed number has no trailing zeros."""
    if isinstance(cell, str):
        return cell.strip()
    if cell is None:
        return ""
    if isinstance(cell, Labelled):
        return cell.label.strip()
    if isinstance(cell, float | Decimal):
        digits = "" if cell != cell else f"{cell:f}" if isinstance(cell, Decimal) else _spelled(cell)
        return digits.rstrip("0").removesuffix(".") if "." in digits and "e" not in digits else digits
    if isinstance(cell, Measured):
        return as_text(cell.number) + ("%" if cell.unit == "%" else "")
    if isinstance(cell, Unreadable):
        return "#N/A"
    return str(cell).lower() if isinstance(cell, bool) else str(cell).removesuffix(" 00:00:00")


def as_float32(number: float) -> float:
    """The number as it comes back from a column of 32-bit floats."""
    return array("f", [number])[0] if abs(number) < 1e38 else number


def _spelled(number: float) -> str:
    """A 32-bit 99.9 reaches Python as 99.90000152587891, and must still match the code or the label 99.9."""
    if not number.is_integer() and as_float32(number) == number:
        for short in (float(f"{number:.6g}"), float(f"{number:.7g}")):
            if as_float32(short) == number:
                return repr(short)
    return repr(number)


def is_empty(cells: Cells) -> bool:
    return all(cell is None or (isinstance(cell, str) and not cell.strip(FILLER)) for cell in cells)
