"""Predicts how many figures of a release would be too noisy to show, and finds changes that would help.

It uses public sizes alone. The people of a public group are taken to be divided equally among its private labels.
"""

import functools
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from statistics import median_low
from typing import NamedTuple, TypeVar

from ledger import limits
from ledger.derived import estimates
from ledger.derived.estimates import Coordinate
from ledger.derived.topics import Topic, topics_of
from ledger.model.advice import Advice, Alike, Alternative, Change, EveryoneAlone, Prospect, Scale, Value, Width
from ledger.model.answers import Column, Figure, PooledMeasure
from ledger.model.drawing import layout_of, what_is_drawn
from ledger.model.entries import Release
from ledger.model.groups import BLANK, EVERYONE, OTHER, are_mostly_alone, group_key, is_pooled
from ledger.model.planned_interval import PlannedInterval
from ledger.model.scenario import least_label_size
from ledger.model.weights import WeightedDraw
from ledger.values import exact

_Choice = TypeVar("_Choice")
# A change is advised for its narrower intervals alone if they are less than this share of the present ones.
_CLEARLY_NARROWER = 0.9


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
    # For each of its columns, how many measures that column pools: 1, unless a theme was released as one column.
    column_sizes: tuple[int, ...]
    ignores_blanks: bool
    # The index of the topic's column if its bounds vary by group, and otherwise None.
    banded_column: int | None

    @property
    def questions(self) -> int:
        """How many measures are combined in the topic."""
        return sum(self.column_sizes)


class _Bounds(NamedTuple):
    lower: Decimal
    upper: Decimal


