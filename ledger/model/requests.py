"""Requests: validated, frozen values shared by the command line, batch files, HTTP and Python.

Each option's rule and help are written here, once.
"""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from datetime import datetime
from decimal import Decimal
from typing import Generic, Literal, NamedTuple, TypeVar, get_args

from ledger import limits
from ledger.errors import InvalidOption, message
from ledger.model import options
from ledger.model.codebook import Codebook, MeasureOptions, measures
from ledger.model.drawing import DrawLayout, Drawn, layout_of, what_is_drawn
from ledger.model.entries import json_value
from ledger.model.entry_fields import PerPerson
from ledger.model.groups import PrivateLabels
from ledger.model.guarantee import Adjacency, Cost, Guarantee, Mechanism
from ledger.model.measures import Measure
from ledger.model.options import Option, Request, flag, one_of, option
from ledger.model.scenario import Bounds, Plan, least_label_size, solve, unit_draw
from ledger.model.weights import why_hidden
from ledger.values import exact, names, times, units

# However a source identifies a column, such as by its index or its name.
Place = TypeVar("Place")


_COLUMN = Option(options.column_name, "COLUMN", "The column that holds the values.")
_BOUNDS = Option(Bounds.parse, "LOW HIGH", "Values are clamped to these. Choose them without looking at the data.")
_UNIT = Option(units.parse, "UNIT", "The unit of the bounds and the mean, such as USD, cm or percent.")
_EPSILON = Option(exact.epsilon, "NUMBER", "The privacy cost. Smaller is more private, and noisier.")
_MEAN = Option(exact.number, "NUMBER", "The figure as it was published. Never give one that was kept private.")
_PEOPLE = Option(exact.count, "N", "How many people the mean covers.")
_ROSTER = Option(names.name, "NAME", "The population that the data is about. Epsilon adds up per roster.")
_BY_PRIVATE = Option(
    options.private_labels,
    "COLUMN=VALUE",
    "Give this label a mean, and hide who has it. Repeat it for each label. The label (other) takes in the rest.",
    repeatable=True,
)
_PURPOSE = Option(options.remark, "TEXT", "Why the release is made.")
_ANALYST = Option(names.name, "NAME", "Who makes the release. The default is your login.")
_KEY = Option(
    names.name, "KEY", "A name that makes a retry safe. The same request with this key gets the recorded answer."
)


class Columns(NamedTuple, Generic[Place]):
    """The positions of a request's columns in a source."""

    # The column of each measure.
    values: tuple[Place, ...]
    # The columns to group by: the public ones, and then the `private` one, if there is one.
    groups: tuple[Place, ...]
    # The labels to keep, for each column that is filtered.
    filters: dict[Place, tuple[str, ...]]
    person: Place | None
    private: Place | None


@dataclass(frozen=True, kw_only=True)
class FileOptions(Request):
    """The options that say how to open a file. A release and `record --from` both take these."""

    sheet: str | None = option(names.name, "NAME", "The sheet of a workbook.")
    decimal: str | None = option(one_of(".", ","), "MARK", "The decimal mark in the file: a point (.) or a comma (,).")
    encoding: str | None = option(options.encoding, "NAME", "The encoding of a text file. The default is UTF-8.")


@dataclass(frozen=True, kw_only=True)
class TableOptions(FileOptions):
    """The options that say which rows of a file are people. None of these applies to a database."""

    skip_after_header: int | None = option(
        options.rows, "N", "Leave out N rows below the header, such as a row of units."
    )
    skip_footer: int | None = option(options.rows, "N", "Leave out the last N rows, such as a total.")


