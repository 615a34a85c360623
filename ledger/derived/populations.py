"""The people whom a mean describes: one of an entry's groups, several groups together (a margin), or everyone."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from ledger.derived.selections import Selection
from ledger.model.groups import BLANK, EVERYONE, OTHER, Label, Membership


class Population(NamedTuple):
    """The people in one or more of an entry's groups. A table has one mean for each population and topic."""

    name: str | None
    # Populations of two entries have equal keys if they are defined alike. Everyone's key is empty.
    key: frozenset[Hashable]
    group_indexes: Sequence[int]
    # The number of people, or None if it is not public.
    size: int | None


def populations_of(selection: Selection, by: Sequence[str] | None, *, with_groups: bool) -> list[Population]:
    """Return a population for each label in the columns `by`, and last, one for everyone who was selected.

    Without `by`, there is one for each group if `with_groups` asks for that, unless only one group was selected.
    """
    group_indexes = list(selection.memberships)
    by_label = _by_label(selection, by) if by or (with_groups and not selection.is_one_group) else []
    name = selection.label or (EVERYONE if by_label else None)
    # An entry with no groups counts as one group, with the index 0.
    everyone = Population(
        name, key=frozenset(), group_indexes=group_indexes or [0], size=selection.size_of(group_indexes)
    )
    return [*by_label, everyone]


def _by_label(selection: Selection, by: Sequence[str] | None) -> list[Population]:
    """Return a population for each combination of labels in the columns `by`, or else in every label column.

    For example, if an entry has groups by site and sex, by=["site"] joins each site's groups into one population. Two
    spellings of one label are joined too. The pool (small groups released as one) has no public labels, so it stays
    apart as OTHER, unless only the private label is asked for.
    """
    columns = selection.label_columns(by) if by else selection.every_label_column
    private = selection.entry.by_private
    memberships = selection.memberships
    is_by_private_alone = private is not None and columns == [private.column]

    def chosen_labels(membership: Membership) -> list[Label]:
        return [label for column in columns for label in membership.labels if label.column == column]

    def is_pool(membership: Membership) -> bool:
        """Return True for the pool, except in means by the private label alone, where it joins the other groups."""
        return membership.is_pool and not is_by_private_alone

    def key_of(membership: Membership) -> frozenset[Hashable]:
        """Return a key that is equal for groups of one population, in this entry or in another.

        The catch-all is everyone whose private label is not listed, so the list is part of its key.
        """
        key: set[Hashable] = {label.key for label in chosen_labels(membership)}
        if is_pool(membership):  # Two entries' pools are never known to hold the same groups.
            key.add(selection.entry.id)
        if membership.is_catch_all and private and private.column in columns:
            key.add(selection.listed_labels)
        return frozenset(key)

    def name_of(membership: Membership) -> str:
        """Return the name to print, such as "Lyon / F". In the pool's name, OTHER takes the place of "Lyon"."""
        texts = [label.text for label in chosen_labels(membership)]
        if is_pool(membership):  # OTHER stands once, in the place of the public labels that the pool lacks.
            is_private_first = private is not None and len(columns) > 1 and columns[0] == private.column
            texts.insert(1 if is_private_first else 0, OTHER)
        return " / ".join(texts) or BLANK

    def order_of(membership: Membership) -> tuple[Hashable, ...]:
        """Return a sort key that puts the pool last, and keeps private labels in the order of their list."""
        order = (
            private.labels.index(label.text) if private and label.column == private.column else label.key
            for label in chosen_labels(membership)
        )
        return is_pool(membership), *order

    indexes_by_key = defaultdict(list)
    for index, membership in memberships.items():
        indexes_by_key[key_of(membership)].append(index)
    populations = [
        Population(name_of(memberships[group_indexes[0]]), key, group_indexes, selection.size_of(group_indexes))
        for key, group_indexes in indexes_by_key.items()
    ]
    if by:
        populations.sort(key=lambda population: order_of(memberships[population.group_indexes[0]]))
    return populations
