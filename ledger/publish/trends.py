"""Lays out a chart of a scheduled job's figures by period. Positions are percentages of the plot."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from ledger.derived.rounding import Shown
from ledger.derived.selections import labels_apart
from ledger.derived.tables import TableLine
from ledger.model.entries import Release
from ledger.model.groups import EVERYONE
from ledger.render.shared.axes import Axis
from ledger.render.shared.blocks import heading
from ledger.values.times import Period

_MOST_SERIES = 6


class Point(NamedTuple):
    """One period's mean and the ends of its interval, as percentages from the left (`x`) and the top of the plot."""

    x: float
    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class Trend:
    """A chart of means over time, ready to draw."""

    # Each series by its name. A series is a list of unbroken runs, since a period with no figure leaves a gap.
    series: dict[str, list[list[Point]]]
    # The caption that says what the vertical axis measures.
    axis: str
    # The (position, label) of each level on the vertical axis, and of each tick on the time axis.
    levels: list[tuple[float, str]]
    ticks: list[tuple[float, str]]


def _series(lines: Sequence[tuple[Period, TableLine]], *, with_groups: bool) -> dict[str, dict[Period, Shown]]:
    """Return the figures of each series by period, under the series' name in the chart's legend.

    There is a series for everyone and, if `with_groups` is set, for each group. Releases whose settings differ go in
    separate series, named as in "made as in 2026-01". A figure with no interval is left out. So is a whole series whose
    name does not mean the same people in each period, such as the pool of small groups.
    """
    first_period: dict[Hashable, Period] = {}
    series: dict[str, dict[Period, Shown]] = defaultdict(dict)
    meanings = defaultdict(set)
    everyone = EVERYONE if any(len(line.means) > 1 for _, line in lines) else None
    for period, line in lines:
        first = first_period.setdefault(tuple(line.terms.items()), period)
        terms = f"made as in {first.label}" if line.terms else None
        means = line.means if with_groups else [line.everyone]
        for mean in means:
            if mean.shown.low is not None:
                name = ", ".join(filter(None, [mean.population.name or everyone, terms]))
                series[name][period] = mean.shown
                meanings[name].add(mean.population.key)
    return {name: by_period for name, by_period in series.items() if len(meanings[name]) == 1}


def _follow_one_job(lines: Sequence[TableLine], dated: Sequence[tuple[Period, TableLine]]) -> bool:
    """Return True if the lines are about the same people in one scheduled job's periods, in order of time.

    `dated` pairs each line that has a period with that period. Every line but an average must be among them. The job
    may have been renamed along the way.
    """
    entries = [line.entry for _, line in dated if isinstance(line.entry, Release)]
    jobs = {entry.job for entry in entries}
    return (
        len(entries) == sum(not line.is_average for line in lines)
        and any(jobs <= {entry.job, *(entry.earlier_jobs or ())} for entry in entries)
        and len(set(labels_apart([line.selection for line in lines]))) == 1
        and all(earlier < later for (earlier, _), (later, _) in pairwise(dated))
    )


def trend(lines: Sequence[TableLine]) -> Trend | None:
    """Return a chart of the lines' means by period, or None unless they follow one topic through one job's periods.

    The chart has a series for each group if there are only a few, and otherwise only everyone's. Also return None if
    that leaves no series, or still too many.
    """
    dated = [
        (period, line)
        for line in lines
        if not line.is_average and (period := Period.named(line.selection.period or ""))
    ]
    if len({(line.topic.key, line.unit) for line in lines}) > 1 or not _follow_one_job(lines, dated):
        return None
    series = _series(dated, with_groups=True)
    series = series if len(series) <= _MOST_SERIES else _series(dated, with_groups=False)
    if not 0 < len(series) <= _MOST_SERIES:
        return None
    values = [float(value or 0) for by_period in series.values() for figure in by_period.values() for value in figure]
    scale, periods = Axis.over(min(values), max(values)), [period for period, _ in dated]
    first, last = min(periods).first_day, max(period.last_day for period in periods)

    def across(period: Period) -> float:
        """Return the position of a period's midpoint, as a percentage of the way along the time axis."""
        middle = (period.first_day - first).days + ((period.last_day - period.first_day).days + 1) / 2
        return round(100 * middle / ((last - first).days + 1), 2)

    def runs_of(by_period: dict[Period, Shown]) -> list[list[Point]]:
        """Return a series' points, split into runs of consecutive periods, so that a missing period leaves a gap."""
        runs, expected = list[list[Point]](), None
        for period, figure in by_period.items():
            if period != expected:
                runs.append([])
            runs[-1].append(Point(across(period), *(scale.height(value or 0) for value in figure)))
            expected = period.following
        return runs

    ticks = [(across(period), period.label) for period in periods[:: math.ceil(len(periods) / 4)]]
    drawn = {name: runs_of(by_period) for name, by_period in series.items()}
    return Trend(drawn, heading("Mean", lines[0].unit), scale.levels, ticks)
