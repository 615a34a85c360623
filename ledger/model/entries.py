"""Entries: the rows of the ledger, with a frozen class for each kind. docs/reference.md describes their fields."""

import functools
from abc import abstractmethod
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any, ClassVar, Literal, get_args

from ledger.model import laplace
from ledger.model.guarantee import Guarantee
from ledger.model.receipt import Receipt
from ledger.values import exact, figures, times
from ledger.values.tabular import Tabular

Json = dict[str, Any]
Per = Literal["month", "quarter", "year"]
PerPerson = Literal["sum", "mean"]

POOL = "(other)"
TOO_NOISY = "too noisy to publish"
FORMAT = 3
UNDATED = datetime(1, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, kw_only=True)
class Group:
    """The answer for one public group. A dry run has no mean, and a pool no labels."""

    group: str
    labels: dict[str, str] | None = None
    group_size: int
    mean: float | None = None
    mean_error: float
    interval_95: tuple[float, float] | None = None
    present: float | None = None
    centred_sum: float | None = None

    @property
    def name(self) -> str:
        return self.group or "(blank)"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Entry(Tabular):
    """What every kind has. A draft needs only its roster: appending it fills in the rest."""

    kind: ClassVar[str]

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

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            """As in its JSON, a field that belongs to another kind is None."""
            if name in FIELDS:
                return
            raise AttributeError(f"An entry has no field {name!r}.")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Entry) and self.hash == other.hash if self.hash else self is other

    def __hash__(self) -> int:
        return hash(self.hash)

    @property
    def receipt(self) -> Receipt | None:
        """A draft has none."""
        return Receipt.of(self.id, self.hash) if self.hash else None

    @property
    @abstractmethod
    def summary(self) -> str:
        """The gist, in a few words."""

    def to_json(self) -> Json:
        """The entry as the command line prints it."""
        known = {name: json_value(getattr(self, name)) for name in _field_names(type(self)) if name != "hash"}
        return dict.fromkeys(FIELDS) | known | {"id": self.id or None, "kind": self.kind, "receipt": self.receipt}

    def __repr__(self) -> str:
        title = f"{self.kind} {self.id}" if self.hash else "dry run"
        return f"<{title} on {self.roster!r}: {', '.join(filter(None, self._repr_parts()))}>"

    def _repr_parts(self) -> list[str]:
        return [self.summary]

    def as_rows(self) -> list[Json]:
        return [{"id": self.id, "kind": self.kind, "roster": self.roster, "summary": self.summary}]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Spend(Entry):
    """An entry that costs epsilon. These are the only ones that totals count."""

    purpose: str | None = None
    key: str | None = None
    request: str | None = None
    source: str | None = None
    column: str | None = None
    lower: Decimal | None = None
    upper: Decimal | None = None
    unit: str | None = None
    # Under replace-one. A figure that was published with no noise has no epsilon.
    epsilon: Decimal | None = None
    delta: Decimal = Decimal(0)
    sensitivity: Decimal | None = None
    noise_scale: float | None = None
    group_size: int | None = None
    mean: float | None = None
    mean_error: float | None = None
    interval_95: tuple[float, float] | None = None
    assumptions: tuple[str, ...]
    excludes: tuple[str, ...]

    @property
    def summary(self) -> str:
        if self.mean is None:
            is_named = self.statistic_name != "mean"
            return self.title if is_named else self.column or self.purpose or "a release made elsewhere"
        return " ".join(filter(None, [self.statistic_name, self.column, self.marked_mean(self)]))

    @property
    def statistic_name(self) -> str:
        return "mean"

    @property
    def title(self) -> str:
        """What the figure is, such as "Mean of salary"."""
        name = self.statistic_name
        return name[0].upper() + name[1:] + (f" of {self.column}" if self.column else "")

    def rounded_count(self, present: float, part: "Spend | Group") -> int:
        """A noisy count of people, as a number that the group can have."""
        return max(0, min(round(present), part.group_size or 0))

    @property
    def shown_cost(self) -> str:
        return "no noise" if self.epsilon is None else figures.cost(self.epsilon, self.delta)

    def shown_mean(self, part: "Spend | Group") -> str:
        """Its mean or a group's, with the digits that the noise supports. A record's is shown as it was given."""
        error = part.mean_error if isinstance(self, Release) else None
        return "" if part.mean is None else figures.with_unit(figures.noisy(part.mean, error), self.unit)

    def marked_mean(self, part: "Spend | Group") -> str:
        """For a list or a page, where the figure stands alone."""
        return self.shown_mean(part) + (f" ({TOO_NOISY})" if self.is_too_noisy(part) else "")

    def draws_in(self, part: "Spend | Group") -> int:
        """How many Laplace draws bear on its mean or a group's, at the worst."""
        return 1

    def is_too_noisy(self, part: "Spend | Group") -> bool:
        """True if, with everyone present, an interval could be as wide as the bounds.

        It uses public numbers alone. Hiding a figure for the noise that it drew would leave all the misses in print.
        """
        if self.epsilon is None or self.sensitivity is None or not part.group_size:
            return False
        return 2 * laplace.quantile(self.draws_in(part)) >= part.group_size * float(self.epsilon)

    @property
    def too_noisy(self) -> bool:
        return self.is_too_noisy(self)

    @property
    def why_not_to_use(self) -> str | None:
        if self.superseded_by:
            return f"Entry {self.id} was corrected by entry {self.superseded_by}: use that figure instead."
        if self.withdrawn_by:
            return f"Entry {self.id} was withdrawn by entry {self.withdrawn_by}: its figure is wrong."
        return f"Entry {self.id} was voided by entry {self.voided_by}." if self.voided_by else None

    @property
    def parts(self) -> "list[tuple[str | None, Spend | Group]]":
        """Each of its figures, with the name of its group."""
        return [(None, self)]

    def as_rows(self) -> list[Json]:
        """A row for each group, or one if there are none."""
        rows = []
        for name, part in self.parts[1:] or self.parts:
            low, high = part.interval_95 or (None, None)
            labels = {"group": name, **(part.labels or {})} if isinstance(part, Group) else {}
            answer = {
                "mean": part.mean,
                "interval_95_low": low,
                "interval_95_high": high,
                "mean_error": part.mean_error,
            }
            present = (
                {"present": part.present} if isinstance(part, Release | Group) and part.present is not None else {}
            )
            rows.append(
                {**labels, "group_size": part.group_size, **present, **answer, "too_noisy": self.is_too_noisy(part)}
            )
        return rows

    def to_json(self) -> Json:
        return super().to_json() | {"too_noisy": self.too_noisy}

    def _repr_parts(self) -> list[str]:
        interval = figures.interval(self.interval_95, self.mean_error)
        return [self.summary, interval and f"95% interval {interval}", self.shown_cost]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Release(Spend):
    """A mean that dp-ledger drew."""

    kind = "release"

    epsilon: Decimal = field()
    per_person: PerPerson | None = None
    ignore_missing: bool | None = None
    fill_missing: Decimal | None = None
    codes: dict[str, Decimal | None] | None = None
    pool_below: int | None = None
    # With --ignore-missing: the noisy count of those who have a value, and the noisy sum that goes with it.
    present: float | None = None
    centred_sum: float | None = None
    by_public: str | None = None
    where_public: str | None = None
    groups: tuple[Group, ...] | None = None
    reading: dict[str, str | bool | int] | None = None
    job: str | None = None
    period: str | None = None
    earlier_jobs: tuple[str, ...] | None = None
    corrects: int | None = None
    reason: str | None = None

    @property
    def summary(self) -> str:
        scope = {"by": self.by_public, "for": self.period}
        return ", ".join(
            [super().summary, *self.qualifiers, *(f"{word} {text}" for word, text in scope.items() if text)]
        )

    @property
    def title(self) -> str:
        return ", ".join([super().title, *self.qualifiers])

    @property
    def qualifiers(self) -> list[str]:
        """What anyone who reads the mean must know of what it is a mean of."""
        said = [f"as each person's {'total' if self.per_person == 'sum' else 'average'}"] if self.per_person else []
        if self.where_public:
            said.append(f"where {self.where_public}")
        if self.ignore_missing:
            said.append("among those who have a value")
        if self.fill_missing is not None:
            said.append(f"with {figures.in_full(self.fill_missing)} for a missing value")
        return said

    def draws_in(self, part: Spend | Group) -> int:
        return (len(self.groups) if self.groups and part is self else 1) * (2 if self.ignore_missing else 1)

    @property
    def parts(self) -> list[tuple[str | None, Spend | Group]]:
        return [(None, self), *((group.name, group) for group in self.groups or ())]

    def to_json(self) -> Json:
        groups = [json_value(group) | {"too_noisy": self.is_too_noisy(group)} for group in self.groups or ()]
        return super().to_json() | {"groups": groups or None}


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

    @property
    def statistic_name(self) -> str:
        return self.statistic or "mean"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Budget(Entry):
    """The threshold that reports compare a roster with."""

    kind = "budget"

    budget: Decimal
    per: Per | None = None

    @property
    def summary(self) -> str:
        return f"budget {figures.in_full(self.budget)} {f'per {self.per}' if self.per else 'for life'}"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Void(Entry):
    """Takes a mistaken record out of the totals, or takes back a declaration."""

    kind = "void"

    voids: int
    reason: str

    @property
    def summary(self) -> str:
        return f"voids entry {self.voids}: {self.reason}"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Withdrawal(Entry):
    """Says that a published figure is wrong. Its epsilon stays spent."""

    kind = "withdraw"

    withdraws: int
    reason: str

    @property
    def summary(self) -> str:
        return f"withdraws entry {self.withdraws}: {self.reason}"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Declaration(Entry):
    """Says how its roster stands to others. It has exactly one of `within`, `disjoint_from` and `merges_into`."""

    kind = "roster"

    within: str | None = None
    disjoint_from: tuple[str, ...] | None = None
    merges_into: str | None = None
    reason: str | None = None

    @property
    def rosters(self) -> tuple[str, ...]:
        """All that it names, its own first."""
        return tuple(filter(None, [self.roster, self.within, self.merges_into, *(self.disjoint_from or ())]))

    @property
    def summary(self) -> str:
        own, *others = (f'"{name}"' for name in self.rosters)
        if self.within:
            said = f"everyone on {own} is on {others[0]}"
        elif self.merges_into:
            said = f"{own} is another name for {others[0]}"
        else:
            said = f"nobody is ever on two of {', '.join([own, *others])}"
        return f"{said}: {self.reason}" if self.reason else said


