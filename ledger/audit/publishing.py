"""A table to publish: recorded and derived figures, rounded to their noise. It has no path and no login."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from ledger.audit import references
from ledger.audit.deriving import Combination, Mean, matched, means_of, weighted
from ledger.audit.references import Selection
from ledger.errors import Conflict, InvalidOption, NotFound
from ledger.model import estimates, laplace
from ledger.model.answers import EVERYONE, Column, Figure
from ledger.model.entries import Json, Record, Release
from ledger.model.queries import TableRequest
from ledger.store.store import Store
from ledger.values import exact, figures
from ledger.values.tabular import Tabular

AVERAGE = "average"


class Row(NamedTuple):
    """`mean` and the interval are rounded text, and None for a figure that is too noisy or withdrawn."""

    entry: int | None
    period: str | None
    figure: str
    group: str | None
    group_size: int | None
    present: int | None
    mean: str | None
    interval_95_low: str | None
    interval_95_high: str | None
    unit: str | None
    too_noisy: bool
    withdrawn: bool
    receipt: str | None
    column: str | None


class Line(NamedTuple):
    """One column's rows, from one selection or from the average of them all."""

    selection: Selection | None
    column: Column
    rows: list[Row]


@dataclass(frozen=True, repr=False)
class Table(Tabular):
    selections: Sequence[Selection]
    request: TableRequest

    def __post_init__(self) -> None:
        _ = self.lines  # What cannot be derived is refused at once.

    @classmethod
    def of(cls, entry: Release | Record) -> "Table":
        return cls([Selection(entry)], TableRequest())

    @property
    def entries(self) -> list[Release | Record]:
        return list(dict.fromkeys(selection.entry for selection in self.selections))

    @property
    def title(self) -> str:
        return self.request.title or self.description

    @cached_property
    def description(self) -> str:
        """What all its figures are."""
        if len(titles := {entry.title for entry in self.entries}) == 1:
            return titles.pop()
        shared = {tuple(entry.qualifiers) if isinstance(entry, Release) else None for entry in self.entries}
        return ", ".join(["Means", *said]) if len(shared) == 1 and (said := shared.pop()) else "Published figures"

    @cached_property
    def _means(self) -> list[list[list[Mean]]]:
        return [means_of(selection, self.request.by, with_groups=True) for selection in self.selections]

    @cached_property
    def lines(self) -> list[Line]:
        lines = [
            Line(selection, means[0].column, [_row(selection, mean, mean.figure) for mean in means])
            for selection, table in zip(self.selections, self._means, strict=True)
            for means in table
        ]
        return [*lines, *(self._averages() if self.request.average else ())]

    def _averages(self) -> list[Line]:
        tables = [table for table in self._means if not table[0][0].entry.withdrawn_by]
        if len(tables) < 2:
            raise Conflict("An average needs at least two entries whose figures stand.")
        lines: dict[str | None, Line] = {}
        for means in matched(tables):
            first, groups = means[0], {mean.group for mean in means}
            row = _row(self.selections[0], first, average(means))
            row = row._replace(
                entry=None,
                withdrawn=False,
                period=AVERAGE,
                receipt=None,
                group=first.group if first.key or len(groups) == 1 else EVERYONE,
            )
            lines.setdefault(first.column.column, Line(None, first.column, [])).rows.append(row)
        return list(lines.values())

    @property
    def rows(self) -> list[Row]:
        return [row for line in self.lines for row in line.rows]

    @cached_property
    def footnote(self) -> str:
        rows = self.rows
        said = notes_on(self.entries, [mean for table in self._means for means in table for mean in means], "mean")
        if any(row.group_size for row in rows) and all(isinstance(entry, Release) for entry in self.entries):
            is_noisy = any(row.present is not None for row in rows)
            said.append(f"The numbers of people are exact{'; how many have a value is noisy' * is_noisy}.")
        if self.request.average:
            but = ", but for the withdrawn" * any(row.withdrawn for row in rows)
            said.append(f"The average weighs the entries equally{but}, and is given only for what they all have.")
        if any(row.too_noisy for row in rows):
            said.append("A dash is a figure too noisy to say anything.")
        return " ".join(said)

    def as_rows(self) -> list[Json]:
        numbers = ("mean", "interval_95_low", "interval_95_high")
        rows = (row._asdict() for row in self.rows)
        return [row | {name: row[name] and float(row[name].replace(",", "")) for name in numbers} for row in rows]

    def to_json(self) -> Json:
        receipts = [entry.receipt for entry in self.entries]
        return {"title": self.title, "rows": self.as_rows(), "footnote": self.footnote, "receipts": receipts}

    def __repr__(self) -> str:
        return f"<{self.title}. {self.footnote}>"


