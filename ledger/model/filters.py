"""The filters of --where-public, and the sentences in which an entry states them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

_ASSUMPTION = re.compile(r'Only rows whose "(.*?)" is "(.*)" are used\. ', re.DOTALL)


@dataclass(frozen=True)
class Filter:
    """A filter that keeps the rows whose public `column` has one of these labels."""

    column: str
    labels: tuple[str, ...]


def as_sentence(filters: Iterable[Filter]) -> str:
    """Return the filters as people read them, such as "site=Lyon or Leeds and grade=3"."""
    return " and ".join(f"{filter.column}={' or '.join(filter.labels)}" for filter in filters)


def from_sentence(sentence: str, assumptions: Iterable[str]) -> tuple[Filter, ...]:
    """Return the filters of an entry from before format 4, which stored them only in words.

    The sentence alone cannot be split, since a label may be "Research and Development". In formats 2 and 3, each filter
    also has an assumption, which puts its column and its labels in quotes. Format 1 allowed one column and one label.
    Ledgers store a hash of the columns that this returns (store/column_uses.py), so those must never change.
    """
    first_column, _, rest = sentence.partition("=")
    labels_by_column = {}
    for assumption in assumptions:
        if match := _ASSUMPTION.match(assumption):
            column, quoted_labels = match.groups()
            labels_by_column[column] = tuple(quoted_labels.split('" or "'))
    later_columns = [column for column in labels_by_column if column != first_column and f" and {column}=" in sentence]
    return tuple(Filter(column, labels_by_column.get(column, (rest,))) for column in [first_column, *later_columns])
