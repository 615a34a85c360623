"""The geometry of a chart of a job's figures by period, in percent of the plot."""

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
    x: float
    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class Trend:
    """Each series is a list of runs, since a period with no figure breaks it. `axis` says what the levels measure."""

    series: dict[str, list[list[Point]]]
    axis: str
    levels: list[tuple[float, str]]
    ticks: list[tuple[float, str]]


def _series(lines: Sequence[tuple[Period, TableLine]], *, with_groups: bool) -> dict[str, dict[Period, Shown]]:
    """By the name in the chart's key. Figures that were made on unlike terms are in separate series.

    A name that is not of the same people in each period, such as that of a pool, has no series.
    """
    first_period: dict[Hashable, Period] = {}
    series: dict[str, dict[Period, Shown]] = defaultdict(dict)
    meanings = defaultdict(set)
    everyone = EVERYONE if any(len(line.means) > 1 for _, line in lines) else None
    for period, line in lines:
        first = first_period.setdefault(tuple(line.terms.items()), period)
        terms = f"made as in {first.label}" if line.terms else None
        means = line.means if with_groups else line.means[-1:]
        for mean in means:
            if mean.shown.low is not None:
                name = ", ".join(filter(None, [mean.population.name or everyone, terms]))
                series[name][period] = mean.shown
                meanings[name].add(mean.population.key)
    return {name: by_period for name, by_period in series.items() if len(meanings[name]) == 1}


def _follow_one_job(lines: Sequence[TableLine], dated: Sequence[tuple[Period, TableLine]]) -> bool:
    """True if the lines are of the same people in one job's periods, in order. The job may have had other names."""
    entries = [line.entry for _, line in dated if isinstance(line.entry, Release)]
    jobs = {entry.job for entry in entries}
    return (
        len(entries) == sum(not line.is_average for line in lines)
        and any(jobs <= {entry.job, *(entry.earlier_jobs or ())} for entry in entries)
        and len(set(labels_apart([line.selection for line in lines]))) == 1
        and all(earlier < later for (earlier, _), (later, _) in pairwise(dated))
    )


def trend(lines: Sequence[TableLine]) -> Trend | None:
    """A series for each group if there are only a few, and else one for everyone."""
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
        middle = (period.first_day - first).days + ((period.last_day - period.first_day).days + 1) / 2
        return round(100 * middle / ((last - first).days + 1), 2)

    def runs_of(by_period: dict[Period, Shown]) -> list[list[Point]]:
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
