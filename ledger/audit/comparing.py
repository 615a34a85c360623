"""The difference and the ratio of two recorded figures. It reads no data, spends nothing and writes no entry."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from ledger.errors import Conflict, NotFound
from ledger.model import laplace
from ledger.model.entries import Group, Json, Record, Release, json_value
from ledger.model.scenario import Accuracy, Bounds
from ledger.privacy.estimates import interval_of_those_present
from ledger.store.log import Log
from ledger.store.store import Store
from ledger.values import exact, names

Interval = tuple[float, float]


class Figure(NamedTuple):
    """An entry's mean, or that of one of its groups."""

    entry: Release | Record
    group: Group | None
    mean: float

    @property
    def name(self) -> str:
        return f"{self.entry.id}/{self.group.name}" if self.group else str(self.entry.id)

    @property
    def error(self) -> float:
        return (self.group or self.entry).mean_error or 0

    @property
    def draws(self) -> int:
        return 1 if self.group else max(len(self.entry.parts) - 1, 1)

    @property
    def has_one_draw(self) -> bool:
        """True if its noise is one Laplace draw of scale `error`. A figure with no noise has one of scale 0."""
        return self.draws == 1 and not (isinstance(self.entry, Release) and self.entry.ignore_missing)

    def interval(self, miss: float) -> Interval:
        entry, part = self.entry, self.group or self.entry
        if entry.epsilon is None or entry.lower is None or entry.upper is None:
            return self.mean, self.mean
        bounds = Bounds(entry.lower, entry.upper)
        if isinstance(part, Release | Group) and part.present is not None and part.centred_sum is not None:
            return interval_of_those_present(bounds, entry.epsilon, self.draws, part.centred_sum, part.present, miss)
        return Accuracy(bounds.range, entry.epsilon, part.group_size or 1, self.draws).interval(self.mean, miss)


@dataclass(frozen=True, repr=False)
class Comparison:
    """The intervals cover 95% if `is_exact`, and else at least 95%. One that has no end is None."""

    a: Figure
    b: Figure
    difference: float
    interval_95: Interval
    ratio: float | None
    ratio_interval_95: Interval | None
    is_exact: bool

    def to_json(self) -> Json:
        figures = {name: json_value(value) for name, value in vars(self).items() if name not in ("a", "b")}
        means = {"a_mean": self.a.mean, "b_mean": self.b.mean}
        return {"a": self.a.name, "b": self.b.name, **means, "unit": self.a.entry.unit, **figures}

    def __repr__(self) -> str:
        return f"<comparison: {self.to_json()}>"


def compare(store: Store, first: object, second: object) -> Comparison:
    with store.read() as log:
        return of_figures(_figure(log, first), _figure(log, second))


def of_figures(a: Figure, b: Figure) -> Comparison:
    if a.entry.unit != b.entry.unit:
        raise Conflict(f"The units differ: {a.entry.unit or 'none'} and {b.entry.unit or 'none'}.")
    if a.entry.id == b.entry.id and (a.group == b.group or not (a.group and b.group)):
        raise Conflict(f"{a.name} and {b.name} share a draw of noise, so they cannot be compared. Compare two groups.")
    difference, ratio = a.mean - b.mean, a.mean / b.mean if b.mean else None
    if a.has_one_draw and b.has_one_draw:
        reach = laplace.quantile_of_two(a.error, b.error)
        return Comparison(a, b, difference, (difference - reach, difference + reach), ratio, _ratios(a, b), True)
    # Each of these misses half as often, so at least 95% of the time both hold.
    (a_low, a_high), (b_low, b_high) = a.interval(laplace.MISS / 2), b.interval(laplace.MISS / 2)
    corners = [top / bottom for top in (a_low, a_high) for bottom in (b_low, b_high) if b_low * b_high > 0]
    ratios = (min(corners), max(corners)) if corners else None
    return Comparison(a, b, difference, (a_low - b_high, a_high - b_low), ratio, ratios, False)


def _ratios(a: Figure, b: Figure) -> Interval | None:
    """Every r for which A - rB could be noise alone. They have no end if B itself could be."""
    if abs(b.mean) <= b.error * laplace.quantile(1) * (1 + 1e-9):
        return None

    def is_plausible(ratio: float) -> bool:
        return laplace.tail(abs(a.mean - ratio * b.mean), a.error, abs(ratio) * b.error) >= laplace.MISS

    def end(direction: int) -> float:
        step = direction * max((a.error + abs(best) * b.error) / abs(b.mean), math.ulp(best))
        while is_plausible(best + step):
            step *= 2
        return laplace.edge(is_plausible, best, best + step)

    best = a.mean / b.mean
    return end(-1), end(1)


def _figure(log: Log, reference: object) -> Figure:
    """From ID or ID/GROUP."""
    id, has_group, label = str(reference).partition("/")
    entry = log.entry(exact.count("id", id))
    if not isinstance(entry, Release | Record) or entry.mean is None:
        raise Conflict(f"Entry {entry.id} has no figure.")
    if entry.epsilon is not None and entry.mean_error is None:
        raise Conflict(f"The noise in entry {entry.id} is not known, so no interval can be given.")
    if problem := entry.why_not_to_use:
        raise Conflict(problem)
    if not has_group:
        return Figure(entry, None, entry.mean)
    groups = [part for _, part in entry.parts if isinstance(part, Group)]
    found = [group for group in groups if _key(label) in (_key(group.group), _key(group.name))]
    if len(found) != 1 or found[0].mean is None:
        hint = (
            names.suggestion(label, [group.name for group in groups]) or f" dp-ledger audit show {entry.id} lists them."
        )
        raise NotFound(f'Entry {entry.id} has {"several groups" if found else "no group"} named "{label}".{hint}')
    return Figure(entry, found[0], found[0].mean)


def _key(label: str) -> list[str]:
    return [names.label_key(part) for part in label.split("/")]
