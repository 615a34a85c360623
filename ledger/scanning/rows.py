"""Summarises a table row by row. This is the reference: it reads any table, and it alone knows line numbers."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice

from ledger import limits
from ledger.scanning import labels, shapes
from ledger.scanning.bulk_scan import Sample
from ledger.scanning.causes import DOUBTFUL, SECOND_HEADER, TWO_LABELS, BadCell, about, repeats
from ledger.scanning.cells import CellReader
from ledger.scanning.layout import Layout
from ledger.scanning.people import People, Person
from ledger.scanning.pieces import Pieces
from ledger.scanning.summary import Lines, Summary, Sums, TailRow
from ledger.sources.table import FILLER, TAIL_ROWS, Cells, DeclaredTotal, Row, as_text, is_empty
from ledger.values.names import column_key

# After this many bad rows, the rest of the file is unlikely to teach its owner anything.
_MOST_BAD_ROWS = 30
_BLOCK = 500
_TOP_ROWS = 1_000


class _BadRow(Exception):
    """The whole cause, as it follows the line number."""


class Body:
    """A table's rows with content, less those that the options or the file leave out. Its `top` is read at once."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        layout.table.shortcut.spare_rows += layout.request.skip_footer or 0  # Before a reader plans its pieces.
        self.empty_rows, self.empty_between = Lines(), Lines()
        rows = self._without_empty_ones(self._without_footer(self._below_header()))
        self.top = list(islice(rows, _TOP_ROWS))
        self.rows = chain(self.top, rows)

    def _is_empty(self, cells: Cells) -> bool:
        first = cells[0] if cells else None
        return not (type(first) is str and first[:1] not in FILLER) and self._layout.table.free_form and is_empty(cells)

    def _below_header(self) -> Iterator[Row]:
        rows = self._layout.table.rows()
        filled = (row for row in rows if not self._is_empty(row[1]))
        deque(islice(filled, self._layout.request.skip_after_header or 0), maxlen=0)
        return rows

    def _without_footer(self, rows: Iterator[Row]) -> Iterator[Row]:
        return self._holding_back(rows, footer) if (footer := self._layout.request.skip_footer) else rows

    def _holding_back(self, rows: Iterator[Row], footer: int) -> Iterator[Row]:
        """Empty rows within the footer are part of it."""
        held: deque[list[Row]] = deque()
        for row in rows:
            if not self._is_empty(row[1]):
                held.append([row])
                if len(held) > footer:
                    yield from held.popleft()
            elif held:
                held[-1].append(row)
            else:
                yield row

    def _without_empty_ones(self, rows: Iterator[Row]) -> Iterator[Row]:
        layout, after_a_person = self._layout, False
        waiting: list[int] = []
        for row in rows:
            line, cells = row
            if type(cells) is DeclaredTotal:
                continue
            if not self._is_empty(cells):
                while waiting:
                    self.empty_between.add(waiting.pop(0))
                after_a_person = True
                yield row
            elif len(cells) == layout.width or layout.table.has_one_column:
                self.empty_rows.add(line)
                if after_a_person and len(waiting) <= limits.MAX_LINES_NAMED:
                    waiting.append(line)


def summarise(sample: Sample, body: Body) -> Summary:
    layout = sample.layout
    scan, request = _Scan(sample, body), layout.request
    summary = scan.summary
    with Pieces(sample, summary, scan.reader) as pieces:
        layout.table.shortcut.take = pieces.take if pieces.can_be_taken else None
        while summary.reached_the_end and (block := list(islice(body.rows, _BLOCK))):
            scan.add(block)
        strays = pieces.finish(scan.people)
    for line, first in strays:
        if summary.reached_the_end or line <= summary.tail[-1].line:
            title = layout.table.header[layout.columns.person or 0].strip()
            cause = TWO_LABELS if request.per_person else repeats(layout.table.row_word, first)
            summary.problems.add(about(title, cause), line)
    if lines := scan.reader.doubtful_lines:
        summary.problems.add(about(request.column, DOUBTFUL), *sorted(set(lines)))
    return summary


