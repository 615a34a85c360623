"""The header of a sheet, in which merged titles can take up several rows and columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from ledger import limits
from ledger.sources import header, unmarked
from ledger.sources.header import Candidate
from ledger.sources.table import as_text
from ledger.sources.titles import names_a_person
from ledger.sources.workbooks.sheets import Area, Sheet
from ledger.values.names import column_key


@dataclass(frozen=True)
class Title:
    """A cell with text near the top of a sheet, and the area that it takes up."""

    text: str
    area: Area

    @property
    def is_wide(self) -> bool:
        return self.area.last_column > self.area.first_column


def find(sheet: Sheet, name: str, column: str) -> Candidate:
    """Return the first header row that names `column`, as it is stored. Its merges are not yet applied."""
    rows = _top_rows(sheet)
    return header.find(name, ({"": Candidate.of_sheet(number, cells)} for number, cells in rows.items()), column)


def _top_rows(sheet: Sheet) -> dict[int, list[str]]:
    """Return the texts of the rows that may be a header, by row number. Empty rows between them are included."""
    top = dict(takewhile(lambda row: row[0] <= limits.MAX_HEADER_ROW, sheet.top()))
    return {number: list(map(as_text, top.get(number, ()))) for number in range(1, max(top, default=0) + 1)}


class Top:
    """The first rows of a sheet, with their merges."""

    def __init__(self, sheet: Sheet, merged: Sequence[Area]) -> None:
        self._rows = _top_rows(sheet)
        self._merged = [area for area in merged if area.first_row in self._rows]

    def _titles_in(self, row: int) -> list[Title]:
        """Return the texts that a row shows, including those that are merged down into it."""
        merged = [area for area in self._merged if area.first_row <= row <= area.last_row]
        cells = self._rows.get(row, [])
        covered = {column for area in merged for column in range(len(cells))[area.first_column : area.last_column + 1]}
        single = [Area(row, row, column, column) for column in range(len(cells)) if column not in covered]
        return [Title(text, area) for area in (*merged, *single) if (text := self._text_of(area))]

    def _text_of(self, area: Area) -> str:
        cells = self._rows[area.first_row]
        return cells[area.first_column] if area.first_column < len(cells) else ""

    def find_unmarked(self, name: str) -> Candidate:
        """Return the last row of the header, when no column is named to mark it."""

        def candidates() -> Iterator[dict[str, Candidate]]:
            for row in self._rows:
                titles = self._titles_in(row)
                others = [title for title in titles if title.area.last_row == row]
                # The upper row of a header has titles that go on below it, and others that stand over several columns.
                is_upper_row = len(others) < len(titles) and all(title.is_wide for title in others)
                yield {"": Candidate.of_sheet(row, [] if is_upper_row else texts_of(titles))}

        return unmarked.find(name, candidates())

    def last_row(self, marked: Candidate, column: str) -> int:
        """Return the row in which the header ends: the last one that the title of `column` takes up.

        No other merge extends the header, since a note beside the table may reach down past the first people.
        """
        key = column_key(column)
        marking = (title for title in self._titles_in(marked.line) if column_key(title.text) == key)
        return max((title.area.last_row for title in marking), default=marked.line)

    def titles(self, rows: range, named: Sequence[str]) -> list[Title]:
        """Return one title for each column that has any in these header rows.

        Of the titles above one another, take the one that is `named`, or else one that marks ids, or else the lowest.
        """
        keys = set(map(column_key, named))

        def rank(title: Title) -> tuple[bool, bool, int]:
            return column_key(title.text) in keys, names_a_person(title.text) and not title.is_wide, title.area.last_row

        every_title = (title for row in rows[: limits.MAX_HEADER_ROW] for title in self._titles_in(row))
        return list({title.area.first_column: title for title in sorted(every_title, key=rank)}.values())


def texts_of(titles: Sequence[Title], least_width: int = 0) -> list[str]:
    """Return the titles as a row of cells. A title that is merged across columns stands in the first of them."""
    by_column = {title.area.first_column: title.text for title in titles}
    return [by_column.get(column, "") for column in range(max(least_width, max(by_column, default=-1) + 1))]
