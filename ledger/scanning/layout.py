"""A request laid over a table: where its columns are, and what the scan and the checks ask of a row."""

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
    def __init__(self, table: SourceTable, request: ReleaseRequest, titled_ids: Sequence[int] = ()) -> None:
        self.table, self.request = table, request
        self.columns = request.resolve_columns(table.index)
        # The columns of ids: the one that the request names, or else those that their titles give away.
        self.id_indexes = list(titled_ids) if self.columns.person is None else [self.columns.person]
        self.filter = RowFilter(self.columns.filters.values())
        self.width = len(table.header)
        self.titled = [index for index, title in enumerate(table.header) if title.strip()]
        # To every check on rows, a private label is a value that may be blank. Or it could change the exact size.
        self.protected_indexes = {*self.columns.values, self.columns.private}
        self.other_indexes = [index for index in range(self.width) if index not in self.protected_indexes]
        # For each column of groups, what turns a cell into its label.
        self.label_rules: list[Callable[[Any], str]] = [of_group] * len(request.group_columns)
        self.label_rules += [Listed(request.private.labels).index_of] if request.private else []
        # For each measure, a value of more than this size is likelier a sum than a person's own.
        self.huge = [2 * float(measure.bounds.size) for measure in request.measures]
        # If a stated size matches, each row is taken for a person. If it does not, the table is refused anyway.
        self.checks_each_row = table.free_form and request.group_size == "auto"

    @cached_property
    def label_indexes(self) -> list[int]:
        """Where a total's label stands in a row that starts with a filled cell. A later column may be a category."""
        start = 0 if self.table.separator else self.titled[0]
        return [index for index in self.other_indexes if index >= start][:2]

    def title(self, index: int) -> str:
        return self.table.header[index].strip()

    def keeps(self, cells: Cells) -> bool:
        """False for a row that --where-public leaves out, or cannot judge."""
        if len(cells) != self.width or not self.columns.filters:
            return len(cells) == self.width
        try:
            return self.filter.keeps([cells[index] for index in self.columns.filters])
        except BadCell:
            return False

    @cached_property
    def readers(self) -> list[CellReader]:
        """For the checks. To them, text that has no code may be a title or a note, and any number may be a total."""
        measures = (
            replace(measure, code_other=None, clamp=True, replaced_codes=()) for measure in self.request.measures
        )
        return [CellReader(measure, self.request, self.table.separator) for measure in measures]

    def number(self, cells: Cells, measure: int) -> float | None:
        """For the checks: one of a row's values, or None if it has none that can be read."""
        try:
            return (
                self.readers[measure].number(cells[self.columns.values[measure]], 0)
                if len(cells) == self.width
                else None
            )
        except BadCell:
            return None

    def amount(self, cells: Cells, measure: int) -> float | None:
        """For the checks that look for totals. A number that has a score is an answer, and never a total."""
        return None if self.request.measures[measure].score else self.number(cells, measure)

    def first_number(self, cells: Cells) -> float | None:
        numbers = (self.number(cells, measure) for measure in range(len(self.readers)))
        return next((number for number in numbers if number is not None), None)

    def is_huge(self, cells: Cells) -> bool:
        return any(abs(self.amount(cells, measure) or 0) > huge for measure, huge in enumerate(self.huge))
