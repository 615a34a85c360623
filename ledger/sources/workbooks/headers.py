"""The header of a sheet, in which merged titles can take up several rows and columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from ledger import limits
from ledger.errors import Named, Refusal, message
from ledger.model.requests import ReleaseRequest
from ledger.sources import header, unmarked
from ledger.sources.header import Candidate
from ledger.sources.table import as_text, is_empty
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


@dataclass(frozen=True)
class Header:
    """The titles of a table, one for each column, and the rows that they take up.

    Merged cells join the rows in `joined`. Those up to `last_row` are surely the header, since a title that the user
    named reaches that far. Later ones may be people, since a note beside the table can be merged down past them.
    `named_row` is the lowest row in which a named title starts, and `skip_after_header` counts from there.
    """

    titles: list[Title]
    joined: range
    named_row: int
    last_row: int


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
        """Return the text in the area's top left cell, which is what a merged cell shows."""
        cells = self._rows[area.first_row]
        return cells[area.first_column] if area.first_column < len(cells) else ""

    def find_unmarked(self, name: str) -> Candidate:
        """Return the last row of the header, when no column is named to mark it."""

        def candidates() -> Iterator[dict[str, Candidate]]:
            """Yield each row as a possible header. A header's upper row is given as empty, so it is not chosen."""
            for row in self._rows:
                titles = self._titles_in(row)
                others = [title for title in titles if title.area.last_row == row]
                # The upper row of a header has titles that go on below it, and others that stand over several columns.
                is_upper_row = len(others) < len(titles) and all(title.is_wide for title in others)
                yield {"": Candidate.of_sheet(row, [] if is_upper_row else texts_of(titles))}

        return unmarked.find(name, candidates())

    def _joined_to(self, row: int) -> range:
        """Return the rows that merged cells join to this one, directly or through other rows."""
        joined_to_next = {
            number for area in self._merged for number in self._rows if area.first_row <= number < area.last_row
        }
        first = last = row
        while first - 1 in joined_to_next:
            first -= 1
        while last in joined_to_next:
            last += 1
        return range(first, last + 1)

    def header_at(self, row: int, columns: Sequence[str]) -> Header:
        """Return the header that includes `row`. The order of the named `columns` makes no difference.

        The header may take up several rows that merged cells join, and ends at the lowest row that a named title
        reaches. Where a column has several titles above one another, take the one that the user named, or else one that
        suggests people's ids, or else the lowest.
        """
        joined = self._joined_to(row)
        titles = list(dict.fromkeys(title for number in joined for title in self._titles_in(number)))
        named: set[Title] = set()
        named_row = last_row = row
        for key in set(map(column_key, columns)):
            matches = [title for title in titles if column_key(title.text) == key]
            # "Pay" over "Pay" and "Bonus" names the single column.
            single = {title.area.first_column for title in matches if not title.is_wide}
            matches = [title for title in matches if not (title.is_wide and any(map(title.area.has_column, single)))]
            if matches:
                named.update(matches)
                named_row = max(named_row, matches[0].area.first_row)
                last_row = max(last_row, matches[0].area.last_row)
        titles = [title for title in titles if title.area.first_row <= last_row]
        titles.sort(key=lambda title: (title in named, names_a_person(title.text), title.area.last_row))
        by_column = {title.area.first_column: title for title in titles}
        return Header(list(by_column.values()), joined, named_row, last_row)

    def check_first_person(self, head: Header, name: str, request: ReleaseRequest) -> None:
        """Refuse a release if merged cells leave in doubt which row is the first person.

        There is doubt if `skip_after_header` could count from more than one header row, or if a row with content is
        joined to the header from below and is not skipped. A stated group size would catch a wrong guess, so nothing is
        refused then, unless a person may have several rows (`per_person`).
        """
        if request.per_person:
            remedy = message("unmerge the header's cells")
        elif isinstance(request.group_size, int):
            return
        else:
            remedy = message("state the size with {group_size=N}")
        skip = request.skip_after_header or 0
        filled = [row for row in head.joined if not is_empty(self._rows.get(row, []))]
        if skip and filled[0] < head.named_row:
            raise Refusal(
                message(
                    "{}: merged cells join the header's rows {} to {}, so it is unclear from which of them "
                    "{skip_after_header} counts. The header itself needs no skipping, so remove the option. "
                    "To leave out rows below row {}, keep it and {}.",
                    name,
                    filled[0],
                    head.last_row,
                    head.named_row,
                    remedy,
                )
            )
        below = [row for row in filled if row > head.named_row]
        if doubtful := [row for row in below[skip:] if row > head.last_row]:
            raise Refusal(
                message(
                    "{}, row {}: a merged cell joins this row to the header, so it may not be a person. "
                    "If the header ends in row {}, give {}. If this row is a person, {}.",
                    name,
                    doubtful[0],
                    doubtful[-1],
                    Named("skip_after_header", len(below)),
                    remedy,
                )
            )


def texts_of(titles: Sequence[Title], least_width: int = 0) -> list[str]:
    """Return the titles as a row of cells. A title that is merged across columns stands in the first of them."""
    by_column = {title.area.first_column: title.text for title in titles}
    return [by_column.get(column, "") for column in range(max(least_width, max(by_column, default=-1) + 1))]
