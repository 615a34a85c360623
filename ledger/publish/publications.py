"""The results of `table` and `compare`: figures to publish, with a title and notes. They hold no path and no login."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

from ledger.derived import averages, comparisons, tables
from ledger.derived.comparisons import ContrastLine, Unmatched
from ledger.derived.rounding import Shown
from ledger.derived.selections import Selection
from ledger.derived.tables import Mean, TableLine
from ledger.model.entries import Json, Record, Release
from ledger.model.queries import CompareRequest, TableRequest
from ledger.publish import (
    comparison_layout,
    dots,
    footnotes,
    introductions,
    periods,
    sides,
    table_layout,
    table_words,
    trends,
)
from ledger.publish.result import Publication
from ledger.render.shared.blocks import Block


def _as_json(value: Any) -> Any:
    """Return a value in JSON's types: a tuple becomes a list, and a Decimal becomes a float."""
    if isinstance(value, tuple):
        return list(map(_as_json, value))
    return float(value) if isinstance(value, Decimal) else value


class TableRow(NamedTuple):
    """One figure of a table: the mean of one measure or theme, for one group.

    `mean` and the ends of its interval are text, exactly as printed. They are None if the figure is too noisy,
    withdrawn or held. An average of several entries has no `entry` or `receipt`, and its `period` is "average".
    """

    entry: int | None
    period: str | None
    # What the figure is, such as "Mean of salary".
    figure: str
    group: str | None
    group_size: int | None
    # The noisy count of people who have a value, where that count is not exact.
    present: int | None
    mean: str | None
    interval_95_low: str | None
    interval_95_high: str | None
    unit: str | None
    too_noisy: bool
    withdrawn: bool
    receipt: str | None
    column: str | None
    # The settings, such as "bounds", in which the table's entries differ for this measure or theme.
    differs_in: tuple[str, ...]
    theme: str | None
    # "above" or "below", if the group's mean differs from everyone's by more than the noise would explain.
    against_everyone: str | None
    # Whom the group is part of, if the table was narrowed to some of an entry's groups.
    among: str | None
    # True if the period's figures jumped, and have not been accepted.
    held: bool


class Table(Publication):
    """A table of recorded means and their 95% intervals, ready to publish. `Ledger.table` returns one."""

    request: TableRequest
    signs_in_data = 'In against_everyone, "above" stands for ▲ and "below" for ▼.'

    def __init__(self, selections: Sequence[Selection], request: TableRequest) -> None:
        """Work out the lines of the selected entries, add any average, and mark groups that differ from everyone."""
        self.selections, self.request = selections, request
        by_selection = tables.tabulate(selections, request.by, request.column)
        lines = [*chain(*by_selection), *(averages.of_tables(by_selection) if request.average else ())]
        self.lines = list(map(comparisons.marked, lines))
        self.description = table_words.table_description(self.lines)

    @classmethod
    def of(cls, entry: Release | Record) -> "Table":
        """Return the table of one whole entry, with default options."""
        return cls([Selection(entry)], TableRequest())

    @classmethod
    def as_released(cls, entry: Release | Record) -> "Table":
        """Return the table of one whole entry, with its figures visible even if it is withdrawn or held."""
        return cls.of(tables.as_released(entry))

    @property
    def missing_periods(self) -> list[str]:
        """The periods that a table of one job lacks, such as "2026-02 to 2026-04".

        They lie between its first and its last, or between those and the dates that were asked for.
        """
        return periods.missing(self.lines, self.request.window)

    @property
    def preface(self) -> list[str]:
        return introductions.what_entries_are(self.selections)

    @cached_property
    def guide(self) -> list[str]:
        return introductions.of_table(self.lines)

    @cached_property
    def cautions(self) -> list[str]:
        return [
            *introductions.missing_periods(self.missing_periods),
            *introductions.not_averaged(self.lines),
            *introductions.unlike_notes(self.lines),
        ]

    @property
    def marks_key(self) -> list[str]:
        return introductions.marks_in_table(self.lines)

    @cached_property
    def small_print(self) -> list[str]:
        return footnotes.of_table(self.lines)

    def blocks(self) -> list[Block]:
        return self._laid_out(self.lines)

    def theme_blocks(self) -> list[Block]:
        return self._laid_out([line for line in self.lines if line.topic.is_theme])

    def _laid_out(self, lines: Sequence[TableLine]) -> list[Block]:
        return table_layout.of_table(lines, self.description, self.request.by, names_scales=self.has_several_scales)

    def dot_chart(self) -> dots.Chart | None:
        return dots.of_table(self.lines, self.description)

    def trend(self) -> trends.Trend | None:
        return trends.trend(self.lines)

    def _fields(self) -> list[Json]:
        """Return a dictionary for each figure, with the fields of a TableRow, but with Decimals for the figures."""
        names = map(table_words.figure_name, self.lines)
        return [
            _table_row(line, mean, name) for line, name in zip(self.lines, names, strict=True) for mean in line.means
        ]

    @property
    def rows(self) -> list[TableRow]:
        """A list with a row for each figure, which has the fields of a row of the JSON as attributes. Means and
        intervals are text, as printed, such as "52,300". `to_frame()` and `to_json()` give them as numbers.

        For example:

            for row in ledger.table(7).rows:
                print(row.group, row.mean, row.interval_95_low, row.interval_95_high)
        """
        return [
            TableRow._make(f"{value:,f}" if isinstance(value, Decimal) else value for value in row.values())
            for row in self._fields()
        ]

    def as_rows(self) -> list[Json]:
        """Return a dictionary for each figure, with the fields of a TableRow, but with floats for the figures."""
        return [{name: _as_json(row[name]) for name in TableRow._fields} for row in self._fields()]

    def csv_rows(self) -> list[Json]:
        """Return the CSV's rows. Each has an empty `note` just before `column`, to keep the order of the columns."""
        headings = list(TableRow._fields)
        headings.insert(headings.index("column"), "note")
        return [{heading: row.get(heading) for heading in headings} for row in self._fields()]

    def json_fields(self) -> Json:
        fields = {"title": self.title, "rows": self.as_rows(), "missing_periods": self.missing_periods}
        return fields | {"footnote": self.footnote, "receipts": self.receipts}


