"""Which columns the entries so far have protected, and by which they have published exact counts."""

from typing import NamedTuple

from ledger.model.entries import Json
from ledger.model.filters import from_sentence
from ledger.model.formats import canonical, digest


class Use(NamedTuple):
    """What some entries on one roster have in common, as they spell it."""

    roster_key: str
    protected: tuple[str, ...]
    labels: tuple[str, ...]


def key_of(content: Json) -> str:
    """A short hash of the columns that an entry uses, or "" if it uses none.

    Migration 0004 stores it and `audit verify` expects it, so it must never change for an entry of a released format.
    """
    columns = columns_of(content)
    return digest(canonical(columns))[:16] if any(columns) else ""


def columns_of(content: Json) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The columns that an entry protects with noise, and those of its groups and filters."""
    columns = content.get("columns") or [content]
    protected = {column["column"] for column in columns if column.get("column") and content.get("epsilon")}
    # `by_public` joins its columns with " / ", which a name may hold too. Each group has them apart.
    labels = {name for group in columns[0].get("groups") or () for name in group.get("labels", ())}
    if private := content.get("by_private"):
        protected.add(private["column"])
        labels.remove(private["column"])
    if content.get("format") == 1 and content.get("by_public"):  # Format 1 allowed only one column.
        labels.add(content["by_public"])
    return tuple(sorted(protected)), tuple(sorted(labels | _filter_columns(content)))


def _filter_columns(content: Json) -> set[str]:
    if "filters" in content:
        return {filter["column"] for filter in content["filters"]}
    if not (sentence := content.get("where_public")):
        return set()
    return {filter.column for filter in from_sentence(sentence, content["assumptions"])}
