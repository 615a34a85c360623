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
    # What all its figures are.
    description: str
    # Every line of means that it draws on.
    lines: Sequence[TableLine]
    signs_in_data: ClassVar[str]

    @property
    def entries(self) -> list[Release | Record]:
        return table_words.entries_of(self.selections)

    @property
    def receipts(self) -> list[str]:
        return [str(entry.receipt) for entry in self.entries]

    @cached_property
    def recipe(self) -> Recipe:
        return Recipe.of(self.selections, self.request)

    @property
    def title(self) -> str:
        return self.request.title or self.description

    @property
    def subtitle(self) -> str:
        return "" if self.title == self.description else self.description

    @property
    def marks_key(self) -> list[str]:
        """What a reader needs to know before the figures."""
        return table_words.marks_key(self.lines)

    @property
    def data_key(self) -> str:
        """For CSV and JSON, which have fields in place of signs."""
        return " ".join([self.signs_in_data, *self.marks_key, *table_words.keys(self.lines)])

    @property
    def notes(self) -> list[str]:
        return [*table_words.keys(self.lines), self.footnote]

    @property
    @abstractmethod
    def footnote(self) -> str: ...

    @abstractmethod
    def blocks(self) -> list[Block]: ...

    @abstractmethod
    def panels(self) -> list[dots.Panel]: ...

    def trend(self) -> trends.Trend | None:
        return None

    @abstractmethod
    def csv_rows(self) -> list[Json]:
        """With the digits that are shown. The keys are in the order of the CSV's columns, and new ones go last."""

    @abstractmethod
    def json_fields(self) -> Json: ...
