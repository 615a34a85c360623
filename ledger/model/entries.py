"""Entries: the rows of the ledger, with a frozen class for each kind. docs/reference/json.md has their fields."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any, ClassVar, get_args

from ledger.model import display
from ledger.model.answers import Column, Group
from ledger.model.drawing import DrawLayout, layout_of
from ledger.model.entry_fields import EntryFields, Per, PerPerson
from ledger.model.filters import Filter, from_sentence
from ledger.model.groups import Membership, PrivateLabels, memberships
from ledger.model.guarantee import Guarantee
from ledger.model.receipt import Receipt
from ledger.values import exact, times
from ledger.values.tabular import Tabular

Json = dict[str, Any]

FORMAT = 5
# From this format on, the columns under a private label share one noisy count.
_FIRST_TO_SHARE_COUNTS = 5
UNDATED = datetime(1, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Entry(EntryFields, Tabular):
    """One row of the ledger. Each kind of entry is a subclass.

    An entry has the fields of its JSON as attributes, such as `id`, `roster`, `mean` and `receipt`. Exact numbers are
    `Decimal` values, and a field that does not apply is None.
    """

    kind: ClassVar[str]

    # A draft is an entry that has not been appended yet. Of these fields it needs only `roster`: appending fills in the
    # rest.
    id: int = 0
    recorded_at: datetime = UNDATED
    released_at: datetime = UNDATED
    analyst: str = ""
    recorded_by: str = ""
    roster: str
    running_epsilon: Decimal = Decimal(0)
    format: int = FORMAT
    previous_hash: str = ""

    # These are worked out when an entry is read, and are no part of its hashed text.
    hash: str = ""
    voided_by: int | None = None
    withdrawn_by: int | None = None
    superseded_by: int | None = None
    accepted_by: int | None = None

    if not TYPE_CHECKING:  # A type checker would take this to mean that every name is an attribute.

        def __getattr__(self, name):
            """Return a JSON field that this class does not store: the value that all columns share, or else None."""
            if name not in FIELDS:
                raise AttributeError(f"An entry has no field {name!r}.")
            return self.shared(name) if name in SHARED_FIELDS and isinstance(self, Spend) else None

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *FIELDS})

    def __eq__(self, other: object) -> bool:
        """Return True if both entries have the same hash. A draft has no hash, and equals only itself."""
        if not self.hash:
            return self is other
        return isinstance(other, Entry) and self.hash == other.hash

    def __hash__(self) -> int:
        return hash(self.hash)

    @property
    def receipt(self) -> Receipt | None:
        """The entry's receipt, ID:HASH, or None for a draft."""
        return Receipt.of(self.id, self.hash) if self.hash else None

    @property
    def stands(self) -> bool:
        """True until a later entry has voided, withdrawn or corrected this one."""
        return not (self.voided_by or self.withdrawn_by or self.superseded_by)

    @property
    def is_held(self) -> bool:
        """True for a job's release whose figures jumped, until it is corrected, withdrawn or accepted."""
        return bool(self.held_against) and self.stands and not self.accepted_by

    def to_json(self) -> Json:
        """Return what `dp-ledger audit show --json` prints, as a dict. Fields of other kinds of entry are None."""
        values = {name: json_value(getattr(self, name)) for name in _field_names(type(self)) if name in FIELDS}
        return dict.fromkeys(FIELDS) | values | {"id": self.id or None, "kind": self.kind, "receipt": self.receipt}

    def __repr__(self) -> str:
        return display.current.as_text(self)

    def _repr_html_(self) -> str | None:
        return display.current.as_html(self)

    def as_rows(self) -> list[Json]:
        """Return the entry as the rows of a table, for a notebook or a data frame."""
        return display.current.as_rows(self)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Spend(Entry):
    """An entry that costs epsilon. These are the only ones that totals count.

    Its answers are always a list of columns. Each of SHARED_FIELDS can also be read from the entry itself, as in its
    JSON, and is None unless all the columns agree on it.
    """

    purpose: str | None = None
    key: str | None = None
    request: str | None = None
    source: str | None = None
    # The cost under replace-one adjacency. A figure that was published with no noise has no epsilon.
    epsilon: Decimal | None = None
    delta: Decimal = Decimal(0)
    stored_columns: tuple[Column, ...]
    assumptions: tuple[str, ...]
    excludes: tuple[str, ...]

    @functools.cached_property
    def columns(self) -> tuple[Column, ...]:
        """The stored columns, with the fields that follow from public numbers, such as `too_noisy`, filled in."""
        dimensions, labels = self.noise_dimensions or 1, len(self.by_private.labels) if self.by_private else 0
        return tuple(column.completed(dimensions, self.epsilon, labels) for column in self.stored_columns)

    @property
    def groups(self) -> tuple[Group, ...] | None:
        """The answer for each group. It is None if there are no groups, or if the columns' groups differ."""
        return self.columns[0].groups if self.shared("groups") else None

    @functools.cached_property
    def layout(self) -> DrawLayout:
        """Where each column's sums are in a group's draw of noise."""
        return layout_of(
            [bool(column.ignore_missing) for column in self.stored_columns],
            has_private_label=bool(self.by_private),
            shares_counts=self.format >= _FIRST_TO_SHARE_COUNTS,
        )

    @functools.cached_property
    def memberships(self) -> tuple[Membership, ...]:
        """The labels that say who is in each group. Every column has the same groups, in this order."""
        stored_labels = [group.labels or {} for group in self.stored_columns[0].groups or ()]
        return memberships(stored_labels, self.by_public, self.by_private)

    def shared(self, name: str) -> Any:
        """Return the value of the field `name` if all the stored columns agree on it, or else None."""
        first, *others = (getattr(column, name) for column in self.stored_columns)
        return first if all(value == first for value in others) else None

    @property
    def noise_dimensions(self) -> int | None:
        """The number of sums in each draw of noise. It is None unless dp-ledger drew the noise."""
        return None

    @property
    def has_several_columns(self) -> bool:
        return len(self.stored_columns) > 1

    @property
    def has_figures(self) -> bool:
        """True if the entry has a mean. A dry run has none, and a record need not state one."""
        return self.stored_columns[0].mean is not None

    @property
    def too_noisy(self) -> bool | None:
        """True if every column is too noisy to show, False if none is, and None if they differ."""
        verdicts = {column.too_noisy for column in self.columns}
        return verdicts.pop() if len(verdicts) == 1 else None

    def as_rows(self) -> list[Json]:
        """Return a row for each group of each column, with the figures as they were drawn.

        A column with no groups has one row. Rows name their column only if there are several columns.
        """
        rows = []
        for column in self.columns:
            column_names = {
                name: getattr(column, name) for name in ("column", "name", "title") if self.has_several_columns
            }
            for figure in column.groups or [column]:
                low, high = figure.interval_95 or (None, None)
                labels = {"group": figure.heading, **(figure.labels or {})} if isinstance(figure, Group) else {}
                present = {} if figure.present is None else {"present": figure.present}
                numbers = {"group_size": figure.group_size, **present, "mean": figure.mean, "interval_95_low": low}
                numbers |= {"interval_95_high": high, "mean_error": figure.mean_error, "too_noisy": figure.too_noisy}
                # The names come first in the row, and are repeated so that a label column of the same name cannot
                # replace them.
                rows.append({**column_names, **labels, **numbers, **column_names})
        return rows

    def to_json(self) -> Json:
        shared = {name: json_value(self.shared(name)) for name in SHARED_FIELDS if name != "groups"}
        return super().to_json() | shared | {"too_noisy": self.too_noisy}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Release(Spend):
    """A release of means to which dp-ledger added the noise, all for one epsilon."""

    kind = "release"

    epsilon: Decimal = field()
    per_person: PerPerson | None = None
    pool_below: int | None = None
    by_public: str | None = None
    by_private: PrivateLabels | None = None
    where_public: str | None = None
    # The filters that `where_public` states as a sentence. Entries before format 4 have only the sentence.
    filters: tuple[Filter, ...] | None = None
    reading: dict[str, str | bool | int] | None = None
    job: str | None = None
    period: str | None = None
    earlier_jobs: tuple[str, ...] | None = None
    # The id of the earlier period's entry from which a figure of this one jumped.
    held_against: int | None = None
    corrects: int | None = None
    reason: str | None = None

    @property
    def noise_dimensions(self) -> int:
        """The number of sums, over all columns, that each group's draw of noise covers."""
        return self.layout.dimensions

    @functools.cached_property
    def applied_filters(self) -> tuple[Filter, ...]:
        """The filters that chose the release's rows. For an entry before format 4, they are parsed from its text."""
        if self.filters or not self.where_public:
            return self.filters or ()
        return from_sentence(self.where_public, self.assumptions)

    def to_json(self) -> Json:
        columns = json_value(self.columns)
        groups = columns[0]["groups"] if self.groups else None
        return super().to_json() | {"groups": groups, "columns": columns, "noise_dimensions": self.noise_dimensions}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Record(Spend):
    """A release that was made elsewhere."""

    kind = "record"

    # None if an epsilon is all that was stated.
    guarantee: Guarantee | None = None
    statistic: str | None = None
    import_file: str | None = None
    import_row: str | None = None
    import_version: str | None = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Budget(Entry):
    """An entry that sets the epsilon that reports compare a roster's total with. It is never enforced."""

    kind = "budget"

    budget: Decimal
    per: Per | None = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Void(Entry):
    """An entry that takes a mistaken record out of the totals, or takes back a declaration."""

    kind = "void"

    voids: int
    reason: str


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Withdrawal(Entry):
    """An entry that says that a published figure is wrong. The figure's epsilon stays spent."""

    kind = "withdraw"

    withdraws: int
    reason: str


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Acceptance(Entry):
    """An entry that says that the figures of a held release are right, so that they can be published."""

    kind = "accept"

    accepts: int


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Declaration(Entry):
    """An entry that says how its roster (a named population) relates to other rosters.

    It has exactly one of `within`, `disjoint_from` and `merges_into`.
    """

    kind = "roster"

    within: str | None = None
    disjoint_from: tuple[str, ...] | None = None
    merges_into: str | None = None
    reason: str | None = None

    @property
    def rosters(self) -> tuple[str, ...]:
        """Every roster that the declaration names, starting with its own."""
        return tuple(filter(None, [self.roster, self.within, self.merges_into, *(self.disjoint_from or ())]))


