"""A reader's copy of a published file: its recipe, whether it matches its checksum, and how it is compared."""

from abc import ABC, abstractmethod

from ledger.publish import checksums, forms, html_page, sheets
from ledger.publish.page_tokens import tokens_of
from ledger.publish.result import Publication
from ledger.verify import workbook_files


class Copy(ABC):
    """A published file in one of its forms."""

    # All of its text, in which to look for receipts.
    text: str
    # The line that says how it was made, or None if it has none.
    recipe: str | None
    # Sentences that tell a reader what is not compared in this form of file.
    caveat = ""

    @abstractmethod
    def is_broken(self) -> bool:
        """Return True if it does not match its own checksum."""

    @abstractmethod
    def matches(self, publication: Publication) -> bool:
        """Return True if it shows what the publication shows in the same form."""


def of(content: str | bytes) -> Copy:
    """Return the right kind of Copy for a text or a workbook's bytes. Raise CannotBeChecked for some workbooks."""
    if isinstance(content, bytes):
        return Workbook(content)
    if not content.lstrip().startswith("<"):
        return Text(content)
    return Page(content) if html_page.recipe_in(content) else EarlierPage(content)


class Text(Copy):
    """JSON, Markdown, CSV or any other text."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._content = checksums.content_of(text)
        self.recipe = checksums.recipe_in(self._content)

    def is_broken(self) -> bool:
        return checksums.is_broken(self._content)

    def matches(self, publication: Publication) -> bool:
        """Return True if the text equals the publication written in the same form: JSON, Markdown or else CSV."""
        if not isinstance(self._content, str):  # JSON was parsed, and any other text was kept as a string.
            return checksums.essence(self._content) == checksums.essence(publication.to_json())
        is_markdown = self.text.lstrip().startswith("*")  # A Markdown table opens with its **title**.
        lines = forms.as_markdown(publication) if is_markdown else forms.as_csv(publication)
        return checksums.essence(self.text) == checksums.essence("\n".join(lines))


class EarlierPage(Text):
    """An HTML page with no recipe in its body. 0.4.0 ended a page with its recipe and checksum in comments."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        if f"<!-- {self.recipe} -->" not in text:
            self.recipe = None

    def matches(self, publication: Publication) -> bool:
        return False  # This version cannot write a page in that form.


class Page(Copy):
    """An HTML page, which a browser may have saved again. Its style is compared too, since it can hide a figure."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.recipe = html_page.recipe_in(text)
        self._tokens = tokens_of(text)

    def is_broken(self) -> bool:
        return self._tokens is None or html_page.is_broken(self._tokens)

    def matches(self, publication: Publication) -> bool:
        page = publication.to_html()
        return self.text.rstrip("\n") == page.rstrip("\n") or self._tokens == tokens_of(page)


class Workbook(Copy):
    """An xlsx workbook, which a spreadsheet may have saved again."""

    caveat = (
        "Every cell's value and number format were compared. Appearance, such as fonts and colours, is not checked. "
    )

    def __init__(self, data: bytes) -> None:
        self._sheets = workbook_files.read(data)
        cells = (cell for sheet in self._sheets for row in sheet.rows for cell in row if cell)
        self.text = "\n".join(dict.fromkeys(cell.value for cell in cells if isinstance(cell.value, str)))
        self.recipe = "".join(self._notes_beside(sheets.RECIPE)) or None

    def _notes_beside(self, label: str) -> list[str]:
        """Return the texts that stand beside a label on the sheet of notes."""
        rows = (row for sheet in self._sheets if sheet.name == sheets.NOTES for row in sheet.rows)
        return [str(row[1].value) for row in rows if _starts_with(row, label) and len(row) > 1 and row[1]]

    def is_broken(self) -> bool:
        without_checksum = [
            sheet._replace(rows=[[] if _starts_with(row, sheets.CHECKSUM) else row for row in sheet.rows])
            if sheet.name == sheets.NOTES
            else sheet
            for sheet in self._sheets
        ]
        return self.recipe is not None and self._notes_beside(sheets.CHECKSUM) != [sheets.checksum_of(without_checksum)]

    def matches(self, publication: Publication) -> bool:
        return sheets.checked_parts(self._sheets) == sheets.checked_parts(sheets.of(publication))


def _starts_with(row: sheets.Row, label: str) -> bool:
    return len(row) > 0 and row[0] is not None and row[0].value == label