def _table_row(line: TableLine, mean: Mean, figure: str) -> Json:
    """Return the fields of the row for one of a line's means. `figure` is its name, such as "Mean of salary"."""
    return {
        "entry": None if line.is_average else line.entry.id,
        "period": table_words.AVERAGE if line.is_average else line.selection.period,
        "figure": figure,
        "group": mean.population.name,
        "group_size": mean.population.size,
        "present": line.present(mean),
        "mean": mean.shown.value,
        "interval_95_low": mean.shown.low,
        "interval_95_high": mean.shown.high,
        "unit": line.unit,
        "too_noisy": mean.estimate.too_noisy,
        "withdrawn": mean.is_withdrawn,
        "receipt": None if line.is_average else line.entry.receipt,
        "column": None if line.topic.is_theme else line.topic.name,
        "differs_in": tuple(line.terms),
        "theme": line.topic.name if line.topic.is_theme else None,
        "against_everyone": mean.mark,
        "among": table_words.among(line),
        "held": mean.is_held,
    }


class Comparison(Publication):
    """Differences and ratios of recorded means, with 95% intervals, ready to publish. `Ledger.compare` returns one.

    If it has just one row, that row's fields are also attributes, as in `ledger.compare(8, 7).difference`.
    """

    signs_in_data = 'A difference is a_mean minus b_mean. In excludes_zero, "true" stands for ▲ or ▼.'

    # The fields of its row, if it has just one. A figure that is shown as a dash is None.
    column: str | None
    theme: str | None
    figure: str
    group: str | None
    a: str
    b: str
    unit: str | None
    a_mean: float | None
    b_mean: float | None
    difference: float | None
    interval_95: tuple[float, float] | None
    ratio: float | None
    ratio_interval_95: tuple[float, float] | None
    is_exact: bool
    excludes_zero: bool
    differs_in: tuple[str, ...]
    a_size: int | None
    b_size: int | None

    def __init__(self, selections: Sequence[Selection], request: CompareRequest) -> None:
        """Compare two selections with each other or, given only one, each of its groups with everyone in it."""
        self.selections, self.request = selections, request
        a, b = selections[0], selections[-1]
        if len(selections) > 1:
            self.contrast_lines, self.unmatched = comparisons.compare(a, b, request.by, request.column)
            self.side_names = sides.names_of(a, b)
        else:
            self.contrast_lines, self.unmatched = comparisons.within(a, request.by, request.column), []
            self.side_names = sides.EACH_GROUP, sides.label_of(a) or sides.EVERYONE
        self.lines = [side for line in self.contrast_lines for side in (line.a, line.b)]
        self.description = table_words.comparison_description(selections, self.lines, self.side_names)

    if not TYPE_CHECKING:  # A type checker would take this to mean that every name is an attribute.

        def __getattr__(self, name):
            """Return a field of the only row, with an interval as a tuple. Raise AttributeError if there are several.

            No rows are looked up for a private name, or before __init__ has run, as when the object is being copied.
            """
            if name.startswith("_") or "contrast_lines" not in vars(self):
                raise AttributeError(name)
            rows = self.rows
            if name not in rows[0]:
                raise AttributeError(name)
            if len(rows) > 1:
                raise AttributeError(f"This comparison has {len(rows)} rows, each with its own {name}. See its rows.")
            value = rows[0][name]
            return tuple(value) if isinstance(value, list) else value

    @property
    def not_compared(self) -> list[Json]:
        """A list with a dict for each group, measure and theme that only one side has, as in the JSON.

        `side` is "a" or "b". One of `group`, `column` and `theme` has its name. `size` is the number of people in the
        group, or on that side, or None if that is not known.
        """
        return [row for side, only in zip("ab", self.unmatched, strict=False) for row in _unmatched_rows(side, only)]

    @property
    def preface(self) -> list[str]:
        return introductions.long_names(self.side_names)

    @cached_property
    def guide(self) -> list[str]:
        return introductions.of_comparison(self.contrast_lines, self.side_names)

    @cached_property
    def cautions(self) -> list[str]:
        return [*introductions.not_compared(self.unmatched, self.side_names), *introductions.unlike_notes(self.lines)]

    @property
    def marks_key(self) -> list[str]:
        return introductions.marks_in_comparison(self.contrast_lines)

    @cached_property
    def small_print(self) -> list[str]:
        return footnotes.of_comparison(self.contrast_lines, self.side_names, self.unmatched)

    def blocks(self) -> list[Block]:
        return self._laid_out(self.contrast_lines)

    def theme_blocks(self) -> list[Block]:
        return self._laid_out([line for line in self.contrast_lines if line.a.topic.is_theme])

    def _laid_out(self, lines: Sequence[ContrastLine]) -> list[Block]:
        names, by = self.side_names, self.request.by
        return [comparison_layout.of_comparison(lines, names, by, names_scales=self.has_several_scales)]

    def dot_chart(self) -> dots.Chart | None:
        return dots.of_comparison(self.contrast_lines)

    def _fields(self) -> list[Json]:
        """Return a dictionary for each pair of means that is compared, with Decimals for the figures."""
        return [row for line in self.contrast_lines for row in _comparison_rows(line)]

    @property
    def rows(self) -> list[Json]:
        """A list with a dict for each pair of means that is compared, which has the fields of a row of the JSON.

        `difference` is `a_mean` minus `b_mean`, and `ratio` is `a_mean` divided by `b_mean`. `interval_95` and
        `ratio_interval_95` are their intervals, as [low, high]. Figures are floats, rounded as printed, or None where a
        dash is printed. For example:

            for row in ledger.compare(8, 7, by="site").rows:
                print(row["group"], row["difference"], row["interval_95"])
        """
        return [{name: _as_json(value) for name, value in row.items()} for row in self._fields()]

    def as_rows(self) -> list[Json]:
        """Return the rows with each interval split into a `_low` and a `_high` field, as a data frame needs them."""
        return list(map(_flat, self.rows))

    def csv_rows(self) -> list[Json]:
        """Return the CSV's rows, with intervals split in two, and with the receipts and other late columns last."""
        rows = []
        for row in self._fields():
            last: Json = {"receipts": " ".join(self.receipts), "note": None}
            last |= {name: row.pop(name) for name in ("differs_in", "theme", "figure", "a_size", "b_size")}
            rows.append(_flat(row) | last)
        return rows

    def json_fields(self) -> Json:
        """Return the JSON's fields. The top level repeats a single row's fields, or else just `a` and `b`."""
        rows = self.rows
        top = rows[0] if len(rows) == 1 else {name: rows[0][name] for name in ("a", "b")}
        fields = {"title": self.title, "rows": rows, "not_compared": self.not_compared}
        return top | fields | {"footnote": self.footnote, "receipts": self.receipts}


