"""Entries: the rows of the ledger, with a frozen class for each kind. docs/reference.md describes their fields."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any, ClassVar, Literal, get_args

from ledger.model.receipt import Receipt
from ledger.values import exact, figures, times

Json = dict[str, Any]
Per = Literal["month", "quarter", "year"]

FORMAT = 1
UNDATED = datetime(1, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, kw_only=True)
class Group:
    """The answer for one public group. A dry run has no mean."""

    group: str
    group_size: int
    mean: float | None
    mean_error: float
    interval_95: tuple[float, float] | None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Entry(ABC):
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
        known = {name: json_value(value) for name, value in vars(self).items() if name != "hash"}
        return dict.fromkeys(FIELDS) | known | {"id": self.id or None, "kind": self.kind, "receipt": self.receipt}

    def __repr__(self) -> str:
        title = f"{self.kind} {self.id}" if self.hash else "dry run"
        return f"<{title} on {self.roster!r}: {', '.join(filter(None, self._repr_parts()))}>"

    def _repr_parts(self) -> list[str]:
        return [self.summary]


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
    epsilon: Decimal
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
            return self.column or self.purpose or ""
        return " ".join(filter(None, ["mean", self.column, self.shown_mean(self)]))

    def shown_mean(self, part: "Spend | Group") -> str:
        """Its mean or a group's, with the digits that the noise supports. A record's is shown as it was given."""
        error = part.mean_error if isinstance(self, Release) else None
        return "" if part.mean is None else figures.with_unit(figures.noisy(part.mean, error), self.unit)

    def _repr_parts(self) -> list[str]:
        interval = figures.interval(self.interval_95, self.mean_error)
        return [self.summary, interval and f"95% interval {interval}", f"epsilon {exact.plain(self.epsilon)}"]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Release(Spend):
    """A mean that dp-ledger drew."""

    kind = "release"

    fill_missing: Decimal | None = None
    by_public: str | None = None
    where_public: str | None = None
    groups: tuple[Group, ...] | None = None
    reading: dict[str, str | bool | int] | None = None
    job: str | None = None
    period: str | None = None
    earlier_jobs: tuple[str, ...] | None = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Record(Spend):
    """A release that was made elsewhere."""

    kind = "record"

    import_file: str | None = None
    import_row: str | None = None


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
    """Takes a mistaken record out of the totals."""

    kind = "void"

    voids: int
    reason: str

    @property
    def summary(self) -> str:
        return f"voids entry {self.voids}: {self.reason}"


# Code that handles entries matches on these, so mypy names each place that a new kind is missing from.
AnyEntry = Release | Record | Budget | Void

KINDS: dict[str, type[AnyEntry]] = {each.kind: each for each in get_args(AnyEntry)}
SPENDING_KINDS = tuple(kind for kind, each in KINDS.items() if issubclass(each, Spend))

_NAMES = (field.name for each in KINDS.values() for field in fields(each))
# Those of an entry's JSON.
FIELDS = tuple(name for name in dict.fromkeys(["id", "kind", *_NAMES, "receipt"]) if name != "hash")


def json_value(value: Any) -> Any:
    """A field as JSON has it. Exact numbers and instants become text, each in its one spelling."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Decimal):
        return exact.plain(value)
    if isinstance(value, datetime):
        return times.stamp(value)
    if isinstance(value, tuple | list):
        return [json_value(each) for each in value]
    return {name: json_value(each) for name, each in (value if isinstance(value, dict) else vars(value)).items()}
