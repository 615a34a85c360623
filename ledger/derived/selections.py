"""An entry, or some of its groups."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from ledger.errors import Conflict, NotFound, message
from ledger.model.entries import Record, Release
from ledger.model.groups import Membership
from ledger.values import names


class Selection(NamedTuple):
    """Everyone in an entry; or, with a `label`, those in its groups at these `group_indexes`.

    `asked` is the label as it was typed. With a `column`, the label is COLUMN=VALUE.
    """

    entry: Release | Record
    label: str | None = None
    group_indexes: tuple[int, ...] = ()
    asked: str | None = None
    column: str | None = None

    @property
    def name(self) -> str:
        return str(self.entry.id) if self.label is None else f"{self.entry.id}/{self.label}"

    @property
    def period(self) -> str | None:
        return self.entry.period if isinstance(self.entry, Release) else None

    @property
    def memberships(self) -> dict[int, Membership]:
        """Who is in each selected group, by the group's place in the entry."""
        memberships = self.entry.memberships
        return {index: memberships[index] for index in self.group_indexes or range(len(memberships))}

    @property
    def is_one_group(self) -> bool:
        """True if a label picked one group. An earlier entry may have stored that group under several spellings."""
        return len({self.entry.memberships[index].key for index in self.group_indexes}) == 1

    @property
    def listed_labels(self) -> frozenset[str]:
        """The keys of the entry's private labels. They define its catch-all, which is everyone who has no other."""
        return frozenset(map(names.label_key, self.entry.by_private.labels if self.entry.by_private else ()))

    def outside_the_catch_all(self) -> frozenset[str] | None:
        """Return the private labels that define the catch-all, if nobody else is selected. Otherwise return None."""
        memberships = self.memberships.values()
        return self.listed_labels if memberships and all(group.is_catch_all for group in memberships) else None

    def outside_the_pool(self) -> frozenset[Hashable] | None:
        """Return the public groups that define the pool, by not being in it, if nobody else is selected."""
        if not (self.label and all(group.is_pool for group in self.memberships.values())):
            return None
        apart = (group for group in self.entry.memberships if not group.is_pool)
        return frozenset(frozenset(label.key for label in group.public_labels) for group in apart)

    @property
    def every_label_column(self) -> list[str]:
        """The columns in which the selected groups have labels, as the entry spells them, with the private one last."""
        fullest = max((group.labels for group in self.memberships.values()), key=len, default=())
        return [label.column for label in fullest]

    def label_columns(self, asked: Sequence[str]) -> list[str]:
        """As the entry spells them. It refuses those that cannot be told for everyone selected."""
        entry = self.entry
        columns_by_key = {names.column_key(column): column for column in self.every_label_column}
        private = entry.by_private.column if entry.by_private else None
        public = set(columns_by_key.values()) - {private}
        has_pool = any(group.is_pool for group in self.memberships.values())
        for column in asked:
            if names.column_key(column) not in columns_by_key and (public or not has_pool):
                by = f"only by {' and '.join(columns_by_key.values())}" if columns_by_key else "by no label"
                raise NotFound(f'Entry {entry.id} was released {by}, so it has no figures by "{column}".')
        columns = [columns_by_key[key] for key in map(names.column_key, asked) if key in columns_by_key]
        # A pool has every private label, and it stays a group of its own beside those that have all the public ones.
        asked_public = [column for column in asked if columns_by_key.get(names.column_key(column), "") != private]
        if has_pool and asked_public and not (public and public <= set(columns)):
            raise Conflict(
                message(
                    "Entry {} has a pool of small groups, which has no labels. So nobody can tell who in it has "
                    'which "{}". A release without {pool_below} gives every margin.',
                    entry.id,
                    asked_public[0],
                )
            )
        return columns

    def size_of(self, group_indexes: Sequence[int]) -> int | None:
        """How many people are in the groups at these places, if that is public. With no groups, everyone."""
        column, private = self.entry.columns[0], self.entry.by_private
        if not column.groups:
            return column.group_size
        if not private:
            return sum(column.groups[index].group_size or 0 for index in group_indexes)
        public_groups = self.whole_public_groups(group_indexes)
        return sum(column.groups[indexes[0]].public_size or 0 for indexes in public_groups) if public_groups else None

    def whole_public_groups(self, group_indexes: Sequence[int]) -> list[Sequence[int]] | None:
        """These places, split by public group, if they have every private label of each. Those stand in a row."""
        count = len(self.entry.by_private.labels) if self.entry.by_private else 0
        if not count or len({index // count for index in group_indexes}) * count != len(group_indexes):
            return None
        return [group_indexes[start : start + count] for start in range(0, len(group_indexes), count)]


def labels_apart(selections: Sequence[Selection]) -> list[str | None]:
    """Each one's label. Groups of different columns also get the column's name, since both may be called Yes."""
    columns = [
        selection.label and (selection.column or " / ".join(selection.every_label_column)) for selection in selections
    ]
    are_unlike = len({names.column_key(column) for column in columns if column}) > 1
    pairs = zip(columns, selections, strict=True)
    return [
        f"{column} {selection.label}" if are_unlike and column and not selection.column else selection.label
        for column, selection in pairs
    ]
