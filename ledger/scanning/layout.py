"""A request laid over a table: where its columns are, and what every route and check asks of a row."""

from dataclasses import replace
from functools import cached_property

from ledger.model.requests import ReleaseRequest
from ledger.privacy.grid import Grid
from ledger.scanning.causes import BadCell
from ledger.scanning.cells import CellReader
from ledger.scanning.labels import Filter
from ledger.sources.table import Cells, Table


class Layout:
    def __init__(self, table: Table, request: ReleaseRequest) -> None:
        self.table, self.request = table, request
        self.columns = request.resolve_columns(table.index)
        self.filter = Filter(self.columns.filters.values())
        self.grid = Grid(request.bounds)
        # A value of more than this size is likelier a sum than a person's own.
        self.huge = 2 * float(request.bounds.size)
        self.width = len(table.header)
        self.titled = [place for place, title in enumerate(table.header) if title.strip()]
        # If a stated size matches, each row is taken for a person. If it does not, the table is refused anyway.
        self.checks_each_row = table.free_form and request.group_size == "auto"

    def keeps(self, cells: Cells) -> bool:
        """False for a row that --where-public leaves out, or cannot judge."""
        if len(cells) != self.width or not self.columns.filters:
            return len(cells) == self.width
        try:
            return self.filter.keeps([cells[place] for place in self.columns.filters])
        except BadCell:
            return False

    def number(self, cells: Cells) -> float | None:
        """For the checks: a row's value, or None if it has none that can be read."""
        try:
            return self.reader.number(cells[self.columns.value], 0) if len(cells) == self.width else None
        except BadCell:
            return None

    @cached_property
    def reader(self) -> CellReader:
        """To the checks, text that has no code of its own may be a title or a note."""
        return CellReader(replace(self.request, code_other=None))

    def is_beyond_bounds(self, value: float | None) -> bool:
        return value is not None and not self.grid.lower <= value <= self.grid.upper
