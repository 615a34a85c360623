"""Results that a notebook shows as a table, and that can become a data frame."""

import html
from abc import ABC, abstractmethod
from typing import Any

from ledger.errors import LedgerError


class Tabular(ABC):
    """A base class for results that can be shown as a table. A subclass supplies the rows."""

    @abstractmethod
    def as_rows(self) -> list[dict[str, Any]]: ...

    def to_frame(self) -> Any:
        """Return the rows as a pandas DataFrame."""
        try:
            import pandas
        except ModuleNotFoundError:
            raise LedgerError("to_frame() needs pandas. Run: pip install pandas") from None
        return pandas.DataFrame(self.as_rows())

    def _repr_html_(self) -> str | None:
        return _as_html(repr(self), self.as_rows())


def _as_html(caption: str, rows: list[dict[str, Any]]) -> str:
    """Return the caption and the rows as an HTML table, with all text escaped.

    Every key of any row becomes a column. The caption is a repr, so its angle brackets are removed.
    """
    columns = list({name: None for row in rows for name in row})

    def as_text(value: Any) -> str:
        if value is None:
            return ""
        return f"{value:,.7g}" if isinstance(value, float) else str(value)

    def line(tag: str, values: list[Any]) -> str:
        """Return one table row of `tag` cells. None is left blank, and floats get seven significant digits."""
        return "<tr>" + "".join(f"<{tag}>{html.escape(as_text(value))}</{tag}>" for value in values) + "</tr>"

    body = "".join(line("td", [row.get(name) for name in columns]) for row in rows)
    return f"<p>{html.escape(caption.strip('<>'))}</p><table>{line('th', columns)}{body}</table>"