class _GroupNoise(NamedTuple):
    """Two tallies of a public group's noise draws: those in its own figure, and those that it adds to everyone's."""

    in_group: Counter[WeightedDraw]
    in_everyone: Counter[WeightedDraw]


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
        ignores_blanks = [bool(column.ignore_missing) for column in self.columns]
        return layout_of(ignores_blanks, has_private_label=bool(self.private_labels)).dimensions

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
            sizes = tuple(sorted(self.columns[index].questions for index in topic.column_indexes))
            kind = _Kind(topic.is_theme, scale, sizes, bool(first.ignore_missing), banded_column)
            topics_by_kind[kind].append(topic)
        return topics_by_kind

    def widths(self, kind: _Kind) -> tuple[list[Width], Width]:
        """Return the expected interval of one kind of topic for each public group, and the one for everyone.

        With private labels, a group's interval is that of each label within it. Groups may have different bounds, so
        the noise is worked out once for each (lower, upper) pair.
        """
        group_bounds = [self._bounds(kind, group) for group in self.groups]
        noise = {bounds: self._noise(kind, bounds) for bounds in set(group_bounds)}

        @functools.cache
        def width_for(bounds: _Bounds, size: int) -> Width:
            plan = PlannedInterval.of(noise[bounds].in_group, bounds.lower, bounds.upper, kind.questions * size)
            return _width(plan.for_one_of(self.private_labels or 1))

        group_widths = [width_for(bounds, group.size) for bounds, group in zip(group_bounds, self.groups, strict=True)]
        every_draw = Counter[WeightedDraw]()
        for bounds, group_count in Counter(group_bounds).items():
            every_draw.update({draw: times * group_count for draw, times in noise[bounds].in_everyone.items()})
        answers = kind.questions * sum(group.size for group in self.groups)
        return group_widths, _width(PlannedInterval.of(every_draw, kind.scale.lower, kind.scale.upper, answers))

    def _bounds(self, kind: _Kind, group: _Group) -> _Bounds:
        """Return the bounds of one kind of topic for a group. They are the group's own if they vary by group."""
        if kind.banded_column is not None and (bands := self.columns[kind.banded_column].groups):
            band = bands[group.entry_index]
            return _Bounds(band.lower or Decimal(0), band.upper or Decimal(0))
        return _Bounds(kind.scale.lower, kind.scale.upper)

    def _noise(self, kind: _Kind, bounds: _Bounds) -> _GroupNoise:
        """Return the noise that one public group would have in its own mean, and the noise that it adds to everyone's.

        With private labels, a group's own mean is for one label, but everyone's takes the noise of all its labels.
        Noise does not depend on the data, so it is read from estimates built as a release's are, on an empty figure.
        """
        dummy = Figure(lower=bounds.lower, upper=bounds.upper)
        in_group, in_everyone = [], []
        # The topic's columns get sums of their own, and share a count just where they would in the release.
        layout = layout_of([kind.ignores_blanks] * len(kind.column_sizes), has_private_label=bool(self.private_labels))
        for questions, sum_indexes in zip(kind.column_sizes, layout.sum_indexes, strict=True):
            first = Coordinate(entry=0, group=0, dimensions=self.dimensions, sum_index=sum_indexes[0])
            if self.private_labels:
                by_label = [
                    estimates.of_private_label(dummy, 1, first._replace(group=label), self.epsilon, sum_indexes[1])
                    for label in range(self.private_labels)
                ]
                of_group, of_everyone = (
                    by_label[0],
                    estimates.of_all_labels(by_label, ignores_blanks=kind.ignores_blanks),
                )
            else:
                of_group = of_everyone = estimates.of_figure(
                    dummy, first, self.epsilon, ignores_blanks=kind.ignores_blanks
                )
            in_group.append(estimates.of_drawn_theme(of_group, questions))
            in_everyone.append(estimates.of_drawn_theme(of_everyone, questions))
        return _GroupNoise(estimates.pooled(in_group).weighted_draws(), estimates.pooled(in_everyone).weighted_draws())

    @property
    def figures_per_group(self) -> int:
        """How many figures a topic has for each public group. With no groups, it has only the figure for everyone."""
        if not self.has_groups:
            return 0
        return self.private_labels or 1

    def prospect(self, question_scale: Scale | None = None, theme_scale: Scale | None = None) -> Prospect:
        """Return how many figures this release would have, how many would be too noisy, and two typical intervals.

        Those are the median interval of the single measures on `question_scale`, and of the themes on `theme_scale`.
        Each topic has a figure for every group and private label, and one for everyone.
        """
        figures_per_topic = self.figures_per_group * len(self.groups) + 1
        too_noisy = 0
        question_widths: list[Width] = []
        theme_widths: list[Width] = []
        for kind, topics in self.kinds.items():
            group_widths, everyone_width = self.widths(kind)
            noisy_groups = sum(width.too_noisy for width in group_widths)
            noisy_per_topic = self.figures_per_group * noisy_groups + int(everyone_width.too_noisy)
            too_noisy += len(topics) * noisy_per_topic
            # Each topic of this kind counts once towards the median.
            if kind.is_theme and kind.scale == theme_scale:
                theme_widths += group_widths * len(topics)
            elif not kind.is_theme and kind.scale == question_scale:
                question_widths += group_widths * len(topics)
        return Prospect(
            figures=len(self.topics) * figures_per_topic,
            too_noisy=too_noisy,
            question=median_low(question_widths) if question_widths else None,
            theme=median_low(theme_widths) if theme_widths else None,
        )

    def commonest_scale(self, *, of_themes: bool) -> Scale | None:
        """Return the commonest bounds and unit among the themes, or among the measures, or None if there are none."""
        topic_counts = Counter[Scale]()
        for kind, topics in self.kinds.items():
            if kind.is_theme == of_themes:
                topic_counts[kind.scale] += len(topics)
        return max(topic_counts, key=lambda scale: topic_counts[scale], default=None)

    def with_first(self, measures: int) -> "_Design":
        """Return this design with only its first `measures` columns, and the themes that lie wholly within them."""
        topics = tuple(topic for topic in self.topics if max(topic.column_indexes) < measures)
        return replace(self, columns=self.columns[:measures], topics=topics)

    def with_themes_only(self) -> "_Design":
        """Return this design as --themes-only would release it, with one column for a theme in place of its measures.

        Fewer columns mean less noise in each. A measure that is in no theme keeps its column.
        """
        columns = []
        for new_column in what_is_drawn([column.themes or () for column in self.columns], themes_only=True):
            members = [self.columns[index] for index in new_column.measure_indexes]
            pooled = tuple(PooledMeasure(name=member.name or "", column=member.column or "") for member in members)
            # `counts_in` names the wider themes, such as an overall index, that are worked out from this column.
            theme_column = replace(members[0], name=new_column.theme, themes=new_column.counts_in, measures=pooled)
            columns.append(theme_column if new_column.theme else members[0])
        return replace(self, columns=tuple(columns), topics=tuple(topics_of(columns, {})))

    def without_single_measures(self) -> "_Design":
        """Return this design with only the columns that each hold a whole theme, and the topics that those give."""
        columns = tuple(column for column in self.columns if column.measures)
        return replace(self, columns=columns, topics=tuple(topics_of(columns, {})))

    def with_stand_ins(self) -> "_Design":
        """Return this design with no column that ignores blanks, as if each blank counted as some fixed number.

        Ignoring blanks takes a second noisy sum, for how many people have a value. Only that matters to the noise.
        """
        return replace(self, columns=tuple(replace(column, ignore_missing=None) for column in self.columns))

    def with_pool(self, below: int | None) -> "_Design":
        """Return this design with the groups of fewer than `below` people merged into one unlabelled group."""
        unpooled = [group for group in self.groups if not group.is_pooled(below)]
        pool_size = sum(group.size for group in self.groups) - sum(group.size for group in unpooled)
        return replace(self, groups=(*unpooled, _Group(None, pool_size))) if pool_size else self