def average(means: Sequence[Mean]) -> Figure:
    noise, weights = Combination(means), [1 / len(means)] * len(means)
    if noise.shares_a_draw:
        raise Conflict("Those references overlap. Give each entry, or each group, once.")
    mean, draws = math.fsum(each.value for each in means) / len(means), noise.draws(*weights)
    found = Figure(mean=mean, mean_error=laplace.expected_size(draws), too_noisy=False)
    if noise.has_an_interval and (reach := laplace.half_width(draws)):
        found = replace(found, interval_95=(mean - reach, mean + reach))
    ends = [end for each in means for end in (each.figure.lower, each.figure.upper) if end is not None]
    if len(ends) < 2 * len(means):
        return found
    planned = laplace.half_width(weighted([each.planned for each in means], weights))
    lower, upper = min(ends), max(ends)
    too_noisy = estimates.is_too_noisy(planned, float(lower), float(upper))
    return replace(found, lower=lower, upper=upper, too_noisy=too_noisy)


def _row(selection: Selection, mean: Mean, figure: Figure) -> Row:
    entry, column = mean.entry, mean.column
    is_shown = not (figure.too_noisy or entry.withdrawn_by)

    def shown(value: float | None) -> str | None:
        if not is_shown or value is None:
            return None
        text = figures.noisy(value, figure.error_to_round_by)
        if figure.lower is None or figure.upper is None or not figure.mean_error:
            return text
        within = min(max(Decimal(text.replace(",", "")), figure.lower), figure.upper)
        rounded = figures.noisy(float(within), figure.error_to_round_by)
        return rounded if Decimal(rounded.replace(",", "")) == within else figures.in_full(within)

    low, high = map(shown, figure.interval_95 or (None, None))
    return Row(
        entry=entry.id,
        period=selection.period,
        figure=entry.title_of(column),
        group=mean.group,
        group_size=figure.group_size,
        present=figure.rounded_count if is_shown else None,
        mean=shown(figure.mean),
        interval_95_low=low,
        interval_95_high=high,
        unit=column.unit,
        too_noisy=bool(figure.too_noisy),
        withdrawn=bool(entry.withdrawn_by),
        receipt=entry.receipt,
        column=column.column,
    )


def notes_on(entries: Sequence[Release | Record], means: Sequence[Mean], truth: str) -> list[str]:
    """What any table of these entries must say. `truth` is what its intervals hold."""
    said = []
    if noisy := [entry for entry in entries if entry.epsilon]:
        epsilon = exact.total(entry.epsilon for entry in noisy if entry.epsilon)
        cost = figures.cost(epsilon, exact.total(entry.delta for entry in noisy))
        over = f", over {len(noisy)} releases" if noisy[1:] else ""
        at_least = "at least " * any(mean.column.ignore_missing for mean in means)
        said.append(
            f"Random noise was added to protect each person's values, at a total privacy cost of {cost}{over}. An "
            f"interval holds the true {truth} {at_least}95% of the time; it allows for that noise alone."
        )
    ranges = dict.fromkeys(_range(mean.column) for mean in means if mean.column.lower is not None and not mean.key)
    if ranges:
        listed = "; ".join(ranges) if len(ranges) <= 3 else "each column has its own"
        said.append(f"Values outside the bounds ({listed}) count as the nearer bound.")
    if len(noisy) < len(entries):
        said.append("Some figures were published with no noise, and no epsilon covers them.")
    corrections = (each for each in entries if isinstance(each, Release) and each.corrects)
    return [
        *said,
        *(f"Entry {each.id} corrects entry {each.corrects}, whose cost is not counted here." for each in corrections),
    ]


def _range(column: Column) -> str:
    if column.bounds_by:
        return f"a band for each {column.bounds_by}"
    return figures.span(column.lower or Decimal(0), column.upper or Decimal(0), column.unit)


def selected(store: Store, given: Sequence[object], request: TableRequest) -> list[Selection]:
    if bool(given) == bool(request.job):
        raise InvalidOption("job", "or an entry is required, but not both.")
    with store.read() as log:
        if not request.job:
            return [references.select(log, reference) for reference in given]
        since, until = request.window.days
        periods = references.periods_of(log, request.job).items()
    found = [entry for period, entry in periods if since <= str(period.first_day) and str(period.last_day) <= until]
    if not found:
        raise NotFound(f'The job "{request.job}" has no release for a period within those dates.')
    return list(map(Selection, found))
