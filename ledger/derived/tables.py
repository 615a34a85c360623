"""The table of estimates behind every output: a line for each topic, and in it a mean for each group."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from ledger.derived import estimates, rounding, terms
from ledger.derived.estimates import Coordinate, Estimate
from ledger.derived.populations import Population, populations_of
from ledger.derived.selections import Selection
from ledger.derived.topics import Themes, Topic, in_reading_order, statistic, themes_of, topics_of
from ledger.errors import Conflict, NotFound
from ledger.model.answers import Column, Group
from ledger.model.entries import Record, Release
from ledger.model.weights import Weight
from ledger.values import names


@dataclass(frozen=True)
class Mean:
    """One cell of a table: the estimated mean of one topic for one population."""

    population: Population
    estimate: Estimate
    is_withdrawn: bool = False
    is_held: bool = False
    # True for a record's own figure, which was published elsewhere.
    is_quoted: bool = False
    # Set in a table to publish, if this group's mean differs from everyone's by more than the noise would explain.
    mark: Literal["above", "below"] | None = None

    @cached_property
    def shown(self) -> rounding.Shown:
        """The mean and its interval, rounded for print. It is empty if the mean is withdrawn, held or too noisy."""
        if self.is_withdrawn or self.is_held:
            return rounding.Shown()
        return rounding.of_mean(self.estimate, is_quoted=self.is_quoted)


@dataclass(frozen=True)
class TableLine:
    """One line of a table: the means of one topic (a measure or a theme) for each group, with everyone's last.

    A line may instead be the average of several lines. It then has the selection and the columns of the first.
    """

    selection: Selection
    topic: Topic
    means: Sequence[Mean]
    # For an average, the lines that were averaged.
    parts: Sequence["TableLine"] = ()
    # The settings, such as "bounds" or "filters", in which this topic's lines differ. Each maps to a number that is
    # equal for lines that agree on that setting.
    terms: dict[str, int] = field(default_factory=dict)

    @property
    def is_average(self) -> bool:
        return bool(self.parts)

    @property
    def entry(self) -> Release | Record:
        return self.selection.entry

    @property
    def columns(self) -> list[Column]:
        return [self.entry.columns[index] for index in self.topic.column_indexes]

    @property
    def measures(self) -> list[Column]:
        """A column for each measure in the line. A theme that was released as one is split into its measures."""
        return [measure for column in self.columns for measure in column.measure_columns]

    @property
    def unit(self) -> str | None:
        return self.columns[0].unit

    @property
    def everyone(self) -> Mean:
        """The mean for everyone who was selected."""
        return self.means[-1]

    @property
    def group_means(self) -> Sequence[Mean]:
        """The mean of each group, without everyone's."""
        return self.means[:-1]

    def present(self, mean: Mean) -> int | None:
        """Return the noisy count of people who have a value in one of this line's means, if it should be printed.

        Return None if the count is exact or the mean is hidden. Also return None for a theme or an average, whose count
        is of answers and not of people.
        """
        is_of_people = not (self.is_average or self.topic.is_theme)
        is_reported = is_of_people and mean.estimate.has_noisy_count and mean.shown.value is not None
        return rounding.count_shown(mean.estimate) if is_reported else None


def tabulate(
    selections: Sequence[Selection],
    by: Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
) -> list[list[TableLine]]:
    """Return a list of table lines for each selection, with each line's `terms` set to the settings that differ.

    `by` asks for a mean for each label in those columns, in place of each group. `columns` keeps only the named
    measures or themes.
    """
    tables = side_by_side(selections, by, columns, with_groups=True)
    same_topic = defaultdict(list)
    for line in (line for table in tables for line in table):
        same_topic[line.topic.key].append(line)
    # Each topic's lines come back in the order in which they were collected, so they can be dealt out in turn.
    with_terms = {key: iter(compared(lines)) for key, lines in same_topic.items()}
    return [[next(with_terms[line.topic.key]) for line in table] for table in tables]


def as_released(entry: Release | Record) -> Release | Record:
    """Return the entry as it was first released, since a table would hide the figures of a withdrawn or held one.

    A scheduled release is held when its figures jump. A view of the entry itself still shows them, under a notice.
    """
    if isinstance(entry, Release) and entry.held_against:
        entry = replace(entry, held_against=None)
    return replace(entry, withdrawn_by=None) if entry.withdrawn_by else entry


def of_entry(entry: Release | Record, *, with_groups: bool = True) -> list[TableLine]:
    """Return the table lines of one whole entry, with its figures visible even if it is withdrawn or held."""
    return lines_of(Selection(as_released(entry)), None, with_groups=with_groups)


