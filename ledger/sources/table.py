"""`SourceTable`, the form in which every file or frame is opened, and the types of its cells and rows."""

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

# A function that takes a DuckDB connection, and returns a context manager that yields the FROM clause of one query.
Relation = Callable[[Any], AbstractContextManager[str]]

# A row that holds only these characters is empty.
FILLER = " \t\r\n\xa0,;|" + names.INVISIBLE

# Characters that can make DuckDB's cast to a number too lenient: it accepts "1_000", "+-5" and the ambiguous "17.583".
CAST_TRAPS = ("_", "+", ".")
# In the text that DuckDB is given, this character stands for bytes that do not decode.
NOT_TEXT_MARK = "\ufffd"
# Bytes that are not text are spelled as this, and then in hex. Unicode keeps the character free of any meaning.
BYTES_MARK = "\uffff"
# The characters that need extra checks in SQL. A reader reports which of them occur, so that the rest cost nothing.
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
    """A cell of an SPSS, Stata or SAS file whose code has a label, such as 2 for "Part time"."""

    code: Any
    label: str
    # The values by which a filter can select this cell: the label, and usually the code too.
    names: tuple[Any, ...]


class DeclaredTotal(list[Any]):
    """The cells of a row that the file itself declares to be a row of totals."""


class UnderAMerge(list[Any]):
    """The cells of an empty row in a sheet, over which a merged cell from above shows its content."""


class MergedRow(list[Any]):
    """The cells of a sheet's row that has merged cells. `covered` holds the column indexes that a merge hides."""

    def __init__(self, cells: Iterable[Any], covered: Collection[int]) -> None:
        super().__init__(cells)
        self.covered = covered


def in_sight(cells: "Cells") -> Iterator[tuple[int, Any]]:
    """Return the (column index, cell) pairs of a row, leaving out the cells that a spreadsheet's merge hides."""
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
    """What a scan asks of the reader that opens a source."""

    # The columns that the user named. The header is the row that has the first of them. If there are none, the source
    # is opened only for its titles.
    columns: tuple[str, ...]
    options: FileOptions = field(default_factory=FileOptions)
    # How many of the first `columns` hold values. The others hold labels or ids.
    values: int = 1
    # Whether to read the columns that were not named, too.
    whole_rows: bool = False
    # Whether to also read the columns whose titles suggest people's ids, such as "employee_id".
    with_ids: bool = False
    # The titles of id columns that an earlier scan found, in a source that has no header to list them.
    late_ids: tuple[str, ...] = ()

    def id_indexes(self, header: Iterable[str]) -> list[int]:
        """Return the indexes of the columns to check for repeated people, because their titles suggest ids.

        The columns that the user named are left out. The list is empty unless `with_ids` is set.
        """
        named_keys = set(map(column_key, self.columns))
        is_id = (self.with_ids and names_a_person(title) and column_key(title) not in named_keys for title in header)
        return [index for index, is_id_column in enumerate(is_id) if is_id_column]

    def column_indexes(self, source: str, header: Sequence[str]) -> list[int]:
        """Return the sorted indexes of the columns that a scan reads: the named ones and the id columns."""
        return sorted({*(locate(source, header, name) for name in self.columns), *self.id_indexes(header)})


@dataclass(frozen=True)
class Piece:
    """A run of a table's next rows, in a form that DuckDB can scan. Within a piece, rows are indexed from 0."""

    relation: Relation
    # For each column, SQL for the cell that `SourceTable.rows` would give.
    cells: Sequence[str]
    # For each column, SQL for the nearest float, or None if the column does not have a numeric type.
    numbers: Sequence[str | None]
    # Returns the lines, or the row numbers, that the piece covers. Call it only after a query.
    span: Callable[[], range]
    # Takes the number of rows that DuckDB found, and returns the line of each. It returns None if `SourceTable.rows`
    # would find another number of rows.
    lines: Callable[[int], Sequence[int] | None]
    # Gives the rows that start on these lines, and moves the table on past the piece.
    take: Callable[[Sequence[int]], Iterable[Row]]
    # The characters from MARKS that may occur in the piece's text.
    marks: Collection[str] = CAST_TRAPS
    # Where `relation` runs on to the end of a file, this gives those last rows, which are not part of the piece.
    overrun: Relation | None = None


