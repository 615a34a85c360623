"""An entry, or some of its groups."""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from ledger.errors import Conflict, NotFound, message
from ledger.model.answers import POOL, Group
from ledger.model.entries import Record, Release
from ledger.values import names


class Selection(NamedTuple):
    """Everyone in an entry; or, with a `label`, those in its groups at these `places`.

    `asked` is the label as it was typed. With a `column`, the label is COLUMN=VALUE.
    """

    entry: Release | Record
    label: str | None = None
    places: tuple[int, ...] = ()
    asked: str | None = None
    column: str | None = None

    @property
    def name(self) -> str:
        return str(self.entry.id) if self.label is None else f"{self.entry.id}/{self.label}"

    @property
    def period(self) -> str | None:
        return self.entry.period if isinstance(self.entry, Release) else None

    @property
    def groups(self) -> dict[int, Group]:
        """As the first column has them. Every column has the same labels and sizes."""
        every = self.entry.columns[0].groups or ()
        return {place: every[place] for place in self.places or range(len(every))}

    def all_but(self, places: Iterable[int]) -> frozenset[str] | None:
        """If the groups at these places are all a private (other): the labels that it leaves out, which define it."""
        private, groups = self.entry.by_private, self.entry.columns[0].groups or ()
        if not private or any((groups[place].labels or {})[private.column] != POOL for place in places):
            return None
        return frozenset(map(names.label_key, private.labels))

    def outside_the_pool(self) -> frozenset[Hashable] | None:
        """If only the pool, or part of it, is selected: the public groups that it leaves out, which define it."""
        if not (self.label and all(map(self._is_pool, self.groups.values()))):
            return None
        private = self.entry.by_private.column if self.entry.by_private else None
        apart = (group.labels or {} for group in self.entry.columns[0].groups or () if not self._is_pool(group))
        public = ([each for each in labels.items() if each[0] != private] for labels in apart)
        return frozenset(
            frozenset((names.column_key(by), names.label_key(label)) for by, label in own) for own in public
        )

    def _is_pool(self, group: Group) -> bool:
        return bool(self.entry.by_public) and len(group.labels or ()) == bool(self.entry.by_private)

    @property
    def every_label_column(self) -> list[str]:
        """As the entry spells them, the private one last."""
        private, groups = self.entry.by_private, self.groups.values()
        found = dict.fromkeys(column for group in groups for column in group.labels or ())
        # The stored labels are in alphabetical order. `by_public` has them in the order that was asked for.
        return sorted(found, key=lambda column: (bool(private and column == private.column), self._place_of(column)))

    def _place_of(self, column: str) -> int:
        return f" / {self.entry.by_public} / ".find(f" / {column} / ")

    def label_columns(self, asked: Sequence[str]) -> list[str]:
        """As the entry spells them. It refuses those that cannot be told for everyone selected."""
        entry, groups = self.entry, self.groups.values()
        known = {names.column_key(column): column for column in self.every_label_column}
        private = entry.by_private.column if entry.by_private else None
        public = set(known.values()) - {private}
        has_pool = any(map(self._is_pool, groups))
        for column in asked:
            if names.column_key(column) not in known and (public or not has_pool):
                by = f"only by {' and '.join(known.values())}" if known else "by no label"
                raise NotFound(f'Entry {entry.id} was released {by}, so it has no figures by "{column}".')
        found = [known[key] for key in map(names.column_key, asked) if key in known]
        # A pool has every private label, and it stays a group of its own beside those that have all the public ones.
        wanted = [column for column in asked if known.get(names.column_key(column), "") != private]
        if has_pool and wanted and not (public and public <= set(found)):
            raise Conflict(
                message(
                    "Entry {} has a pool of small groups, which has no labels. So nobody can tell who in it has "
                    'which "{}". A release without {pool_below} gives every margin.',
                    entry.id,
                    wanted[0],
                )
            )
        return found

    def size_of(self, places: Sequence[int]) -> int | None:
        """How many people are in the groups at these places, if that is public. With no groups, everyone."""
        column, private = self.entry.columns[0], self.entry.by_private
        if not column.groups:
            return column.group_size
        if not private:
            return sum(column.groups[place].group_size or 0 for place in places)
        whole = self.whole_public_groups(places)
        return sum(column.groups[each[0]].public_size or 0 for each in whole) if whole else None

    def whole_public_groups(self, places: Sequence[int]) -> list[Sequence[int]] | None:
        """These places, split by public group, if they have every private label of each. Those stand in a row."""
        count = len(self.entry.by_private.labels) if self.entry.by_private else 0
        if not count or len({place // count for place in places}) * count != len(places):
            return None
        return [places[start : start + count] for start in range(0, len(places), count)]


def labels_apart(selections: Sequence[Selection]) -> list[str | None]:
    """Each one's label. Groups of different columns also get the column's name, since both may be called Yes."""
    columns = [each.label and (each.column or " / ".join(each.every_label_column)) for each in selections]
    are_unlike = len({names.column_key(column) for column in columns if column}) > 1
    pairs = zip(columns, selections, strict=True)
    return [
        f"{column} {each.label}" if are_unlike and column and not each.column else each.label for column, each in pairs
    ]