def _comparison_rows(line: ContrastLine) -> Iterator[Json]:
    """Yield the fields of a row for each pair of means that is compared on one topic."""

    def ends(rounded: Shown) -> tuple[Decimal | None, ...] | None:
        return None if rounded.low is None else (rounded.low, rounded.high)

    topic = line.topic
    figure = table_words.joint_name([line.a, line.b], topic)
    for contrast in line.contrasts:
        yield {
            "column": None if topic.is_theme else topic.name,
            "group": comparison_layout.group_of(line, contrast),
            "a": line.a.selection.name,
            "b": line.b.selection.name,
            "unit": line.a.unit,
            "a_mean": contrast.a.shown.value,
            "b_mean": contrast.b.shown.value,
            "difference": contrast.difference.value,
            "interval_95": ends(contrast.difference),
            "ratio": contrast.ratio.value,
            "ratio_interval_95": ends(contrast.ratio),
            "is_exact": contrast.is_exact,
            "excludes_zero": contrast.is_marked,
            "differs_in": contrast.differs_in,
            "theme": topic.name if topic.is_theme else None,
            "figure": figure,
            "a_size": contrast.a.population.size,
            "b_size": contrast.b.population.size,
        }


def _unmatched_rows(side: str, unmatched: Unmatched) -> Iterator[Json]:
    """Yield the fields for each group and each topic that only one side has. `side` is "a" or "b"."""
    for group in unmatched.groups:
        yield {"side": side, "group": group.name, "column": None, "theme": None, "size": group.size}
    for topic in unmatched.topics:
        column, theme = (None, topic.name) if topic.is_theme else (topic.name, None)
        yield {"side": side, "group": None, "column": column, "theme": theme, "size": unmatched.size}


def _flat(row: Json) -> Json:
    """Replace each interval in `row` with a `_low` and a `_high` field, and return the same dictionary."""
    for name in ("interval_95", "ratio_interval_95"):
        row[f"{name}_low"], row[f"{name}_high"] = row.pop(name) or (None, None)
    return row
