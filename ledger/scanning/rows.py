"""Summarises a table in Python. This is the reference: it reads any row, and every rule on cells is applied here."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from itertools import compress
from typing import Any, NamedTuple, TypeVar

from ledger.errors import CellRefusal
from ledger.scanning import labels
from ledger.scanning.body import body
from ledger.scanning.causes import DOUBTFUL, TWO_LABELS, BadCell, about, about_value, repeated_ids, repeats
from ledger.scanning.cells import CellReader
from ledger.scanning.checks import shapes
from ledger.scanning.layout import Layout
from ledger.scanning.people import ExtraRows, People
from ledger.scanning.quick.pieces import Quick
from ledger.scanning.summary import Labels, Summary, TailRow, Values, grids_of
from ledger.sources.table import TAIL_ROWS, Labelled, Offer, Progress, Row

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

    Python reads the rows in blocks. The table's reader may also offer whole pieces to DuckDB, through `shortcut`.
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
    for reader in scan.readers:
        if reader.doubtful_lines and not summary.stopped_at:
            summary.problems.add(about(reader.measure.column, DOUBTFUL), *reader.doubtful_lines)
    return summary


def _add_extra_rows(layout: Layout, summary: Summary, extra_rows: Sequence[ExtraRows]) -> None:
    """Add a problem to the summary for each row that repeats an id or, with --per-person, is in a second group.

    `extra_rows` has an item for each column of ids.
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
        """Check a block of rows and add it to the summary, unless the scan has stopped. Keep the first as the top."""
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
        summary = self.summary
        first_line, first_cells = block[0]
        if summary.stopped_at and first_line > summary.stopped_at:
            return
        try:
            read = self._read(block)
        except _BadRow as bad:
            if len(block) > 1:
                self._add(block[: len(block) // 2])
                self._add(block[len(block) // 2 :])
                return
            for cause in bad.args:
                summary.problems.add(cause, first_line)
            summary.bad_rows += 1
            summary.stopped_at = first_line if summary.bad_rows == _MOST_BAD_ROWS else summary.stopped_at
            self.tail.append(TailRow(first_line, first_cells, is_counted=False, is_bad=True))
            return
        # Remember the last rows, which may turn out to be a footer.
        last = zip(block[-TAIL_ROWS:], read.is_kept[-TAIL_ROWS:], strict=True)
        self.tail.extend(TailRow(*row, is_counted=is_kept, is_bad=False) for row, is_kept in last)
        for people, ids in zip(self.people, read.ids, strict=True):
            people.meet(ids, read.lines, read.groups, read.values)
        indexes_by_group = defaultdict(list)
        for index, group in enumerate(read.groups):
            indexes_by_group[group].append(index)
        for group, indexes in indexes_by_group.items():
            # Take this group's rows from each measure's column. A single group has them all.
            values = (
                read.values
                if len(indexes_by_group) == 1
                else [list(map(column.__getitem__, indexes)) for column in read.values]
            )
            summary.add_rows(group, summary.sums_of(values))

    def _read(self, block: Sequence[Row]) -> _ParsedBlock:
        """Apply the filter to a block, and return the labels, ids and values of the kept rows, or raise _BadRow.

        It works a column at a time. Reading a row twice changes no result, so a block that fails can be read again.
        """
        layout, columns = self.layout, self.columns
        lines, rows = zip(*block, strict=True)
        if wrong := set(map(len, rows)) - {layout.width}:
            raise _BadRow(
                f"the row has {'more' if max(wrong) > layout.width else 'fewer'} fields than the header. "
                "Mend it; a cell that holds the separator needs quotes"
            )
        # Apply each filter. Until one has matched, note how its column spells dates, to explain a failure later.
        is_kept = [True] * len(rows)
        for index, (column_index, wanted) in enumerate(zip(columns.filters, layout.filter.columns, strict=True)):
            matches = self._map_column(wanted.matches, rows, column_index)
            self.summary.matched_labels[index].update(*set(matches))
            if not self.summary.matched_labels[index] and self.summary.spellings[index].may_be_dates:
                self.summary.spellings[index].note(set(self._map_column(labels.key, rows, column_index)))
            is_kept = [was_kept and bool(match) for was_kept, match in zip(is_kept, matches, strict=True)]
        # Drop the rows that are left out, after noting their decimal marks.
        if not all(is_kept):
            for reader, column_index in zip(self.readers, columns.values, strict=True):
                for row in compress(rows, (not kept for kept in is_kept)):
                    reader.note_left_out(row[column_index])
            lines, rows = tuple(compress(lines, is_kept)), tuple(compress(rows, is_kept))
        # Read the labels, the ids and the values of the rows that remain.
        label_columns = [
            self._map_column(rule, rows, column_index)
            for rule, column_index in zip(layout.label_rules, columns.groups, strict=True)
        ]
        groups: list[Labels] = list(zip(*label_columns, strict=True)) if label_columns else [()] * len(rows)
        id_of = labels.of_titled_id if layout.request.checks_titled_ids else labels.of_person
        ids = [self._map_column(id_of, rows, column_index) for column_index in layout.id_indexes]
        values, causes = [], []
        for reader, column_index in zip(self.readers, columns.values, strict=True):
            try:
                values.append(reader.values([row[column_index] for row in rows], lines))
            except BadCell as bad:
                causes.append(about_value(reader.measure, bad.cause))
        if causes:
            raise _BadRow(*causes)
        return _ParsedBlock(is_kept, lines, groups, ids, values)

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
