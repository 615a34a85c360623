"""A request laid over a table: where its columns are, and what every route and check asks of a row."""

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any

from ledger.model.requests import ReleaseRequest
from ledger.privacy.grid import Grid
from ledger.scanning.causes import BadCell
from ledger.scanning.cells import CellReader
from ledger.scanning.labels import Filter
from ledger.sources.table import Cells, Row, Table, as_text
from ledger.sources.titles import id_column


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
        ids = id_column(table.header) if checks_ids(request) else None
        self.ids = None if ids == self.columns.value else ids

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
            return self._reader.number(cells[self.columns.value], 0) if len(cells) == self.width else None
        except BadCell:
            return None

    @cached_property
    def _reader(self) -> CellReader:
        return CellReader(self.request)

    def is_beyond_bounds(self, value: float | None) -> bool:
        return value is not None and not self.grid.lower <= value <= self.grid.upper

    def id_sample(self, top: Iterable[Row]) -> set[Any]:
        """The ids of the first rows, whose repeats are counted through the whole table."""
        ids = (cells[self.ids] for _, cells in top if len(cells) == self.width) if self.ids is not None else ()
        return {each for each in map(as_id, ids) if each is not None}

    def id_key(self, id: Any, filter_cells: Sequence[Any], kept: bool) -> tuple[str, Hashable]:
        return as_text(id), None if kept else tuple(map(as_text, filter_cells))


def checks_ids(request: ReleaseRequest) -> bool:
    return request.group_size == "auto" and not request.person_column


def as_id(cell: Any) -> Any:
    """A cell as DuckDB can match it, or None if it is no id. A byte that is not text becomes "?"."""
    if isinstance(cell, str):
        return (cell if cell.isascii() else cell.encode(errors="replace").decode()).strip(" ") or None
    return cell if isinstance(cell, Hashable) and as_text(cell) else None