def side_by_side(
    selections: Sequence[Selection], by: Sequence[str] | None, columns: Sequence[str] | None, *, with_groups: bool
) -> list[list[TableLine]]:
    """Return a list of table lines for each selection, keeping only the topics that `columns` names, if any.

    A theme (a named set of measures) that one entry defines is also worked out for every other entry that has its
    measures. `by` and `with_groups` choose the groups that get a mean, as in `lines_of`.
    """
    themes = themes_of(selection.entry for selection in selections)
    tables = [lines_of(selection, by, with_groups=with_groups, themes=themes) for selection in selections]
    return [_pick_lines(lines, columns) for lines in tables] if columns else tables


def lines_of(
    selection: Selection, by: Sequence[str] | None, *, with_groups: bool, themes: Themes | None = None
) -> list[TableLine]:
    """Return a table line for each measure and theme of the selected entry.

    A line has a mean for each label in the columns `by`, or else for each group if `with_groups` is set. Its last mean
    is for everyone selected. `themes` are further themes, from other entries, to work out where possible.
    """
    entry, populations = selection.entry, populations_of(selection, by, with_groups=with_groups)
    # For each column, an estimate for each population.
    by_column = [
        [_estimate_over_groups(selection, column, parts, population.group_indexes) for population in populations]
        for column, parts in zip(entry.columns, _group_estimates(entry), strict=True)
    ]
    is_withdrawn, is_held, is_quoted = bool(entry.withdrawn_by), entry.is_held, isinstance(entry, Record)
    lines = []
    for topic in topics_of(entry.columns, themes or {}):
        means = []
        for population_index, population in enumerate(populations):
            column_estimates = [by_column[index][population_index] for index in topic.column_indexes]
            estimate = estimates.pooled(column_estimates) if len(column_estimates) > 1 else column_estimates[0]
            means.append(Mean(population, estimate, is_withdrawn=is_withdrawn, is_held=is_held, is_quoted=is_quoted))
        lines.append(TableLine(selection, topic, means))
    return lines


def _estimate_over_groups(
    selection: Selection, column: Column, by_group: Sequence[Estimate], group_indexes: Sequence[int]
) -> Estimate:
    """Return one column's mean over the groups at `group_indexes`, given its estimate for every group.

    If the chosen groups make up whole public groups, each one's private labels are combined first, to make use of its
    exact size. If all the groups are chosen, the column's recorded overall figure is the one that is reported.
    """
    if len(group_indexes) == 1:
        return by_group[group_indexes[0]]
    chosen = [by_group[index] for index in group_indexes]
    if public_groups := selection.whole_public_groups(group_indexes):
        ignores_blanks = bool(column.ignore_missing)
        chosen = [
            estimates.of_all_labels([by_group[index] for index in indexes], ignores_blanks=ignores_blanks)
            for indexes in public_groups
        ]
    has_all_groups = len(group_indexes) == len(by_group)
    return estimates.pooled(chosen, recorded=column if has_all_groups else None)


def _group_estimates(entry: Release | Record) -> list[list[Estimate]]:
    """Return an estimate for every column and group of an entry, indexed as [column][group].

    An entry with no groups counts as one group. Each group has one draw of noise, with a random number for each noisy
    sum. The entry's layout says which numbers belong to which column.
    """
    if not (entry.epsilon and entry.columns[0].mean_error):
        return [[_quoted_estimate(entry)]]
    layout, by_column = entry.layout, []
    for column, sum_indexes in zip(entry.columns, layout.sum_indexes, strict=True):
        by_group = []
        for group_index, figure in enumerate(column.groups or [column]):
            first = Coordinate(entry.id, group_index, dimensions=layout.dimensions, sum_index=sum_indexes[0])
            # Only a group with a private label has a `public_size`.
            if isinstance(figure, Group) and figure.public_size:
                estimate = estimates.of_private_label(figure, figure.public_size, first, entry.epsilon, sum_indexes[1])
            else:
                estimate = estimates.of_figure(figure, first, entry.epsilon, ignores_blanks=bool(column.ignore_missing))
            by_group.append(estimates.of_drawn_theme(estimate, column.questions))
        by_column.append(by_group)
    return by_column


def _quoted_estimate(entry: Release | Record) -> Estimate:
    """Return the estimate for a figure that is only quoted from elsewhere, so that no bounds apply to it.

    If the entry has an epsilon, the figure has noise of an unknown size (None). Otherwise it has no noise ({}).
    """
    figure = entry.columns[0]
    noise: dict[Coordinate, Weight] | None = None if entry.epsilon else {}
    return Estimate(total=figure.mean, count=1, full_count=1, lower=None, upper=None, noise=noise, recorded=figure)


def compared(lines: Sequence[TableLine]) -> list[TableLine]:
    """Return these lines of one topic, each with its `terms` set to the settings in which the lines differ.

    Besides settings such as bounds and filters, this compares who is in a group that is defined by exclusion: the
    catch-all for unlisted private labels, or the pool of small groups.
    """
    sources = [(line.entry, line.measures) for line in lines]
    if len(lines) <= 1:
        return list(lines)
    who_is_left_out: dict[str, list[Hashable]] = {
        "labels": [line.selection.outside_the_catch_all() for line in lines],
        "pool": [line.selection.outside_the_pool() for line in lines],
    }
    differing_terms = terms.unlike(sources, who_is_left_out, is_theme=any(line.topic.is_theme for line in lines))
    return [
        replace(line, terms={term: numbers[index] for term, numbers in differing_terms.items()})
        for index, line in enumerate(lines)
    ]