@dataclass(frozen=True, kw_only=True)
class ReleaseRequest(TableOptions):
    """A validated request to release noisy means. Each field is an option of `dp-ledger release`."""

    column: tuple[str, ...] | None = option(
        options.columns, "COLUMN", "The column that holds the values. Several share one epsilon.", repeatable=True
    )
    bounds: Bounds | None = _BOUNDS.field()
    # accounting/codebooks.py reads it, and checks each line.
    codebook: Codebook | None = option(
        lambda _, lines: lines, "FILE", "A table of the columns, with each one's bounds, title and codes."
    )
    themes_only: bool | None = option(
        flag,
        "",
        "Release the codebook's themes in place of their questions, which usually narrows the themes' intervals.",
    )
    unit: str | None = _UNIT.field()
    epsilon: Decimal = _EPSILON.field(required=True)
    group_size: int | Literal["auto"] = option(
        options.group_size,
        "N|auto",
        "How many people the mean covers. auto takes the source's count, and makes it public.",
        required=True,
    )
    roster: str = _ROSTER.field(required=True)
    purpose: str | None = _PURPOSE.field()
    analyst: str | None = _ANALYST.field()
    key: str | None = _KEY.field()
    person_column: str | None = option(
        options.column_name,
        "COLUMN",
        "The column of people's ids. A blank id is refused, and so is a repeat without --per-person.",
    )
    per_person: PerPerson | None = option(
        one_of(*get_args(PerPerson)), "sum|mean", "With --person-column: combine each person's rows into one value."
    )
    one_row_per_person: bool | None = option(
        flag, "", "State that nobody has two rows, where there is no id to check that by."
    )
    ignore_missing: bool | None = option(flag, "", "Take the mean of those who have a value, hiding who they are.")
    fill_missing: Decimal | None = option(
        exact.number, "VALUE", "Use this number for each missing value. Choose it without looking at the data."
    )
    code: dict[str, Decimal | None] | None = option(
        options.codes, "TEXT=NUMBER", "What a cell stands for, such as Yes=1 or -99=missing.", repeatable=True
    )
    code_other: Decimal | Literal["missing"] | None = option(
        options.meaning, "missing|NUMBER", "What any text with no --code stands for, such as a free-text answer."
    )
    by_public: tuple[str, ...] | None = option(
        options.columns,
        "COLUMN",
        "Release a mean for each label in this column, for one epsilon in all. The labels and their counts are public.",
        repeatable=True,
    )
    by_private: tuple[tuple[str, str], ...] | None = _BY_PRIVATE.field()
    where_public: tuple[tuple[str, str], ...] | None = option(
        options.conditions, "COLUMN=VALUE", "Use only rows that have this public label.", repeatable=True
    )
    pool_below: int | None = option(
        exact.count, "N", "Release the public groups of fewer than N people as one group, named (other)."
    )
    public_column: tuple[str, ...] | None = option(
        options.columns,
        "COLUMN",
        "Allow grouping or filtering by this column, although an earlier release protected it.",
        repeatable=True,
    )
    labels_are_public: bool | None = option(
        flag, "", "State that the labels are public, although most groups have just one person."
    )
    table: str | None = option(names.name, "[SCHEMA.]TABLE", "The table or view, when the source is a database URL.")
    corrects: int | None = option(
        exact.count, "ID", "The entry whose wrong figure this one replaces. The epsilon of both stays spent."
    )
    reason: str | None = option(names.text, "TEXT", "With --corrects: what was wrong.")
    allow_clamping: bool | None = option(
        flag,
        "",
        "Go ahead even if numbers look like codes for no answer, or nearly all values would be clamped to one bound.",
    )

    def __post_init__(self) -> None:
        """Refuse options that do not fit together."""
        if (self.corrects is None) != (self.reason is None):
            raise InvalidOption("reason", message("and {corrects} go together."))
        if self.per_person and not self.person_column:
            raise InvalidOption("per_person", message("needs {person_column}, to know whose each row is."))
        if self.pool_below and not self.by_public:
            raise InvalidOption("pool_below", message("needs {by_public}."))
        if self.ignore_missing and self.fill_missing is not None:
            raise InvalidOption(
                "ignore_missing", message("cannot go with {fill_missing}. They answer different questions.")
            )
        stand_in = self.fill_missing
        bounds = None if self.codebook else self.bounds  # A codebook checks the stand-in against its own bounds.
        if stand_in is not None and bounds and not bounds.lower <= stand_in <= bounds.upper:
            raise InvalidOption("fill_missing", message("must lie within {bounds}."))
        # This validates the measures, and refuses a protected column that is also used as a label.
        self.resolve_columns(names.column_key)
        if self.themes_only and not any(measure.themes for measure in self.measures):
            raise InvalidOption("themes_only", message('needs a {codebook} with a "theme", and all of its measures.'))

    @functools.cached_property
    def measures(self) -> tuple[Measure, ...]:
        """The value columns to release, each with its bounds and rules, from the options and the codebook."""
        return measures(MeasureOptions(*(getattr(self, name) for name in MeasureOptions._fields)))

    @functools.cached_property
    def drawn(self) -> tuple[Drawn, ...]:
        """What takes noise, and so what the entry's columns are: each measure, or with `themes_only` each theme."""
        return what_is_drawn([measure.themes for measure in self.measures], themes_only=bool(self.themes_only))

    @functools.cached_property
    def layout(self) -> DrawLayout:
        """Where the sums of each item of `drawn` are in a group's draw of noise."""
        ignores_blanks = [self.measures[drawn.measure_indexes[0]].ignore_missing for drawn in self.drawn]
        return layout_of(ignores_blanks, has_private_label=bool(self.by_private))

    @property
    def cost(self) -> Cost:
        """The release's privacy cost. It counts as plain Laplace noise only for one measure with no private label."""
        return Cost(self.epsilon, is_laplace=len(self.measures) == 1 and not self.by_private)

    @property
    def group_columns(self) -> tuple[str, ...]:
        """The public label columns to group by."""
        return self.by_public or ()

    @property
    def private(self) -> PrivateLabels | None:
        """The column and the labels of --by-private, or None if it was not given."""
        if not self.by_private:
            return None
        column, _ = self.by_private[0]  # Every (column, label) pair names the same column.
        return PrivateLabels(column, tuple(label for _, label in self.by_private))

    @property
    def protected_columns(self) -> tuple[str, ...]:
        """The columns whose cells the noise hides: each measure's column, and then that of the private label."""
        value_columns = tuple(measure.column or "" for measure in self.measures)
        return (*value_columns, self.private.column) if self.private else value_columns

    @property
    def conditions(self) -> tuple[tuple[str, str], ...]:
        """The (column, label) pair of each --where-public."""
        return self.where_public or ()

    @property
    def label_columns(self) -> tuple[str, ...]:
        """The public columns that group or filter the rows. Counts by these columns are published exactly."""
        return (*self.group_columns, *self.filters)

    @property
    def named_columns(self) -> tuple[str, ...]:
        """Every column that the request names: the protected ones, then the public labels, then people's ids."""
        person = [self.person_column] if self.person_column else []
        return (*self.protected_columns, *self.label_columns, *person)

    @property
    def assumes_one_row_per_person(self) -> bool:
        """True if neither a column of ids nor a stated group size shows that each row is a different person."""
        return self.group_size == "auto" and not self.person_column

    @property
    def checks_titled_ids(self) -> bool:
        """True if the scan must look for repeats in any column whose title suggests that it holds people's ids.

        It must if the user stated a group size, but neither named a column of ids nor said that nobody has two rows.
        """
        return self.group_size != "auto" and not self.person_column and not self.one_row_per_person

    @property
    def allows_missing(self) -> bool:
        """True if a person may have no value at all."""
        return all(measure.allows_missing for measure in self.measures)

    @property
    def filters(self) -> dict[str, list[str]]:
        """The labels to keep for each column of --where-public, under the column's first spelling.

        For example, Site=Lyon and site=Leeds give {"Site": ["Lyon", "Leeds"]}.
        """
        first_spellings: dict[str, str] = {}
        labels_by_column: dict[str, list[str]] = {}
        for column, label in self.conditions:
            key = names.column_key(column)
            if key not in first_spellings:
                first_spellings[key] = column
                labels_by_column[column] = []
            labels_by_column[first_spellings[key]].append(label)
        return labels_by_column

    @property
    def reading(self) -> dict[str, str | int]:
        """The options in effect that say how to read the source, as an entry stores them in its `reading` field."""
        stored = ("person_column", "table", "labels_are_public", *TableOptions.options())
        values = {name: getattr(self, name) for name in stored}
        values["one_row_per_person"] = self.assumes_one_row_per_person
        values["code_other"] = json_value(self.code_other)
        return {name: value for name, value in values.items() if value}

    def resolve_columns(self, find: Callable[[str], Place]) -> Columns[Place]:
        """Return where each of the request's columns is in a source, using `find` to look up a column by its name.

        Every way of scanning a source gets its columns from here. Labels are published as they are, so this refuses a
        label or id column that resolves to a value column, or to the column of the private label.
        """
        values = tuple(find(measure.column or "") for measure in self.measures)

        def label(option: str, column: str) -> Place:
            """Return the position of the column that `option` names, or refuse it if its cells must stay hidden."""
            if (position := find(column)) in values:
                raise InvalidOption(option, "must not name the value column: the values are private.")
            if self.private and option != "by_private" and position == find(self.private.column):
                raise InvalidOption(option, message("must not name the column of {by_private}, which is hidden."))
            return position

        private = label("by_private", self.private.column) if self.private else None
        filters = {label("where_public", column): tuple(wanted) for column, wanted in self.filters.items()}
        groups = tuple(label("by_public", column) for column in self.group_columns)
        person = label("person_column", self.person_column) if self.person_column else None
        if private is not None:
            groups = (*groups, private)
        return Columns(values=values, groups=groups, filters=filters, person=person, private=private)


