"""What a table or a comparison has to show, in whichever form it is shown."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

from ledger.derived.selections import Selection
from ledger.derived.tables import TableLine
from ledger.model.entries import Json, Record, Release
from ledger.model.queries import CompareRequest, TableRequest
from ledger.publish import dots, table_words, trends
from ledger.publish.recipes import Recipe
from ledger.render.shared.blocks import Block
from ledger.values.tabular import Tabular


class Content(Tabular):
    """The title, figures, notes and recipe of a table or a comparison."""

    selections: Sequence[Selection]
    request: TableRequest | CompareRequest
    # A phrase that says what all the figures are, such as "Mean of salary".
    description: str
    # Every line of means that it draws on.
    lines: Sequence[TableLine]
    # A sentence that names the field which stands for the printed marks in CSV and JSON.
    signs_in_data: ClassVar[str]

    @property
    def entries(self) -> list[Release | Record]:
        """The ledger entries that the figures come from, each listed once."""
        return table_words.entries_of(self.selections)

    @property
    def receipts(self) -> list[str]:
        """The receipt (ID:HASH) of each entry, with which a reader can check the figures against the ledger."""
        return [str(entry.receipt) for entry in self.entries]

    @cached_property
    def recipe(self) -> Recipe:
        """The entries, options and version from which this result can be made again."""
        return Recipe.of(self.selections, self.request)

    @property
    def title(self) -> str:
        """The title that was asked for, or else a description of the figures."""
        return self.request.title or self.description

    @property
    def subtitle(self) -> str:
        """The description of the figures if another title took its place, and otherwise an empty string."""
        return "" if self.title == self.description else self.description

    @property
    def marks_key(self) -> list[str]:
        """The text that explains the marks for above and below everyone, or an empty list if no figure has one."""
        return table_words.marks_key(self.lines)

    @property
    def introduction(self) -> list[str]:
        """The sentences that a reader needs before the figures."""
        return self.marks_key

    @property
    def data_key(self) -> str:
        """The explanation of the marks and any coded scales for CSV and JSON, which have fields in place of signs."""
        return " ".join([self.signs_in_data, *self.marks_key, *table_words.keys(self.lines)])

    @property
    def notes(self) -> list[str]:
        """The paragraphs below the figures: the keys to any coded scales, and then the footnote."""
        return [*table_words.keys(self.lines), self.footnote]

    @property
    @abstractmethod
    def footnote(self) -> str:
        """The paragraph that explains the noise, its privacy cost and anything else that a reader must know."""

    @abstractmethod
    def blocks(self) -> list[Block]:
        """Return the figures laid out as tables of cells, ready for text, Markdown or HTML."""

    @abstractmethod
    def panels(self) -> list[dots.Panel]:
        """Return the panels of a chart of dots and intervals, or an empty list if a chart would not help."""

    def trend(self) -> trends.Trend | None:
        """Return a chart of the figures by period, or None if they do not form a series in time."""
        return None

    @abstractmethod
    def csv_rows(self) -> list[Json]:
        """Return the CSV's rows, with the digits that are printed. Keys are in column order, and new ones go last."""

    @abstractmethod
    def json_fields(self) -> Json:
        """Return the fields of the JSON form, except for the key, the recipe and the checksum."""
