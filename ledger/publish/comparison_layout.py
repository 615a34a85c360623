"""Lays out a comparison as a grid, the same way for the terminal, Markdown, a page and a notebook."""

from collections.abc import Sequence
from decimal import Decimal

from ledger.derived.comparisons import Contrast, ContrastLine
from ledger.model.groups import EVERYONE
from ledger.publish import scales, sides, table_layout, table_words
from ledger.render.shared.blocks import DASH, Block, Cell, grid
from ledger.render.shared.titles import cell
from ledger.values import exact


def group_of(line: ContrastLine, contrast: Contrast) -> str | None:
    """Return the name of the group that one comparison is about.

    The overall comparison is named "(all)" if the line has groups too, and gets None if it stands alone. Only the
    overall population has an empty key.
    """
    if contrast.a.population.key:
        return contrast.a.population.name
    return EVERYONE if line.contrasts[0].a.population.key else None


def everyone_first(line: ContrastLine) -> list[Contrast]:
    """Return a line's comparisons with the overall one, whose population has an empty key, before the groups'."""
    return sorted(line.contrasts, key=lambda contrast: bool(contrast.a.population.key))


def _signed(number: Decimal) -> str:
    """Return a number with its sign, as in "+1,200" or "-0.3". Zero has none."""
    return f"{number:+,f}" if number else f"{number.copy_abs():,f}"


def difference_cell(contrast: Contrast) -> Cell:
    """Return the cell for a difference, with its sign and any mark. It has an interval if either side has noise."""
    value, low, high = contrast.difference
    if value is None:
        return Cell(DASH)
    if low is None or high is None or not contrast.has_noise:
        return Cell(_signed(value), mark=contrast.side)
    return Cell(_signed(value), f"{_signed(low)} to {_signed(high)}", contrast.side)


def ratio_cell(contrast: Contrast) -> Cell:
    """Return the cell for a ratio. It has an interval if either side has noise."""
    ratio = cell(contrast.ratio)
    return ratio if contrast.has_noise else Cell(ratio.text)


def percentage_cell(contrast: Contrast) -> Cell:
    """Return the cell that gives a ratio as a percentage, such as "-10%" for 0.90.

    It is a dash if the ratio is, or if either mean is negative, since a percentage's sign would then mislead.
    """

    def percentage(ratio: Decimal) -> str:
        return f"{_signed(exact.EXACT.subtract(ratio, 1).scaleb(2, exact.EXACT))}%"

    value, low, high = contrast.ratio
    if (
        value is None
        or low is None
        or high is None
        or min(contrast.a.shown.value or 0, contrast.b.shown.value or 0) < 0
    ):
        return Cell(DASH)
    return Cell(percentage(value), f"{percentage(low)} to {percentage(high)}" if contrast.has_noise else "")


def has_ratios(lines: Sequence[ContrastLine]) -> bool:
    """Return True if the layout has room for both means and their ratio: it has one topic, or no groups."""
    return len(lines) == 1 or len(lines[0].contrasts) == 1


def of_comparison(
    lines: Sequence[ContrastLine], names: tuple[str, str], by: Sequence[str] | None, *, names_scales: bool
) -> Block:
    """Return the grid for a comparison. `names` are those of its two sides, and `by` names its label columns.

    `names_scales` gives each topic's scale with its title.
    """
    if has_ratios(lines):
        return _with_means_and_ratios(lines, names, by, names_scales)
    return _of_differences(lines, by, names_scales)


def _sizes(contrast: Contrast) -> str:
    """Return both sides' sizes, as in "180 against 175 people", or an empty string if neither is known."""
    a_size, b_size = contrast.a.population.size, contrast.b.population.size
    if a_size and b_size:
        return f"{a_size:,} against {table_words.people(b_size)}"
    if a_size or b_size:
        return " against ".join(table_words.people(size) or "an unknown number" for size in (a_size, b_size))
    return ""


def _topic_cell(line: ContrastLine, names_scales: bool) -> Cell:
    """Return the cell that names a line's topic. Its note has the unit of a difference, and the scale if need be."""
    scale = table_layout.scale_note([line.a, line.b]) if names_scales else ""
    note = ", ".join(filter(None, [scales.unit_of_difference(line.a), scale]))
    return table_layout.title_cell(line.a, line.topic.title or table_words.figure_name(line.a), note)


def _of_differences(lines: Sequence[ContrastLine], by: Sequence[str] | None, names_scales: bool) -> Block:
    """Return a grid of differences, with a row for each topic and a column for each group. `by` names the labels."""
    first = lines[0]
    contrasts = everyone_first(first)
    groups = [Cell(group_of(first, contrast) or "", _sizes(contrast)) for contrast in contrasts]
    body = [[_topic_cell(line, names_scales), *map(difference_cell, everyone_first(line))] for line in lines]
    labels = table_layout.labelled_by(first.a, by)
    return grid("", labels, groups, body, has_everyone=not contrasts[0].a.population.key)


def _with_means_and_ratios(
    lines: Sequence[ContrastLine], names: tuple[str, str], by: Sequence[str] | None, names_scales: bool
) -> Block:
    """Return a grid whose rows each have a difference, the two means and their ratio.

    It has a row for each group if there are groups, and otherwise for each topic.
    """
    first = lines[0]
    if len(first.contrasts) > 1:
        titles = [Cell(group_of(first, contrast) or "", _sizes(contrast)) for contrast in everyone_first(first)]
        is_in_the_title = table_words.figure_name(first.a) == table_words.figure_name(first.b)
        caption = "" if is_in_the_title else first.topic.title
        corner, difference_note = f"By {table_layout.labelled_by(first.a, by)}", scales.unit_of_difference(first.a)
        side_notes = [first.a.unit or "", first.b.unit or ""]
    else:
        titles = [_topic_cell(line, names_scales) for line in lines]
        [overall] = first.contrasts
        caption, corner, difference_note = "", "", None
        side_notes = [table_words.people(mean.population.size) for mean in (overall.a, overall.b)]
    side_headings = map(Cell, sides.in_a_heading(names), side_notes)
    head = [Cell(corner), Cell("Difference", difference_note or ""), Cell("In percent"), *side_headings, Cell("Ratio")]
    contrasts = [contrast for line in lines for contrast in everyone_first(line)]
    body = [[title, *_figures_of(contrast)] for title, contrast in zip(titles, contrasts, strict=True)]
    return Block(caption, head, body, is_grid=True)


def _figures_of(contrast: Contrast) -> list[Cell]:
    """Return the cells for one comparison: the difference, that as a percentage, the two means, and their ratio."""
    means = [Cell(cell(mean.shown).text) for mean in (contrast.a, contrast.b)]
    return [difference_cell(contrast), percentage_cell(contrast), *means, ratio_cell(contrast)]
