"""Types that say who is in a group. Code that must recognise a group uses these, and never compares its name."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ledger.values import names

# What tables call everyone, and a group whose label is blank.
EVERYONE = "(all)"
BLANK = "(blank)"
# The name of the pool of small public groups. It is also the private label that takes in all those not listed.
OTHER = "(other)"

# With fewer groups than this, `are_mostly_alone` is always False.
_LEAST_GROUPS_TO_JUDGE = 10

# A column's key and a label's key.
LabelKey = tuple[str, str]


@dataclass(frozen=True)
class PrivateLabels:
    """A column whose labels are hidden. The list of labels is public, and may include OTHER as a catch-all."""

    column: str
    labels: tuple[str, ...]


@dataclass(frozen=True)
class Label:
    """A label, such as "Leeds", and the column that it is in, such as "site", both as an entry spells them."""

    column: str
    text: str

    @cached_property
    def key(self) -> LabelKey:
        """A key that is equal for every spelling of this column and this label."""
        return names.column_key(self.column), names.label_key(self.text)


@dataclass(frozen=True)
class Membership:
    """The labels that say which people are in one of an entry's groups."""

    # They are in the order in which their columns were asked for. The pool of small groups has none.
    public_labels: tuple[Label, ...]
    private_label: Label | None
    # True for the small public groups that --pool-below drew as one.
    is_pool: bool
    # True if the private label is OTHER, in any spelling, so that the group is everyone whose label is not listed.
    is_catch_all: bool

    @property
    def labels(self) -> tuple[Label, ...]:
        """All the group's labels, with the private one last."""
        return (*self.public_labels, self.private_label) if self.private_label else self.public_labels

    @property
    def key(self) -> frozenset[LabelKey]:
        """A key that is equal for groups of one entry whose labels differ only in their spelling."""
        return frozenset(label.key for label in self.labels)


def memberships(
    stored_labels: Sequence[Mapping[str, str]], by_public: str | None, by_private: PrivateLabels | None
) -> tuple[Membership, ...]:
    """Return who is in each of an entry's groups, given each group's labels by column.

    `by_public` has the public label columns in one text, such as "site / grade", which gives their order.
    """
    private_column = by_private.column if by_private else None
    # An entry stores a group's labels in alphabetical order. `by_public` has the order that was asked for.
    public_columns = sorted(
        {column for labels in stored_labels for column in labels if column != private_column},
        key=lambda column: (f" / {by_public} / ".find(f" / {column} / "), column),
    )

    def membership(labels: Mapping[str, str]) -> Membership:
        """Return the membership of one group. In a release by public labels, the group that has none is the pool."""
        public = tuple(Label(column, labels[column]) for column in public_columns if column in labels)
        private = Label(private_column, labels[private_column]) if private_column else None
        is_catch_all = private is not None and is_other(private.text)
        return Membership(public, private, is_pool=bool(by_public) and not public, is_catch_all=is_catch_all)

    return tuple(map(membership, stored_labels))


def is_other(label: str) -> bool:
    """Return True for any spelling of OTHER, such as "(Other)"."""
    return names.text_key(label) == OTHER


def group_key(labels: Iterable[str]) -> tuple[str, ...]:
    """Return a key that is equal for the spellings of one group, given its label in each column."""
    return tuple(map(names.label_key, labels))


def is_pooled(labels: Sequence[str], size: int, pool_below: int | None) -> bool:
    """Return True if a public group joins the pool, in which groups of fewer than `pool_below` people are merged.

    A group that is itself called "(other)" joins the pool at any size, since that is the pool's name.
    """
    return pool_below is not None and (size < pool_below or (len(labels) == 1 and is_other(labels[0])))


def are_mostly_alone(sizes: Sequence[int]) -> bool:
    """Return True if so many groups have one person that a label may be that person's own private fact."""
    return len(sizes) >= _LEAST_GROUPS_TO_JUDGE and 2 * sizes.count(1) > len(sizes)
