"""Summarises a table in Python. This is the reference: it reads any row, and every rule on cells is applied here."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from itertools import compress
from typing import Any, NamedTuple, TypeVar

from ledger.errors import CellRefusal, Text
from ledger.scanning import labels
from ledger.scanning.body import body
from ledger.scanning.causes import DOUBTFUL, TWO_LABELS, BadCell, about, about_value, repeated_ids, repeats
from ledger.scanning.cells import CellReader
from ledger.scanning.checks import shapes
from ledger.scanning.layout import Layout
from ledger.scanning.people import ExtraRows, People
from ledger.scanning.quick.pieces import Quick
from ledger.scanning.summary import Labels, Summary, TailRow, Values, grids_of
from ledger.sources.table import TAIL_ROWS, Cells, Labelled, Offer, Progress, Row

T = TypeVar("T")

# After this many bad rows, the rest of the file is unlikely to teach its owner anything.
_MOST_BAD_ROWS = 30
# Rows are read a block at a time. The first block is the top, which some checks look at more closely.
BLOCK_ROWS = 1_000


class _BadRow(Exception):
    """Raised for a block with a row that cannot be read. Each argument is a cause, worded to follow a line number."""


class _ParsedBlock(NamedTuple):
    """The contents of a block of rows. `is_kept` covers every row, and the other fields only those the filter keeps."""

    is_kept: list[bool]
    lines: Sequence[int]
    groups: list[Labels]
    ids: list[list[str]]
    values: Values


def summarise(layout: Layout, progress: Progress) -> Summary:
    """Read the table and return its summary: the sums by label, and the problems that were found.

    Python reads the rows in blocks. For speed, the table's reader may call `shortcut` to offer long stretches of the
    file (pieces) to DuckDB, which sums the ordinary rows and hands back the odd ones.
    """
    scan = _Scan(layout)
    summary, block = scan.summary, list[Row]()

    def shortcut(offer: Offer) -> Iterator[Row]:
        """Let DuckDB add up the pieces on offer, and yield the rows in them that Python must still read.

        DuckDB takes only rows like those that Python has read, so the rows waiting in `block` are read first.
        """
        while summary.top:  # This is empty until Python has read its first block, and DuckDB must wait for that.
            scan.add(block)
            block.clear()
            if summary.stopped_at or (odd_rows := quick.take(offer)) is None:
                return
            yield from odd_rows

    with Quick(layout, summary, scan.readers, progress) as quick:
        try:
            for row in body(layout, layout.table.rows(shortcut), summary):
                block.append(row)
                if len(block) == BLOCK_ROWS:
                    scan.add(block)
                    block.clear()
                    if summary.stopped_at:
                        break
        except CellRefusal:  # The table's reader refused a line. The rows above it may stop the scan first.
            scan.add(block)
            if not summary.stopped_at:  # If the scan has stopped, it would never have reached the refused line.
                raise
        scan.add(block)
        extra_rows = quick.finish(scan.people)
    _add_extra_rows(layout, summary, extra_rows)
    if not summary.stopped_at:  # Otherwise the unread rows might have shown the decimal mark.
        _add_doubtful_numbers(summary, scan.readers)
    return summary


def _add_doubtful_numbers(summary: Summary, readers: Sequence[CellReader]) -> None:
    """Add a problem to the summary for the lines whose number still has two readings, as 17.583 may have."""
    for reader in readers:
        if reader.doubtful_lines:
            summary.problems.add(about(reader.measure.column, DOUBTFUL), *reader.doubtful_lines)


def _add_extra_rows(layout: Layout, summary: Summary, extra_rows: Sequence[ExtraRows]) -> None:
    """Add a problem to the summary for each row that repeats an id or, with --per-person, is in a second group.

    `extra_rows` has an item for each column of ids. With `checks_titled_ids`, those columns were guessed from their
    titles, so the advice allows for a wrong guess.
    """
    for title, extra in zip(map(layout.title, layout.id_indexes), extra_rows, strict=True):
        for line, first in extra.first:
            if layout.request.checks_titled_ids:
                cause = repeated_ids(
                    title, max(column.repeats for column in extra_rows), summary.size, extra.different_ids
                )
            elif layout.request.per_person:
                cause = TWO_LABELS
            else:
                cause = repeats(layout.table.row_word, first, extra.different_ids)
            summary.problems.add(about(title, cause), line)


class _Scan:
    """The state of one pass over a table in Python: its cell readers, the people met and the summary so far."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.columns = layout, layout.columns
        self.people = [People(layout.request) for _ in layout.id_indexes]
        self.readers = [
            CellReader(measure, layout.request, layout.table.separator) for measure in layout.request.measures
        ]
        self.tail: deque[TailRow] = deque(maxlen=TAIL_ROWS)
        self.summary = Summary(layout.table.name, grids_of(layout.request), tail=self.tail)
        self.summary.of_rows = self.summary.blank() if layout.request.per_person else None

    def add(self, block: Sequence[Row]) -> None:
        """Check and add a block, unless the scan has stopped. The first is kept, to look for a second header in it."""
        if block and not self.summary.stopped_at:
            self.summary.top = self.summary.top or list(block)
            if self.layout.checks_each_row:
                shapes.check(self.layout, self.summary, block)
            self._add(block)

    def _add(self, block: Sequence[Row]) -> None:
        """Add a block's values to the sums of their groups, and note its ids and its last rows.

        A block with a bad row is halved until that row stands alone, and is then noted as a problem. Too many bad rows
        stop the scan.
        """
        first_line, _ = block[0]
        if self.summary.stopped_at and first_line > self.summary.stopped_at:
            return
        try:
            parsed = self._read(block)
        except _BadRow as bad:
            if len(block) > 1:
                self._add(block[: len(block) // 2])
                self._add(block[len(block) // 2 :])
            else:
                self._note_bad_row(block[0], causes=bad.args)
            return
        # Remember the last rows, which may turn out to be a footer.
        last = zip(block[-TAIL_ROWS:], parsed.is_kept[-TAIL_ROWS:], strict=True)
        self.tail.extend(TailRow(*row, is_counted=is_kept, is_bad=False) for row, is_kept in last)
        for people, ids in zip(self.people, parsed.ids, strict=True):
            people.meet(ids, parsed.lines, parsed.groups, parsed.values)
        self._add_to_groups(parsed)

    def _note_bad_row(self, row: Row, causes: Sequence[Text]) -> None:
        """Record why a row cannot be read, and stop the scan at its line if there are now too many such rows."""
        line, cells = row
        for cause in causes:
            self.summary.problems.add(cause, line)
        self.summary.bad_rows += 1
        if self.summary.bad_rows == _MOST_BAD_ROWS:
            self.summary.stopped_at = line
        self.tail.append(TailRow(line, cells, is_counted=False, is_bad=True))

    def _add_to_groups(self, parsed: _ParsedBlock) -> None:
        """Add each row's values to the sums of its group."""
        summary, indexes_by_group = self.summary, defaultdict(list)
        for index, group in enumerate(parsed.groups):
            indexes_by_group[group].append(index)
        for group, indexes in indexes_by_group.items():
            # Take this group's rows from each measure's column. A single group has them all.
            values = (
                parsed.values
                if len(indexes_by_group) == 1
                else [list(map(column.__getitem__, indexes)) for column in parsed.values]
            )
            summary.add_rows(group, summary.sums_of(values))

    def _read(self, block: Sequence[Row]) -> _ParsedBlock:
        """Apply the filter to a block, and return the labels, ids and values of the kept rows, or raise _BadRow.

        It works a column at a time. Reading a row twice changes no result, so a block that fails can be read again.
        """
        lines, rows = zip(*block, strict=True)
        self._check_widths(rows)
        is_kept = self._apply_filters(rows)
        if all(is_kept):
            kept_lines, kept_rows = lines, rows
        else:
            self._note_left_out(rows, is_kept)
            kept_lines, kept_rows = tuple(compress(lines, is_kept)), tuple(compress(rows, is_kept))
        return _ParsedBlock(
            is_kept=is_kept,
            lines=kept_lines,
            groups=self._read_groups(kept_rows),
            ids=self._read_ids(kept_rows),
            values=self._read_values(kept_rows, kept_lines),
        )

    def _check_widths(self, rows: Sequence[Cells]) -> None:
        """Raise _BadRow if a row has more or fewer fields than the header."""
        width = self.layout.width
        if wrong_widths := set(map(len, rows)) - {width}:
            raise _BadRow(
                f"the row has {'more' if max(wrong_widths) > width else 'fewer'} fields than the header. "
                "Mend it; a cell that holds the separator needs quotes"
            )

    def _apply_filters(self, rows: Sequence[Cells]) -> list[bool]:
        """Return whether every --where-public filter keeps each row, and note which wanted labels were met."""
        summary, is_kept = self.summary, [True] * len(rows)
        filters = zip(self.columns.filters, self.layout.filter.columns, strict=True)
        for index, (column_index, wanted) in enumerate(filters):
            matches = self._map_column(wanted.matches, rows, column_index)
            summary.matched_labels[index].update(*set(matches))
            # Until a filter has matched, note how its column spells dates, to explain a failure later.
            if not summary.matched_labels[index] and summary.spellings[index].may_be_dates:
                summary.spellings[index].note(set(self._map_column(labels.key, rows, column_index)))
            is_kept = [was_kept and bool(match) for was_kept, match in zip(is_kept, matches, strict=True)]
        return is_kept

    def _note_left_out(self, rows: Sequence[Cells], is_kept: list[bool]) -> None:
        """Show each measure's reader its cells in the rows that are not kept, which may still show the decimal mark."""
        for reader, column_index in zip(self.readers, self.columns.values, strict=True):
            for row in compress(rows, (not kept for kept in is_kept)):
                reader.note_left_out(row[column_index])

    def _read_groups(self, rows: Sequence[Cells]) -> list[Labels]:
        """Return each row's labels, which are an empty tuple if the release has no groups."""
        label_columns = [
            self._map_column(rule, rows, column_index)
            for rule, column_index in zip(self.layout.label_rules, self.columns.groups, strict=True)
        ]
        return list(zip(*label_columns, strict=True)) if label_columns else [()] * len(rows)

    def _read_ids(self, rows: Sequence[Cells]) -> list[list[str]]:
        """Return the rows' normalised ids, as one list for each column of ids."""
        # A column that only its title suggests may have blanks. One that the user named may not.
        id_of = labels.of_titled_id if self.layout.request.checks_titled_ids else labels.of_person
        return [self._map_column(id_of, rows, column_index) for column_index in self.layout.id_indexes]

    def _read_values(self, rows: Sequence[Cells], lines: Sequence[int]) -> Values:
        """Return the rows' numbers, as one list for each measure. Raise _BadRow with a cause for each that fails."""
        values, causes = [], []
        for reader, column_index in zip(self.readers, self.columns.values, strict=True):
            try:
                values.append(reader.values([row[column_index] for row in rows], lines))
            except BadCell as bad:
                causes.append(about_value(reader.measure, bad.cause))
        if causes:
            raise _BadRow(*causes)
        return values

    def _map_column(self, rule: Callable[[Any], T], rows: Sequence[Any], column_index: int) -> list[T]:
        """Return `rule(cell)` for each cell of a column, and turn a BadCell into a _BadRow that names the column.

        Equal cells share one call where their types make that safe. It is not if a column mixes 1 and 1.0, for example.
        """
        cells = [row[column_index] for row in rows]
        try:
            other_types = set(map(type, cells)) - {str, type(None), Labelled}
            if other_types in (set(), {int}, {float}):
                result_by_cell = {cell: rule(cell) for cell in set(cells)}
                rule = result_by_cell.__getitem__
            return list(map(rule, cells))
        except BadCell as bad:
            raise _BadRow(about(self.layout.title(column_index), bad.cause)) from None