@dataclass(frozen=True, kw_only=True)
class RecordRequest(Request):
    """A validated request to record a release made elsewhere. Each field is an option of `dp-ledger record`."""

    roster: str = _ROSTER.field(required=True)
    epsilon: Decimal | None = option(exact.epsilon, "NUMBER", "The release's epsilon. Give this, --rho or --exact.")
    delta: Decimal | None = option(
        exact.number, "NUMBER", "Its delta. With --rho, this is the delta to count it at, and the default is 1e-9."
    )
    rho: Decimal | None = option(exact.positive, "NUMBER", "Its rho, if it was zero-concentrated (zCDP).")
    exact: bool | None = option(flag, "", "It was published with no noise, so no epsilon covers it.")
    mechanism: Mechanism | None = option(
        one_of(*get_args(Mechanism)), "NAME", "The kind of noise: laplace, gaussian or other."
    )
    adjacency: Adjacency | None = option(
        one_of(*get_args(Adjacency)),
        "NAME",
        "replace-one (the default for a mean) or add-remove (the default for other statistics).",
    )
    statistic: str | None = option(names.name, "NAME", "What was published, if not a mean, such as count or median.")
    bounds: Bounds | None = _BOUNDS.field()
    unit: str | None = _UNIT.field()
    group_size: int | None = _PEOPLE.field()
    mean: Decimal | None = _MEAN.field()
    column: str | None = _COLUMN.field()
    released_at: datetime | None = option(times.instant, "DATE", "When it was published. The default is now.")
    purpose: str | None = _PURPOSE.field()
    analyst: str | None = _ANALYST.field()
    key: str | None = _KEY.field()

    def __post_init__(self) -> None:
        """Treat a delta of 0 as not given, and refuse options that do not make one valid guarantee."""
        if self.delta == 0:
            if self.rho:
                raise InvalidOption("delta", message("must be above 0 with {rho}: no epsilon alone covers a rho."))
            object.__setattr__(self, "delta", None)
        _ = self.guarantee  # It checks that the options fit together.

    @property
    def is_mean(self) -> bool:
        """True if the published statistic is a mean, which is the default."""
        return names.fold(self.statistic or "mean") == "mean"

    @property
    def assumes_add_remove(self) -> bool:
        """True if add-remove adjacency is assumed, because none was stated for a noisy statistic other than a mean.

        Counts and histograms are mostly stated under add-remove, which is also the worse case.
        """
        return not (self.adjacency or self.exact or self.is_mean)

    @functools.cached_property
    def guarantee(self) -> Guarantee:
        """The guarantee that the options state, with add-remove adjacency filled in where it is assumed."""
        stated = {member.name: getattr(self, member.name) for member in fields(Guarantee)}
        if self.assumes_add_remove:
            stated["adjacency"] = "add-remove"
        return Guarantee(**stated)

    @property
    def is_laplace_mean(self) -> bool:
        """True if this may be a mean with Laplace noise, so that its accuracy can be derived from its bounds."""
        return self.guarantee.may_be_laplace and self.is_mean


