"""The geometry of charts of dots and intervals, in percent of the plot."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from ledger.derived.comparisons import ContrastLine
from ledger.derived.rounding import Shown
from ledger.derived.tables import TableLine
from ledger.derived.topics import statistic
from ledger.publish import table_layout, table_words
from ledger.render.shared.axes import Axis
from ledger.render.shared.blocks import heading
from ledger.values import units

# A larger chart would say less than its table.
_MOST_PANELS, _MOST_DOTS = 60, 40


class Dot(NamedTuple):
    """`values` are the figure and the ends of its interval, as far as it has them."""

    name: str
    values: tuple[float, ...]
    is_marked: bool = False

    @classmethod
    def of(cls, name: str, figure: Shown, *, is_marked: bool = False) -> "Dot":
        return cls(name, tuple(float(value) for value in figure if value is not None), is_marked)


class Panel(NamedTuple):
    """Its dots' values, and its ticks, are places across the plot. `axis` says what the ticks measure."""

    title: str
    axis: str
    dots: list[Dot]
    ticks: list[tuple[float, str]]


# Dots by their panel's title.
_Titled = dict[str, list[Dot]]


def _axis_key(line: TableLine) -> Hashable:
    """Figures share an axis only if they have one unit and the same terms. With no unit, the bounds stand for it."""
    return line.unit or (line.columns[0].lower, line.columns[0].upper), tuple(line.terms.items())


def of_table(lines: Sequence[TableLine], description: str) -> list[Panel]:
    has_origins = len({table_words.origin_of(line) for line in lines}) > 1
    families: dict[tuple[str, Hashable], _Titled] = defaultdict(lambda: defaultdict(list))
    for line in lines:
        axis = heading("Mean" if statistic(line.entry) == "mean" else "Value", line.unit)
        titled, origin = families[axis, _axis_key(line)], table_words.origin_of(line) if has_origins else ""
        titled[table_layout.line_heading(line, description)] += (
            Dot.of(", ".join(filter(None, [origin, mean.population.name])), mean.shown, is_marked=bool(mean.mark))
            for mean in table_layout.everyone_first(line)
        )
    return _panels(families, around_zero=False)


def of_comparison(lines: Sequence[ContrastLine]) -> list[Panel]:
    families: dict[tuple[str, Hashable], _Titled] = defaultdict(lambda: defaultdict(list))
    for line in lines:
        titled = families[heading("Difference", units.of_differences(line.a.unit)), _axis_key(line.a)]
        titled[line.topic.title] += (
            Dot.of(table_layout.group_of(line, contrast) or "", contrast.difference, is_marked=contrast.is_marked)
            for contrast in table_layout.in_reading_order(line)
        )
    return _panels(families, around_zero=True)


def _panels(families: dict[tuple[str, Hashable], _Titled], *, around_zero: bool) -> list[Panel]:
    panels = [panel for (axis, _), titled in families.items() for panel in _panels_of_family(axis, titled, around_zero)]
    counts = [len(panel.dots) for panel in panels]
    return panels if sum(counts) >= 2 and len(panels) <= _MOST_PANELS and max(counts) <= _MOST_DOTS else []


def _panels_of_family(axis: str, titled: _Titled, around_zero: bool) -> list[Panel]:
    """A panel for each title, or one for them all if each has one figure. Those of a like size share an axis."""
    titled = {title: dots for title, dots in titled.items() if any(dot.values for dot in dots)}
    all_dots = [dot for dots in titled.values() for dot in dots]
    sizes = [max(abs(value) for dot in dots for value in dot.values) for dots in titled.values()]
    is_alike = max(sizes, default=0) <= 8 * min(sizes, default=0)
    if is_alike and len(all_dots) == len(titled) > 1:
        titled = {
            "": [dot._replace(name=", ".join(filter(None, [title, dot.name]))) for title, [dot] in titled.items()]
        }
    shared = _scale(all_dots, around_zero) if is_alike and all_dots else None
    return [_panel(title, axis, dots, shared or _scale(dots, around_zero)) for title, dots in titled.items()]


def _scale(dots: Sequence[Dot], around_zero: bool) -> Axis:
    values = [value for dot in dots for value in dot.values] + ([0.0] if around_zero else [])
    return Axis.over(min(values), max(values))


def _panel(title: str, axis: str, dots: Sequence[Dot], scale: Axis) -> Panel:
    placed = [dot._replace(values=tuple(round(100 - scale.height(value), 2) for value in dot.values)) for dot in dots]
    return Panel(title, axis, placed, [(round(100 - height, 2), label) for height, label in scale.levels])
