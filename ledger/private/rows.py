"""Sums a table row by row. This is the reference: it reads any table, and it alone gives verdicts with line numbers."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from functools import lru_cache

from ledger import limits, names
from ledger.errors import NotArrived, Refusal
from ledger.private import cells, footers
from ledger.private.cells import CellReader
from ledger.private.grid import Grid
from ledger.private.sums import NOT_TEXT, BadCell, GroupSum, Sums
from ledger.requests import ReleaseRequest
from ledger.sources.table import FILLER, Cells, Row, Table, Unreadable, as_text, column_key, is_empty

# After this many bad rows, the rest of the file is unlikely to teach its owner anything.
_MOST_BAD_ROWS = 50
_FOOTER = "this looks like a total or a footer, not a person. Leave it out with --skip-footer {}"


class _BadRow(Exception):
    """The whole cause, as it follows the line number."""


def scan(table: Table, request: ReleaseRequest, min_size: int) -> Sums:
    return _Scan(table, request).run(min_size)


class _Scan:
    def __init__(self, table: Table, request: ReleaseRequest) -> None:
        self.table, self.request = table, request
        self.place = table.index(request.column or "")
        self.labels = {option: table.index(column) for option, column in request.label_columns.items()}
        self.reader, self.grid, self.sums = CellReader(request), Grid(request.bounds), Sums(table.name)
        self.group_of = lru_cache(maxsize=4 * limits.MAX_GROUPS)(self.sums.group)
        self.people: dict[str, int] = {}
        self.empty_lines: list[int] = []
        self.empty_rows = 0
        self.problems: dict[str, list[int]] = defaultdict(list)

    def run(self, min_size: int) -> Sums:
        table, request, reader, step = self.table, self.request, self.reader, self.grid.step
        place, width, labels = self.place, len(table.header), self.labels
        wanted = request.where_public and names.fold(request.where_public[1])
        group = GroupSum("") if request.by_public else self.sums.group("")
        count = bad = bad_at_end = 0
        total = value = 0.0
        last: Row | None = None
        for line, row in self._body():
            try:
                if len(row) != width:
                    raise _BadRow(
                        f"the row has {'more' if len(row) > width else 'fewer'} fields than the header. "
                        "Mend it; a cell that holds the separator needs quotes"
                    )
                if labels:
                    if wanted is not None and names.fold(self._label(row, "where_public")) != wanted:
                        reader.glance(row[place])
                        last, bad_at_end = None, 0
                        continue
                    if "by_public" in labels:
                        group = self._group(row)
                    if "person_column" in labels:
                        self._check_person(row, line)
                try:
                    value = reader.value(row[place], line)
                except BadCell as cause:
                    raise _BadRow(self._about_value(str(cause), row, first=not count and not bad)) from None
                if (
                    not count
                    and table.loose
                    and reader.number(row[place], line) is None
                    and footers.is_units_row(request, row)
                ):
                    raise _BadRow("this looks like a row of units. Leave it out with --skip-after-header 1")
                if request.skip_footer and footers.labelled_as_total(row, place):
                    raise _BadRow(
                        "this looks like a total, not a person. Delete it, or raise --skip-footer if it is last"
                    )
            except _BadRow as cause:
                self.problems[str(cause)].append(line)
                bad, bad_at_end, last = bad + 1, bad_at_end + 1, (line, row)
                if bad == _MOST_BAD_ROWS:
                    raise self._refusal() from None
                continue
            group.size += 1
            group.steps += step(value)
            count, total, bad_at_end, last = count + 1, total + value, 0, (line, row)

        if self.problems and count + bad < min_size:
            raise NotArrived(f"{table.name} has fewer rows than min_group_size, {min_size:,}.")
        hint = self._judge_end(last, bad_at_end, total, count) if last else ""
        self._settle_empty_rows(count + bad)
        if reader.doubtful_lines:
            self.problems[f'"{request.column}" {cells.DOUBTFUL}'] = sorted(set(reader.doubtful_lines))
        if self.problems:
            raise self._refusal(hint)
        return self.sums

    def _body(self) -> Iterator[Row]:
        """The rows with content, less those that the options leave out."""
        to_skip, footer, loose = self.request.skip_after_header or 0, self.request.skip_footer, self.table.loose
        held: deque[tuple[Row, int]] = deque()
        for row in self.table.rows():
            first = row[1][0] if row[1] else None
            if loose and (type(first) is not str or first[:1] in FILLER) and is_empty(row[1]):
                if not to_skip:
                    self.empty_rows += 1
                    self.empty_lines += [row[0]] * (self.empty_rows <= limits.MAX_LINES_NAMED)
            elif to_skip:
                to_skip -= 1
            elif not footer:
                yield row
            else:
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
        if first and self.table.loose and not re.search(r"\d{3}", as_text(row[self.place])) and cause != cells.MISSING:
            skip = (self.request.skip_after_header or 0) + 1
            cause += f"; if it is a row of units or titles, use --skip-after-header {skip}"
        return f'"{column}" {cause}' if self.request.column else f"{column} {cause}"

    def _judge_end(self, last: Row, bad_at_end: int, total: float, count: int) -> str:
        """Refuse a last row that is a footer. If the last rows are bad anyway, return a hint that they may be one."""
        line, row = last
        skip = (self.request.skip_footer or 0) + max(bad_at_end, 1)
        if bad_at_end:
            has_amount = len(row) >= len(self.table.header) and re.search(r"\d", as_text(row[self.place]))
            if (
                not self.table.loose
                or not count
                or (has_amount and row[0] and not footers.labelled_as_total(row, self.place))
            ):
                return ""
            return f" If the file ends in a total or notes, leave them out with --skip-footer {skip}."
        value = self.reader.number(row[self.place], line)
        others = total - self.reader.value(row[self.place], line)
        if footers.is_footer(self.table, self.request, row, value, others, count - 1):
            self.problems[_FOOTER.format(skip)].append(line)
        return ""

    def _settle_empty_rows(self, filled_rows: int) -> None:
        """In a table of one column, as many empty rows are missing values as the group size calls for."""
        if not (self.table.has_one_column and self.empty_rows and filled_rows):
            return
        size = self.request.group_size
        if size == "auto":
            cause = "with one column, an empty row may be a missing value. Settle it with --group-size N"
            self.problems[cause] = self.empty_lines
        elif 0 < (missing := size - filled_rows) <= self.empty_rows:
            if self.request.fill_missing is None:
                self.problems[f'"{self.request.column}" {cells.MISSING}'] += self.empty_lines[:missing]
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
