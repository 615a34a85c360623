"""A table or a comparison, as text, CSV, Markdown or a page."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from ledger.model.entries import Json
from ledger.publish.checksums import seal_of
from ledger.publish.content import Content
from ledger.render.data import json_and_csv
from ledger.render.shared.blocks import block_as_markdown, block_as_text, escaped
from ledger.render.shared.terminal import wrapped


def as_text(result: Content) -> Iterator[str]:
    yield from (*wrapped(result.title), *wrapped(result.subtitle))
    for block in result.blocks():
        yield ""
        yield from block_as_text(block)
    yield ""
    for text in (*result.marks_key, *result.notes):
        yield from wrapped(text)
    yield from (f"Receipt {receipt}" for receipt in result.receipts)


def as_json(result: Content) -> Json:
    content = result.json_fields() | {"key": result.data_key, "recipe": str(result.recipe)}
    return content | {"checksum": seal_of(content)}


def as_csv(result: Content) -> list[str]:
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


def as_markdown(result: Content) -> list[str]:
    lines = [f"**{escaped(result.title)}**", ""]
    lines += [escaped(result.subtitle), ""] if result.subtitle else []
    for block in result.blocks():
        lines += block_as_markdown(block)
    for text in (*result.marks_key, *result.notes):
        lines += [escaped(text), ""]
    lines += [f"- Receipt `{receipt}`" for receipt in result.receipts]
    return _sealed([*lines, ""], result)


def as_html(result: Content) -> str:
    from ledger.render.shared.templating import page

    trend = result.trend()
    text = page("table.html", result=result, trend=trend, panels=[] if trend else result.panels())
    return "\n".join(_sealed([text], result))


def _sealed(lines: list[str], result: Content) -> list[str]:
    lines = [*lines, f"<!-- {result.recipe} -->"]
    seal = seal_of("\n".join(lines))
    return [*lines, f"<!-- {seal} -->"]