def _width(plan: PlannedInterval) -> Width:
    return Width(plan.half_width, plan.mean_error, plan.too_noisy)


def _sets_with_equal_intervals(design: _Design) -> list[Alike]:
    """Return the design's measures and themes, gathered into sets that have the same scale and the same intervals."""
    names_by_intervals: dict[Alike, list[str]] = {}
    for kind, topics in design.kinds.items():
        group_widths, everyone_width = design.widths(kind)
        groups = tuple(group_widths) if design.has_groups else ()
        unnamed = Alike(names=(), is_theme=kind.is_theme, scale=kind.scale, groups=groups, everyone=everyone_width)
        names_by_intervals.setdefault(unnamed, []).extend(topic.name or "" for topic in topics)
    return [replace(unnamed, names=tuple(names)) for unnamed, names in names_by_intervals.items()]


def of_release(entry: Release, by_public: tuple[str, ...]) -> Advice:
    """Return a dry run's advice: the intervals to expect, and changes that would hide a smaller share of figures.

    `by_public` names the entry's columns of public labels. Changes that draw fewer sums are offered wherever they help.
    The others are tried only if some figure would be too noisy.
    """
    design = _design_as_requested(entry, by_public)
    question, theme = design.commonest_scale(of_themes=False), design.commonest_scale(of_themes=True)
    current = design.prospect(question, theme)
    alternatives = []
    for change, value, changed in _changes_to_fewer_sums(design):
        after = changed.prospect(question, theme)
        if _is_clearly_narrower(after, current):
            alternatives.append(Alternative(change, value, after))
    if current.too_noisy:
        for change, value, changed in _other_changes(entry, design, current):
            after = changed.prospect(question, theme)
            hides_smaller_share = after.too_noisy * current.figures < current.too_noisy * after.figures
            if hides_smaller_share:
                alternatives.append(Alternative(change, value, after))
    intervals = _sets_with_equal_intervals(design)
    return Advice(
        prospect=current,
        question_scale=question or intervals[0].scale,
        theme_scale=theme,
        least_label_size=least_label_size(design.dimensions, entry.epsilon) if entry.by_private else None,
        alternatives=tuple(alternatives),
        everyone_alone=_everyone_alone(design),
        groups=tuple((_name(group), group.size) for group in design.groups if design.has_groups),
        intervals=tuple(intervals),
    )


