"""Recipes, which say how a table or a comparison was made, so that it can be made again and checked.

A recipe names the entries, the options and the version, and holds no path or login. It is written as the query of a
URL, which needs no further quoting in Markdown, HTML, CSV or JSON.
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
# The options that a recipe stores. The others only pick entries, and the recipe names those entries itself.
_OPTIONS = ("by", "column", "average", "title")
# The options that a recipe also stores if dates were asked for, since the table then names the periods that it lacks.
_DATES = ("job", "since", "until")
MARK = "dp-ledger recipe "


@functools.cache
def this_version() -> str:
    from importlib.metadata import version

    return version("dp-ledger")


class Ingredient(NamedTuple):
    """One of the ledger entries that a table or a comparison was made from."""

    receipt: Receipt
    # What followed the "/" in the reference, such as "sex=F", or None for the whole entry.
    group: str | None
    # True if the entry was already withdrawn when the table was made.
    is_withdrawn: bool
    # True if the entry was held at that time. It may have been settled since.
    is_held: bool

    def after(self, name: object) -> str:
        """Return a reference that starts with `name` (the entry's id or receipt), followed by "/GROUP" if any."""
        return str(name) if self.group is None else f"{name}/{self.group}"


@dataclass(frozen=True)
class Recipe:
    """How a table or a comparison was made: the version of dp-ledger, the command, the entries and the options."""

    version: str
    command: str
    ingredients: Sequence[Ingredient]
    request: TableRequest | CompareRequest

    @classmethod
    def of(cls, selections: Sequence[Selection], request: TableRequest | CompareRequest) -> Self:
        """Return the recipe for the result that this version makes from these selections and options."""
        ingredients = [
            Ingredient(
                Receipt(selection.entry.receipt),
                selection.asked,
                is_withdrawn=bool(selection.entry.withdrawn_by),
                is_held=selection.entry.is_held,
            )
            for selection in selections
        ]
        return cls(this_version(), "table" if isinstance(request, TableRequest) else "compare", ingredients, request)

    @classmethod
    def parse(cls, text: str) -> Self:
        """Return the recipe that `text` spells out, as in "dp-ledger recipe version=0.5.0&command=table&entry=...".

        Raise KeyError, ValueError or InvalidOption if it is malformed, or has anything but a version, a command,
        entries and that command's options.
        """
        fields: dict[str, Any] = parse_qs(text.removeprefix(MARK), strict_parsing=True)
        version, [command], withdrawn = version_of(text), fields.pop("command"), withdrawn_in(text)
        ingredients = []
        for reference in fields.pop("entry"):
            receipt_text, slash, group = reference.partition("/")
            receipt = Receipt.parse(receipt_text)
            ingredients.append(
                Ingredient(
                    receipt,
                    group if slash else None,
                    is_withdrawn=str(receipt.id) in withdrawn,
                    is_held=str(receipt.id) in fields.get("held", ()),
                )
            )
        unknown_fields = fields.keys() - {"version", "withdrawn", "held", *_OPTIONS, *_DATES}
        has_too_many_sides = command == "compare" and len(ingredients) > 2
        if unknown_fields or not version or has_too_many_sides:
            raise ValueError("This is not a recipe.")
        title = fields["title"][0] if "title" in fields else None
        options = {"by": fields.get("by"), "column": fields.get("column"), "title": title}
        options |= {name: fields[name][0] for name in _DATES if name in fields}
        if "average" in fields:
            options["average"] = True
        return cls(version, command, ingredients, _REQUESTS[command].parse(options))

    @property
    def _options(self) -> list[tuple[str, str | bool]]:
        """The options that were set, as (name, value) pairs. A repeated option, such as `by`, has a pair per value."""
        pairs: list[tuple[str, str | bool]] = []
        for name in _OPTIONS:
            if value := getattr(self.request, name, None):
                items = value if type(value) is tuple else [value]
                pairs += [(name, item) for item in items]
        return pairs

    @property
    def _dates(self) -> list[tuple[str, str]]:
        """The job and the dates that a table was asked for, as (name, value) pairs, or none if it had no dates."""
        if not isinstance(self.request, TableRequest) or not self.request.window:
            return []
        since, until = (period.label if period else None for period in (self.request.since, self.request.until))
        return [(name, value) for name, value in zip(_DATES, (self.request.job, since, until), strict=True) if value]

    def __str__(self) -> str:
        """Return the recipe as it is published: a fixed prefix, and then its fields as the query of a URL."""
        entries = [("entry", item.after(item.receipt)) for item in self.ingredients]
        withdrawn = [("withdrawn", item.receipt.id) for item in self.ingredients if item.is_withdrawn]
        held = [("held", item.receipt.id) for item in self.ingredients if item.is_held]
        fields = [("version", self.version), ("command", self.command), *entries, *withdrawn, *held]
        return MARK + urlencode([*fields, *self._options, *self._dates], safe=":/")

    @property
    def command_line(self) -> str:
        """The shell command that gives the same figures, such as "dp-ledger table 7 --by site"."""
        words = ["dp-ledger", self.command, *(item.after(item.receipt.id) for item in self.ingredients)]
        for name, value in self._options:
            words += [f"--{name}", value] if isinstance(value, str) else [f"--{name}"]
        return shlex.join(words)


def version_of(text: str) -> str | None:
    """Return the version that a recipe names, or None. It comes first, so that any version's recipe can be read."""
    match = re.match(rf"{MARK}version=([0-9][0-9a-z.]{{0,39}})&", text)
    return match[1] if match else None


def withdrawn_in(text: str) -> set[str]:
    """Return the ids of the entries that a recipe says were withdrawn, even if another version wrote the rest of it."""
    return set(parse_qs(text.removeprefix(MARK)).get("withdrawn", ()))
