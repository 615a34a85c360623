"""The geometry of a chart of dots and intervals, in percent of the plot."""

from collections.abc import Sequence
from typing import NamedTuple

from ledger.render.chart import Scale

# A larger chart would say less than its table.
_MOST_PANELS, _MOST_DOTS = 60, 40


class Dot(NamedTuple):
    """`values` are the figure and the ends of its interval, as far as it has them."""

    name: str
    values: tuple[float, ...]
    is_marked: bool = False


class Panel(NamedTuple):
    """Its dots' values, and its ticks, are places across the plot."""

    title: str
    dots: list[Dot]
    ticks: list[tuple[float, str]]


def panels(titled: Sequence[tuple[str, Sequence[Dot]]], *, around_zero: bool = False) -> list[Panel]:
    """One for each column, or one for them all if each has a single figure. Those of a like size share their axis."""
    titled = [(title, dots) for title, dots in titled if any(dot.values for dot in dots)]
    every = [dot for _, dots in titled for dot in dots]
    if len(every) < 2:
        return []
    sizes = [max(abs(value) for dot in dots for value in dot.values) for _, dots in titled]
    is_alike = max(sizes) <= 8 * min(sizes)
    if is_alike and len(every) == len(titled):
        titled = [("", [dots[0]._replace(name=title) for title, dots in titled])]
    if len(titled) > _MOST_PANELS or any(len(dots) > _MOST_DOTS for _, dots in titled):
        return []
    return [_panel(title, dots, Scale.over(*_span(every if is_alike else dots, around_zero))) for title, dots in titled]


def _span(dots: Sequence[Dot], around_zero: bool) -> tuple[float, float]:
    values = [value for dot in dots for value in dot.values] + [0.0] * around_zero
    return min(values), max(values)


def _panel(title: str, dots: Sequence[Dot], scale: Scale) -> Panel:
    placed = [dot._replace(values=tuple(round(100 - scale.height(value), 2) for value in dot.values)) for dot in dots]
    return Panel(title, placed, [(round(100 - height, 2), label) for height, label in scale.levels])
