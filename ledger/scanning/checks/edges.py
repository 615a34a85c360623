"""Finds the rows at the top and the end of a table that are not people, so that one refusal can count them all."""

import math
import re
from collections.abc import Sequence
from itertools import accumulate, pairwise, takewhile

from ledger.privacy.grid import Grid
from ledger.scanning.causes import NO_NUMBER_CAUSES, BadCell
from ledger.scanning.checks import shapes
from ledger.scanning.layout import Layout
from ledger.scanning.summary import Summary, Sums, TailRow
from ledger.sources.numerals import looks_numeric
from ledger.sources.table import Cells, Row, as_text, in_sight
from ledger.values import names

_MOST_HEADER_ROWS = 10
_SUMMARY_WORD = re.compile(r"total|\b(sum|all|overall|average|avg|mean|median|min|max|minimum|maximum|count)\b")
_NOTE = re.compile(
    r"[*#].*|.*\S:( .*)?|(\S+ ){4,}\S+|(exported|generated|printed|prepared|source|notes?|page|end of)\b.*", re.DOTALL
)
_UNITS = re.compile(r"[\[(].*[\])]")


def extra_header(layout: Layout, top: Sequence[Row], *, vouched: bool) -> list[Row]:
    """Return the rows that form a second header, such as a row of units, titles or column numbers.

    `top` is the first rows below the real header. Three kinds of row extend the second header down to
    them: column numbers, titles and units. The first row with an ordinary number, or one like a person, ends it. Other
    rows are passed over. The list is empty if no person follows within `_MOST_HEADER_ROWS`.
    `vouched` means that the user's --group-size counts every row as a person, so only a row of titles is still doubted.
    """
    # --code-other accepts text that has no code of its own, so a title could then be a person's answer.
    if vouched and any(measure.code_other is not None for measure in layout.request.measures):
        return []
    header_rows = 0
    for count, (_, cells) in enumerate(top[:_MOST_HEADER_ROWS], 1):
        if not vouched and layout.keeps(cells) and _numbers_the_columns(layout, cells, top[count:]):
            header_rows = count
        elif layout.first_number(cells) is not None:
            return list(top[:header_rows])
        elif layout.keeps(cells) and _has_title(layout, cells):
            if _is_like_a_person(layout, cells, top[count:]):
                return list(top[:header_rows])
            header_rows = count
        elif layout.keeps(cells) and not vouched and _has_units(layout, cells):
            header_rows = count
    return []


def _is_like_a_person(layout: Layout, cells: Cells, below: Sequence[Row]) -> bool:
    """Return True if a row with text in place of a value seems to be a person, and not a second header.

    It does if its id is like one in the rows below, as E001 is like E002, or if its answers, such as "Agree", recur
    there. With no column of ids, the first column is taken for one.
    """
    texts = list(map(as_text, cells))
    rows = [list(map(as_text, row)) for _, row in below if len(row) == layout.width]
    id_index = next(iter(layout.id_indexes), 0)
    # With no id to go by, recurring answers prove nothing: a survey's second header may list the answers on offer.
    if id_index in layout.protected_indexes or not texts[id_index]:
        return False  # A second header leaves the first column blank, and names tick boxes by words that do recur.
    letters = re.sub(r"\d", "", texts[id_index])
    id_has_digits = letters != texts[id_index]
    if id_has_digits and any(re.sub(r"\d", "", row[id_index]) == letters for row in rows):
        return True
    # These are the value columns in which the row has something other than the column's title.
    answers = [index for index in layout.columns.values if texts[index] not in ("", layout.title(index))]
    return bool(answers) and all(any(row[index] == texts[index] for row in rows if row != texts) for index in answers)


def _numbers_the_columns(layout: Layout, cells: Cells, below: Sequence[Row]) -> bool:
    """Return True for a row that just numbers the columns, as 1, 2, 3 or (1), (2) does.

    A letter or two may come first, as in A, B, 1, 2. A sheet may hold (1) as -1. `below` is the rows that follow.
    """
    numbering = _after_leading_letters([text for _, cell in in_sight(cells) if (text := as_text(cell))])
    if not _counts_up(numbering):
        return False
    if len(numbering) > 2 or not numbering[0].isdigit():
        return True
    # Two bare numbers are often a person's id and answer, unless the answers below are all far larger.
    answers_below = (layout.amount(row, 0) for _, row in below[:_MOST_HEADER_ROWS])
    return bool(below) and all(abs(answer or 0) > 50 for answer in answers_below)


