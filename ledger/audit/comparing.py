"""Differences and ratios of recorded figures. It reads no data, spends nothing and writes no entry."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ledger.audit import references
from ledger.audit.deriving import Combination, Mean, matched, means_of
from ledger.audit.publishing import notes_on
from ledger.audit.references import Selection
from ledger.errors import Conflict, NotFound
from ledger.model import laplace
from ledger.model.answers import EVERYONE
from ledger.model.entries import Json, Record, Release, json_value
from ledger.model.estimates import Interval
from ledger.model.queries import CompareRequest
from ledger.store.store import Store
from ledger.values import names
from ledger.values.tabular import Tabular


@dataclass(frozen=True)
class Difference:
    """The intervals cover 95% if `is_exact`, and else at least 95%. One that has no end is None."""

    a: Mean
    b: Mean
    difference: float
    interval_95: Interval | None
    ratio: float | None
    ratio_interval_95: Interval | None
    is_exact: bool

    @property
    def excludes_zero(self) -> bool:
        return self.interval_95 is not None and not self.interval_95[0] <= 0 <= self.interval_95[1]

    @property
    def error(self) -> float:
        """To round by."""
        return (self.a.figure.error_to_round_by or 0) + (self.b.figure.error_to_round_by or 0)


def difference(a: Mean, b: Mean) -> Difference:
    noise, gap = Combination([a, b]), a.value - b.value
    ratio = a.value / b.value if b.value else None
    if not noise.has_an_interval:
        return Difference(a, b, gap, None, ratio, None, False)
    reach = laplace.half_width(noise.draws(1, -1))
    return Difference(a, b, gap, (gap - reach, gap + reach), ratio, _ratios(a.value, b.value, noise), noise.is_exact)


def _ratios(a: float, b: float, noise: Combination) -> Interval | None:
    """Every r for which A - rB could be noise alone. They have no end if B itself could be."""
    slack = abs(b) - laplace.half_width(noise.draws(0, 1))
    if slack <= abs(b) * 1e-9:
        return None

    def room(ratio: float) -> float:
        return laplace.half_width(noise.draws(1, -ratio)) - abs(a - ratio * b)

    def end(direction: int) -> float:
        step = direction * max(room(a / b) / slack, math.ulp(a / b))
        while room(a / b + step) > 0:
            step *= 2
        return laplace.edge(room, a / b, a / b + step, precision=1e-4)

    return end(-1), end(1)


@dataclass(frozen=True, repr=False)
class Comparison(Tabular):
    """If it has one row, that row's fields are its own too."""

    selections: tuple[Selection, Selection]
    differences: Sequence[Difference]
    given_title: str | None = None

    def __getattr__(self, name: str) -> Any:
        rows = vars(self).get("differences") and self.rows
        if rows and name in rows[0] and rows[1:]:
            raise AttributeError(f"This comparison has {len(rows)} rows, each with its own {name}. See its rows.")
        if not rows or name not in rows[0]:
            raise AttributeError(name)
        return tuple(rows[0][name]) if isinstance(rows[0][name], list) else rows[0][name]

    @property
    def entries(self) -> list[Release | Record]:
        return list(dict.fromkeys(selection.entry for selection in self.selections))

    @property
    def title(self) -> str:
        return self.given_title or self.description

    @property
    def description(self) -> str:
        a, b = self.selections
        if a.entry == b.entry:
            return f"{a.entry.title}: {a.label or 'everyone'} less {b.label or 'everyone'}"
        what = a.entry.title if a.entry.title == b.entry.title else "Differences"
        return f"{what}: {a.description} less {b.description}"

    @property
    def footnote(self) -> str:
        said = [
            "A star marks a difference whose interval leaves out 0. Of those that are truly 0, "
            "about one in twenty will get a star by chance."
        ]
        if any(each.interval_95 is None for each in self.differences):
            said.append("There is no interval where nobody may have a value.")
        means = [mean for each in self.differences for mean in (each.a, each.b)]
        return " ".join([*said, *notes_on(self.entries, means, "difference")])

    @property
    def rows(self) -> list[Json]:
        return [self._row(each) for each in self.differences]

    def _row(self, each: Difference) -> Json:
        a, b = each.a, each.b
        figures = {name: json_value(value) for name, value in vars(each).items() if name not in ("a", "b")}
        named = {"column": a.column.column, "group": self.group_of(each)}
        named |= {"a": self.selections[0].name, "b": self.selections[1].name, "unit": a.column.unit}
        return named | {"a_mean": a.value, "b_mean": b.value, **figures, "excludes_zero": each.excludes_zero}

    def group_of(self, each: Difference) -> str | None:
        return each.a.group if each.a.key else EVERYONE if self.differences[0].a.key else None

    def as_rows(self) -> list[Json]:
        rows = self.rows
        for row, name in itertools.product(rows, ("interval_95", "ratio_interval_95")):
            row[f"{name}_low"], row[f"{name}_high"] = row.pop(name) or (None, None)
        return rows

    def to_json(self) -> Json:
        rows, receipts = self.rows, [entry.receipt for entry in self.entries]
        top = rows[0] if len(rows) == 1 else {name: rows[0][name] for name in ("a", "b")}
        return top | {"title": self.title, "rows": rows, "footnote": self.footnote, "receipts": receipts}

    def __repr__(self) -> str:
        return f"<comparison: {self.rows[0]}>" if len(self.differences) == 1 else f"<{self.title}. {self.footnote}>"


def compare(store: Store, first: object, second: object, request: CompareRequest) -> Comparison:
    with store.read() as log:
        a, b = references.select(log, first), references.select(log, second)
    tables = [means_of(each, request.by, with_groups=False) for each in (a, b)]
    if request.column:
        tables = [_picked(table, request.column) for table in tables]
    pairs = [(x, y) for x, y in matched(tables) if x.entry != y.entry or list(x.places) != list(y.places)]
    if not pairs:
        raise Conflict(f"{a.name} and {b.name} are the same figure. Compare two entries, or two groups.")
    if request.by and not any(x.key for x, _ in pairs):
        raise Conflict(f"{a.name} and {b.name} have no label of {' and '.join(request.by)} in common.")
    return Comparison((a, b), [difference(x, y) for x, y in pairs], request.title)


def _picked(table: list[list[Mean]], wanted: Sequence[str]) -> list[list[Mean]]:
    known = {names.column_key(row[0].column.column or ""): row for row in table}
    for name in wanted:
        if names.column_key(name) not in known:
            hint = names.suggestion(name, [row[0].column.column or "" for row in table])
            raise NotFound(f'Entry {table[0][0].entry.id} has no column "{name}".{hint}')
    return [known[names.column_key(name)] for name in wanted]