def _name(group: _Group) -> str:
    """Return a group's name for print: its labels, or a stand-in for the pool, for a blank label or for everyone."""
    if group.labels is None:
        return OTHER
    if not group.labels:
        return EVERYONE
    return " / ".join(group.labels) or BLANK


def _design_as_requested(entry: Release, by_public: tuple[str, ...]) -> _Design:
    first, private_labels = entry.columns[0], len(entry.by_private.labels) if entry.by_private else 0
    groups = []
    # The private labels of one public group are consecutive, so this takes the first of each.
    for index, group in list(enumerate(first.groups or ()))[:: private_labels or 1]:
        labels = None if entry.memberships[index].is_pool else tuple((group.labels or {})[by] for by in by_public)
        groups.append(_Group(labels, group.group_size or group.public_size or 0, index))
    everyone = _Group(labels=(), size=first.group_size or 0)
    return _Design(
        columns=entry.columns,
        topics=tuple(topics_of(entry.columns, {})),
        by_public=by_public,
        groups=tuple(groups or [everyone]),
        private_labels=private_labels,
        epsilon=entry.epsilon,
    )


def _other_changes(entry: Release, design: _Design, current: Prospect) -> Iterator[tuple[Change, Value, _Design]]:
    """Yield (kind of change, its value, the changed design) for each valid way to make a release less noisy.

    The ways are to drop a public label column, drop the private one, pool small groups, keep fewer measures, or raise
    epsilon. Each of the last three is the mildest change that is enough. If no number of measures is enough, one
    measure is offered. `current` is the forecast for the unchanged design.
    """
    # Groups that have their own bounds cannot be merged.
    columns_that_set_bounds = {column.bounds_by for column in design.columns if column.bounds_by}
    for column in design.by_public:
        if column not in columns_that_set_bounds and (coarser := _without_public_column(entry, design, column)):
            yield "without_public", column, coarser
    if entry.by_private:
        yield "without_private", entry.by_private.column, replace(design, private_labels=0)
    if not columns_that_set_bounds and (below := _least_pool(design)):
        yield "pool_below", below, design.with_pool(below)
    # A release with --themes-only gets other advice: to drop the measures that are in no theme.
    if len(design.columns) > 1 and not any(column.measures for column in design.columns):
        shorter = design.with_first(_most_measures(design, current))
        yield "column", tuple(column.name or "" for column in shorter.columns), shorter
    if epsilon := _least_epsilon(design, current):
        yield "epsilon", epsilon, replace(design, epsilon=epsilon)


def _changes_to_fewer_sums(design: _Design) -> Iterator[tuple[Change, Value, _Design]]:
    """Yield (kind of change, its value, the changed design) for each way to cut the noise by needing fewer sums.

    The ways are to release themes in place of their measures, to drop the measures that are in no theme, and to fill
    blanks with a fixed "stand-in", which saves a noisy count. The value yielded for that is the most that each 1% of
    blanks could move a mean. It is not offered for bounds by group, where one number may not fit every group.
    """
    if any(column.themes for column in design.columns) and not any(column.measures for column in design.columns):
        yield "themes_only", True, design.with_themes_only()
    theme_columns = tuple(column.name or "" for column in design.columns if column.measures)
    if 0 < len(theme_columns) < len(design.columns):
        yield "column", theme_columns, design.without_single_measures()
    ignoring_blanks = [column for column in design.columns if column.ignore_missing]
    if ignoring_blanks and not any(column.bounds_by for column in ignoring_blanks):
        [(commonest_range, _)] = Counter(column.sensitivity or Decimal(0) for column in ignoring_blanks).most_common(1)
        yield "stand_in", exact.tidy(exact.EXACT.divide(commonest_range, 100)), design.with_stand_ins()


