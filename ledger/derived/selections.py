"""Selections: the part of a ledger entry that a table or a comparison is asked to show."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from ledger.errors import Conflict, NotFound, message
from ledger.model.entries import Record, Release
from ledger.model.groups import Membership
from ledger.values import names


class Selection(NamedTuple):
    """A whole ledger entry, or only some of its groups, as picked by a reference such as 7, 7/Lyon or 7/sex=F."""

    entry: Release | Record
    # The name of the selected groups, as the entry spells it. It is None if the whole entry is selected.
    label: str | None = None
    # The indexes of the selected groups in the entry. It is empty if the whole entry is selected.
    group_indexes: tuple[int, ...] = ()
    # The label as the user typed it.
    asked: str | None = None
    # The COLUMN, if the label has the form COLUMN=VALUE.
    condition_column: str | None = None

    @property
    def name(self) -> str:
        return str(self.entry.id) if self.label is None else f"{self.entry.id}/{self.label}"

    @property
    def period(self) -> str | None:
        return self.entry.period if isinstance(self.entry, Release) else None

    @property
    def memberships(self) -> dict[int, Membership]:
        """The labels that say who is in each selected group, by the group's index in the entry."""
        memberships = self.entry.memberships
        return {index: memberships[index] for index in self.group_indexes or range(len(memberships))}

    @property
    def is_one_group(self) -> bool:
        """True if a label picked one group. An earlier entry may have stored that group under several spellings."""
        return len({self.entry.memberships[index].key for index in self.group_indexes}) == 1

    @property
    def listed_labels(self) -> frozenset[str]:
        """The entry's private labels, normalised. Anyone who has none of them is in the catch-all group, "(other)"."""
        return frozenset(map(names.label_key, self.entry.by_private.labels if self.entry.by_private else ()))

    def outside_the_catch_all(self) -> frozenset[str] | None:
        """Return the listed private labels if only the catch-all is selected, and otherwise None.

        The catch-all is everyone whose private label is not listed, so two are alike only if their lists are.
        """
        memberships = self.memberships.values()
        return self.listed_labels if memberships and all(group.is_catch_all for group in memberships) else None

    def outside_the_pool(self) -> frozenset[Hashable] | None:
        """Return the label keys of the public groups outside the pool if only the pool is selected, and otherwise None.

        The pool is the small groups that were released as one. It has no labels, so the other groups define it.
        """
        if not (self.label and all(group.is_pool for group in self.memberships.values())):
            return None
        unpooled = (group for group in self.entry.memberships if not group.is_pool)
        return frozenset(frozenset(label.key for label in group.public_labels) for group in unpooled)

    @property
    def every_label_column(self) -> list[str]:
        """The columns in which the selected groups have labels, as the entry spells them, with the private one last."""
        fullest = max((group.labels for group in self.memberships.values()), key=len, default=())
        return [label.column for label in fullest]

    def label_columns(self, asked: Sequence[str]) -> list[str]:
        """Return the `asked` label columns as the entry spells them, after checking that figures by them can be given.

        Raise NotFound for a column that the entry has no groups by. Raise Conflict if the selection includes the pool
        (small groups released as one, with no public labels) and only some of the public columns are asked for, since
        nobody can tell how the pool divides among their labels.
        """
        spellings = {names.column_key(column): column for column in self.every_label_column}
        unknown = [column for column in asked if names.column_key(column) not in spellings]
        memberships = self.memberships.values()
        # The pool has no labels, so a selection of only the pool cannot say which public columns the entry has.
        # Its unknown columns are refused below, by `_check_pool_stays_whole`.
        is_only_the_pool = bool(memberships) and all(group.is_pool for group in memberships)
        if unknown and not is_only_the_pool:
            by = f"only by {' and '.join(spellings.values())}" if spellings else "by no label"
            raise NotFound(f'Entry {self.entry.id} was released {by}, so it has no figures by "{unknown[0]}".')
        if any(group.is_pool for group in memberships):
            self._check_pool_stays_whole(asked)
        return [spellings[names.column_key(column)] for column in asked]

    def _check_pool_stays_whole(self, asked: Sequence[str]) -> None:
        """Refuse to divide the pool by a public column.

        The pool can be divided by the private label. If all the public columns are asked for, it is a group of its own.
        """
        private_key = names.column_key(self.entry.by_private.column) if self.entry.by_private else None
        asked_public = [column for column in asked if names.column_key(column) != private_key]
        public_keys = set(map(names.column_key, self.every_label_column)) - {private_key}
        asks_for_all_public = bool(public_keys) and public_keys <= set(map(names.column_key, asked))
        if asked_public and not asks_for_all_public:
            raise Conflict(
                message(
                    "Entry {} has a pool of small groups, which has no labels. So nobody can tell who in it has "
                    'which "{}". A release without {pool_below} gives every margin.',
                    self.entry.id,
                    asked_public[0],
                )
            )

    def size_of(self, group_indexes: Sequence[int]) -> int | None:
        """Return how many people are in these groups, or in the whole entry if it has no groups.

        Return None if that is not public. With private labels, only the sizes of whole public groups are.
        """
        column, private = self.entry.columns[0], self.entry.by_private
        if not column.groups:
            return column.group_size
        if not private:
            return sum(column.groups[index].group_size or 0 for index in group_indexes)
        public_groups = self.whole_public_groups(group_indexes)
        return sum(column.groups[indexes[0]].public_size or 0 for indexes in public_groups) if public_groups else None

    def whole_public_groups(self, group_indexes: Sequence[int]) -> list[Sequence[int]] | None:
        """Split the group indexes by public group. Return None unless each public group has all its private labels.

        The private labels of one public group have consecutive indexes. So with two labels, [0, 1, 4, 5] gives [[0, 1],
        [4, 5]], and [0, 2] gives None. An entry with no private labels always gives None.
        """
        if not self.entry.by_private or not self.entry.by_private.labels:
            return None
        label_count = len(self.entry.by_private.labels)
        public_groups = {index // label_count for index in group_indexes}
        if len(group_indexes) != len(public_groups) * label_count:
            return None
        return [group_indexes[start : start + label_count] for start in range(0, len(group_indexes), label_count)]


def labels_apart(selections: Sequence[Selection]) -> list[str | None]:
    """Return each selection's label, in a form that tells it from the others, or None for a whole entry.

    If the labels are of different columns, each is prefixed with its column, as in "smoker Yes" and "carer Yes". A
    label of the form COLUMN=VALUE needs no prefix.
    """
    columns = [_column_of_label(selection) for selection in selections]
    columns_differ = len({names.column_key(column) for column in columns if column}) > 1
    labels = []
    for selection, column in zip(selections, columns, strict=True):
        label_names_its_column = bool(selection.condition_column)
        needs_prefix = columns_differ and column and not label_names_its_column
        labels.append(f"{column} {selection.label}" if needs_prefix else selection.label)
    return labels


def _column_of_label(selection: Selection) -> str | None:
    """Return the column that a selection's label belongs to, or None if it has no label.

    For the label "sex=F" that is "sex". For a group's full name, such as "Lyon / F", it is "site / sex".
    """
    if not selection.label:
        return None
    return selection.condition_column or " / ".join(selection.every_label_column)
