"""What every source is opened as."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from ledger.errors import NoSuchColumn, Refusal
from ledger.model.requests import FileOptions
from ledger.values import names
from ledger.values.names import column_key

# A cell is text, a number, None, `Marked` or `Unreadable`. Anything else is refused if it is taken as a value.
Cells = Sequence[Any]
# The physical line or row number, and its cells.
Row = tuple[int, Cells]

# A row that holds only these is empty.
FILLER = " \t\r\n\xa0,;|" + names.INVISIBLE

# DuckDB casts "1_000", "+-5" and "17.583" to numbers without a doubt.
CAST_TRAPS = ("_", "+", ".")

_TOTAL_WORDS = (
    "totals?|totale|totaal|totalt|summe|gesamt|gesamtsumme|gesamtergebnis|somme|suma|summa|razem|celkem|итого|всего"
)
_SUM_WORDS = "sum|count|合计|合計|总计|總計|합계"
_TOTAL = re.compile(rf"\W*(?:(?:.*\s|sub-?)?(?:{_TOTAL_WORDS})(?: g[eé]n[eé]ral| geral)?|{_SUM_WORDS})\W*(?:\(.*\))?")
TOTAL_WORD = re.compile(f"{_TOTAL_WORDS}|{_SUM_WORDS}")


@dataclass(frozen=True)
class Marked:
    """A number that a workbook or a quantity gives with a unit, a currency or a percent sign."""

    number: float
    mark: str


@dataclass(frozen=True)
class Unreadable:
    """A cell that has no value, such as an uncalculated formula. `cause` follows the column's name in a message."""

    cause: str


class Progress:
    """How far a scan has come, for whoever displays it from another thread."""

    def __init__(self) -> None:
        self.share_done: Callable[[], float | None] = lambda: None


@dataclass(frozen=True)
class Reading:
    """How to open a source. The first column marks the header; `whole_rows` asks for the unnamed columns too."""

    columns: tuple[str, ...]
    options: FileOptions = field(default_factory=FileOptions)
    whole_rows: bool = False


@dataclass(frozen=True)
class Bulk:
    """A table as DuckDB can scan it: its FROM clause, and SQL for each column as text and, if typed, as a number."""

    relation: str
    texts: Sequence[str]
    numbers: Sequence[str | None]
    last_row: Cells | None
    first_row: Cells | None = None
    # Those of CAST_TRAPS that may occur in it.
    traps: Sequence[str] = CAST_TRAPS
    arrays: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Table:
    """`rows` may be called once. `bulk` gives the same rows quicker, if it can, but without their line numbers.

    In a `loose` table (text or a sheet) a row may be empty, or a note; in the others every row is a record.
    """

    name: str
    header: Sequence[str]
    rows: Callable[[], Iterator[Row]]
    row_word: str
    loose: bool = False
    bulk: Callable[[], Bulk | None] = lambda: None

    @property
    def has_one_column(self) -> bool:
        """If so, an empty row cannot be told from a missing value. A sheet's table may start in any column."""
        return self.loose and (len(self.header) == 1 or (self.row_word == "row" and sum(map(bool, self.header)) == 1))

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
    return NoSuchColumn(f'{source} has no column "{column}".{hint or advice}')


def narrowed(source: str, header: Sequence[str], reading: Reading) -> list[int]:
    """The columns that a typed source must give: those asked for, and the first, which may label a total."""
    return sorted({0, *(locate(source, header, column) for column in reading.columns)})


def as_text(cell: Any) -> str:
    """A cell as a label. 7, 7.0 and "7" are one label, and every kind of null is blank."""
    if isinstance(cell, str):
        return cell.strip()
    if cell is None:
        return ""
    if isinstance(cell, float | Decimal):
        return "" if cell != cell else re.sub(r"\.0+$", "", str(cell))
    if isinstance(cell, Marked):
        return as_text(cell.number) + ("%" if cell.mark == "%" else "")
    if isinstance(cell, Unreadable):
        return "#N/A"
    return str(cell).lower() if isinstance(cell, bool) else str(cell).removesuffix(" 00:00:00")


def is_empty(cells: Cells) -> bool:
    return all(cell is None or (isinstance(cell, str) and not cell.strip(FILLER)) for cell in cells)


def is_total(label: str) -> bool:
    """True for "Total", "Sales total" or "Summe:", but not for "Total Rewards"."""
    return len(label) < 100 and _TOTAL.fullmatch(names.fold(label)) is not None
