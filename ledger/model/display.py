"""How an entry or an outcome shows itself at a Python prompt and in a notebook.

Python asks an object for its own display, but the words for it belong to render/, which is above this package. So
`ledger.api` hands those functions to `use`. The command line never asks for a display, and so need not load them.
"""

from collections.abc import Callable
from typing import Any, NamedTuple


class Display(NamedTuple):
    """The functions that show an entry or an outcome. `as_rows` is only for entries that have no figures."""

    as_text: Callable[[Any], str]
    # None tells a notebook to show the text.
    as_html: Callable[[Any], str | None]
    as_rows: Callable[[Any], list[dict[str, Any]]]


current = Display(
    as_text=lambda entry: f"<{entry.kind} {entry.id} on {entry.roster!r}>",
    as_html=lambda entry: None,
    as_rows=lambda entry: [entry.to_json()],
)


def use(display: Display) -> None:
    """Show entries and outcomes with these functions from now on."""
    global current
    current = display