def _is_clearly_narrower(after: Prospect, current: Prospect) -> bool:
    """Return True if a change narrows a typical interval by enough to be worth a line of advice, and widens none."""
    pairs = (after.question, current.question), (after.theme, current.theme)
    ratios = [new.planned_half_width / old.planned_half_width for new, old in pairs if new and old]
    return bool(ratios) and min(ratios) < _CLEARLY_NARROWER and max(ratios) <= 1


def _everyone_alone(design: _Design) -> EveryoneAlone | None:
    """Return advice to release the overall mean on its own, if that is more precise even at a quarter of the epsilon.

    It can be, because an overall mean that is built from groups has the noise of them all. The commonest kind of topic
    is compared. Return None if bounds vary by group, since such a release needs its groups.
    """
    epsilon = exact.tidy(exact.EXACT.divide(design.epsilon, 4))
    if not design.has_groups or epsilon < limits.MIN_EPSILON or any(column.bounds_by for column in design.columns):
        return None
    everyone = _Group(labels=(), size=sum(group.size for group in design.groups))
    alone = replace(design, by_public=(), groups=(everyone,), private_labels=0, epsilon=epsilon)
    kind = max(design.kinds, key=lambda kind: len(design.kinds[kind]))
    (_, by_groups), (_, on_its_own) = design.widths(kind), alone.widths(kind)
    if on_its_own.planned_half_width >= by_groups.planned_half_width:
        return None
    return EveryoneAlone(epsilon, kind.scale, is_theme=kind.is_theme, by_groups=by_groups, alone=on_its_own)


def _most_measures(design: _Design, current: Prospect) -> int:
    """Return the most measures that a release can keep and still improve enough on `current`, or else 1."""
    falling_counts = range(len(design.columns) - 1, 1, -1)
    return _first_that_works(falling_counts, lambda count: _is_enough(design.with_first(count), current)) or 1


def _least_epsilon(design: _Design, current: Prospect) -> Decimal | None:
    """Return the least round epsilon above the design's that improves enough on the `current` forecast, or None."""
    epsilons = [epsilon for epsilon in _round_epsilons() if design.epsilon < epsilon <= limits.MAX_EPSILON]
    return _first_that_works(epsilons, lambda epsilon: _is_enough(replace(design, epsilon=epsilon), current))


def _first_that_works(choices: Sequence[_Choice], works: Callable[[_Choice], bool]) -> _Choice | None:
    """Return the first choice that works, or None. Every choice after one that works must work too."""
    # False sorts before True, so a binary search for True finds the first choice that works.
    index = bisect_left(choices, True, key=works)
    return choices[index] if index < len(choices) else None


def _is_enough(changed: _Design, current: Prospect) -> bool:
    """Return True if the changed design shows every figure, or nine in ten where the `current` forecast does not."""
    after = changed.prospect()
    return not after.too_noisy or (_shows_nine_in_ten(after) and not _shows_nine_in_ten(current))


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
        size_so_far = merged[key].size if key in merged else 0
        merged[key] = group._replace(labels=labels, size=size_so_far + group.size)
    if are_mostly_alone([group.size for group in merged.values()]) and "labels_are_public" not in (entry.reading or {}):
        return None
    return replace(design, by_public=kept, groups=tuple(merged.values())).with_pool(entry.pool_below if kept else None)


def _least_pool(design: _Design) -> int | None:
    """Return the least --pool-below at which no group's figure, including the pool's, would be too noisy.

    That option merges all groups below a size into one pool. Return None if no value works short of pooling everyone.
    """

    def shows_every_group(below: int) -> bool:
        pooled = design.with_pool(below)
        for kind in pooled.kinds:
            group_widths, _everyone = pooled.widths(kind)
            if any(width.too_noisy for width in group_widths):
                return False
        return True

    # Groups that are in the pool at any threshold give no choice, and the largest size would pool everyone.
    sizes = sorted({group.size for group in design.groups if not group.is_pooled(1)})
    thresholds = [size + 1 for size in sizes[:-1]]
    return _first_that_works(thresholds, shows_every_group)
