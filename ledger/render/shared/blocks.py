"""Tables in a form that does not depend on the output, and their conversion to text, Markdown and HTML."""

import html
import math
import re
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Literal, NamedTuple

from ledger.render.shared import paper, terminal
from ledger.render.shared.terminal import safe, wrapped

DASH = "–"
SIGNS = {"above": "▲", "below": "▼"}
# With more groups than this, a grid may list them down the page.
_MOST_GROUPS_ACROSS = 16
# In a terminal, a longer heading takes a line of its own.
_LONGEST_HEADING = 24
# In a terminal, words are not wrapped to a narrower column than this.
_NARROWEST_COLUMN = 12


class Cell(NamedTuple):
    """One cell of a table."""

    text: str
    # A remark, such as a figure's interval, that goes below the text or after it.
    note: str = ""
    # "above" or "below" if the figure differs that way from what it is compared with. It is shown as one of SIGNS.
    mark: str | None = None
    # For a row's title: whether it names a theme (a set of questions), and how many themes it is indented under.
    is_theme: bool = False
    depth: int = 0

    @property
    def signed(self) -> str:
        """The text, after ▲ or ▼ if the figure is marked as above or below."""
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
    # Says whether a grid's first column or first row of figures is everyone's. Every part of the grid repeats it.
    everyone: Literal["column", "row"] | None = None

    @classmethod
    def of_texts(cls, head: Iterable[str], rows: Iterable[Iterable[str]], text_columns: int = 1) -> "Block":
        """Return a table with no caption, made from plain strings."""
        return cls("", list(map(Cell, head)), [list(map(Cell, row)) for row in rows], text_columns)

    @property
    def columns(self) -> list[Sequence[Cell]]:
        """The cells of each column, starting with its heading."""
        return list(zip(self.head, *self.body, strict=True))

    def in_parts(self, widths: Sequence[float], room: float) -> list["Block"]:
        """Split a grid by columns into the fewest even parts that fit in `room`, given the width of each column.

        Each part repeats the titles and everyone's column. A table that is not a grid stays whole.
        """
        repeated = 2 if self.everyone == "column" else 1
        others = widths[repeated:]
        if not self.is_grid or len(others) < 2:
            return [self]
        room -= sum(widths[:repeated])
        sizes = dict.fromkeys(math.ceil(len(others) / count) for count in range(1, len(others) + 1))
        fitting = (
            size for size in sizes if all(sum(others[i : i + size]) <= room for i in range(0, len(others), size))
        )
        across = next(fitting, 1)
        parts = []
        for start in range(repeated, len(self.head), across):
            head, *body = ([*row[:repeated], *row[start : start + across]] for row in (self.head, *self.body))
            parts.append(self._replace(head=head, body=body))
        return parts

    def for_paper(self) -> list["Block"]:
        """Return the table in as many parts as it takes for each to fit across a sheet of A4."""
        titles, *others = self.columns
        widths = [paper.titles_width(cell.text for cell in titles)]
        for top, *cells in others:
            figures, notes = [cell.signed for cell in cells], [cell.note for cell in cells]
            widths.append(paper.figures_width(top.text, figures, [top.note, *notes]))
        return self.in_parts(widths, paper.WIDTH)


class Section(NamedTuple):
    """Tables that belong together, under a heading that may be empty."""

    heading: str
    blocks: list[Block]


def heading(name: str, unit: str | None) -> str:
    """Return a heading with its unit, if it has one, as in "Salary (USD)"."""
    return f"{name} ({unit})" if unit else name


def grid(caption: str, by: str | None, groups: list[Cell], body: list[list[Cell]], *, has_everyone: bool) -> Block:
    """Return a table of figures with a column for each group. `has_everyone` says that the first group is everyone.

    `by` names what the groups are, such as "department". Each row of `body` is a title and then a cell for each group.
    If the groups are very many, and outnumber the rows, the table is transposed so that they go down.
    """
    block = Block(caption, [Cell(f"By {by}" if by else ""), *groups], body, is_grid=True)
    if len(groups) <= max(_MOST_GROUPS_ACROSS, len(body)):
        return block._replace(everyone="column" if has_everyone else None)
    head, *rows = map(list, block.columns)
    head = [cell._replace(depth=0) for cell in head]
    return block._replace(head=head, body=rows, everyone="row" if has_everyone else None)


def block_as_text(block: Block, indent: str = "", piped_width: int = sys.maxsize) -> Iterator[str]:
    """Yield a table as lines of text. To fit the terminal, its words are wrapped, and a grid is split into parts.

    A file or a pipe has no width of its own, so `piped_width` applies there. By default the table then stays whole.
    """
    # Each column is followed by a gap, except for the last.
    room = shutil.get_terminal_size(fallback=(piped_width, 0)).columns - len(indent) + terminal.GAP
    widths = [width + terminal.GAP for width in _column_widths(block, room)]
    for index, part in enumerate(block.in_parts(widths, room)):
        if index:
            yield ""
        yield from _text_lines(part, indent, _column_widths(part, room))


