"""Tells from one row's shape that it may not be a person. Like every check, it can only cause a refusal."""

import re
from collections.abc import Sequence
from itertools import islice

from ledger import limits
from ledger.errors import message
from ledger.scanning.layout import Layout
from ledger.scanning.summary import Summary
from ledger.sources import titles
from ledger.sources.numerals import looks_numeric
from ledger.sources.table import Cells, Row, in_sight, is_empty

SUBTOTAL = message(
    "this looks like a total, not a person. Delete it; if it is a person, state the size with {group_size=N}"
)
SWALLOWED = message(
    "a quoted cell holds lines that look like whole rows, as two stray quotation marks would cause. "
    "Remove those marks; if it is one cell, state the size with {group_size=N}"
)
ONE_CELL = message(
    "this row has only one filled cell, as a heading, a page mark or a total has. Delete it; "
    "if it is a person, state the size with {group_size=N}"
)
ONLY_THE_VALUE = message(
    "this row has only one filled cell, its value. With a blank there it would be an empty row, so the row count would "
    "show who has a value. State the size with {group_size=N}; if the row is no person, delete it"
)


def is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip(" \t"))


def texts(layout: Layout, cells: Cells) -> list[tuple[int, str]]:
    """Return an (index, cell) pair for each cell that has letters, outside the columns of private values."""
    others = ((index, cell) for index, cell in enumerate(cells) if index not in layout.protected_indexes)
    return [(index, cell) for index, cell in others if isinstance(cell, str) and any(map(str.isalpha, cell))]


def has_one_cell(layout: Layout, cells: Cells) -> bool:
    """Return True if the row has just one filled cell, not the person's id, in a table of three titles or more."""
    filled_indexes = (index for index, cell in in_sight(cells) if not is_blank(cell))
    filled = list(islice(filled_indexes, 2))  # Two are enough to show that there is more than one.
    return len(layout.indexes_with_header) >= 3 and len(filled) == 1 and filled != [layout.columns.person]


def has_only_values(layout: Layout, cells: Cells) -> bool:
    """Return True if blanks are allowed and only private cells are filled in, so blanking them would drop the row."""
    return layout.request.allows_missing and is_empty(cells[index] for index in layout.other_indexes)


def is_labelled_total(layout: Layout, cells: Cells) -> bool:
    """Return True if the row's first text labels a total, as "Total" and "Sales total" do.

    A text that could also be a name ("Suma") or a department ("Total Rewards") counts only in a row with blank cells.
    """
    labels = texts(layout, cells)
    if not labels:
        return False
    label_index, label = labels[0]
    if titles.is_total(label):
        return True
    gaps = [index for index in layout.indexes_with_header if index < len(cells) and is_blank(cells[index])]
    # The label must be the row's only text, and the first column with a title must not be filled in to its left.
    is_sparse = (
        len(labels) == 1
        and bool(gaps)
        and (label_index <= layout.indexes_with_header[0] or layout.indexes_with_header[0] in gaps)
    )
    return is_sparse and (titles.is_total_or_name(label) or titles.has_total_word(label))


def may_be_total(layout: Layout, cells: Cells) -> bool:
    """Return True if any text in the row could label a total. That is weak evidence, so check its value too."""
    return any(titles.has_total_word(text) or titles.is_total_or_name(text) for _, text in texts(layout, cells))


def may_have_doubts(text: str) -> bool:
    """Return True if the text has a line break or a word such as "total".

    This is a quick first look at the joined cells of one row or many. If it returns False, none of those rows is a
    subtotal or hides other rows inside a quoted cell.
    """
    return "\n" in text or "\r" in text or titles.ANY_TOTAL_WORD.search(text.lower()) is not None


def check(layout: Layout, summary: Summary, block: Sequence[Row]) -> None:
    """Note in the summary which of these rows may not be people, and why.

    Those are rows joined by stray quotes, subtotals, rows with nothing but values, and rows with one filled cell. Many
    rows with nothing but values stop the scan.
    """
    for line, cells in block:
        if len(cells) != layout.width:
            continue
        has_words = may_have_doubts(" ".join(cell for cell in cells if type(cell) is str))
        if has_words and _swallows_rows(layout, cells):
            summary.doubts.add(SWALLOWED, line)
        elif has_words and _is_subtotal(layout, cells) and layout.keeps(cells):
            summary.doubts.add(SUBTOTAL, line)
        elif has_only_values(layout, cells) and layout.keeps(cells):
            summary.doubts.add(ONLY_THE_VALUE, line)
            if len(summary.doubts[ONLY_THE_VALUE]) > limits.MAX_LINES_NAMED:  # Most likely every row is like it.
                summary.stopped_at = line
                return
        elif has_one_cell(layout, cells) and layout.keeps(cells):
            summary.rows_with_one_cell.add(line)


def _is_subtotal(layout: Layout, cells: Cells) -> bool:
    """Return True if the row seems to be a total, from its label or from a word such as "total" beside a huge value.

    A label alone counts only near the left, in `label_indexes`, since further right "Total" may be a mere category.
    """
    labels, label_indexes = texts(layout, cells), layout.label_indexes
    if not labels:
        return False
    first_text_index, _ = labels[0]
    # The first text counts as the row's label if it is in a label column, or if the first label column is blank.
    is_label = is_blank(cells[label_indexes[0]]) or first_text_index in label_indexes
    return (is_label and is_labelled_total(layout, cells)) or (may_be_total(layout, cells) and layout.is_huge(cells))


def _swallows_rows(layout: Layout, cells: Cells) -> bool:
    """Return True if a cell seems to hold several rows, as happens between two stray quotation marks.

    Such a cell has line breaks, and without its quotes each of its lines would be a whole row, with a value that is a
    number or is very short.
    """
    separator = layout.table.separator
    for index, cell in enumerate(cells):
        if separator and ("\n" in cell or "\r" in cell):
            rows = [line.split(separator) for line in re.split(r"[\r\n]+", cell)]
            # The cells to the left of this one would start the first row, and those to its right would end the last.
            rows[0] = [*cells[:index], *rows[0]]
            rows[-1].extend(cells[index + 1 :])
            if all(len(row) == layout.width for row in rows):
                values = [row[layout.columns.values[0]].strip(' "') for row in rows]
                return all(len(value) <= 4 or looks_numeric(value) for value in values)
    return False
