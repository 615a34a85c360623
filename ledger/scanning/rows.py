"""Sums a table row by row. This is the reference: it reads any table, and it alone gives verdicts with line numbers."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, islice

from ledger import limits
from ledger.errors import NotArrived, Refusal
from ledger.model.requests import ReleaseRequest
from ledger.privacy.grid import Grid
from ledger.scanning import shapes as footers
from ledger.scanning.cells import DOUBTFUL, MISSING, CellReader
from ledger.scanning.summary import NOT_TEXT, BadCell, GroupSum, Sums
from ledger.sources.table import FILLER, Cells, Row, Table, Unreadable, as_text, is_empty
from ledger.values import names
from ledger.values.names import column_key

# After this many bad rows, the rest of the file is unlikely to teach its owner anything.
_MOST_BAD_ROWS = 50
_BLOCK = 200
_TOTAL = "this looks like a total, not a person. Delete it; amid the rows, --group-size N vouches for it"
_FOOTER = "this looks like a total or a footer, not a person. Leave it out with --skip-footer {}"


class _BadRow(Exception):
    """The whole cause, as it follows the line number."""


def scan(table: Table, request: ReleaseRequest, min_size: int) -> Sums:
    return _Scan(table, request).run(min_size)


class _Scan:
    def __init__(self, table: Table, request: ReleaseRequest) -> None:
        self.table, self.request = table, request
        self.place, self.labels = request.resolve_columns(table.index)
        self.reader, self.grid, self.sums = CellReader(request), Grid(request.bounds), Sums(table.name)
        self.group_of = lru_cache(maxsize=4 * limits.MAX_GROUPS)(self.sums.group)
        self.people: dict[str, int] = {}
        self.empty_lines: list[int] = []
        self.empty_rows = 0
        self.wanted = names.fold(request.where_public[1]) if request.where_public else None
        self.watch_totals = table.loose and request.group_size == "auto"
        self.next_skip = (request.skip_after_header or 0) + 1
        self.count = self.bad = self.bad_at_end = 0
        self.total = 0.0  # Only to tell a row of totals.
        self.last: Row | None = None
        self.problems: dict[str, list[int]] = defaultdict(list)

    def run(self, min_size: int) -> Sums:
        body = self._body()
        # The first row goes alone, since it may be a row of units.
        for block in chain([list(islice(body, 1))], iter(lambda: list(islice(body, _BLOCK)), [])):
            if not self._add_bare(block):
                for row in block:
                    self._add(row)
        if self.problems and self.count + self.bad < min_size:
            raise NotArrived(f"{self.table.name} has fewer rows than min_group_size, {min_size:,}.")
        hint = self._judge_end(self.last) if self.last else ""
        self._settle_empty_rows()
        if doubts := self.reader.doubtful_lines:
            self.problems[f'"{self.request.column}" {DOUBTFUL}'] = sorted(set(doubts))
        if self.problems:
            raise self._refusal(hint)
        return self.sums

    def _add_bare(self, block: list[Row]) -> bool:
        """Add a whole block at once, if no row in it needs a closer look."""
        place, width = self.place, len(self.table.header)
        if self.labels or not self.count:
            return False
        values = self.reader.bare_values([row[place] if len(row) == width else None for _, row in block])
        if values is None or (self.watch_totals and footers.may_hold_total(row for _, row in block)):
            return False
        self._accept(self.sums.group(""), values, block[-1])
        return True

    def _add(self, row: Row) -> None:
        line, cells = row
        try:
            if len(cells) != len(self.table.header):
                raise _BadRow(
                    f"the row has {'more' if len(cells) > len(self.table.header) else 'fewer'} fields than the header. "
                    "Mend it; a cell that holds the separator needs quotes"
                )
            if self.wanted is not None and names.fold(self._label(cells, "where_public")) != self.wanted:
                self.reader.glance(cells[self.place])
                self.last, self.bad_at_end = None, 0
                return
            group = self._group(cells) if "by_public" in self.labels else self.group_of("")
            if "person_column" in self.labels:
                self._check_person(cells, line)
            self._accept(group, [self._value(cells, line)], row)
        except _BadRow as cause:
            self.problems[str(cause)].append(line)
            self.bad, self.bad_at_end, self.last = self.bad + 1, self.bad_at_end + 1, row
            if self.bad == _MOST_BAD_ROWS:
                raise self._refusal() from None

    def _accept(self, group: GroupSum, values: list[float], last: Row) -> None:
        group.size += len(values)
        group.steps += sum(map(self.grid.step, values))
        self.count += len(values)
        self.total += sum(values)
        self.last, self.bad_at_end = last, 0

    def _value(self, row: Cells, line: int) -> float:
        first = not self.count and not self.bad
        try:
            value = self.reader.value(row[self.place], line)
        except BadCell as cause:
            raise _BadRow(self._about_value(str(cause), row, first=first)) from None
        if first and self.table.loose and footers.is_units_row(self.request, row, self.place):
            raise _BadRow(
                f"this looks like a row of units. Leave it out with --skip-after-header {self.next_skip}, "
                "or vouch for it with --group-size N"
            )
        if self._is_subtotal(row):
            raise _BadRow(_TOTAL)
        return value

    def _is_subtotal(self, row: Cells) -> bool:
        """A stated group size vouches for every row but the last."""
        return self.watch_totals and footers.labelled_as_total(row[:2], self.place)

    def _body(self) -> Iterator[Row]:
        """The rows with content, less those that the options leave out."""
        rows = self._with_content() if self.table.loose else self.table.rows()
        if self.request.skip_after_header:
            deque(islice(rows, self.request.skip_after_header), maxlen=0)
            self.empty_lines, self.empty_rows = [], 0
        return self._less_footer(rows, self.request.skip_footer) if self.request.skip_footer else rows

    def _with_content(self) -> Iterator[Row]:
        for row in self.table.rows():
            first = row[1][0] if row[1] else None
            if (type(first) is str and first[:1] not in FILLER) or not is_empty(row[1]):
                yield row
            else:
                self.empty_rows += 1
                self.empty_lines += [row[0]] * (self.empty_rows <= limits.MAX_LINES_NAMED)

    def _less_footer(self, rows: Iterator[Row], footer: int) -> Iterator[Row]:
        held: deque[tuple[Row, int]] = deque()
        for row in rows:
            held.append((row, self.empty_rows))
            if len(held) > footer:
                yield held.popleft()[0]
        if held:  # Empty rows within the footer are part of it.
            self.empty_rows = held[0][1]

    def _label(self, row: Cells, option: str) -> str:
        cell = row[self.labels[option]]
        text = as_text(cell)
        if isinstance(cell, Unreadable) or not names.is_unicode(text):
            raise _BadRow(f'"{self.request.label_columns[option]}" {getattr(cell, "cause", NOT_TEXT)}')
        return text

    def _group(self, row: Cells) -> GroupSum:
        try:
            return self.group_of(self._label(row, "by_public"))
        except BadCell as cause:
            raise _BadRow(f'"{self.request.by_public}" {cause}') from None

    def _check_person(self, row: Cells, line: int) -> None:
        person, column = names.fold(self._label(row, "person_column")), self.request.person_column
        if not person:
            raise _BadRow(f'"{column}" is blank, so this may be someone\'s second row. Fill it in')
        if person in self.people:
            earlier = f"{self.table.row_word} {self.people[person]}"
            raise _BadRow(f'"{column}" is the same as on {earlier}. Give each person one row')
        self.people[person] = line

    def _about_value(self, cause: str, row: Cells, *, first: bool) -> str:
        column = self.request.column or "the value"
        if column_key(as_text(row[self.place])) == column_key(column):
            cause = "holds the column's name, as a second header would. Delete the row"
        if first and self.table.loose and not re.search(r"\d{3}", as_text(row[self.place])) and cause != MISSING:
            cause += f"; if it is a row of units or titles, use --skip-after-header {self.next_skip}"
        return f'"{column}" {cause}' if self.request.column else f"{column} {cause}"

    def _judge_end(self, last: Row) -> str:
        """Refuse a last row that is a footer. If the last rows are bad anyway, return a hint that they may be one."""
        line, row = last
        skip = (self.request.skip_footer or 0) + max(self.bad_at_end, 1)
        if self.bad_at_end:
            has_amount = len(row) >= len(self.table.header) and re.search(r"\d", as_text(row[self.place]))
            if (
                not self.table.loose
                or not self.count
                or (has_amount and row[0] and not footers.labelled_as_total(row, self.place))
            ):
                return ""
            return f" If the file ends in a total or notes, leave them out with --skip-footer {skip}."
        value = self.reader.number(row[self.place], line)
        others = self.total - self.reader.value(row[self.place], line)
        if footers.is_footer(self.table, self.request, row, value, others, self.count - 1):
            self.problems[_FOOTER.format(skip)].append(line)
        return ""

    def _settle_empty_rows(self) -> None:
        """In a table of one column, as many empty rows are missing values as the group size calls for."""
        filled_rows = self.count + self.bad
        if not (self.table.has_one_column and self.empty_rows and filled_rows):
            return
        size = self.request.group_size
        if size == "auto":
            cause = "with one column, an empty row may be a missing value. Settle it with --group-size N"
            self.problems[cause] = self.empty_lines
        elif 0 < (missing := size - filled_rows) <= self.empty_rows:
            if self.request.fill_missing is None:
                self.problems[f'"{self.request.column}" {MISSING}'] += self.empty_lines[:missing]
                return
            group = self.sums.group("")
            group.size += missing
            group.steps += missing * self.grid.step(float(self.request.fill_missing))

    def _refusal(self, hint: str = "") -> Refusal:
        most = limits.MAX_LINES_NAMED
        said = [
            f"{self.table.place(sorted(lines)[:most])}{' and others' * (len(lines) > most)}: {cause}."
            for cause, lines in sorted(self.problems.items(), key=lambda problem: min(problem[1]))[:most]
        ]
        return Refusal("\n".join(said) + hint)
