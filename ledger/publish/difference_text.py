"""A comparison of just two figures, in sentences for a terminal."""

from collections.abc import Iterator

from ledger.derived.comparisons import Contrast
from ledger.publish import comparison_layout, scales, sides, table_words
from ledger.publish.publications import Comparison
from ledger.render.shared import titles
from ledger.render.shared.blocks import DASH, Cell
from ledger.render.shared.terminal import wrapped
from ledger.values import figures


def one_difference(result: Comparison) -> Iterator[str]:
    """Yield the lines of text for a comparison of just two figures: both means, their difference and their ratio.

    The comparison's introduction comes before them, and its notes after.
    """
    [line] = result.contrast_lines
    [contrast] = line.contrasts
    a, b = sides.in_a_heading(result.side_names)
    column = sides.shared_column(line.a.selection, line.b.selection)
    prefix = f"By {column}: " if column else ""
    yield from wrapped(result.request.title or f"{prefix}{a} against {b}")
    for paragraph in result.opening_paragraphs:
        yield from ("", *wrapped(paragraph))
    yield ""
    for name, side, mean in ((a, line.a, contrast.a), (b, line.b, contrast.b)):
        size = f" ({table_words.people(mean.population.size)})" if mean.population.size else ""
        sentence = f"{name}{size}: {table_words.figure_name(side)}, {titles.cell(mean.shown, side.unit).text}"
        yield from wrapped(sentence, "  ", "    ")
    yield ""
    for sentence in _findings(contrast, scales.unit_of_difference(line.a)):
        yield from wrapped(sentence, rest="  ")
    yield ""
    for note in result.notes:
        yield from wrapped(note)
    yield "This comes from the recorded answers: nothing was spent."


def _findings(contrast: Contrast, unit: str | None) -> Iterator[str]:
    """Yield the difference, which is in `unit`, any percentage and ratio, and whether the noise could explain them."""
    if contrast.difference.value is None:
        yield "Difference: not known, since a figure is too noisy to say anything."
        return
    yield f"Difference: {_with_interval(comparison_layout.difference_cell(contrast), unit)}"
    percentage, ratio = comparison_layout.percentage_cell(contrast), comparison_layout.ratio_cell(contrast)
    for name, cell in (("In percent", percentage), ("Ratio", ratio)):
        if cell.text != DASH:
            yield f"{name}: {_with_interval(cell)}"
    if contrast.has_noise and not contrast.differs_in and not contrast.is_marked:
        yield "The noise alone could explain this difference."


def _with_interval(cell: Cell, unit: str | None = None) -> str:
    """Return a cell as a phrase, such as "▲ +300 USD (95% interval 100 to 500)"."""
    figure = figures.with_unit(cell.signed, unit)
    return f"{figure} (95% interval {cell.note})" if cell.note else figure
