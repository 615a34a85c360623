"""A table or a comparison, as text, CSV, Markdown or a page."""

from collections.abc import Iterator
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from ledger.model.entries import Json
from ledger.publish import sides, table_words
from ledger.publish.checksums import seal_of
from ledger.render.data import json_and_csv
from ledger.render.shared import titles
from ledger.render.shared.blocks import block_as_markdown, block_as_text, escaped
from ledger.render.shared.terminal import wrapped
from ledger.values import units

if TYPE_CHECKING:
    from ledger.publish.publications import Comparison, Publication


def as_text(result: "Publication") -> Iterator[str]:
    yield from (*wrapped(result.title), *wrapped(result.subtitle))
    for block in result.blocks():
        yield ""
        yield from block_as_text(block)
    yield ""
    for text in (*result.marks_key, *result.notes):
        yield from wrapped(text)
    yield from (f"Receipt {receipt}" for receipt in result.receipts)


def one_difference(result: "Comparison") -> Iterator[str]:
    """A comparison of two figures, in sentences."""
    [line], (a, b) = result.contrast_lines, result.side_names
    [contrast] = line.contrasts
    covers = "95% interval" if contrast.is_exact else "interval of at least 95%:"
    difference, ratio = titles.cell(contrast.difference, units.of_differences(line.a.unit)), titles.cell(contrast.ratio)
    column = sides.shared_column(line.a.selection, line.b.selection)
    yield from wrapped(result.request.title or f"{f'By {column}: ' if column else ''}{a} against {b}")
    yield ""
    for name, side, mean in ((a, line.a, contrast.a), (b, line.b, contrast.b)):
        said = f"{name}: {table_words.figure_name(side)}, {titles.cell(mean.shown, side.unit).text}"
        yield from wrapped(said, "  ", "    ")
    yield ""
    if contrast.difference.value is None:
        yield "Difference: not known, since a figure is too noisy to say anything."
    else:
        interval = f"{covers} {difference.note}" if difference.note else "no interval, since nobody may have a value"
        yield from wrapped(f"Difference: {difference.text} ({interval})", rest="  ")
    if difference.note:
        unknown = "not known, since the second cannot be told from 0."
        said = f"{ratio.text} ({covers} {ratio.note})" if ratio.note else unknown
        yield from wrapped(f"Ratio: {said}", rest="  ")
    if contrast.differs_in:
        yield from wrapped(" ".join(table_words.unlike_notes([line.a, line.b])))
    elif difference.note:
        yield f"The noise alone {'is unlikely to' if contrast.is_marked else 'could'} explain this difference."
    yield from wrapped("The difference is the first less the second, and the ratio is the first over the second.")
    yield "This comes from the recorded answers: nothing was spent."


def as_json(result: "Publication") -> Json:
    content = result.json_fields() | {"key": result.data_key, "recipe": str(result.recipe)}
    return content | {"checksum": seal_of(content)}


def as_csv(result: "Publication") -> list[str]:
    """A row for each figure. The first has the footnote and the key, and the last has the recipe and the checksum."""

    def cell(value: Any) -> Any:
        if isinstance(value, tuple):
            return " ".join(value)
        return json_and_csv.Digits(value) if isinstance(value, Decimal) else value

    rows = [{name: cell(value) for name, value in row.items()} for row in result.csv_rows()]
    rows[0] |= {"note": result.footnote, "key": result.data_key}
    rows[-1]["recipe"] = str(result.recipe)
    lines = list(json_and_csv.as_csv(list(rows[0] | {"recipe": None, "checksum": None}), rows))
    seal = seal_of("\n".join(lines))
    return [*lines[:-1], lines[-1].removesuffix('""') + f'"{seal}"']


def as_markdown(result: "Publication") -> list[str]:
    lines = [f"**{escaped(result.title)}**", ""]
    lines += [escaped(result.subtitle), ""] if result.subtitle else []
    for block in result.blocks():
        lines += block_as_markdown(block)
    for text in (*result.marks_key, *result.notes):
        lines += [escaped(text), ""]
    lines += [f"- Receipt `{receipt}`" for receipt in result.receipts]
    return _sealed([*lines, ""], result)


def as_html(result: "Publication") -> str:
    from ledger.render.shared.templating import page

    trend = result.trend()
    text = page("table.html", result=result, trend=trend, panels=[] if trend else result.panels())
    return "\n".join(_sealed([text], result))


def _sealed(lines: list[str], result: "Publication") -> list[str]:
    lines = [*lines, f"<!-- {result.recipe} -->"]
    seal = seal_of("\n".join(lines))
    return [*lines, f"<!-- {seal} -->"]
