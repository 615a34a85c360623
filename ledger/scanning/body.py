"""Picks out the rows that may be people: those with content, less any that the options or the file leave out."""

from collections import deque
from collections.abc import Iterator
from itertools import islice

from ledger import limits
from ledger.scanning.layout import Layout
from ledger.scanning.summary import Summary
from ledger.sources.table import FILLER, Cells, DeclaredTotal, Row, UnderAMerge, is_empty


def body(layout: Layout, rows: Iterator[Row], summary: Summary) -> Iterator[Row]:
    """Return the rows that may be people, and note the empty rows in `summary`.

    This applies --skip-after-header and --skip-footer, which count only rows with content. Empty rows are dropped only
    from a free-form table, which is a text file or a sheet.
    """
    filled = (line for line, cells in rows if not _is_empty(layout, cells))
    # Read and discard the rows to skip, which moves `rows` past them. A deque of length 0 keeps nothing.
    deque(islice(filled, layout.request.skip_after_header or 0), maxlen=0)
    if footer := layout.request.skip_footer:
        rows = _without_footer(layout, rows, footer)
    return _without_empty_rows(layout, rows, summary) if layout.table.free_form else rows


def _is_empty(layout: Layout, cells: Cells) -> bool:
    """Return True for an empty row of a text file or a sheet. In other formats, every row is a record."""
    return layout.table.free_form and is_empty(cells)


def _without_footer(layout: Layout, rows: Iterator[Row], footer: int) -> Iterator[Row]:
    """Yield the rows, except the last `footer` rows with content and any empty rows among or after those."""
    # Each item is a row with content, followed by the empty rows below it. It is held back while it may be the footer.
    pending: deque[list[Row]] = deque()
    for row in rows:
        _, cells = row
        if not _is_empty(layout, cells):
            pending.append([row])
            if len(pending) > footer:
                yield from pending.popleft()
        elif pending:
            pending[-1].append(row)
        else:
            yield row


def _without_empty_rows(layout: Layout, rows: Iterator[Row], summary: Summary) -> Iterator[Row]:
    """Yield the rows that have content, except those that the file itself marks as totals.

    An empty row may be a person with no value, so `summary` notes it if it is as wide as the header, or the table has
    one column. Its line stays in `waiting` until a later person shows that it is not just padding at the end.
    """
    after_a_person, waiting = False, list[int]()
    for row in rows:
        line, cells = row
        if type(cells) is DeclaredTotal:
            continue
        # The row has content. Its first character usually shows that, which saves the slower `is_empty`.
        if (cells and type(first := cells[0]) is str and first[:1] not in FILLER) or not is_empty(cells):
            while waiting:
                summary.empty_between.add(waiting.pop(0))
            after_a_person = True
            yield row
        elif len(cells) == layout.width or layout.table.has_one_column:
            summary.empty_rows.add(line)
            if type(cells) is UnderAMerge:
                summary.empty_under_a_merge.add(line)
            if after_a_person and len(waiting) <= limits.MAX_LINES_NAMED:
                waiting.append(line)
