"""Predicts how many figures of a release would be too noisy to show, and finds changes that would help.

It uses public sizes alone. The people of a public group are taken to be divided equally among its private labels.
"""

import functools
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from statistics import median_low
from typing import NamedTuple

from ledger import limits
from ledger.derived import estimates
from ledger.derived.estimates import Coordinate
from ledger.derived.topics import Topic, topics_of
from ledger.model.advice import Advice, Alike, Alternative, Change, Prospect, Scale, Value, Width
from ledger.model.answers import Column, Figure, sums_for
from ledger.model.entries import Release
from ledger.model.groups import BLANK, EVERYONE, OTHER, are_mostly_alone, group_key, is_pooled
from ledger.model.planned_interval import PlannedInterval
from ledger.model.scenario import least_label_size
from ledger.model.weights import WeightedDraw
from ledger.values import exact


class _Group(NamedTuple):
    """A public group of people in a planned release."""

    # Its label in each public column. It is None for the pool, in which small groups are released as one.
    labels: tuple[str, ...] | None
    size: int
    # The index of one of the entry's groups within this one, to look up bounds that vary by group.
    entry_index: int = 0

    def is_pooled(self, pool_below: int | None) -> bool:
        """Return True if --pool-below, at this size, would merge this group into the pool of small groups."""
        return is_pooled((OTHER,) if self.labels is None else self.labels, self.size, pool_below)


class _Kind(NamedTuple):
    """Everything about a measure or a theme that its intervals depend on. Topics of one kind share their intervals."""

    is_theme: bool
    scale: Scale
    # How many measures are combined in the topic.
    questions: int
    ignores_blanks: bool
    # The index of the topic's column if its bounds vary by group, and otherwise None.
    banded_column: int | None


@dataclass(frozen=True)
class _Design:
    """A possible release about the same people, described just enough to predict the widths of its intervals."""

    columns: tuple[Column, ...]
    topics: tuple[Topic, ...]
    # The columns of public labels. If there are none, `groups` has one group, which is everyone.
    by_public: tuple[str, ...]
    groups: tuple[_Group, ...]
    # How many private labels divide each public group, or 0.
    private_labels: int
    epsilon: Decimal

    @functools.cached_property
    def dimensions(self) -> int:
        """How many noisy sums each group has, over all the columns. More sums mean more noise in each."""
        return sum(
            sums_for(column.ignore_missing, has_private_label=bool(self.private_labels)) for column in self.columns
        )

    @property
    def has_groups(self) -> bool:
        return bool(self.by_public or self.private_labels)

    @functools.cached_property
    def kinds(self) -> dict[_Kind, list[Topic]]:
        """The topics, grouped by everything that their intervals depend on, so that each width is worked out once."""
        topics_by_kind = defaultdict(list)
        for topic in self.topics:
            first = self.columns[topic.column_indexes[0]]
            scale = Scale(first.lower or Decimal(0), first.upper or Decimal(0), first.unit)
            banded_column = topic.column_indexes[0] if first.bounds_by else None
            kind = _Kind(topic.is_theme, scale, len(topic.column_indexes), bool(first.ignore_missing), banded_column)
            topics_by_kind[kind].append(topic)
        return topics_by_kind

    def widths(self, kind: _Kind) -> tuple[list[Width], Width]:
        """Return the expected interval of one kind of topic for each public group, and the one for everyone.

        With private labels, a group's interval is that of each label within it. Groups may have different bounds, so
        the noise is worked out once for each (lower, upper) pair.
        """
        bands = None if kind.banded_column is None else self.columns[kind.banded_column].groups
        bounds = [
            (bands[group.entry_index].lower, bands[group.entry_index].upper) if bands else kind.scale[:2]
            for group in self.groups
        ]
        noise = {pair: self._noise(kind, Figure(lower=pair[0], upper=pair[1])) for pair in set(bounds)}
        label_count = self.private_labels or 1

        @functools.cache
        def of_group(pair: tuple[Decimal, Decimal], size: int) -> Width:
            """Return the expected interval for a public group of this size, whose bounds are `pair`."""
            return _width(PlannedInterval.of(noise[pair][0], *pair, kind.questions * size).for_one_of(label_count))

        groups = [of_group(pair, group.size) for pair, group in zip(bounds, self.groups, strict=True)]
        every_draw = Counter[WeightedDraw]()
        for pair, count in Counter(bounds).items():
            every_draw.update({draw: times * count for draw, times in noise[pair][1].items()})
        answers = kind.questions * sum(group.size for group in self.groups)
        return groups, _width(PlannedInterval.of(every_draw, kind.scale.lower, kind.scale.upper, answers))

    def _noise(self, kind: _Kind, bounds: Figure) -> tuple[Counter[WeightedDraw], Counter[WeightedDraw]]:
        """Return two tallies of noise draws for a public group: those in its figure, and those it adds to everyone's.

        With private labels, the first is for one label, and the second is for all the labels together. They come from
        dummy estimates that have only `bounds`. A measure has at most two sums, so 2 * question keeps the sums
        distinct.
        """
        in_group, in_everyone, ignores = [], [], kind.ignores_blanks
        for question in range(kind.questions):
            coordinates = [
                Coordinate(0, label, self.dimensions, 2 * question) for label in range(self.private_labels or 1)
            ]
            if self.private_labels:
                parts = [estimates.of_private_label(bounds, 1, coordinate, self.epsilon) for coordinate in coordinates]
                in_everyone.append(estimates.of_all_labels(parts, ignores_blanks=ignores))
            else:
                parts = [estimates.of_figure(bounds, coordinates[0], self.epsilon, ignores_blanks=ignores)]
                in_everyone += parts
            in_group.append(parts[0])
        return estimates.pooled(in_group).weighted_draws(), estimates.pooled(in_everyone).weighted_draws()

    def prospect(self, question: Scale | None = None, theme: Scale | None = None) -> Prospect:
        """Return how many figures this release would have, how many would be too noisy, and two typical intervals.

        Those are the median interval of single measures on the scale `question`, and of themes on the scale `theme`.
        Each topic has a figure for every group and private label, and one for everyone.
        """
        figures = too_noisy = 0
        typical: dict[bool, list[Width]] = {False: [], True: []}
        for kind, topics in self.kinds.items():
            groups, everyone = self.widths(kind)
            figures_per_group = (self.private_labels or 1) if self.has_groups else 0
            figures += len(topics) * (figures_per_group * len(groups) + 1)
            too_noisy += len(topics) * (
                figures_per_group * sum(width.too_noisy for width in groups) + everyone.too_noisy
            )
            if kind.scale == (theme if kind.is_theme else question):
                typical[kind.is_theme] += groups * len(topics)
        return Prospect(figures, too_noisy, *(median_low(widths) if widths else None for widths in typical.values()))

    def commonest_scale(self, *, of_themes: bool) -> Scale | None:
        """Return the commonest bounds and unit among the themes, or among the measures, or None if there are none."""
        scales = (kind.scale for kind, topics in self.kinds.items() for _ in topics if kind.is_theme == of_themes)
        return next((scale for scale, _ in Counter(scales).most_common(1)), None)

    def with_first(self, measures: int) -> "_Design":
        """Return this design with only its first `measures` columns, and the themes that lie wholly within them."""
        topics = tuple(topic for topic in self.topics if max(topic.column_indexes) < measures)
        return replace(self, columns=self.columns[:measures], topics=topics)

    def with_pool(self, below: int | None) -> "_Design":
        """Return this design with the groups of fewer than `below` people merged into one unlabelled group."""
        apart = [group for group in self.groups if not group.is_pooled(below)]
        rest = sum(group.size for group in self.groups) - sum(group.size for group in apart)
        return replace(self, groups=(*apart, _Group(None, rest))) if rest else self


