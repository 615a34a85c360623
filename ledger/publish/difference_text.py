"""A comparison of just two figures, in sentences for a terminal."""

from collections.abc import Iterator

from ledger.publish import sides, table_words
from ledger.publish.publications import Comparison
from ledger.render.shared import titles
from ledger.render.shared.terminal import wrapped
from ledger.values import units


def one_difference(result: Comparison) -> Iterator[str]:
    """Yield the lines of text for a comparison of just two figures: both means, their difference and their ratio.

    The text ends by saying whether noise could explain the difference, or else that the releases' settings differ.
    """
    [line], (a, b) = result.contrast_lines, result.side_names
    [contrast] = line.contrasts
    covers = "95% interval" if contrast.is_exact else "interval of at least 95%:"
    difference, ratio = titles.cell(contrast.difference, units.of_differences(line.a.unit)), titles.cell(contrast.ratio)
    column = sides.shared_column(line.a.selection, line.b.selection)
    prefix = f"By {column}: " if column else ""
    yield from wrapped(result.request.title or f"{prefix}{a} against {b}")
    yield ""
    for name, side, mean in ((a, line.a, contrast.a), (b, line.b, contrast.b)):
        sentence = f"{name}: {table_words.figure_name(side)}, {titles.cell(mean.shown, side.unit).text}"
        yield from wrapped(sentence, "  ", "    ")
    yield ""
    if contrast.difference.value is None:
        yield "Difference: not known, since a figure is too noisy to say anything."
    else:
        interval = f"{covers} {difference.note}" if difference.note else "no interval, since nobody may have a value"
        yield from wrapped(f"Difference: {difference.text} ({interval})", rest="  ")
    if difference.note:
        unknown = "not known, since the second cannot be told from 0."
        ratio_text = f"{ratio.text} ({covers} {ratio.note})" if ratio.note else unknown
        yield from wrapped(f"Ratio: {ratio_text}", rest="  ")
    if contrast.differs_in:
        yield from wrapped(" ".join(table_words.unlike_notes([line.a, line.b])))
    elif difference.note:
        yield f"The noise alone {'is unlikely to' if contrast.is_marked else 'could'} explain this difference."
    yield from wrapped("The difference is the first less the second, and the ratio is the first over the second.")
    yield "This comes from the recorded answers: nothing was spent."
