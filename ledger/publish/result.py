"""What Python gives for a table or a comparison: its content, and the methods that write it in each form."""

from pathlib import Path

from ledger.errors import LedgerError
from ledger.model.entries import Json
from ledger.publish import forms, html_page, workbook
from ledger.publish.content import Content
from ledger.values.paths import Location


class Publication(Content):
    """A table or a comparison that can be written as JSON, HTML, Markdown or xlsx, and that a notebook can display."""

    def to_json(self) -> Json:
        """Return what the command prints with `--json`, as a dict.

        Its fields include `title`, `rows`, `footnote` and `receipts`. `recipe` and `checksum` let `dp-ledger audit
        verify` check a saved copy. For example:

            ledger.table(7).to_json()["rows"][0]["mean"]
        """
        return forms.as_json(self)

    def to_html(self) -> str:
        """Return a whole HTML page with the figures, their notes and receipts, and a chart if one suits them.

        `dp-ledger audit verify` can check the saved page against the ledger. For example:

            Path("pay.html").write_text(ledger.table(7).to_html(), encoding="utf-8")
        """
        return html_page.as_html(self)

    def to_markdown(self) -> str:
        """Return a Markdown document with the title, the figures, their notes and their receipts.

        `dp-ledger audit verify` can check the saved document against the ledger. For example:

            Path("change.md").write_text(ledger.compare(8, 7).to_markdown(), encoding="utf-8")
        """
        return "\n".join(forms.as_markdown(self))

    def to_xlsx(self, path: Location) -> None:
        """Write a workbook, whose name must end in .xlsx. This needs the "workbooks" extra.

        Its sheets have the table, a row for each figure, and the notes. `dp-ledger audit verify` can check it against
        the ledger. For example:

            ledger.table(7).to_xlsx("pay.xlsx")
        """
        try:
            workbook.write(Path(path), self)
        except OSError as error:
            raise LedgerError(f"Cannot write {path}: {error.strerror}.") from None

    def _repr_html_(self) -> str:
        """Return the HTML that a notebook displays: the title, the introduction, the figures and the notes."""
        return forms.for_notebook(self)

    def __repr__(self) -> str:
        return f"<{self.title}. {self.footnote}>"