def _width(plan: PlannedInterval) -> Width:
    return Width(plan.half_width, plan.mean_error, plan.too_noisy)


def of_release(entry: Release, by_public: tuple[str, ...]) -> Advice:
    """Return a dry run's advice: the intervals to expect, and changes that would hide a smaller share of figures.

    `by_public` names the entry's columns of public labels. Changes are tried only if some figure would be too noisy.
    """
    design = _design(entry, by_public)
    question, theme = design.commonest_scale(of_themes=False), design.commonest_scale(of_themes=True)
    now = design.prospect(question, theme)
    alternatives = []
    if now.too_noisy:
        for change, value, changed in _changes(entry, design, now):
            after = changed.prospect(question, theme)
            if after.too_noisy * now.figures < now.too_noisy * after.figures:
                alternatives.append(Alternative(change, value, after))
    intervals = []
    for kind, topics in design.kinds.items():
        groups, everyone = design.widths(kind)
        topic_names, group_widths = (
            tuple(topic.name or "" for topic in topics),
            tuple(groups) if design.has_groups else (),
        )
        intervals.append(Alike(topic_names, kind.is_theme, kind.scale, group_widths, everyone))
    return Advice(
        prospect=now,
        question_scale=question or intervals[0].scale,
        theme_scale=theme,
        least_label_size=least_label_size(design.dimensions, entry.epsilon) if entry.by_private else None,
        alternatives=tuple(alternatives),
        groups=tuple((_name(group), group.size) for group in design.groups if design.has_groups),
        intervals=tuple(intervals),
    )


def _name(group: _Group) -> str:
    """Return a group's name for print: its labels, or a stand-in for the pool, for a blank label or for everyone."""
    return OTHER if group.labels is None else " / ".join(group.labels) or (BLANK if group.labels else EVERYONE)


