"""Who a mean is of: one of an entry's groups, a margin over several, or everyone."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from ledger.derived.selections import Selection
from ledger.model.answers import BLANK, EVERYONE, POOL
from ledger.values import names

_Key = tuple[Hashable, ...]


class Population(NamedTuple):
    """The groups at these places in an entry. Equal labels have an equal key, and everyone has ().

    The size is None where it is not public.
    """

    name: str | None
    key: _Key
    places: Sequence[int]
    size: int | None


def populations_of(selection: Selection, by: Sequence[str] | None, *, with_groups: bool) -> list[Population]:
    """A population for each label of `by`, or else perhaps for each group; and last, one for all who were selected."""
    groups = selection.groups
    labelled = _labelled(selection, by) if by or (with_groups and len(selection.places) != 1) else []
    everyone = selection.label or (EVERYONE if labelled else None)
    return [*labelled, Population(everyone, (), list(groups) or [0], selection.size_of(list(groups)))]


def _labelled(selection: Selection, by: Sequence[str] | None) -> list[Population]:
    private = selection.entry.by_private
    columns = selection.label_columns(by) if by else selection.every_label_column
    found: dict[_Key, tuple[_Key, str, list[int]]] = {}
    for place, group in selection.groups.items():
        own = group.labels or {}
        labels = {column: own[column] for column in columns if column in own}
        keys: list[Hashable] = [(names.column_key(column), names.label_key(label)) for column, label in labels.items()]
        is_pool = len(labels) < len(columns) or not labels
        # Private labels keep the order in which they were listed.
        order = (
            private.labels.index(label) if private and column == private.column else names.label_key(label)
            for column, label in labels.items()
        )
        # A pool stands once, in the place of the public labels that it lacks.
        named = {column if column in labels else None: labels.get(column, POOL) for column in columns}
        name = " / ".join(named.values() if columns else [POOL]) or BLANK
        # No two entries' pools are known to hold the same labels.
        key = (*sorted(keys, key=str), *([(POOL, selection.entry.id)] if is_pool else []))
        if private and private.column in labels and (others := selection.all_but([place])):
            key += (others,)
        found.setdefault(key, ((is_pool, *order), name, []))[2].append(place)
    in_order = sorted(found.items(), key=lambda each: each[1][0]) if by else found.items()
    return [Population(name, key, places, selection.size_of(places)) for key, (_, name, places) in in_order]