class _Scan:
    def __init__(self, sample: Sample, body: Body) -> None:
        layout = sample.layout
        self.layout, self.columns, self.reader = layout, layout.columns, CellReader(layout.request)
        self.tail: deque[TailRow] = deque(maxlen=TAIL_ROWS)
        self.summary = Summary(
            layout.table.name,
            empty_rows=body.empty_rows,
            empty_between=body.empty_between,
            top=body.top,
            tail=self.tail,
        )
        self.summary.of_rows = Sums() if layout.request.per_person else None
        self.people = People(layout)
        self.group_label = lru_cache(maxsize=4096)(labels.of_group)

    def add(self, block: Sequence[Row]) -> None:
        if self.layout.checks_each_row:
            self._look_for_doubts([row for row in block if len(row[1]) == self.layout.width])
        if not self._add_plain(block):
            self._add_each(block)

    def _look_for_doubts(self, block: Sequence[Row]) -> None:
        layout, summary = self.layout, self.summary
        texts = [cell for _, cells in block for cell in cells if type(cell) is str]
        is_full = len(texts) == len(block) * layout.width and all(map(str.strip, texts))
        has_words = shapes.may_have_doubts(" ".join(texts))
        for line, cells in block if has_words or not is_full or layout.request.allows_missing else ():
            is_sparse = shapes.has_one_cell(layout, cells) or shapes.hangs_on_its_value(layout, cells)
            if is_sparse or (has_words and shapes.may_have_doubts(" ".join(map(str, cells)))):
                is_huge = abs(layout.number(cells) or 0) > layout.huge
                shapes.check(layout, summary, line, cells, kept=layout.keeps(cells), is_huge=is_huge)

    def _add_plain(self, block: Sequence[Row]) -> bool:
        """Add a whole block at once, if it has no labels and only plain numbers."""
        if len(self.layout.request.named_columns) > 1:
            return False
        place, width = self.columns.value, self.layout.width
        values = self.reader.plain_values([cells[place] if len(cells) == width else None for _, cells in block])
        if values is None:
            return False
        self.summary.add((), Sums.of(self.layout.grid, values))
        self.tail.extend(TailRow(*row, is_counted=True, is_bad=False) for row in block[-TAIL_ROWS:])
        return True

    def _add_each(self, block: Sequence[Row]) -> None:
        summary = self.summary
        values: dict[tuple[str, ...], list[float | None]] = defaultdict(list)
        for line, cells in block:
            is_counted = is_bad = False
            try:
                if is_counted := self._is_kept(cells):
                    group = tuple(self._group_labels(cells)) if self.columns.groups else ()
                    person = self._person(cells, line, group)
                    value = self._value(cells, line)
                    if person and value is not None:
                        person.total, person.values = person.total + value, person.values + 1
                    values[group].append(value)
            except _BadRow as cause:
                is_counted, is_bad = False, True
                summary.problems.add(str(cause), line)
                summary.bad_rows += 1
            self.tail.append(TailRow(line, cells, is_counted, is_bad))
            if summary.bad_rows == _MOST_BAD_ROWS:
                summary.reached_the_end = False
                break
        for group, found in values.items():
            summary.add_rows(group, Sums.of(self.layout.grid, found))

    def _bad_cell(self, place: int, cause: object) -> _BadRow:
        return _BadRow(about(self.layout.table.header[place].strip(), cause))

    def _is_kept(self, cells: Cells) -> bool:
        if len(cells) != self.layout.width:
            raise _BadRow(
                f"the row has {'more' if len(cells) > self.layout.width else 'fewer'} fields than the header. "
                "Mend it; a cell that holds the separator needs quotes"
            )
        for place, wanted in zip(self.columns.filters, self.layout.filter.columns, strict=True):
            try:
                if cells[place] not in wanted:
                    self.reader.note_left_out(cells[self.columns.value])
                    return False
            except BadCell as cause:
                raise self._bad_cell(place, cause) from None
        return True

    def _group_labels(self, cells: Cells) -> Iterator[str]:
        for place in self.columns.groups:
            try:
                yield self.group_label(cell) if type(cell := cells[place]) is str else labels.of_group(cell)
            except BadCell as cause:
                raise self._bad_cell(place, cause) from None

    def _person(self, cells: Cells, line: int, group: tuple[str, ...]) -> Person | None:
        if (place := self.columns.person) is None:
            return None
        try:
            return self.people.meet(cells[place], line, group)
        except BadCell as cause:
            raise self._bad_cell(place, cause) from None

    def _value(self, cells: Cells, line: int) -> float | None:
        column, cell = self.layout.request.column, cells[self.columns.value]
        try:
            return self.reader.value(cell, line)
        except BadCell as cause:
            is_title = column and column_key(as_text(cell)) == column_key(column)
            raise _BadRow(about(column, SECOND_HEADER if is_title else cause)) from None