def _design(entry: Release, by_public: tuple[str, ...]) -> _Design:
    """Return the design of a release as it was requested: its columns, topics, public groups and epsilon."""
    first, private_labels = entry.columns[0], len(entry.by_private.labels) if entry.by_private else 0
    groups = []
    # The private labels of one public group are consecutive, so this takes the first of each.
    for index, group in list(enumerate(first.groups or ()))[:: private_labels or 1]:
        labels = None if entry.memberships[index].is_pool else tuple((group.labels or {})[by] for by in by_public)
        groups.append(_Group(labels, group.group_size or group.public_size or 0, index))
    everyone = (_Group((), first.group_size or 0),)
    topics = tuple(topics_of(entry, {}))
    return _Design(entry.columns, topics, by_public, tuple(groups) or everyone, private_labels, entry.epsilon)


def _changes(entry: Release, design: _Design, now: Prospect) -> Iterator[tuple[Change, Value, _Design]]:
    """Yield (kind of change, its value, the changed design) for each valid way to make a release less noisy.

    The ways are to drop a public label column, drop the private one, pool small groups, keep fewer measures, or raise
    epsilon. The last three use a binary search for the mildest change that is enough. If no number of measures is
    enough, one measure is offered. `now` is the prediction for the unchanged design.
    """
    bands = {column.bounds_by for column in design.columns if column.bounds_by}
    for column in design.by_public:
        if column not in bands and (coarser := _without_public_column(entry, design, column)):
            yield "without_public", column, coarser
    if entry.by_private:
        yield "without_private", entry.by_private.column, replace(design, private_labels=0)
    if not bands and (below := _least_pool(design)):
        yield "pool_below", below, design.with_pool(below)

    def is_enough(changed: _Design) -> bool:
        """Return True if the change shows every figure, or reaches nine in ten where the original did not."""
        after = changed.prospect()
        return not after.too_noisy or _shows_nine_in_ten(after) > _shows_nine_in_ten(now)

    if column_counts := range(len(design.columns) - 1, 0, -1):
        most = column_counts[
            bisect_left(
                column_counts, True, hi=len(column_counts) - 1, key=lambda count: is_enough(design.with_first(count))
            )
        ]
        yield "column", tuple(column.name or "" for column in design.columns[:most]), design.with_first(most)
    epsilons = [epsilon for epsilon in _round_epsilons() if design.epsilon < epsilon <= limits.MAX_EPSILON]
    index = bisect_left(epsilons, True, key=lambda epsilon: is_enough(replace(design, epsilon=epsilon)))
    if index < len(epsilons):
        least = epsilons[index]
        yield "epsilon", least, replace(design, epsilon=least)


def _shows_nine_in_ten(prospect: Prospect) -> bool:
    return 10 * prospect.too_noisy <= prospect.figures


def _round_epsilons() -> Iterable[Decimal]:
    """Yield, in rising order, the numbers with two significant digits that span the allowed range of epsilon."""
    powers = range(limits.MIN_EPSILON.adjusted() - 1, limits.MAX_EPSILON.adjusted())
    return (exact.tidy(Decimal(f"{digits}e{power}")) for power in powers for digits in range(10, 100))


def _without_public_column(entry: Release, design: _Design, column: str) -> _Design | None:
    """Return the design with one column of public labels dropped, and the groups that it told apart merged.

    Return None if the merged sizes are unknown, because some people are in a pool that has no labels. Also return None
    if a release would refuse the merged groups, because most of them have one person.
    """
    kept = tuple(name for name in design.by_public if name != column)
    if kept and any(group.labels is None for group in design.groups):
        return None
    merged: dict[tuple[str, ...], _Group] = {}
    for group in design.groups:
        labels = tuple(label for name, label in zip(design.by_public, group.labels or (), strict=False) if name in kept)
        key = group_key(labels)
        merged[key] = _Group(labels, group.size + (merged[key].size if key in merged else 0), group.entry_index)
    if are_mostly_alone([group.size for group in merged.values()]) and "labels_are_public" not in (entry.reading or {}):
        return None
    return replace(design, by_public=kept, groups=tuple(merged.values())).with_pool(entry.pool_below if kept else None)


def _least_pool(design: _Design) -> int | None:
    """Return the least --pool-below at which no group's figure, including the pool's, would be too noisy.

    That option merges all groups below a size into one pool. Return None if no value works short of pooling everyone.
    """

    def shows(below: int) -> bool:
        pooled = design.with_pool(below)
        return not any(width.too_noisy for kind in pooled.kinds for width in pooled.widths(kind)[0])

    sizes = sorted({group.size for group in design.groups if not group.is_pooled(1)})
    choices = [size + 1 for size in sizes[:-1]]
    index = bisect_left(choices, True, key=shows)
    return choices[index] if index < len(choices) else None