# Code that handles entries matches on these, so mypy names each place that a new kind is missing from.
AnyEntry = Release | Record | Budget | Void | Withdrawal | Acceptance | Declaration

KINDS: dict[str, type[AnyEntry]] = {entry_class.kind: entry_class for entry_class in get_args(AnyEntry)}
SPENDING_KINDS = tuple(kind for kind, entry_class in KINDS.items() if issubclass(entry_class, Spend))

# For each field that says what became of an entry, the field in which a later entry names that entry.
LATER_LINKS = {"voided_by": "voids", "withdrawn_by": "withdraws", "superseded_by": "corrects", "accepted_by": "accepts"}
DERIVED_FIELDS = ("hash", *LATER_LINKS)
# The fields of a column that an entry's text and JSON also have at the top.
FIELDS_OF_A_RECORD = (
    *("column", "lower", "upper", "unit", "sensitivity", "noise_scale"),
    *("group_size", "mean", "mean_error", "interval_95"),
)
SHARED_FIELDS = (*FIELDS_OF_A_RECORD, "ignore_missing", "fill_missing", "codes", "present", "centred_sum", "groups")
_NAMES = (
    member.name for kind in KINDS.values() for member in fields(kind) if member.name not in ("hash", "stored_columns")
)
# The names of the fields in an entry's JSON, as an ordered set.
FIELDS = dict.fromkeys(["id", "kind", *_NAMES, *SHARED_FIELDS, "too_noisy", "noise_dimensions", "columns", "receipt"])
# Values of these types need no call to `json_value`.
AS_THEY_ARE = frozenset([str, int, float, bool])
# For each type that JSON lacks, the function that writes a value as text.
SPELLINGS: dict[type, Callable[[Any], str]] = {Decimal: exact.plain, datetime: times.stamp}


def json_value(value: Any) -> Any:
    """Convert a field's value to plain JSON data, and return it.

    Decimals and datetimes become text, always spelled the same way. Tuples become lists, and dataclasses become dicts.
    """
    if spelling := SPELLINGS.get(type(value)):
        return spelling(value)
    if isinstance(value, datetime):  # Such as pandas's own kind.
        return times.stamp(value)
    if isinstance(value, (tuple, list)):
        return [item if type(item) in AS_THEY_ARE else json_value(item) for item in value]
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, dict):
        return {name: json_value(item) for name, item in value.items()}
    attributes = ((name, getattr(value, name)) for name in _field_names(value.__class__))
    return {name: item if item is None or type(item) in AS_THEY_ARE else json_value(item) for name, item in attributes}


@functools.cache
def _field_names(kind: Any) -> tuple[str, ...]:
    """Return the names of the fields of the dataclass `kind`."""
    return tuple(member.name for member in fields(kind))