# The share that asks for all the rest at once, from a table that can give it without holding it in memory.
ALL = float("inf")
# A function that returns the next piece of a table, or None. Its arguments are `share`, the size wanted as a fraction
# of the largest piece, and `spare`, the number of rows with content that must be left after the piece.
Offer = Callable[[float, int], Piece | None]
# A function that a reader calls between its rows. It has DuckDB add up what pieces it can, and returns the rows of
# those pieces that Python must still read.
Shortcut = Callable[[Offer], Iterable[Row]]


def no_shortcut(offer: Offer) -> Iterable[Row]:
    """Decline the offer to scan rows with DuckDB, and return no rows, so that Python reads the whole table."""
    return ()


@dataclass(frozen=True)
class SourceTable:
    """An opened source: its header and its rows."""

    name: str
    header: Sequence[str]
    # Returns the rows, each with its number. It may be called only once.
    rows: Callable[[Shortcut], Iterator[Row]]
    # What messages call a row: "line" or "row".
    row_word: str
    # True for delimited text and sheets, where a row may be empty, a note or a total. Elsewhere each row is a record.
    free_form: bool = False
    # The character between cells. Only delimited text has one.
    separator: str | None = None
    # Further titles of the source, which include those of the columns that the rows leave out.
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
        """Whether this is a text file or a sheet with one column, where an empty row looks like a missing value.

        A sheet's table may start in any column, so only the header cells with text are counted there.
        """
        return self.free_form and (len(self.header) if self.separator else sum(map(bool, self.header))) == 1

    def describe_lines(self, lines: Iterable[int]) -> str:
        """Return a location for a message, such as "pay.csv, line 3, line 8"."""
        return ", ".join([self.name, *(f"{self.row_word} {line}" for line in lines)])

    def index(self, column: str) -> int:
        return locate(self.name, self.header, column)


def locate(source: str, header: Sequence[str], column: str) -> int:
    """Return the index of `column` in the header, ignoring case and extra spaces. Refuse it if absent or repeated."""
    key = column_key(column)
    matches = [index for index, title in enumerate(header) if column_key(title) == key]
    if len(matches) > 1:
        raise Refusal(f'{source} has the column "{column}" twice. Rename or remove one.')
    if not matches:
        raise no_such_column(source, column, header)
    return matches[0]


def no_such_column(source: str, column: str, titles: Iterable[str], advice: Text = " Check its name.") -> NoSuchColumn:
    """Return the error for a column that is not among `titles`, with a hint if the mistake can be guessed.

    The hints cover several names joined by commas, a misspelling, and a title that was cut at its "=". If none applies,
    the message ends with `advice`.
    """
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
    """Return the sorted indexes of the columns to load from a source that can load just some, such as Parquet.

    These are the columns that the scan reads, and the first few, where a row of totals may have its label.
    """
    if reading.whole_rows:
        return list(range(len(header)))
    return sorted({*range(len(header))[:LABEL_COLUMNS], *reading.column_indexes(source, header)})


def as_text(cell: Any) -> str:
    """Return a cell as text. Every kind of null is blank, and a typed number has no trailing zeros: 7.0 gives "7".

    `duck.columns` must spell a Parquet file's times and bytes in the same way.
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
    """Return a date and time, or a time of day, as text with no trailing zeros in its fraction of a second.

    A datetime with a zone is given in UTC, as Parquet keeps it, and ends in "+00". Midnight with no zone is given as a
    plain date.
    """
    zone = ""
    if isinstance(moment, datetime) and moment.utcoffset() is not None:
        moment, zone = moment.astimezone(UTC).replace(tzinfo=None), "+00"
    text = str(moment)
    return ((text.rstrip("0") if "." in text else text) + zone).removesuffix(" 00:00:00")


def as_float32(number: float) -> float:
    """Return the number rounded to a 32-bit float. A number of size 1e38 or more is returned unchanged."""
    return array("f", [number])[0] if abs(number) < 1e38 else number


def _float_as_text(number: float) -> str:
    """Return a float as text. If it is exactly a 32-bit float, use 6 or 7 digits where those identify it.

    A 32-bit 99.9 reaches Python as 99.90000152587891, and must still match the code or the label 99.9.
    """
    if not number.is_integer() and as_float32(number) == number:
        for short in (float(f"{number:.6g}"), float(f"{number:.7g}")):
            if as_float32(short) == number:
                return repr(short)
    return repr(number)


def is_empty(cells: Iterable[Any]) -> bool:
    """Return whether every cell is None, or text made only of spaces, separators and invisible characters."""
    return all(cell is None or (isinstance(cell, str) and not cell.strip(FILLER)) for cell in cells)
