"""Means over some of an entry's groups, and the noise in any weighted sum of such means."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from ledger.audit.references import Selection
from ledger.errors import Conflict
from ledger.model import estimates, laplace
from ledger.model.answers import BLANK, EVERYONE, POOL, Column, Figure
from ledger.model.entries import Record, Release
from ledger.model.estimates import Part
from ledger.model.laplace import Draw
from ledger.values import names

# What each draw adds to a figure, by the entry's id and the group's place.
Noise = dict[tuple[int, int], Draw]


@dataclass(frozen=True)
class Mean:
    """Of one column, over the groups at these `places`. Equal labels have an equal `key`, and a total has ()."""

    entry: Release | Record
    column: Column
    group: str | None
    key: tuple[object, ...]
    places: Sequence[int]

    @cached_property
    def parts(self) -> list[Part]:
        entry, stored = self.entry, self.column.groups or [self.column]
        if entry.epsilon and self.column.mean_error is None:
            raise Conflict(f"The noise in entry {entry.id} is not known, so no interval can be given.")
        dimensions, epsilon = entry.noise_dimensions or 1, entry.epsilon or Decimal(0)
        return [stored[place].as_part(dimensions, epsilon) for place in self.places] if epsilon else []

    @cached_property
    def figure(self) -> Figure:
        """The recorded one, where there is one."""
        groups = self.column.groups or ()
        if len(self.places) >= len(groups):
            return self.column
        if len(self.places) == 1:
            return groups[self.places[0]]
        own = [groups[place] for place in self.places]
        planned = laplace.half_width(self.planned.values())
        return Figure(
            lower=min(group.lower or Decimal(0) for group in own),
            upper=max(group.upper or Decimal(0) for group in own),
            planned_half_width=planned,
            too_noisy=estimates.is_too_noisy(planned, *estimates.bounds_of(self.parts)),
            **estimates.estimate(self.parts)._asdict(),
        )

    @property
    def value(self) -> float:
        return self.figure.mean or 0.0

    @cached_property
    def planned(self) -> Noise:
        return self._noise(estimates.planned_draws(self.parts))

    def _noise(self, draws: Sequence[Draw]) -> Noise:
        return {(self.entry.id, place): draw for place, draw in zip(self.places, draws, strict=False)}

    def noise_at(self, mean: float) -> Noise:
        """With blanks ignored, the noise depends on the true mean, and is divided by the noisy count."""
        if not (count := self.figure.present):
            return self.planned
        divisor = count * self.parts[0].epsilon
        return self._noise(
            [Draw(p.dimensions, (p.upper - mean) / divisor, (p.lower - mean) / divisor) for p in self.parts]
        )


def means_of(selection: Selection, by: Sequence[str] | None, *, with_groups: bool) -> list[list[Mean]]:
    """For each column: a mean for each label of `by`, or else perhaps for each group; and last, one for all of them."""
    entry, groups = selection.entry, selection.groups
    columns = selection.label_columns(by) if by else None
    labelled: dict[tuple[object, ...], tuple[str, list[int]]] = {}
    for place, group in groups.items() if by or (with_groups and len(selection.places) != 1) else ():
        labels = {column: group.labels[column] for column in columns or group.labels} if group.labels else {}
        keys = [(names.column_key(column), names.label_key(label)) for column, label in labels.items()]
        name = (" / ".join(labels.values()) or BLANK) if labels else POOL
        labelled.setdefault(tuple(keys if by else sorted(keys)) or ((POOL, entry.id),), (name, []))[1].append(place)
    in_order = sorted(labelled.items(), key=lambda each: (each[1][0] == POOL, each[0])) if by else labelled.items()
    total = selection.label or (EVERYONE if labelled else None)
    return [
        [
            *(Mean(entry, column, name, key, places) for key, (name, places) in in_order),
            Mean(entry, column, total, (), list(groups) or [0]),
        ]
        for column in entry.columns
    ]


class Combination:
    """The noise in a weighted sum of some means.

    With blanks ignored, each mean is taken to be at the end of its own interval where the noise is larger. Taking it
    to be what was estimated would cover too little.
    """

    def __init__(self, means: Sequence[Mean]) -> None:
        draws = [draw for mean in means for draw in mean.planned]
        self.shares_a_draw = len(set(draws)) < len(draws)
        self.is_exact = all(mean.figure.present is None for mean in means)
        self.has_an_interval = all(mean.figure.present is None or mean.figure.present > 0 for mean in means)
        self._cases = [self._cases_of(mean) for mean in means]

    def _cases_of(self, mean: Mean) -> list[Noise]:
        if mean.figure.present is None:
            return [mean.planned]
        cases = [mean.noise_at(end) for end in mean.figure.interval_95 or ()]
        # Which end is the worse for a shared draw depends on the other means too.
        return cases if self.shares_a_draw else [max(cases, key=lambda noise: _variance(list(noise.values())))]

    def draws(self, *weights: float) -> list[Draw]:
        return max((weighted(case, weights) for case in itertools.product(*self._cases)), key=_variance)


def weighted(noises: Sequence[Noise], weights: Sequence[float]) -> list[Draw]:
    total: Noise = defaultdict(lambda: Draw(0, 0))
    for noise, weight in zip(noises, weights, strict=True):
        for key, (dimensions, a, b) in noise.items():
            total[key] = Draw(dimensions, total[key].a + weight * a, total[key].b + weight * b)
    return list(total.values())


def _variance(draws: Sequence[Draw]) -> float:
    return sum(draw.variance for draw in draws)


def matched(tables: Sequence[list[list[Mean]]]) -> list[Sequence[Mean]]:
    """The means that all of these have, side by side. Entries of one column each match whatever its name."""
    has_names = any(len(table) > 1 for table in tables)
    keyed = [
        {(names.column_key(mean.column.column or "") * has_names, mean.key): mean for row in table for mean in row}
        for table in tables
    ]
    found = [[each[key] for each in keyed] for key in keyed[0] if all(key in each for each in keyed)]
    if not found:
        raise Conflict("These entries have no column in common.")
    for means in found:
        if len(units := dict.fromkeys(mean.column.unit or "none" for mean in means)) > 1:
            of = f' of "{means[0].column.column}"' * has_names
            raise Conflict(f"The units{of} differ: {' and '.join(units)}.")
    return list(found)