def _has_own_line(block: Block, title: Cell) -> bool:
    """Return True if a row's title is so long that, in a terminal, it goes on a line of its own above the row."""
    return block.is_grid and 2 * title.depth + len(title.text) > _LONGEST_HEADING


def _column_widths(block: Block, room: int) -> list[int]:
    """Return how many characters wide each column is in a terminal that has `room` for them and their gaps.

    If they do not fit, the headings of the figures are wrapped, and then the columns of words. Figures never are.
    """

    def widest(cells: Iterable[Cell]) -> int:
        texts = (text for cell in cells for text in ("  " * cell.depth + cell.signed, cell.note))
        return max((terminal.width_of(safe(text)) for text in texts), default=0)

    def fits(widths: Sequence[int]) -> bool:
        return sum(widths) + terminal.GAP * len(widths) <= room

    titles, *others = block.columns
    columns = [[cell._replace(text="") if _has_own_line(block, cell) else cell for cell in titles], *others]
    widths = list(map(widest, columns))
    if fits(widths):
        return widths
    words, numbers = widths[: block.text_columns], []
    for top, *cells in columns[block.text_columns :]:
        longest_word = widest(map(Cell, top.text.split()))
        numbers.append(max(widest(cells), longest_word, min(widest([top]), _NARROWEST_COLUMN)))
    limit = _LONGEST_HEADING if block.is_grid else max(words, default=0)
    while not block.is_grid and limit > _NARROWEST_COLUMN and not fits([min(w, limit) for w in words] + numbers):
        limit -= 1
    return [min(width, limit) for width in words] + numbers


def _within(text: str, width: int, depth: int = 0) -> list[str]:
    """Return a cell's text as lines of up to `width` characters, indented by `depth`. No word is broken."""
    indent, text = "  " * depth, safe(text)
    if len(indent + text) <= width:
        return [indent + text]
    lines = textwrap.wrap(text, max(width - len(indent), 1), break_long_words=False, break_on_hyphens=False)
    return [indent + line for line in lines]


def _text_lines(block: Block, indent: str, widths: Sequence[int]) -> Iterator[str]:
    """Yield a table's caption and its aligned rows, with each cell wrapped to the width of its column.

    A row's notes go below it. In a grid, a long row title goes on a line of its own above the row.
    """
    yield from wrapped(block.caption, indent)
    lines: list[Sequence[str]] = []
    long_headings: dict[int, Cell] = {}  # The key is the index of the line that the title goes above.
    for title, *others in (block.head, *block.body):
        if _has_own_line(block, title):
            long_headings[len(lines)] = title
            title = title._replace(text="")
        cells = list(zip([title, *others], widths, strict=True))
        lines += zip_longest(*(_within(cell.signed, width, cell.depth) for cell, width in cells), fillvalue="")
        if any(cell.note for cell, _ in cells):
            lines += zip_longest(*(_within(cell.note, width, cell.depth) for cell, width in cells), fillvalue="")
    align = "<" * block.text_columns + ">" * (len(block.head) - block.text_columns)
    for index, line in enumerate(terminal.table(lines, align, indent, widest=120)):
        if index in long_headings:
            title = long_headings[index]
            yield from wrapped(title.text, indent + "  " * title.depth)
        yield line


def escaped(text: str) -> str:
    """Return text escaped for Markdown, so that nothing in it becomes formatting, HTML or a link."""
    return re.sub(r"([\\`*_\[\]<>|&~#!$@]|:(?=//)|(?<=www)\.)", r"\\\1", safe(text))


def paragraphs_as_html(paragraphs: Iterable[str]) -> str:
    """Return paragraphs as HTML with no styling, leaving out any that are empty."""
    return "".join(f"<p>{html.escape(paragraph)}</p>" for paragraph in paragraphs if paragraph)


def blocks_as_html(caption: str, blocks: Iterable[Block]) -> str:
    """Return a caption and tables as HTML with no styling, for a notebook, which has its own style."""

    def line(tag: str, cells: list[Cell]) -> str:
        texts = (("<b>{}</b>" if cell.is_theme else "{}").format(html.escape(cell.in_one_line)) for cell in cells)
        return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"

    def table(block: Block) -> str:
        rows = [line("th", block.head), *(line("td", cells) for cells in block.body)]
        return f"<table><caption>{html.escape(block.caption)}</caption>{''.join(rows)}</table>"

    return paragraphs_as_html([caption]) + "".join(map(table, blocks))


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