@dataclass(frozen=True, kw_only=True)
class PlanRequest(Request):
    """A request to plan a release: given two of epsilon, group size and error, it works out the third."""

    bounds: Bounds = _BOUNDS.field(required=True)
    unit: str | None = _UNIT.field()
    epsilon: Decimal | None = _EPSILON.field()
    group_size: int | None = _PEOPLE.field()
    error: Decimal | None = option(exact.positive, "NUMBER", "The expected error that you can accept in the mean.")
    small_group_size: int | None = option(exact.count, "N", "Also show the error for a group this small.")
    columns: int | None = option(
        functools.partial(exact.count, most=limits.MAX_MEASURES), "N", "How many columns share the epsilon."
    )
    ignore_missing: bool | None = option(flag, "", "Plan for means of those who have a value.")
    by_private: tuple[tuple[str, str], ...] | None = _BY_PRIVATE.field()
    theme_size: int | None = option(exact.count, "N", "Also show the interval for a theme of N of those columns.")
    themes_only: bool | None = option(flag, "", "Plan for themes of that size, released in place of their columns.")

    def __post_init__(self) -> None:
        if (self.theme_size or 0) > (self.columns or 1):
            raise InvalidOption("theme_size", message("must not be more than {columns}."))
        if self.themes_only and not self.theme_size:
            raise InvalidOption("themes_only", message("needs {theme_size}, the number of columns in each theme."))

    def solved(self) -> Plan:
        """Work out whichever of epsilon, group size and error was not given, and return the plan with its accuracy.

        With private labels, the figures are for one label, and assume that all labels have equally many people. With
        `themes_only`, they are for one theme, and the columns are taken to be divided into themes of `theme_size`.
        """
        small, labels = self.small_group_size, len(self.by_private or ())
        columns, theme_size = self.columns or 1, self.theme_size or 1
        if self.themes_only:  # Each theme is drawn as one column is.
            columns, theme_size = math.ceil(columns / theme_size), 1
        dimensions = layout_of([bool(self.ignore_missing)] * columns, has_private_label=bool(labels)).dimensions
        hidden = why_hidden(self.ignore_missing, has_private_label=bool(labels))
        accuracy = solve(
            self.bounds.range, unit_draw(dimensions, hidden, labels), self.epsilon, self.group_size, self.error
        )
        theme = unit_draw(dimensions, hidden, labels, theme_size, shares_count=bool(labels) and not self.ignore_missing)
        return Plan(
            epsilon=accuracy.epsilon,
            group_size=accuracy.group_size,
            unit=self.unit,
            sensitivity=accuracy.sensitivity,
            noise_scale=accuracy.noise_scale,
            noise_dimensions=dimensions,
            mean_error=accuracy.mean_error,
            planned_half_width=accuracy.half_width,
            small_group_error=replace(accuracy, group_size=small).mean_error if small else None,
            theme_half_width=replace(accuracy, draw=theme).half_width if self.theme_size else None,
            least_label_size=least_label_size(dimensions, accuracy.epsilon) if labels else None,
        )