# Code that handles entries matches on these, so mypy names each place that a new kind is missing from.
AnyEntry = Release | Record | Budget | Void | Withdrawal | Declaration

KINDS: dict[str, type[AnyEntry]] = {each.kind: each for each in get_args(AnyEntry)}
SPENDING_KINDS = tuple(kind for kind, each in KINDS.items() if issubclass(each, Spend))

_NAMES = (each.name for kind in KINDS.values() for each in fields(kind))
DERIVED_FIELDS = ("hash", "voided_by", "withdrawn_by", "superseded_by")
# Those of an entry's JSON.
FIELDS = tuple(name for name in dict.fromkeys(["id", "kind", *_NAMES, "too_noisy", "receipt"]) if name != "hash")
# Values of these types need no call to `json_value`.
AS_THEY_ARE = frozenset([str, int, float, bool])


def json_value(value: Any) -> Any:
    """A field as JSON has it. Exact numbers and instants become text, each in its one spelling."""
    if isinstance(value, Decimal):
        return exact.plain(value)
    if isinstance(value, datetime):
        return times.stamp(value)
    if isinstance(value, (tuple, list)):
        return [each if type(each) in AS_THEY_ARE else json_value(each) for each in value]
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, dict):
        return {name: json_value(each) for name, each in value.items()}
    return {each.name: json_value(getattr(value, each.name)) for each in fields(value)}


@functools.cache
def _field_names(kind: Any) -> tuple[str, ...]:
    return tuple(each.name for each in fields(kind))
