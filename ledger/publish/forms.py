"""Writes a table or a comparison as text, JSON, CSV or Markdown."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from ledger.model.entries import Json
from ledger.publish.checksums import seal_of, sealed
from ledger.publish.content import Content
from ledger.render.data import json_and_csv
from ledger.render.shared.blocks import block_as_markdown, block_as_text, blocks_as_html, escaped, paragraphs_as_html
from ledger.render.shared.terminal import wrapped


def as_text(result: Content) -> Iterator[str]:
    """Yield the lines for a terminal: the title, the introduction, the figures, the notes and the receipts."""
    yield from (*wrapped(result.title), *wrapped(result.subtitle))
    for text in result.opening_paragraphs:
        yield from ("", *wrapped(text))
    for heading, blocks in result.sections():
        if heading:
            yield from ("", heading)
        for block in blocks:
            yield from ("", *block_as_text(block))
    yield ""
    for text in result.notes:
        yield from wrapped(text)
    yield from (f"Receipt {receipt}" for receipt in result.receipts)


def as_json(result: Content) -> Json:
    """Return the result's JSON fields, with the key to its marks, the recipe to remake it, and a checksum."""
    content = result.json_fields() | {"key": result.data_key, "recipe": str(result.recipe)}
    return content | {"checksum": seal_of(content)}


def as_csv(result: Content) -> list[str]:
    """Return the lines of a CSV file that has a row for each figure.

    The first row also has the footnote and the key to the marks. The last has the recipe (how to remake the file) and
    the checksum. That is worked out while its own cell, the last in the file, is still empty, and is then filled in.
    """

    def cell(value: Any) -> Any:
        if isinstance(value, tuple):
            return " ".join(value)
        return json_and_csv.Digits(value) if isinstance(value, Decimal) else value

    rows = [{name: cell(value) for name, value in row.items()} for row in result.csv_rows()]
    rows[0] |= {"note": result.footnote, "key": result.data_key}
    rows[-1]["recipe"] = str(result.recipe)
    # A file of one row already has "recipe" in its first row, and must not get that heading twice.
    headings = list(dict.fromkeys([*rows[0], "recipe", "checksum"]))
    lines = list(json_and_csv.as_csv(headings, rows))
    seal = seal_of("\n".join(lines))
    return [*lines[:-1], lines[-1].removesuffix('""') + f'"{seal}"']


def as_markdown(result: Content) -> list[str]:
    """Return the lines of a Markdown document, which ends with its recipe and its checksum in comments."""
    lines = [f"**{escaped(result.title)}**", ""]
    if result.subtitle:
        lines += [escaped(result.subtitle), ""]
    for text in result.opening_paragraphs:
        lines += [escaped(text), ""]
    for heading, blocks in result.sections():
        if heading:
            lines += [f"**{heading}**", ""]
        for block in blocks:
            lines += (line for part in block.for_paper() for line in block_as_markdown(part))
    for text in result.notes:
        lines += [escaped(text), ""]
    lines += [f"- Receipt `{receipt}`" for receipt in result.receipts]
    return sealed([*lines, ""], result.recipe)


def for_notebook(result: Content) -> str:
    """Return the HTML that a notebook displays: the title, the introduction, the figures and the notes."""
    above = paragraphs_as_html([result.title, result.subtitle, *result.opening_paragraphs])
    tables = "".join(blocks_as_html(heading, blocks) for heading, blocks in result.sections())
    return above + tables + paragraphs_as_html(result.notes)
