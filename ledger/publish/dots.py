"""Lays out charts that draw each figure as a dot and its interval as a bar. Positions are percentages of the width."""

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
    """One figure in a chart, drawn as a dot with a bar for its interval."""

    name: str
    # The figure and then the two ends of its interval. Whichever of these it lacks are left out.
    values: tuple[float, ...]
    is_marked: bool = False

    @classmethod
    def of(cls, name: str, figure: Shown, *, is_marked: bool = False) -> "Dot":
        return cls(name, tuple(float(value) for value in figure if value is not None), is_marked)


class Panel(NamedTuple):
    """One small chart, whose dots share a horizontal axis. The dots' values are percentages of the plot's width."""

    title: str
    # The caption that says what the axis measures.
    axis: str
    dots: list[Dot]
    # The position of each tick, as a percentage of the width, and its label.
    ticks: list[tuple[float, str]]


# Maps a panel's title to its dots.
_Titled = dict[str, list[Dot]]


def _axis_key(line: TableLine) -> Hashable:
    """Return a key that is equal for lines that may share an axis: those with the same unit and release settings.

    Where there is no unit, the bounds stand in for it.
    """
    return line.unit or (line.columns[0].lower, line.columns[0].upper), tuple(line.terms.items())


def of_table(lines: Sequence[TableLine], description: str) -> list[Panel]:
    """Return the chart panels for a table, with a dot for each mean.

    Dots are sorted into families that may share an axis, and within those by their line's heading. If the lines come
    from several entries or periods, each dot's name says which. Headings omit qualifiers that `description` ends with.
    """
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
    """Return the chart panels for a comparison, with a dot for each difference, on axes that include 0."""
    families: dict[tuple[str, Hashable], _Titled] = defaultdict(lambda: defaultdict(list))
    for line in lines:
        titled = families[heading("Difference", units.of_differences(line.a.unit)), _axis_key(line.a)]
        titled[line.topic.title] += (
            Dot.of(table_layout.group_of(line, contrast) or "", contrast.difference, is_marked=contrast.is_marked)
            for contrast in table_layout.in_reading_order(line)
        )
    return _panels(families, around_zero=True)


def _panels(families: dict[tuple[str, Hashable], _Titled], *, around_zero: bool) -> list[Panel]:
    """Return the panels of all the families, or an empty list if there are too few or too many dots for a chart.

    A family is the dots that may share an axis, by panel title. Its key starts with the caption of that axis.
    """
    panels = [panel for (axis, _), titled in families.items() for panel in _panels_of_family(axis, titled, around_zero)]
    counts = [len(panel.dots) for panel in panels]
    return panels if sum(counts) >= 2 and len(panels) <= _MOST_PANELS and max(counts) <= _MOST_DOTS else []


def _panels_of_family(axis: str, titled: _Titled, around_zero: bool) -> list[Panel]:
    """Return a panel for each title in `titled` that has something to draw. `axis` is the caption of their axes.

    The panels share one scale if their largest values are within a factor of 8 of each other. If so, and each title has
    just one dot, they are merged into one untitled panel, and the titles move into the dots' names.
    """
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
    """Return an axis that spans all the dots and their intervals, and also 0 if `around_zero` is set."""
    values = [value for dot in dots for value in dot.values] + ([0.0] if around_zero else [])
    return Axis.over(min(values), max(values))


def _panel(title: str, axis: str, dots: Sequence[Dot], scale: Axis) -> Panel:
    """Return a panel whose dots and ticks are placed on `scale`, as percentages from the left.

    An Axis measures down from the top of a vertical plot, so each position is subtracted from 100.
    """
    placed = [dot._replace(values=tuple(round(100 - scale.height(value), 2) for value in dot.values)) for dot in dots]
    return Panel(title, axis, placed, [(round(100 - height, 2), label) for height, label in scale.levels])
