"""What every source is opened as."""

from array import array
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import UTC, datetime, time
from decimal import Decimal
from typing import Any, NamedTuple

from ledger.errors import MisspeltColumn, NoSuchColumn, Refusal, Text, message
from ledger.model.requests import FileOptions
from ledger.sources.titles import names_a_person
from ledger.values import names
from ledger.values.names import column_key

# A cell is text, a number, None, `Measured`, `Labelled` or `Unreadable`. Anything else is refused as a value.
Cells = Sequence[Any]
# The physical line or row number, and its cells.
Row = tuple[int, Cells]

# Given a DuckDB connection, this gives the FROM clause for one query.
Relation = Callable[[Any], AbstractContextManager[str]]

# A row that holds only these is empty.
FILLER = " \t\r\n\xa0,;|" + names.INVISIBLE

# DuckDB casts "1_000", "+-5" and "17.583" to numbers without a doubt.
CAST_TRAPS = ("_", "+", ".")
# In a piece, this stands for bytes that are not text.
NOT_TEXT_MARK = "\ufffd"
# Bytes that are not text are spelled as this, and then in hex. Unicode keeps the character free of any meaning.
BYTES_MARK = "\uffff"
MARKS = (*CAST_TRAPS, '"', NOT_TEXT_MARK)

# The checks for footers see this many of the last rows.
TAIL_ROWS = 20
# A total's label stands in one of this many first columns.
LABEL_COLUMNS = 3


@dataclass(frozen=True)
class Measured:
    """A number that a workbook or a quantity gives with a unit, a currency or a percent sign."""

    number: float
    unit: str


@dataclass(frozen=True, eq=False)
class Labelled:
    """A code to which a statistics file gives a label. A filter finds it by any of `names`."""

    code: Any
    label: str
    names: tuple[Any, ...]


class DeclaredTotal(list[Any]):
    """The cells of a row that the file itself declares to be a row of totals."""


class UnderAMerge(list[Any]):
    """The cells of an empty row in a sheet, over which a merged cell from above shows its content."""


class MergedRow(list[Any]):
    """The cells of a row in a sheet. `covered` are the places that a merge hides."""

    def __init__(self, cells: Iterable[Any], covered: Collection[int]) -> None:
        super().__init__(cells)
        self.covered = covered


def in_sight(cells: "Cells") -> Iterator[tuple[int, Any]]:
    """A row's cells with their places, but for those that a merge hides."""
    covered = cells.covered if isinstance(cells, MergedRow) else ()
    return ((index, cell) for index, cell in enumerate(cells) if index not in covered)


@dataclass(frozen=True)
class Unreadable:
    """A cell that has no value, such as an uncalculated formula. `cause` follows the column's name in a message."""

    cause: str


class SourceNotes(NamedTuple):
    """What a release must say about how its source was read. None of it depends on anyone's values."""

    # The columns that were checked for repeats because their titles name people.
    checked_ids: tuple[str, ...] = ()
    # Sentences that the file's format calls for, such as that an SPSS weight is not applied.
    assumptions: tuple[str, ...] = ()


class Progress:
    """How far a scan has come. `share_done` may be called from another thread."""

    def __init__(self) -> None:
        self.share_done: Callable[[], float | None] = lambda: None
        # Called once DuckDB starts on a large table, which leaves Python idle.
        self.when_idle: Callable[[], object] = lambda: None


@dataclass(frozen=True)
class Reading:
    """How to open a source. The first of `columns` marks the header, and the first `values` of them hold values.

    With no `columns`, the source is opened only for its titles.
    `whole_rows` asks for the unnamed columns too, and `with_ids` for those that are titled as people's ids.
    `late_ids` are titles of ids that an earlier scan found, in a source that has no header to list them.
    """

    columns: tuple[str, ...]
    options: FileOptions = field(default_factory=FileOptions)
    values: int = 1
    whole_rows: bool = False
    with_ids: bool = False
    late_ids: tuple[str, ...] = ()

    def id_indexes(self, header: Iterable[str]) -> list[int]:
        """The places of the id columns to check. A column that is named as a value or a label is not an id column."""
        named_keys = set(map(column_key, self.columns))
        is_id = (self.with_ids and names_a_person(title) and column_key(title) not in named_keys for title in header)
        return [index for index, is_id_column in enumerate(is_id) if is_id_column]

    def column_indexes(self, source: str, header: Sequence[str]) -> list[int]:
        """The places of all the columns whose cells a scan reads."""
        return sorted({*(locate(source, header, name) for name in self.columns), *self.id_indexes(header)})


@dataclass(frozen=True)
class Piece:
    """A table's next rows, as DuckDB can scan them. A row's place is its number in the piece, from 0."""

    relation: Relation
    # SQL for each column: the cell that `SourceTable.rows` would give, and the nearest float if it is a typed number.
    cells: Sequence[str]
    numbers: Sequence[str | None]
    # The lines, or the row numbers, that the piece covers. Ask only after a query.
    span: Callable[[], range]
    # Given how many rows DuckDB found, the line of each; or None if `SourceTable.rows` would find another number.
    lines: Callable[[int], Sequence[int] | None]
    # Gives the rows that start on these lines, and moves the table on past the piece.
    take: Callable[[Sequence[int]], Iterable[Row]]
    # Those of MARKS that may occur in its text.
    marks: Collection[str] = CAST_TRAPS
    # Where `relation` runs on to the end of a file, this gives those last rows, which are not part of the piece.
    overrun: Relation | None = None


