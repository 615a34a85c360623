"""How a table or a comparison was made: its entries, its options and the version. It holds no path or login.

It is written as the query of a URL, which needs no further quoting in Markdown, HTML, CSV or JSON.
"""

import functools
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self
from urllib.parse import parse_qs, urlencode

from ledger.derived.selections import Selection
from ledger.model.queries import CompareRequest, TableRequest
from ledger.model.receipt import Receipt

_REQUESTS: dict[str, type[TableRequest | CompareRequest]] = {"table": TableRequest, "compare": CompareRequest}
# The other options only pick entries, and the recipe names those.
_OPTIONS = ("by", "column", "average", "title")
MARK = "dp-ledger recipe "


@functools.cache
def this_version() -> str:
    from importlib.metadata import version

    return version("dp-ledger")


class Ingredient(NamedTuple):
    """An entry, what followed the / in its reference, and whether it was already withdrawn."""

    receipt: Receipt
    group: str | None
    is_withdrawn: bool

    def after(self, name: object) -> str:
        return str(name) if self.group is None else f"{name}/{self.group}"


@dataclass(frozen=True)
class Recipe:
    version: str
    command: str
    ingredients: Sequence[Ingredient]
    request: TableRequest | CompareRequest

    @classmethod
    def of(cls, selections: Sequence[Selection], request: TableRequest | CompareRequest) -> Self:
        ingredients = [
            Ingredient(Receipt(selection.entry.receipt), selection.asked, bool(selection.entry.withdrawn_by))
            for selection in selections
        ]
        return cls(this_version(), "table" if isinstance(request, TableRequest) else "compare", ingredients, request)

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises a KeyError, a ValueError or an InvalidOption for anything but entries and the command's options."""
        fields: dict[str, Any] = parse_qs(text.removeprefix(MARK), strict_parsing=True)
        version, [command], withdrawn = version_of(text), fields.pop("command"), withdrawn_in(text)
        ingredients = []
        for reference in fields.pop("entry"):
            receipt_text, slash, group = reference.partition("/")
            receipt = Receipt.parse(receipt_text)
            ingredients.append(Ingredient(receipt, group if slash else None, str(receipt.id) in withdrawn))
        if (
            fields.keys() - {"version", "withdrawn", *_OPTIONS}
            or not version
            or (command == "compare" and len(ingredients) > 2)
        ):
            raise ValueError("This is not a recipe.")
        options = {"by": fields.get("by"), "column": fields.get("column"), "title": fields.get("title", [None])[0]}
        options |= {"average": True} if "average" in fields else {}
        return cls(version, command, ingredients, _REQUESTS[command].parse(options))

    @property
    def _options(self) -> list[tuple[str, str | bool]]:
        pairs: list[tuple[str, str | bool]] = []
        for name in _OPTIONS:
            if value := getattr(self.request, name, None):
                items = value if type(value) is tuple else [value]
                pairs += [(name, item) for item in items]
        return pairs

    def __str__(self) -> str:
        entries = [("entry", item.after(item.receipt)) for item in self.ingredients]
        withdrawn = [("withdrawn", item.receipt.id) for item in self.ingredients if item.is_withdrawn]
        fields = [("version", self.version), ("command", self.command), *entries, *withdrawn, *self._options]
        return MARK + urlencode(fields, safe=":/")

    @property
    def command_line(self) -> str:
        words = ["dp-ledger", self.command, *(item.after(item.receipt.id) for item in self.ingredients)]
        for name, value in self._options:
            words += [f"--{name}", value] if isinstance(value, str) else [f"--{name}"]
        return shlex.join(words)


def version_of(text: str) -> str | None:
    """It stands first, so that it can be read in any version's recipe."""
    match = re.match(rf"{MARK}version=([0-9][0-9a-z.]{{0,39}})&", text)
    return match[1] if match else None


def withdrawn_in(text: str) -> set[str]:
    """The ids of the entries that a recipe says were withdrawn. The rest of it may be another version's."""
    return set(parse_qs(text.removeprefix(MARK)).get("withdrawn", ()))
