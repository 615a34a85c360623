"""Compares means: those that two selections both have, or each group's mean with everyone's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

from ledger.derived import differences, rounding, tables
from ledger.derived.populations import Population
from ledger.derived.selections import Selection
from ledger.derived.tables import Mean, TableLine
from ledger.derived.topics import Topic
from ledger.errors import Conflict
from ledger.model import laplace


@dataclass(frozen=True)
class Contrast:
    """A comparison of two means, A and B, with their difference and their ratio."""

    a: Mean
    b: Mean
    # The settings, such as "bounds", in which the two means' releases differ.
    differs_in: tuple[str, ...] = ()

    @cached_property
    def _unrounded(self) -> differences.Difference | None:
        return differences.difference(self.a.estimate, self.b.estimate)

    @cached_property
    def difference(self) -> rounding.Shown:
        """A minus B and its 95% interval, rounded for print."""
        sides = self.a.estimate, self.b.estimate
        return rounding.of_difference(self.a.shown, self.b.shown, self._unrounded, sides)

    @cached_property
    def ratio(self) -> rounding.Shown:
        """A divided by B and its 95% interval, rounded for print."""
        sides = self.a.estimate, self.b.estimate
        return rounding.of_ratio(self.a.shown, self.b.shown, differences.ratio_interval(*sides), sides)

    @cached_property
    def is_marked(self) -> bool:
        """True if A is clearly above or below B: the printed interval excludes 0, and the releases' settings agree."""
        if self.differs_in or self.a.shown.value is None or self.b.shown.value is None:
            return False
        if self._unrounded is None:
            return False
        sides, deviation = (self.a.estimate, self.b.estimate), laplace.deviation(self._unrounded.draws)

        def excludes_zero(deviations: float) -> bool:
            """Return True if the printed interval would exclude 0 at a half-width of this many standard deviations."""
            shown = rounding.of_difference(self.a.shown, self.b.shown, self._unrounded, sides, deviations * deviation)
            return shown.excludes_zero

        # The exact interval is slow to work out, so first try the narrowest and the widest that it could be. The exact
        # one is needed only if the narrowest excludes 0 and the widest does not.
        narrowest, widest = laplace.WIDTH_IN_DEVIATIONS
        return excludes_zero(narrowest) and (excludes_zero(widest) or self.difference.excludes_zero)

    @cached_property
    def side(self) -> Literal["above", "below"] | None:
        """Whether A is "above" or "below" B, or None if the difference is not clear enough to be marked."""
        if not self.is_marked:
            return None
        return "above" if (self.a.shown.value or 0) > (self.b.shown.value or 0) else "below"

    @property
    def has_noise(self) -> bool:
        """True unless both means were published with no noise."""
        return bool(self.a.estimate.noise or self.b.estimate.noise)

    @property
    def is_exact(self) -> bool:
        """True if neither mean has a noisy count. If one does, the intervals cover only about 95%."""
        return not (self.a.estimate.has_noisy_count or self.b.estimate.has_noisy_count)


class ContrastLine(NamedTuple):
    """The comparisons of means for one topic, with the two table lines that the means come from."""

    a: TableLine
    b: TableLine
    contrasts: list[Contrast]

    @property
    def topic(self) -> Topic:
        return tables.joint_topic([self.a, self.b])


class Unmatched(NamedTuple):
    """What one side of a comparison has and the other lacks, so that it is not compared."""

    selection: Selection
    topics: list[Topic]
    groups: list[Population]
    # The number of people on this side, or None if it is not known.
    size: int | None


class Compared(NamedTuple):
    """The result of comparing two selections: a line for each shared topic, and what only A or only B has."""

    lines: list[ContrastLine]
    unmatched: list[Unmatched]


def with_everyone(line: TableLine) -> list[Contrast]:
    """Return a comparison of each group's mean with everyone's, or an empty list if there are under two groups.

    A group is part of everyone, so the two means share some of their noise.
    """
    *groups, everyone = line.means
    return [Contrast(mean, everyone) for mean in groups] if len(groups) > 1 else []


def marked(line: TableLine) -> TableLine:
    """Return the line with an "above" or "below" mark on each group's mean that clearly differs from everyone's."""
    groups = [
        replace(contrast.a, mark=contrast.side) if contrast.side else contrast.a for contrast in with_everyone(line)
    ]
    return replace(line, means=[*groups, line.everyone]) if groups else line


def within(selection: Selection, by: Sequence[str] | None, columns: Sequence[str] | None) -> list[ContrastLine]:
    """Return, for each topic, the comparison of each selected group with everyone selected.

    `by` regroups people by those label columns, and `columns` keeps only the named topics. Raise Conflict if there are
    fewer than two groups.
    """
    [lines] = tables.side_by_side([selection], by, columns, with_groups=True)
    if not with_everyone(lines[0]):
        raise Conflict(f"{selection.name} has no groups to hold against everyone. Give a second reference.")
    return [ContrastLine(line, line, with_everyone(line)) for line in lines]


def compare(a: Selection, b: Selection, by: Sequence[str] | None, columns: Sequence[str] | None) -> Compared:
    """Return the comparisons of selection `a` with selection `b` for each topic that both have, and what is left out.

    Their overall means are compared, and so are their means for each label in the columns `by` that both have.
    `columns` keeps only the named topics. A figure is never compared with itself. Raise Conflict if that leaves nothing
    to compare, or if the two have no label of `by` in common.
    """
    sides = tables.side_by_side([a, b], by, columns, with_groups=False)
    lines = []
    for a_line, b_line in tables.matched(sides):
        pairs = zip(a_line.means, b_line.means, strict=True)
        contrasts = [
            Contrast(a_mean, b_mean, tuple(a_line.terms))
            for a_mean, b_mean in pairs
            if a.entry != b.entry or a_mean.population.group_indexes != b_mean.population.group_indexes
        ]
        lines.append(ContrastLine(a_line, b_line, contrasts))
    if not lines[0].contrasts:
        raise Conflict(f"{a.name} and {b.name} are the same figure. Compare two entries, or two groups.")
    if by and not any(mean.population.key for mean in lines[0].a.means):
        raise Conflict(f"{a.name} and {b.name} have no label of {' and '.join(by)} in common.")
    a_table, b_table = sides
    unmatched = [_unmatched(a_table, [line.a for line in lines]), _unmatched(b_table, [line.b for line in lines])]
    return Compared(lines, unmatched)


def _unmatched(table: Sequence[TableLine], matched: Sequence[TableLine]) -> Unmatched:
    """Return the topics and the groups of one side's whole `table` that are not in its `matched` lines."""
    first = table[0]
    topic_keys = {line.topic.key for line in matched}
    group_keys = {mean.population.key for mean in matched[0].means}
    return Unmatched(
        first.selection,
        topics=[line.topic for line in table if line.topic.key not in topic_keys],
        groups=[mean.population for mean in first.means if mean.population.key not in group_keys],
        size=first.everyone.population.size,
    )