def _after_leading_letters(texts: list[str]) -> list[str]:
    """Return the texts without the one or two single letters that may start them: A, B, 1, 2 gives 1, 2."""
    leading_letters = list(takewhile(lambda text: len(text) == 1 and text.isalpha(), texts[:2]))
    return texts[len(leading_letters) :]


def _counts_up(texts: list[str]) -> bool:
    """Return True for two or more numbers, such as 1 or (1), that start at 3 or less and go up by one."""
    if len(texts) < 2 or not all(re.fullmatch(r"[-(\[]?[0-9]{1,3}[)\].]?", text) for text in texts):
        return False
    numbers = [int(text.strip("-([]).")) for text in texts]
    return numbers[0] <= 3 and all(right == left + 1 for left, right in pairwise(numbers))


def _has_title(layout: Layout, cells: Cells) -> bool:
    """Return True if the row has text that may be a column's title where one of its values should be."""
    for reader, index in zip(layout.readers, layout.columns.values, strict=True):
        try:
            reader.number(cell := cells[index], 0)
        except BadCell as bad:
            if bad.cause in NO_NUMBER_CAUSES and isinstance(cell, str) and not looks_numeric(cell):
                return True
    return False


def _has_units(layout: Layout, cells: Cells) -> bool:
    """Return True if a row with no value looks like a row of units.

    It does if all its text is in brackets, as "(kg)" is, or if it has no number and leaves a public first column, where
    a name or an id would stand, blank.
    """
    filled = [text for cell in cells if (text := as_text(cell)) not in ("", "-")]
    is_unnamed = 0 not in layout.protected_indexes and not as_text(cells[0]) and not any(map(looks_numeric, filled))
    return bool(filled) and (is_unnamed or all(map(_UNITS.fullmatch, filled)))


def first_subtotal(layout: Layout, top: Sequence[Row]) -> int | None:
    """Return the line of the first subtotal among the table's first rows, or None.

    A subtotal has a label that may be a total's, and a value that is the sum of those above it, of which at least two
    are not zero.
    """
    rows = [(line, cells) for line, cells in top if layout.keeps(cells)]
    if not shapes.may_have_doubts(" ".join(cell for _, cells in rows for cell in cells if type(cell) is str)):
        return None
    # The indexes of the rows that have a total's label. With none, there is nothing to add up.
    suspects = [index for index, (_, cells) in enumerate(rows) if shapes.may_be_total(layout, cells)]
    if not suspects:
        return None
    subtotals = []
    for measure in range(len(layout.readers)):
        values = [layout.amount(cells, measure) or 0 for _, cells in rows[: suspects[-1] + 1]]
        subtotals += [rows[index] for index in _sums_of_those_before(values, suspects)]
    return min((line for line, _ in subtotals), default=None)


def _sums_of_those_before(values: list[float], indexes: list[int]) -> list[int]:
    """Return those of `indexes` whose value is the sum of all earlier values, of which at least two are not zero."""
    sum_before = [0, *accumulate(values)]
    nonzero_before = [0, *accumulate(map(bool, values))]
    return [index for index in indexes if nonzero_before[index] >= 2 and _equals(values[index], sum_before[index])]


def footer(layout: Layout, summary: Summary, *, vouched: bool) -> list[TailRow]:
    """Return the rows of totals and notes that end the table, or none if the filter leaves them all out anyway.

    `vouched` means that the size which the user stated counts every row as a person.
    """
    tail = list(summary.tail)
    # Each measure may show a footer of another length, and the longest counts.
    count = max(
        _footer_rows(layout, tail, measure, summary.over_rows(measure), vouched)
        for measure in range(len(layout.readers))
    )
    rows = tail[len(tail) - count :]
    return rows if any(row.is_counted or row.is_bad for row in rows) else []


def far_last_row(layout: Layout, summary: Summary) -> TailRow | None:
    """Return the last row if it may be an outdated total, or else None.

    It may be one if there is no --person-column, and a value exceeds its upper bound by over nine times the range.
    """
    if not summary.tail or layout.columns.person is not None:
        return None
    last = summary.tail[-1]
    if not layout.keeps(last.cells):
        return None
    for index, measure in enumerate(layout.request.measures):
        value = layout.amount(last.cells, index)
        if value is not None and value > measure.bounds.upper + 9 * measure.bounds.range:
            return last
    return None


