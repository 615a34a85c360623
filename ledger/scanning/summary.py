"""Defines what every scan makes of a table: partial sums by raw label, and the facts that the checks need."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ledger import limits
from ledger.errors import Refusal, Text, message
from ledger.model.requests import ReleaseRequest
from ledger.privacy.grid import Grid
from ledger.scanning.spellings import Spellings
from ledger.sources.table import Cells, Row

# A database does not know where a row stands.
NO_LINE = 0
# Each group's label may have several spellings.
MOST_PARTS = 10 * limits.MAX_GROUPS

Labels = tuple[str, ...]
# For each measure, some people's or rows' values.
Values = Sequence[Sequence[float | None]]


def grids_of(request: ReleaseRequest) -> list[tuple[int, Grid]]:
    """Return a (measure's index, grid) pair for each pair of bounds of each measure. A scan sums on each grid."""
    return [(index, Grid(bounds)) for index, measure in enumerate(request.measures) for bounds in measure.every_bounds]


class LinesByCause(dict[Text, list[int]]):
    """Maps each cause for refusal to the first lines that have it.

    It keeps one line more than a message names, so that the message can say "and others".
    """

    def add(self, cause: Text, *lines: int) -> None:
        """Note these lines under the cause, once each: two measures of one column may report the same line."""
        distinct_lines = list(dict.fromkeys([*self.get(cause, ()), *lines]))
        self[cause] = distinct_lines[: limits.MAX_LINES_NAMED + 1]

    def drop(self, lines: Iterable[int]) -> None:
        """Forget these lines, as when they prove to be a footer, and any cause that then has no lines left."""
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

    def add(self, line: int) -> None:
        self.count += 1
        if len(self.first) <= limits.MAX_LINES_NAMED:
            self.first.append(line)


class Sums(NamedTuple):
    """One measure's counts and sums over some people. `size` counts them all, and the rest only those with a value."""

    size: int = 0
    present: int = 0
    # The sum of the clamped values, in whole steps of the grid.
    steps: int = 0
    # How many lie beyond each bound.
    below: int = 0
    above: int = 0
    # The sum of the unclamped values, and how many are not zero. These serve only to recognise a row of totals.
    total: float = 0.0
    nonzero: int = 0

    @classmethod
    def of(cls, grid: Grid, values: Sequence[float | None]) -> "Sums":
        """Return the counts and sums of these values (None is missing). `grid` clamps and rounds each to a step."""
        present = [value for value in values if value is not None]
        # `grid.lower.__gt__` is a quick way to test `grid.lower > value`, and `__lt__` tests `grid.upper < value`.
        below, above = sum(map(grid.lower.__gt__, present)), sum(map(grid.upper.__lt__, present))
        steps, nonzero = sum(map(grid.step, present)), len(present) - present.count(0)
        return cls(len(values), len(present), steps, below, above, sum(present), nonzero)

    @classmethod
    def of_all(cls, parts: Iterable["Sums"]) -> "Sums":
        """Return the field-by-field total of the parts, which is all zeros if there are none."""
        zeros = cls()
        values_by_field = zip(zeros, *parts, strict=True)
        return cls._make(map(sum, values_by_field))

    def plus(self, other: "Sums", times: int = 1) -> "Sums":
        """Return `self + other * times`, field by field. With `times=-1`, this subtracts."""
        return Sums._make(left + right * times for left, right in zip(self, other, strict=True))


class TailRow(NamedTuple):
    """One of a table's last rows, kept so that the checks can look for a footer."""

    line: int
    cells: Cells
    # False for a row that --where-public leaves out, or that has a problem.
    is_counted: bool
    is_bad: bool


@dataclass(repr=False)
class Summary:
    """What a scan found in a table: its exact sums, and the facts that decide whether to refuse it.

    Every list of `Sums` has one for each of `grids`. Of the findings, a database fills in only `parts`, `problems`,
    `matched_labels` and `spellings`.
    """

    source: str
    grids: list[tuple[int, Grid]]
    # The sums by the labels of --by-public, as the rows spell them, followed by the index of any private label.
    parts: dict[Labels, list[Sums]] = field(default_factory=dict)
    # With --per-person, `parts` has sums over people, and this has the sums over the rows.
    of_rows: list[Sums] | None = None
    # Rows that cannot be read. After too many of them, a scan stops, and what it found past that line does not count.
    problems: LinesByCause = field(default_factory=LinesByCause)
    bad_rows: int = 0
    stopped_at: int | None = None
    # For each column of --where-public, by its index among them, the keys of the wanted labels that some row has.
    matched_labels: defaultdict[int, set[str]] = field(default_factory=lambda: defaultdict(set))
    # For each of those columns, how it spells its labels. This is complete only if none of them is wanted.
    spellings: defaultdict[int, Spellings] = field(default_factory=lambda: defaultdict(Spellings))
    # Rows that may not be people. They are looked for only under --group-size auto.
    doubts: LinesByCause = field(default_factory=LinesByCause)
    rows_with_one_cell: Lines = field(default_factory=Lines)
    # Empty rows that have all their separators, and those of them that stand between people.
    empty_rows: Lines = field(default_factory=Lines)
    empty_between: Lines = field(default_factory=Lines)
    empty_under_a_merge: Lines = field(default_factory=Lines)
    # The first and the last rows with content.
    top: Sequence[Row] = ()
    tail: Sequence[TailRow] = ()

    def sums_of(self, values: Values) -> list[Sums]:
        """Return the sums on each grid, given a list of values for each measure."""
        return [Sums.of(grid, values[measure]) for measure, grid in self.grids]

    def blank(self, size: int = 0) -> list[Sums]:
        """Return the sums on each grid for `size` people who have no values."""
        return [Sums(size)] * len(self.grids)

    def add(self, labels: Labels, sums: Sequence[Sums]) -> None:
        """Add people's sums to those kept under these labels. Refuse a table that has too many different labels."""
        self.parts[labels] = list(map(Sums.plus, self.parts[labels], sums)) if labels in self.parts else list(sums)
        if len(self.parts) > MOST_PARTS:
            raise self.too_many_groups()

    def add_rows(self, labels: Labels, sums: Sequence[Sums]) -> None:
        """Add the sums of some rows under these labels.

        With --per-person a row is not a person, so the sums go to `of_rows`, and the labels are only noted. The people
        are added once all their rows are known.
        """
        if self.of_rows is not None:  # It is set only with --per-person.
            self.of_rows = list(map(Sums.plus, self.of_rows, sums))
            sums = self.blank()
        self.add(labels, sums)

    def too_many_groups(self) -> Refusal:
        most = f"{limits.MAX_GROUPS:,}"
        return Refusal(message("{} has over {} groups. Give {by_public} a coarser column.", self.source, most))

    @property
    def size(self) -> int:
        """The number of people in all groups. Every grid counts the same people, so the first is used."""
        return sum(sums[0].size for sums in self.parts.values())

    def over_rows(self, measure: int) -> Sums:
        """Return a measure's sums over all counted rows. Callers read only counts and raw totals, so any grid does."""
        grid_index = [measure_index for measure_index, _ in self.grids].index(measure)
        return (
            self.of_rows[grid_index] if self.of_rows else Sums.of_all(sums[grid_index] for sums in self.parts.values())
        )
