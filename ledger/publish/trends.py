"""Lays out a chart of a scheduled job's figures by period. Positions are percentages of the plot."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ledger.derived.rounding import Shown
from ledger.derived.tables import TableLine
from ledger.model.groups import EVERYONE
from ledger.publish import dots, periods, scales, table_words
from ledger.render.shared.axes import BoundedAxis
from ledger.render.shared.blocks import heading
from ledger.values.times import Period

_MOST_SERIES = 8
# The room before the first period and after the last, and the least room between two labelled periods, in percent.
_MARGIN, _LEAST_TICK_GAP = 3, 30


class Point(NamedTuple):
    """One period's mean and the ends of its interval, as percentages from the left (`x`) and the top of the plot."""

    x: float
    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class Trend:
    """A chart of means over time, ready to draw."""

    title: str
    # Each series by its name, from the one that ends highest to the one that ends lowest. A series is a list of
    # unbroken runs, since a period with no figure leaves a gap.
    series: dict[str, list[list[Point]]]
    # The caption that says what the vertical axis measures.
    axis: str
    # The position from the top, and the label, of each level on the vertical axis.
    levels: list[tuple[float, str]]
    ticks: list[dots.Tick]
    # The sentences that name what the chart leaves out, and say why.
    left_out: list[str]


class _Series(NamedTuple):
    """The series that a chart can draw, and the names of those that it cannot."""

    # The figures of each series by period, under the name that is written at the series' end.
    drawn: dict[str, dict[Period, Shown]]
    # The names that stand for more than one set of people or topic, such as the pool of small groups.
    ambiguous: list[str]
    # The names that have no figure in any period.
    empty: list[str]


def _series(lines: Sequence[tuple[Period, TableLine]], *, with_groups: bool) -> _Series:
    """Return a series for everyone in each topic and, if `with_groups` is set, for each group.

    Releases whose settings differ go in separate series, named as in "made as in 2026-01". A figure with no interval is
    left out.
    """
    first_period: dict[Hashable, Period] = {}
    series: dict[str, dict[Period, Shown]] = defaultdict(dict)
    meanings: dict[str, set[Hashable]] = {}
    titles = {line.topic.key: line.topic.title for _, line in lines}
    everyone = EVERYONE if any(len(line.means) > 1 for _, line in lines) else None
    for period, line in lines:
        first = first_period.setdefault((line.topic.key, *line.terms.items()), period)
        terms = f"made as in {first.label}" if line.terms else None
        for mean in line.means if with_groups else [line.everyone]:
            subject = titles[line.topic.key] if len(titles) > 1 else mean.population.name or everyone
            name = ", ".join(filter(None, [subject, terms]))
            meanings.setdefault(name, set())
            if mean.shown.low is not None:
                series[name][period] = mean.shown
                meanings[name].add((line.topic.key, mean.population.key))
    return _Series(
        drawn={name: by_period for name, by_period in series.items() if len(meanings[name]) == 1},
        ambiguous=[name for name, keys in meanings.items() if len(keys) > 1],
        empty=[name for name, keys in meanings.items() if not keys],
    )


def _left_out(series: _Series, *, has_topics: bool, has_too_many_groups: bool) -> list[str]:
    """Return the sentences that name the series which a chart does not draw, and say why."""
    sentences = []
    if has_too_many_groups:
        sentences.append("The chart leaves out the separate groups, since there are too many to draw.")
    if series.ambiguous:
        why = "several figures have the same name" if has_topics else "the people need not be the same in each period"
        sentences.append(f"The chart leaves out {_listed(series.ambiguous)}, since {why}.")
    if series.empty:
        sentences.append(f"The chart leaves out {_listed(series.empty)}, for which no period has a figure.")
    return sentences


def _listed(names: Sequence[str]) -> str:
    """Return names in quotes as a list in English. A long list ends with a count, as in "and 12 more"."""
    quoted, rest = [f'"{name}"' for name in names[:_MOST_SERIES]], len(names) - _MOST_SERIES
    return table_words.join_with_and([*quoted, f"{rest:,} more"] if rest > 0 else quoted)


def trend(lines: Sequence[TableLine]) -> Trend | None:
    """Return a chart of the lines' means by period, or None unless they follow one job through several periods.

    `dots.candidates` picks the topics, which are the themes if there are any. With a single topic and few groups, each
    group gets a series. Otherwise each topic gets a series, of everyone's figures. Also return None if the topics are
    on different scales, or if there would be no series or too many.
    """
    period_of = periods.of_one_job(lines)
    drawn = dots.candidates([line for line in lines if not line.is_average])
    has_topics = len({line.topic.key for line in drawn}) > 1
    if len({line.selection for line in drawn}) < 2 or not period_of or len({line.unit for line in drawn}) > 1:
        return None
    if has_topics and not scales.range_of(drawn):
        return None
    dated = [(period_of[line.selection], line) for line in drawn]
    series = _series(dated, with_groups=not has_topics)
    has_too_many_groups = len(series.drawn) > _MOST_SERIES
    if has_too_many_groups:
        series = _series(dated, with_groups=False)
    figures = [figure for by_period in series.drawn.values() for figure in by_period.values()]
    if len(figures) < 2 or len(series.drawn) > _MOST_SERIES:
        return None
    axis = BoundedAxis.over([end for figure in figures for end in figure if end is not None], *scales.bounds_of(drawn))
    positions = _positions(list(period_of.values()))
    runs = {name: _runs(by_period, positions, axis) for name, by_period in series.drawn.items()}
    return Trend(
        title=dots.title_of_several(drawn) if has_topics else drawn[0].topic.title,
        series=dict(sorted(runs.items(), key=lambda item: _final_height(item[1]))),
        axis=heading("Average", drawn[0].unit),
        levels=[(round(100 - position, 2), label) for position, label in axis.ticks],
        ticks=_ticks(positions),
        left_out=_left_out(series, has_topics=has_topics, has_too_many_groups=has_too_many_groups),
    )


def _final_height(runs: list[list[Point]]) -> float:
    """Return how far from the top of the plot a series ends."""
    return runs[-1][-1].mean


def _positions(in_order: Sequence[Period]) -> dict[Period, float]:
    """Return how far along the time axis each period's first day is, in percent."""
    start = in_order[0].first_day
    days = (in_order[-1].first_day - start).days or 1
    return {
        period: round(_MARGIN + (100 - 2 * _MARGIN) * (period.first_day - start).days / days, 2) for period in in_order
    }


def _runs(by_period: dict[Period, Shown], positions: dict[Period, float], axis: BoundedAxis) -> list[list[Point]]:
    """Return a series' points, split into runs of consecutive periods, so that a missing period leaves a gap."""
    runs: list[list[Point]] = []
    expected = None
    for period, figure in by_period.items():
        if period != expected:
            runs.append([])
        heights = (round(100 - axis.position(value), 2) for value in figure if value is not None)
        runs[-1].append(Point(positions[period], *heights))
        expected = period.following
    return runs


def _ticks(positions: dict[Period, float]) -> list[dots.Tick]:
    """Return a tick for the first and the last period, and for those between them that have room for a label."""
    (first, first_x), *between, (last, last_x) = positions.items()
    ticks = [dots.Tick(first_x, first.label, "start")]
    for period, x in between:
        if min(x - ticks[-1].x, last_x - x) >= _LEAST_TICK_GAP:
            ticks.append(dots.Tick(x, period.label, "middle"))
    return [*ticks, dots.Tick(last_x, last.label, "end")]
