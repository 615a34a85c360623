"""What a table or a comparison has to show, in whichever form it is shown."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

from ledger.derived.selections import Selection
from ledger.derived.tables import TableLine
from ledger.model.entries import Json, Record, Release
from ledger.model.queries import CompareRequest, TableRequest
from ledger.publish import dots, footnotes, scales, table_words, trends
from ledger.publish.recipes import Recipe
from ledger.render.shared.blocks import Block, Section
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
    def has_several_scales(self) -> bool:
        """True unless all the figures are on one scale. The rows then give their scales, in place of the guide."""
        return scales.range_of(self.lines) is None

    @property
    def preface(self) -> list[str]:
        """The sentences that define any names which the guide and the headings use."""
        return []

    @property
    @abstractmethod
    def guide(self) -> list[str]:
        """The sentences that say how to read the figures: their scale, and what a range, a mark and a dash mean."""

    @property
    @abstractmethod
    def cautions(self) -> list[str]:
        """The sentences that say what is left out, and which figures are not alike."""

    @property
    @abstractmethod
    def marks_key(self) -> list[str]:
        """The legend for the marks: a list of the guide's sentence about them, or an empty list if there are none."""

    @property
    @abstractmethod
    def small_print(self) -> list[str]:
        """The sentences that go below the figures. They end with the privacy cost."""

    @property
    def introduction(self) -> list[str]:
        """The sentences that a reader needs before the figures."""
        return [*self.preface, *self.guide, *self.cautions]

    @property
    def opening_paragraphs(self) -> list[str]:
        """The introduction in paragraphs, so that any cautions stand apart."""
        return [" ".join(sentences) for sentences in (self.preface, self.guide, self.cautions) if sentences]

    @property
    def notes(self) -> list[str]:
        """The paragraphs below the figures: the legends of any coded scales, and then the small print."""
        return [*footnotes.keys(self.lines), " ".join(self.small_print)]

    @property
    def footnote(self) -> str:
        """The one paragraph to publish with the rows. It explains the noise, what is left out, and the privacy cost."""
        return " ".join([*self.introduction, *self.small_print])

    @property
    def data_key(self) -> str:
        """The legend for CSV and JSON, which hold it as "key": sentences that explain the marks and the scales."""
        scale_keys = footnotes.scale_keys(self.lines) if self.has_several_scales else []
        return " ".join([self.signs_in_data, *self.marks_key, *scale_keys, *footnotes.keys(self.lines)])

    @abstractmethod
    def blocks(self) -> list[Block]:
        """Return all the figures laid out as tables of cells, ready for text, Markdown or HTML."""

    @abstractmethod
    def theme_blocks(self) -> list[Block]:
        """Return the figures of the themes alone, laid out as tables of cells. There must be themes."""

    def sections(self) -> list[Section]:
        """Return the tables to show, in order. Several themes with questions beneath them are first shown alone."""
        themes = {line.topic.key for line in self.lines if line.topic.is_theme}
        has_questions_beneath = any(line.topic.depth and not line.topic.is_theme for line in self.lines)
        if len(themes) > 1 and has_questions_beneath:
            return [Section("Themes", self.theme_blocks()), Section("In detail", self.blocks())]
        return [Section("", self.blocks())]

    @abstractmethod
    def dot_chart(self) -> dots.Chart | None:
        """Return a chart of dots and intervals, or None if a chart would not help."""

    def trend(self) -> trends.Trend | None:
        """Return a chart of the figures by period, or None if they do not form a series in time."""
        return None

    @abstractmethod
    def csv_rows(self) -> list[Json]:
        """Return the CSV's rows, with the digits that are printed. Keys are in column order, and new ones go last."""

    @abstractmethod
    def json_fields(self) -> Json:
        """Return the fields of the JSON form, except for the legend ("key"), the recipe and the checksum."""
