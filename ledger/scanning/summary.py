"""What every route makes of a table: partial sums by raw label, and the facts that the checks need."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ledger import limits
from ledger.errors import Refusal
from ledger.privacy.grid import Grid
from ledger.sources.table import Cells, Row

# DuckDB and databases do not know where a row stands.
NO_LINE = 0
# Each group's label may have several spellings.
MOST_PARTS = 10 * limits.MAX_GROUPS


class Findings(dict[str, list[int]]):
    """For each cause, the first lines that have it: one more than a message names."""

    def add(self, cause: str, *lines: int) -> None:
        known = self.setdefault(cause, [])
        known += lines[: limits.MAX_LINES_NAMED + 1 - len(known)]

    def extend(self, others: "Findings") -> None:
        for cause, lines in others.items():
            self.add(cause, *lines)

    def drop(self, lines: Iterable[int]) -> None:
        dropped = set(lines)
        for cause in list(self):
            self[cause] = [line for line in self[cause] if line not in dropped]
            if not self[cause]:
                del self[cause]


@dataclass
class Lines:
    """How many rows are of some kind, and the lines of the first few."""

    count: int = 0
    first: list[int] = field(default_factory=list)

    def add(self, line: int, count: int = 1) -> None:
        self.count += count
        if count and len(self.first) <= limits.MAX_LINES_NAMED:
            self.first.append(line)


class Sums(NamedTuple):
    """Over some people. All but `size` are of those who have a value."""

    size: int = 0
    present: int = 0
    steps: int = 0
    # How many lie beyond each bound.
    below: int = 0
    above: int = 0
    # Of the values as they are. These serve only to tell a row of totals.
    total: float = 0.0
    nonzero: int = 0

    @classmethod
    def of(cls, grid: Grid, values: Sequence[float | None]) -> "Sums":
        present = [value for value in values if value is not None]
        below, above = sum(map(grid.lower.__gt__, present)), sum(map(grid.upper.__lt__, present))
        steps, nonzero = sum(map(grid.step, present)), len(present) - present.count(0)
        return cls(len(values), len(present), steps, below, above, sum(present), nonzero)

    def plus(self, other: "Sums", times: int = 1) -> "Sums":
        return Sums._make(ours + theirs * times for ours, theirs in zip(self, other, strict=True))


class TailRow(NamedTuple):
    line: int
    cells: Cells
    # False for a row that --where-public leaves out, or that has a problem.
    is_counted: bool
    is_bad: bool


@dataclass(repr=False)
class Summary:
    """Only `parts` and `problems` apply to a database."""

    source: str
    # By the labels of --by-public, as the rows spell them.
    parts: dict[tuple[str, ...], Sums] = field(default_factory=dict)
    # With --per-person, `parts` are of people, and this is of the rows.
    of_rows: Sums | None = None
    # Rows that cannot be read. After too many of them, a scan stops before the end.
    problems: Findings = field(default_factory=Findings)
    bad_rows: int = 0
    reached_the_end: bool = True
    # Rows that may be no people. They are looked for only under --group-size auto.
    doubts: Findings = field(default_factory=Findings)
    rows_with_one_cell: Lines = field(default_factory=Lines)
    # Empty rows that have all their separators, and those of them that stand between people.
    empty_rows: Lines = field(default_factory=Lines)
    empty_between: Lines = field(default_factory=Lines)
    # Of a table that was read row by row, how many rows DuckDB took all the same.
    rows_in_pieces: int = 0
    # The first and the last rows with content.
    top: Sequence[Row] = ()
    tail: Sequence[TailRow] = ()

    def add(self, labels: tuple[str, ...], sums: Sums, times: int = 1) -> None:
        self.parts[labels] = self.parts.get(labels, Sums()).plus(sums, times)
        if len(self.parts) > MOST_PARTS:
            raise self.too_many_groups()

    def add_rows(self, labels: tuple[str, ...], sums: Sums) -> None:
        """With --per-person, this only notes the label. Its people are added once all their rows are known."""
        self.add(labels, sums if self.of_rows is None else Sums())
        if self.of_rows is not None:
            self.of_rows = self.of_rows.plus(sums)

    def too_many_groups(self) -> Refusal:
        return Refusal(f"{self.source} has over {limits.MAX_GROUPS:,} groups. Give --by-public a coarser column.")

    @property
    def overall(self) -> Sums:
        return Sums._make(map(sum, zip(Sums(), *self.parts.values(), strict=True)))