def _footer_rows(layout: Layout, tail: Sequence[TailRow], measure: int, everyone: Sums, vouched: bool) -> int:
    """Return how many of the last rows are totals or notes, judging by the measure at this index.

    This walks up from the last row, taking each out of `everyone`, the whole table's sums, to get the sums `above` it.
    `vouched` means that the user's --group-size counts every row as a person.
    """
    footer_size, above, grid = 0, everyone, Grid(layout.request.measures[measure].bounds)
    for count, row in enumerate(reversed(tail), 1):
        value = layout.amount(row.cells, measure) if layout.keeps(row.cells) else None
        above = above.plus(Sums.of(grid, [value]), times=-1) if row.is_counted else above
        is_sum = above.nonzero >= 2 and _equals(value, above.total)
        # A row that calls itself a total is in the footer. Weaker signs, such as a note's wording, count only in a
        # text file or a sheet (`free_form`) that is not vouched for.
        if shapes.is_labelled_total(layout, row.cells) or (is_sum and shapes.may_be_total(layout, row.cells)):
            footer_size = count
        elif vouched or not layout.table.free_form:
            break
        elif _is_note(layout, row, tail) or _is_summary_figure(layout, row.cells, value, grid, above, is_sum):
            footer_size = count
        # An ordinary person ends the walk. It goes on past a refused row, or one with a word such as "average". Such a
        # row joins the footer only if a total is found above it.
        elif not (row.is_bad or _has_summary_word(layout, row.cells)):
            break
        if is_sum:  # The rows above add up to this one, so they are the people.
            break
    return footer_size


def _equals(value: float | None, figure: float) -> bool:
    """Return True if the value equals the figure, to within the rounding of a total. A figure of 0 equals nothing."""
    if value is None or not figure:
        return False
    return math.isclose(value, figure, rel_tol=1e-9, abs_tol=min(0.5, abs(figure) / 2000))


def _has_summary_word(layout: Layout, cells: Cells) -> bool:
    """Return True if the row's first text, outside its values, has a word such as "total", "average" or "count"."""
    return any(_SUMMARY_WORD.search(names.fold(text)) for _, text in shapes.texts(layout, cells)[:1])


def _is_note(layout: Layout, row: TailRow, tail: Sequence[TailRow]) -> bool:
    """Return True if one of the last rows looks like a note, such as "Source: HR", and not like a person.

    A single filled cell makes a note, unless the row has the table's width and all the last rows (`tail`) are like it.
    A row with the wrong width or no value may also be known by its first text, such as "Page 2" or "* estimated".
    """
    filled = [text for cell in row.cells if (text := as_text(cell))]
    if len(row.cells) != layout.width:
        return len(filled) == 1 or _NOTE.fullmatch(names.fold(filled[0])) is not None
    if shapes.has_one_cell(layout, row.cells):
        return not all(shapes.has_one_cell(layout, other.cells) for other in tail)
    has_no_value = layout.first_number(row.cells) is None and (len(filled) == 1 or row.is_bad)
    return has_no_value and _NOTE.fullmatch(names.fold(filled[0])) is not None


def _is_unlabelled(layout: Layout, cells: Cells) -> bool:
    """Return True if nothing says whose row this is, as with a bare total under a column of salaries.

    That is so if its first public cell is blank and no public cell has letters. A public column, such as one of names,
    holds neither values nor the private label. A table with no such column gives False.
    """
    if not layout.other_indexes:
        return False
    is_first_blank = all(shapes.is_blank(cells[index]) for index in layout.label_indexes[:1])
    return is_first_blank and not shapes.texts(layout, cells)


def _may_be_outdated_total(value: float | None, above: Sums, is_beyond_bounds: bool) -> bool:
    """Return True if a value is large enough to be a total of the rows `above` that was not brought up to date."""
    is_near_or_over_total = above.nonzero >= 3 and (value or 0) > 0.75 * above.total > 0
    return above.present >= 2 and (is_beyond_bounds or is_near_or_over_total)


def _is_summary_figure(
    layout: Layout, cells: Cells, value: float | None, grid: Grid, above: Sums, is_sum: bool
) -> bool:
    """Return True if the row's value seems to be the sum, the average or the count of the rows above it.

    `above` is the sums over those rows, and `is_sum` says that the value equals their total. A person's value can match
    by chance, so more evidence is needed: enough rows above, no label, a value outside the bounds, or a word such as
    "average".
    """
    is_beyond_bounds = value is not None and not grid.lower <= value <= grid.upper
    is_unlabelled = _is_unlabelled(layout, cells)
    if is_sum and (above.nonzero >= 3 or is_unlabelled):
        return True
    if is_unlabelled and _may_be_outdated_total(value, above, is_beyond_bounds):
        return True
    if is_beyond_bounds and above.present >= 2 and _equals(value, above.total):
        return True
    is_average = above.present >= 2 and _equals(value, above.total / above.present)
    is_count = value == above.size
    return (is_sum or is_average or is_count) and _has_summary_word(layout, cells)
