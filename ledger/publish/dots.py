"""Lays out a page's chart of dots and intervals. Positions are percentages of the plot's width."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from ledger.derived.comparisons import ContrastLine
from ledger.derived.rounding import Shown
from ledger.derived.tables import TableLine
from ledger.derived.topics import statistic
from ledger.publish import comparison_layout, scales, table_layout, table_words
from ledger.render.shared.axes import BoundedAxis
from ledger.render.shared.blocks import heading

# A larger chart would say less than its table.
_MOST_DOTS = 40
# The most of the plot's width that one character of a tick's label takes, in percent. That is on a phone.
_CHARACTER_WIDTH = 2.5


class Dot(NamedTuple):
    """One figure in a chart, with the ends of its interval. A position is None if the table does not show it."""

    name: str
    value: float | None
    low: float | None
    high: float | None


class Tick(NamedTuple):
    """One labelled position on a horizontal axis."""

    x: float
    label: str
    # Which part of the label is at `x`: its "start", "middle" or "end".
    anchor: str


class Chart(NamedTuple):
    """Dots that share a horizontal axis."""

    title: str
    # The caption that says what the axis measures.
    axis: str
    dots: list[Dot]
    ticks: list[Tick]
    # True if the table has figures like these that could not share their axis.
    leaves_some_out: bool


def candidates(lines: Sequence[TableLine]) -> list[TableLine]:
    """Return the lines that a page's chart should be of: the themes if there are any, and otherwise all."""
    return [line for line in lines if line.topic.is_theme] or list(lines)


def _on_one_axis(lines: Sequence[TableLine]) -> list[TableLine]:
    """Return the largest set of lines that may share an axis: those with the same unit, bounds and release settings."""
    families: dict[Hashable, list[TableLine]] = defaultdict(list)
    for line in lines:
        families[line.unit, scales.bounds_of([line]), statistic(line.entry), *line.terms.items()].append(line)
    return max(families.values(), key=len)


def title_of_several(lines: Sequence[TableLine]) -> str:
    """Return the title of a chart of the overall figures of several topics, such as "Themes"."""
    what = "Themes" if lines[0].topic.is_theme else "Figures"
    return f"{what}, for all the groups together" if any(line.group_means for line in lines) else what


def of_table(lines: Sequence[TableLine], description: str) -> Chart | None:
    """Return the chart for a table, or None if it would have too few or too many dots.

    One topic gets a dot for each group. Several get a dot each, for their overall mean. If the lines come from several
    entries or periods, each dot's name says which. Names omit the qualifiers that `description` ends with.
    """
    wanted = candidates(lines)
    drawn = _on_one_axis(wanted)
    has_origins = len({table_words.origin_of(line) for line in lines}) > 1
    has_topics = len({line.topic.key for line in drawn}) > 1
    figures = []
    for line in drawn:
        origin = table_words.origin_of(line) if has_origins else None
        if has_topics:
            figures.append((_joined(table_layout.line_heading(line, description), origin), line.everyone.shown))
        else:
            means = table_layout.everyone_first(line)
            figures += [(_joined(origin, mean.population.name), mean.shown) for mean in means]
    first = drawn[0]
    title = title_of_several(drawn) if has_topics else first.topic.title
    axis = heading("Average" if table_words.are_means(drawn) else "Value", first.unit)
    return _chart(title, axis, figures, scales.bounds_of(drawn), leaves_some_out=len(drawn) < len(wanted))


def of_comparison(lines: Sequence[ContrastLine]) -> Chart | None:
    """Return the chart for a comparison, on an axis that includes 0, or None if it would have too few or many dots.

    Several topics get a dot each, for their overall difference. If there is just one topic, or no overall difference,
    the chart is of the first topic, with a dot for each group.
    """
    wanted = candidates([line.a for line in lines])
    on_one_axis = _on_one_axis(wanted)
    topic_keys = {line.topic.key for line in on_one_axis}
    drawn = [line for line in lines if line.a.topic.key in topic_keys]
    first = drawn[0]
    contrasts = comparison_layout.everyone_first(first)
    has_topics = len(drawn) > 1 and not contrasts[0].a.population.key
    if has_topics:
        title = title_of_several(on_one_axis)
        figures = [(line.topic.title, comparison_layout.everyone_first(line)[0].difference) for line in drawn]
    else:
        title = first.topic.title
        figures = [(comparison_layout.group_of(first, contrast) or "", contrast.difference) for contrast in contrasts]
    lower, upper = scales.bounds_of([side for line in drawn for side in (line.a, line.b)])
    bounds = (None, None) if lower is None or upper is None else (lower - upper, upper - lower)
    axis = heading("Difference", scales.unit_of_difference(first.a))
    leaves_some_out = has_topics and len(drawn) < len(wanted)
    return _chart(title, axis, figures, bounds, leaves_some_out=leaves_some_out, with_zero=True)


def _joined(*names: str | None) -> str:
    return ", ".join(filter(None, names))


def _chart(
    title: str,
    caption: str,
    figures: Sequence[tuple[str, Shown]],
    bounds: tuple[Decimal | None, Decimal | None],
    *,
    leaves_some_out: bool,
    with_zero: bool = False,
) -> Chart | None:
    """Return a chart of the named figures, or None if under two are shown or they are too many.

    `caption` says what the axis measures. The axis stays within `bounds`, and includes 0 if `with_zero` is set.
    """
    if sum(shown.value is not None for _, shown in figures) < 2 or len(figures) > _MOST_DOTS:
        return None
    values = [value for _, shown in figures for value in shown if value is not None]
    axis = BoundedAxis.over([*values, Decimal(0)] if with_zero else values, *bounds)
    dots = [Dot(name, *(None if end is None else axis.position(end) for end in shown)) for name, shown in figures]
    return Chart(title, caption, dots, _spaced_ticks(axis), leaves_some_out)


def _spaced_ticks(axis: BoundedAxis) -> list[Tick]:
    """Return evenly spaced ticks whose labels neither overlap nor pass the plot's edges. Any zero is among them."""
    ticks = axis.ticks
    start = next((index for index, (_, label) in enumerate(ticks) if label == "0"), 0)
    for stride in range(1, len(ticks)):
        placed = [_placed(x, label) for x, label in ticks[start % stride :: stride]]
        if all(left.end + _CHARACTER_WIDTH <= right.start for left, right in pairwise(placed)):
            return [label.tick for label in placed]
    return [_placed(*ticks[start]).tick]


class _Label(NamedTuple):
    """A tick, and the positions between which its label is written."""

    tick: Tick
    start: float
    end: float


def _placed(x: float, label: str) -> _Label:
    """Return a tick whose label is centred on `x`, or else starts or ends there if it would pass an edge."""
    width = len(label) * _CHARACTER_WIDTH
    if x < width / 2:
        return _Label(Tick(x, label, "start"), x, x + width)
    if x > 100 - width / 2:
        return _Label(Tick(x, label, "end"), x - width, x)
    return _Label(Tick(x, label, "middle"), x - width / 2, x + width / 2)
