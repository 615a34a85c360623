"""Finds the source columns that an entry protects with noise, and those by which it publishes exact counts."""

from typing import NamedTuple

from ledger.model.entries import Json
from ledger.model.filters import from_sentence
from ledger.model.formats import canonical, digest


class Use(NamedTuple):
    """A way in which entries on one roster use their source's columns. Names are spelled as in the entries."""

    roster_key: str
    protected: tuple[str, ...]
    # The columns of public groups and filters, by which exact counts are published.
    labels: tuple[str, ...]


def key_of(content: Json) -> str:
    """Return a short hash of the source columns that an entry uses, or "" if it uses none.

    `content` is the entry's hashed fields. Migration 0004 stores the result and `audit verify` expects it, so it must
    never change for an entry of a released format.
    """
    columns = columns_of(content)
    return digest(canonical(columns))[:16] if any(columns) else ""


def columns_of(content: Json) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the names of the columns that an entry protects with noise, and of those that it treats as public.

    `content` is the entry's hashed fields. The public columns are those of its public groups and filters. For example,
    mean salary by department for one site gives `(("salary",), ("department", "site"))`. A column that is grouped by
    privately (`by_private`) counts as protected.
    """
    columns = content.get("columns") or [content]
    protected = {
        measure["column"] for measure in measures_of(content) if measure.get("column") and content.get("epsilon")
    }
    # `by_public` joins its columns with " / ", which a name may hold too. Each group lists them separately.
    labels = {name for group in columns[0].get("groups") or () for name in group.get("labels", ())}
    if private := content.get("by_private"):
        protected.add(private["column"])
        labels.remove(private["column"])
    if content.get("format") == 1 and content.get("by_public"):  # Format 1 allowed only one column.
        labels.add(content["by_public"])
    return tuple(sorted(protected)), tuple(sorted(labels | _filter_columns(content)))


def measures_of(content: Json) -> list[Json]:
    """Return each measure that an entry read. A theme that was drawn as one column gives the measures that it pools."""
    return [measure for column in content.get("columns") or [content] for measure in column.get("measures") or [column]]


def _filter_columns(content: Json) -> set[str]:
    """Return the names of the columns that an entry filters on.

    An entry with no `filters` field may describe its filters in the sentence `where_public`, which is then parsed.
    """
    if "filters" in content:
        return {filter["column"] for filter in content["filters"]}
    if not (sentence := content.get("where_public")):
        return set()
    return {filter.column for filter in from_sentence(sentence, content["assumptions"])}
