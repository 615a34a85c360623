"""Tables in a form that does not depend on the output, and their conversion to text, Markdown and HTML."""

import html
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ledger.render.shared import terminal
from ledger.render.shared.terminal import safe, wrapped

DASH = "–"
SIGNS = {"above": "▲", "below": "▼"}
# More figures than this do not fit across a page.
_MOST_ACROSS = 9
# In a terminal, a longer heading takes a line of its own.
_LONGEST_HEADING = 24


class Cell(NamedTuple):
    """One cell of a table."""

    text: str
    # A remark, such as a figure's interval, that goes below the text or after it.
    note: str = ""
    # "above" or "below" if the figure differs from everyone's in that direction. It is shown as one of SIGNS.
    mark: str | None = None
    # For a row's title: whether it names a theme (a set of questions), and how many themes it is indented under.
    is_theme: bool = False
    depth: int = 0

    @property
    def signed(self) -> str:
        """The text, after ▲ or ▼ if the figure is marked as above or below everyone's."""
        return f"{SIGNS[self.mark]} {self.text}" if self.mark else self.text

    @property
    def in_one_line(self) -> str:
        """The whole cell on one line: any arrow, the text, and any note in brackets, as in "▲ 4.2 (4.0 to 4.4)"."""
        return f"{self.signed} ({self.note})" if self.note else self.signed


class Block(NamedTuple):
    """One table, with a caption, a header row and body rows."""

    caption: str
    head: list[Cell]
    body: list[list[Cell]]
    # How many columns, from the left, hold words. The rest hold figures, and are aligned right.
    text_columns: int = 1
    # True for a table of figures by group, which may be split by columns if it is too wide.
    is_grid: bool = False

    @classmethod
    def of_texts(cls, head: Iterable[str], rows: Iterable[Iterable[str]], text_columns: int = 1) -> "Block":
        """Return a table with no caption, made from plain strings."""
        return cls("", list(map(Cell, head)), [list(map(Cell, row)) for row in rows], text_columns)

    def in_parts(self, across: int) -> list["Block"]:
        """Split the table into narrower ones. Each repeats the first column, and has up to `across` of the others."""
        parts = []
        for start in range(1, len(self.head), across):
            head, *body = ([row[0], *row[start : start + across]] for row in (self.head, *self.body))
            parts.append(self._replace(head=head, body=body))
        return parts


def heading(name: str, unit: str | None) -> str:
    """Return a heading with its unit, if it has one, as in "Salary (USD)"."""
    return f"{name} ({unit})" if unit else name


def grid(caption: str, by: str | None, groups: list[Cell], body: list[list[Cell]]) -> list[Block]:
    """Return a table of figures with a column for each group, split into parts that fit across a page.

    `by` names what the groups are, such as "department". Each row of `body` is a title and then a cell for each group.
    If the groups are too many to fit, and outnumber the rows, the table is transposed so that they go down.
    """
    cells = [[Cell(f"By {by}" if by else ""), *groups], *body]
    if len(groups) > max(_MOST_ACROSS, len(body)):
        cells = [list(column) for column in zip(*cells, strict=True)]
    return Block(caption, cells[0], cells[1:], is_grid=True).in_parts(_MOST_ACROSS)


def block_as_text(block: Block, indent: str = "") -> Iterator[str]:
    """Yield a table as lines of text. A grid that is too wide for the terminal is halved until its parts fit.

    Output to a file or a pipe has no width, so there it stays whole.
    """
    lines = list(_text_lines(block, indent))
    across = len(block.head) - 1  # The first column holds the rows' titles.
    can_split = block.is_grid and across > 1
    if not can_split or max(map(len, lines)) <= shutil.get_terminal_size(fallback=(sys.maxsize, 0)).columns:
        yield from lines
        return
    left, right = block.in_parts((across + 1) // 2)
    yield from (*block_as_text(left, indent), "", *block_as_text(right, indent))


def _text_lines(block: Block, indent: str) -> Iterator[str]:
    """Yield a table's caption and its aligned rows, however wide they are.

    A row's notes go on a second line below it. In a grid, a long row title goes on a line of its own above the row.
    """
    yield from wrapped(block.caption, indent)
    lines: list[list[str]] = []
    long_headings: dict[int, Cell] = {}  # The key is the index of the line that the title goes above.
    for row in (block.head, *block.body):
        texts = ["  " * cell.depth + cell.signed for cell in row]
        if block.is_grid and len(texts[0]) > _LONGEST_HEADING:
            long_headings[len(lines)] = row[0]
            texts[0] = ""
        lines.append(texts)
        notes = [cell.note for cell in row]
        if any(notes):
            lines.append(notes)
    align = "<" * block.text_columns + ">" * (len(block.head) - block.text_columns)
    for index, line in enumerate(terminal.table(lines, align, indent, widest=120)):
        if index in long_headings:
            title = long_headings[index]
            yield from wrapped(title.text, indent + "  " * title.depth)
        yield line


def escaped(text: str) -> str:
    """Return text escaped for Markdown, so that nothing in it becomes formatting, HTML or a link."""
    return re.sub(r"([\\`*_\[\]<>|&~#!$@]|:(?=//)|(?<=www)\.)", r"\\\1", safe(text))


def blocks_as_html(caption: str, blocks: Iterable[Block]) -> str:
    """Return a caption and tables as HTML with no styling, for a notebook, which has its own style."""

    def line(tag: str, cells: list[Cell]) -> str:
        texts = (("<b>{}</b>" if cell.is_theme else "{}").format(html.escape(cell.in_one_line)) for cell in cells)
        return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"

    def table(block: Block) -> str:
        rows = [line("th", block.head), *(line("td", cells) for cells in block.body)]
        return f"<table><caption>{html.escape(block.caption)}</caption>{''.join(rows)}</table>"

    return f"<p>{html.escape(caption)}</p>{''.join(map(table, blocks))}"


def block_as_markdown(block: Block) -> Iterator[str]:
    """Yield the lines of a table in Markdown: any caption, the header, the alignment row, the body and a blank."""

    def text(cell: Cell) -> str:
        markdown = escaped(cell.in_one_line)
        return "&emsp;" * cell.depth + (f"**{markdown}**" if cell.is_theme else markdown)

    def line(cells: list[Cell]) -> str:
        return f"| {' | '.join(map(text, cells))} |"

    if block.caption:
        yield from (f"*{escaped(block.caption)}*", "")
    yield line(block.head)
    yield f"| {' | '.join('---' if index < block.text_columns else '---:' for index in range(len(block.head)))} |"
    yield from (*map(line, block.body), "")