# The share that asks for all the rest at once, from a table that can give it without holding it in memory.
ALL = float("inf")
# Given a share of the largest size, and how many rows with content must follow it, this gives a piece if there is one.
Offer = Callable[[float, int], Piece | None]
# A reader calls this between its rows. The shortcut adds up what pieces it can, and returns their leftover rows.
Shortcut = Callable[[Offer], Iterable[Row]]


def no_shortcut(offer: Offer) -> Iterable[Row]:
    return ()


@dataclass(frozen=True)
class SourceTable:
    """An opened source: its header and its rows. `rows` may be called only once.

    In a `free_form` table (text or a sheet) a row may be empty, a note or a total; in the others each is a record.
    Only text has a `separator`. `other_titles` are those of the columns that the rows leave out.
    """

    name: str
    header: Sequence[str]
    rows: Callable[[Shortcut], Iterator[Row]]
    row_word: str
    free_form: bool = False
    separator: str | None = None
    other_titles: Collection[str] = ()
    # True if the format cannot tell empty rows at the end from padding.
    drops_empty_last_rows: bool = False
    # What a release from this table must say about how it was read.
    assumptions: tuple[str, ...] = ()
    # A DuckDB database that the table has open already.
    database: Any = None
    # By title: what a statistics file calls a column, and each of its codes.
    variable_labels: Mapping[str, str | None] = field(default_factory=dict)
    value_labels: Mapping[str, Mapping[Any, str]] = field(default_factory=dict)

    @property
    def has_one_column(self) -> bool:
        """If so, an empty row cannot be told from a missing value. A sheet's table may start in any column."""
        return self.free_form and (len(self.header) if self.separator else sum(map(bool, self.header))) == 1

    def describe_lines(self, lines: Iterable[int]) -> str:
        return ", ".join([self.name, *(f"{self.row_word} {line}" for line in lines)])

    def index(self, column: str) -> int:
        return locate(self.name, self.header, column)


def locate(source: str, header: Sequence[str], column: str) -> int:
    key = column_key(column)
    matches = [index for index, title in enumerate(header) if column_key(title) == key]
    if len(matches) > 1:
        raise Refusal(f'{source} has the column "{column}" twice. Rename or remove one.')
    if not matches:
        raise no_such_column(source, column, header)
    return matches[0]


def no_such_column(source: str, column: str, titles: Iterable[str], advice: Text = " Check its name.") -> NoSuchColumn:
    if "," in column and set(map(column_key, column.split(","))) <= set(map(column_key, titles := list(titles))):
        advice = message("For several, give each name apart: repeat {column} in a command, or else give it a list.")
        return NoSuchColumn(message('{} has no column "{}". {}', source, column, advice))
    valid_titles = [title.strip() for title in titles if names.is_unicode(title)]
    hint = names.suggestion(column, valid_titles)
    for title in valid_titles:
        if "=" in title and column_key(title.partition("=")[0]) == column_key(column):
            hint = f' In COLUMN=VALUE, put a name that holds "=" in double quotes: \'"{title}"=VALUE\'.'
    return (MisspeltColumn if hint else NoSuchColumn)(
        message('{} has no column "{}".{}', source, column, hint or advice)
    )


def narrowed(source: str, header: Sequence[str], reading: Reading) -> list[int]:
    """The columns that a typed source must give: those asked for, and the first few, which may label a total."""
    if reading.whole_rows:
        return list(range(len(header)))
    return sorted({*range(len(header))[:LABEL_COLUMNS], *reading.column_indexes(source, header)})


def as_text(cell: Any) -> str:
    """A cell as text. Every kind of null is blank, and a typed number has no trailing zeros.

    `duck.columns` spells a Parquet file's times and bytes in the same way.
    """
    if isinstance(cell, str):
        return cell.strip()
    if cell is None:
        return ""
    if isinstance(cell, Labelled):
        return cell.label.strip()
    if isinstance(cell, float | Decimal):
        if cell != cell or not cell:  # -0.0 is 0.
            return "0" if cell == 0 else ""
        digits = f"{cell:f}" if isinstance(cell, Decimal) else _float_as_text(cell)
        return digits.rstrip("0").removesuffix(".") if "." in digits and "e" not in digits else digits
    if isinstance(cell, Measured):
        return as_text(cell.number) + ("%" if cell.unit == "%" else "")
    if isinstance(cell, Unreadable):
        return "#N/A"
    if isinstance(cell, datetime | time):
        return _time_as_text(cell)
    if isinstance(cell, bytes):
        text = cell.decode(errors="surrogateescape")
        return text.strip() if names.is_unicode(text) and "\0" not in text else BYTES_MARK + cell.hex().upper()
    return str(cell).lower() if isinstance(cell, bool) else str(cell)


def _time_as_text(moment: datetime | time) -> str:
    """A moment with a zone is given in UTC, as Parquet keeps it. Midnight with no zone is given as a date."""
    zone = ""
    if isinstance(moment, datetime) and moment.utcoffset() is not None:
        moment, zone = moment.astimezone(UTC).replace(tzinfo=None), "+00"
    text = str(moment)
    return ((text.rstrip("0") if "." in text else text) + zone).removesuffix(" 00:00:00")


def as_float32(number: float) -> float:
    """The number as it comes back from a column of 32-bit floats."""
    return array("f", [number])[0] if abs(number) < 1e38 else number


def _float_as_text(number: float) -> str:
    """A 32-bit 99.9 reaches Python as 99.90000152587891, and must still match the code or the label 99.9."""
    if not number.is_integer() and as_float32(number) == number:
        for short in (float(f"{number:.6g}"), float(f"{number:.7g}")):
            if as_float32(short) == number:
                return repr(short)
    return repr(number)


def is_empty(cells: Iterable[Any]) -> bool:
    return all(cell is None or (isinstance(cell, str) and not cell.strip(FILLER)) for cell in cells)
