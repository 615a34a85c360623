"""Matches a request to a table: where its columns are, and what the scan and the checks ask of a row."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from ledger.model.requests import ReleaseRequest
from ledger.scanning.causes import BadCell
from ledger.scanning.cells import CellReader
from ledger.scanning.labels import Listed, RowFilter, of_group
from ledger.sources.table import Cells, SourceTable


class Layout:
    """Where a request's columns are in one table, with the questions that the scan and the checks ask of a row.

    `likely_id_indexes` are the indexes of columns whose titles suggest that they hold people's ids.
    """

    def __init__(self, table: SourceTable, request: ReleaseRequest, likely_id_indexes: Sequence[int] = ()) -> None:
        self.table, self.request = table, request
        self.columns = request.resolve_columns(table.index)
        # The columns of ids: the one that the request names, or else those whose titles suggest ids.
        self.id_indexes = list(likely_id_indexes) if self.columns.person is None else [self.columns.person]
        self.filter = RowFilter(self.columns.filters.values())
        self.width = len(table.header)
        # The indexes of the columns whose header cell is not blank.
        self.indexes_with_header = [index for index, title in enumerate(table.header) if title.strip()]
        # The private columns are those of the values and of the --by-private label. Row checks treat both alike, or
        # else a blank label could make a row look empty, and change the published size.
        self.protected_indexes = {*self.columns.values, self.columns.private}
        self.other_indexes = [index for index in range(self.width) if index not in self.protected_indexes]
        # For each column of groups, what turns a cell into its label.
        self.label_rules: list[Callable[[Any], str]] = [of_group] * len(request.group_columns)
        self.label_rules += [Listed(request.private.labels).index_of] if request.private else []
        # For each measure, a value of more than this size is likelier a sum than a person's own.
        self.huge = [2 * float(measure.bounds.size) for measure in request.measures]
        # True if each row must be checked for being a total or a note, which a text file or a sheet may hold. That is
        # needed only when the user states no size, since such a row would make a stated size wrong.
        self.checks_each_row = table.free_form and request.group_size == "auto"

    @cached_property
    def label_indexes(self) -> list[int]:
        """The indexes of the table's first two public columns, where a row's label, such as "Total", would stand.

        Public columns (`other_indexes`) hold neither values nor the private label. Only two are taken, because further
        right "Total" may be an ordinary category. A row whose first public cell is blank may have its label anywhere,
        so the callers test for that separately.
        """
        # Only a delimited text file has a separator. It starts at column 0, but a sheet may have a margin on the left.
        is_delimited_text = bool(self.table.separator)
        first_column = 0 if is_delimited_text else self.indexes_with_header[0]
        public_indexes = [index for index in self.other_indexes if index >= first_column]
        return public_indexes[:2]

    def title(self, index: int) -> str:
        return self.table.header[index].strip()

    def keeps(self, cells: Cells) -> bool:
        """Return True if the row is as wide as the header, and the --where-public filter can read it and keeps it."""
        if len(cells) != self.width or not self.columns.filters:
            # With no filter to apply, the width alone decides.
            return len(cells) == self.width
        try:
            return self.filter.keeps([cells[index] for index in self.columns.filters])
        except BadCell:
            return False

    @cached_property
    def readers(self) -> list[CellReader]:
        """A lenient cell reader for each measure, for the checks that look for headers, notes and totals.

        To those checks, text that has no code may be a title or a note, and any number may be a total. So these readers
        ignore --code-other, and accept numbers outside the bounds.
        """
        measures = (
            replace(measure, code_other=None, clamp=True, replaced_codes=()) for measure in self.request.measures
        )
        return [CellReader(measure, self.request, self.table.separator) for measure in measures]

    def number(self, cells: Cells, measure: int) -> float | None:
        """Return a measure's value in this row, or None if it is missing or bad: the row may be a note or a header."""
        try:
            return (
                self.readers[measure].number(cells[self.columns.values[measure]], 0)
                if len(cells) == self.width
                else None
            )
        except BadCell:
            return None

    def amount(self, cells: Cells, measure: int) -> float | None:
        """Return a measure's value in this row if it could be a total, else None. A scored answer never is a total."""
        return None if self.request.measures[measure].score else self.number(cells, measure)

    def first_number(self, cells: Cells) -> float | None:
        """Return the row's value for the first measure that has a readable one, or None."""
        numbers = (self.number(cells, measure) for measure in range(len(self.readers)))
        return next((number for number in numbers if number is not None), None)

    def is_huge(self, cells: Cells) -> bool:
        """Return True if one of the row's values is over twice as far from 0 as either bound, as a total may be."""
        return any(abs(self.amount(cells, measure) or 0) > huge for measure, huge in enumerate(self.huge))
