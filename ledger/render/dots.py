"""The geometry of a chart of dots and intervals, in percent of the plot."""

from collections.abc import Mapping, Sequence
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


def panels(dots: Mapping[str, Sequence[Dot]], *, around_zero: bool = False) -> list[Panel]:
    """One for each column, or one for them all if each has a single figure and they are of a like size."""
    spans = {title: _span(own, around_zero) for title, own in dots.items() if any(dot.values for dot in own)}
    if not spans or sum(map(len, dots.values())) < 2:
        return []
    whole = min(low for low, _ in spans.values()), max(high for _, high in spans.values())
    sizes = [max(-low, high) for low, high in spans.values()]
    is_alike = max(sizes) <= 5 * min(sizes)
    if is_alike and all(len(own) == 1 for own in dots.values()):
        dots, spans = {"": [own[0]._replace(name=title) for title, own in dots.items()]}, {"": whole}
    if len(spans) > _MOST_PANELS or max(map(len, dots.values())) > _MOST_DOTS:
        return []
    return [_panel(title, dots[title], Scale.over(*(whole if is_alike else span))) for title, span in spans.items()]


def _span(dots: Sequence[Dot], around_zero: bool) -> tuple[float, float]:
    values = [value for dot in dots for value in dot.values] + [0.0] * around_zero
    return min(values), max(values)


def _panel(title: str, dots: Sequence[Dot], scale: Scale) -> Panel:
    placed = [dot._replace(values=tuple(round(100 - scale.height(value), 2) for value in dot.values)) for dot in dots]
    return Panel(title, placed, [(round(100 - height, 2), label) for height, label in scale.levels])