def _pick_lines(lines: Sequence[TableLine], wanted: Sequence[str]) -> list[TableLine]:
    """Return the lines that `wanted` names, in that order and without nesting. Raise NotFound for an unknown name.

    A name is looked up first as a measure, then as a source column (which may feed several measures), then as a theme.
    """
    picked: dict[Hashable, TableLine] = {}
    for name in wanted:
        key = names.column_key(name)
        named = [line for line in lines if names.column_key(line.topic.name or "") == key]
        by_measure = [line for line in named if not line.topic.is_theme]
        by_column = [
            line for line in lines if not line.topic.is_theme and names.column_key(line.columns[0].column or "") == key
        ]
        by_theme = [line for line in named if line.topic.is_theme]
        matches = by_measure or by_column or by_theme
        if not matches:
            hint = names.suggestion(name, [line.topic.name or "" for line in lines])
            raise NotFound(f'Entry {lines[0].entry.id} has no column "{name}".{hint}')
        picked |= {line.topic.key: replace(line, topic=line.topic._replace(depth=0)) for line in matches}
    return list(picked.values())


def matched(tables: Sequence[Sequence[TableLine]]) -> list[list[TableLine]]:
    """Regroup the tables' lines by topic: return, for each topic that every table has, its line from each table.

    If every table has just one line, those lines match whatever their names. Each line keeps only the means of
    populations that all the tables have, and its `terms` list the settings that differ. Raise Conflict if no topic is
    shared, if the statistics or the units differ, or if an entry's noise is not known.
    """
    match_by_name = any(len(table) > 1 for table in tables)
    keyed = [{line.topic.key if match_by_name else None: line for line in table} for table in tables]
    by_topic = [[table[key] for table in keyed] for key in keyed[0] if all(key in table for table in keyed)]
    if not by_topic:
        raise Conflict("These entries have no column in common.")
    if len(statistics := dict.fromkeys(names.fold(statistic(table[0].entry)) for table in tables)) > 1:
        raise Conflict(f"These entries give different statistics: {' and '.join(statistics)}.")
    for lines in by_topic:
        if len(units := dict.fromkeys(line.unit or "none" for line in lines)) > 1:
            of_topic = f' of "{lines[0].topic.name}"' if match_by_name else ""
            raise Conflict(f"The units{of_topic} differ: {' and '.join(units)}.")
        for line in lines:
            if line.means[0].estimate.noise is None:
                raise Conflict(f"The noise in entry {line.entry.id} is not known, so no interval can be given.")
    return [compared(_with_shared_means(lines)) for lines in _with_new_nesting(by_topic)]


def joint_topic(lines: Sequence[TableLine]) -> Topic:
    """Return the topic for a difference or an average of these lines: the first line's, retitled to cover them all."""
    first = lines[0].topic
    if all(line.topic.key == first.key for line in lines):
        # They are all one measure or theme, so its name stays. Join only the titles that differ from the name.
        titles = [line.topic.title for line in lines if line.topic.title != line.topic.name]
        return first._replace(title=" / ".join(dict.fromkeys(titles)) or first.title)
    # They are different topics, so both the names and the titles are joined, as in "pay / wage".
    topic_names = (line.topic.name or f"entry {line.entry.id}" for line in lines)
    titles = [line.topic.title or f"entry {line.entry.id}" for line in lines]
    return first._replace(name=" / ".join(dict.fromkeys(topic_names)), title=" / ".join(dict.fromkeys(titles)))


def _with_new_nesting(by_topic: list[list[TableLine]]) -> list[list[TableLine]]:
    """Return each topic's lines with their order and depth worked out again, after some topics were dropped.

    Otherwise the questions of a dropped theme would seem to belong to the theme above them.
    """
    if not any(line.topic.depth for lines in by_topic for line in lines):
        return by_topic
    by_key = {lines[0].topic.key: lines for lines in by_topic}
    return [
        [replace(line, topic=line.topic._replace(depth=topic.depth)) for line in by_key[topic.key]]
        for topic in in_reading_order([lines[0].topic for lines in by_topic])
    ]


def _with_shared_means(lines: Sequence[TableLine]) -> list[TableLine]:
    """Return the lines with only the means of populations that all of them have, in the first line's order."""
    keyed = [{mean.population.key: mean for mean in line.means} for line in lines]
    shared = [key for key in keyed[0] if all(key in means for means in keyed)]
    return [replace(line, means=[means[key] for key in shared]) for line, means in zip(lines, keyed, strict=True)]
