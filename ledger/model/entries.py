"""Entries: the immutable rows of the ledger, and the form in which they are hashed."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from typing import Any, Generic, NoReturn, TypeVar

from ledger.values import exact, figures, times

T = TypeVar("T")

# An entry's fields as JSON values. A draft is the part of them that is known before the entry takes its place.
Content = dict[str, Any]

FORMAT = 1
SPENDING_KINDS = ("release", "record")

# The text that is hashed. Entries store it as it is, so no migration can change what a hash covers.
canonical: Callable[[Any], str] = json.JSONEncoder(sort_keys=True, separators=(",", ":"), allow_nan=False).encode


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def signed(kind: str, draft: Content, recorded_by: str, now: datetime) -> Content:
    """Complete a draft with who writes it and when. Those stand in for an analyst or a date that it lacks."""
    recorded_at = times.stamp(now)
    return draft | {
        "kind": kind,
        "recorded_by": recorded_by,
        "recorded_at": recorded_at,
        "analyst": draft.get("analyst") or recorded_by,
        "released_at": draft.get("released_at") or recorded_at,
    }


@dataclass(frozen=True)
class Group:
    """The release for one public group."""

    group: str
    group_size: int
    mean: float | None
    mean_error: float
    interval_95: tuple[float, float] | None


def _groups(groups: list[Content]) -> tuple[Group, ...]:
    return tuple(
        Group(**{**each, "interval_95": each["interval_95"] and tuple(each["interval_95"])}) for each in groups
    )


class _Field(Generic[T]):
    """One field of the content, as a Python value."""

    def __init__(self, convert: Callable[[Any], Any] = lambda value: value) -> None:
        self._convert = convert

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, entry: "Entry", owner: type) -> T:
        value = self if entry is None else entry._content.get(self._name)
        return value if value is None or value is self else self._convert(value)  # type: ignore[return-value]


class Entry:
    """One row of the ledger. docs/reference.md describes the fields; those that do not apply are None."""

    id = _Field[int]()
    kind = _Field[str]()
    recorded_at = _Field[datetime](datetime.fromisoformat)
    released_at = _Field[datetime](datetime.fromisoformat)
    analyst = _Field[str]()
    recorded_by = _Field[str]()
    roster = _Field[str]()
    purpose = _Field[str | None]()
    key = _Field[str | None]()
    job = _Field[str | None]()
    period = _Field[str | None]()
    source = _Field[str | None]()
    column = _Field[str | None]()
    lower = _Field[Decimal | None](Decimal)
    upper = _Field[Decimal | None](Decimal)
    unit = _Field[str | None]()
    epsilon = _Field[Decimal | None](Decimal)
    sensitivity = _Field[Decimal | None](Decimal)
    noise_scale = _Field[float | None]()
    group_size = _Field[int | None]()
    fill_missing = _Field[Decimal | None](Decimal)
    by_public = _Field[str | None]()
    where_public = _Field[str | None]()
    mean = _Field[float | None]()
    mean_error = _Field[float | None]()
    interval_95 = _Field[tuple[float, float] | None](tuple)
    groups = _Field[tuple[Group, ...] | None](_groups)
    assumptions = _Field[tuple[str, ...] | None](tuple)
    excludes = _Field[tuple[str, ...] | None](tuple)
    reading = _Field[Mapping[str, str | int] | None](dict)
    budget = _Field[Decimal | None](Decimal)
    per = _Field[str | None]()
    voids = _Field[int | None]()
    reason = _Field[str | None]()
    earlier_jobs = _Field[tuple[str, ...] | None](tuple)
    import_file = _Field[str | None]()
    import_row = _Field[str | None]()
    request = _Field[str | None]()
    running_epsilon = _Field[Decimal](Decimal)
    format = _Field[int]()
    previous_hash = _Field[str]()

    _content: Content
    hash: str | None
    voided_by: int | None

    def __init__(self, content: Content, hash: str | None, voided_by: int | None = None) -> None:
        vars(self).update(_content=content, hash=hash, voided_by=voided_by)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("An entry cannot be changed.")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Entry) and self._content == other._content

    def __hash__(self) -> int:
        return hash(self.hash)

    @property
    def receipt(self) -> str | None:
        """ID:HASH, which vouches for this entry and all before it. A dry run has none."""
        return self.hash and f"{self.id}:{self.hash}"

    @property
    def summary(self) -> str:
        """The gist, in a few words."""
        if self.kind == "void":
            return f"voids entry {self.voids}: {self.reason}"
        if self.budget is not None:
            return f"budget {figures.in_full(self.budget)} {f'per {self.per}' if self.per else 'for life'}"
        if self.mean is None:
            return self.column or self.purpose or ""
        return f"mean {self.column + ' ' if self.column else ''}{self.shown_mean(self)}"

    def shown_mean(self, part: "Entry | Group") -> str:
        """Its mean or a group's, with the digits that the noise supports. A record's is shown as it was given."""
        error = part.mean_error if self.kind == "release" else None
        return "" if part.mean is None else figures.with_unit(figures.noisy(part.mean, error), self.unit)

    def to_json(self) -> Content:
        """The entry as the command line prints it."""
        return {name: self._content.get(name) for name in FIELDS} | {
            "receipt": self.receipt,
            "voided_by": self.voided_by,
        }

    def __repr__(self) -> str:
        parts = [self.summary]
        if self.interval_95:
            parts.append("95% interval " + " to ".join(figures.noisy(end, self.mean_error) for end in self.interval_95))
        if self.epsilon:
            parts.append(f"epsilon {exact.plain(self.epsilon)}")
        title = f"{self.kind} {self.id}" if self.hash else "dry run"
        return f"<{title} on {self.roster!r}: {', '.join(filter(None, parts))}>"


FIELDS = tuple(name for name, value in vars(Entry).items() if isinstance(value, _Field))


@dataclass(frozen=True)
class BudgetUse:
    """A roster's budget beside what it is compared with: the lifetime total, or that of one period."""

    budget: Decimal
    per: str | None
    period: str | None
    spent: Decimal

    @property
    def over(self) -> bool:
        return self.spent > self.budget

    def plus(self, epsilon: Decimal) -> "BudgetUse":
        return replace(self, spent=exact.total([self.spent, epsilon]))

    def __str__(self) -> str:
        words = f"{figures.in_full(self.spent)} of a budget of {figures.in_full(self.budget)}"
        words += f" per {self.per}, in {self.period}" if self.per else " for life"
        return words


@dataclass(frozen=True)
class Standing:
    """Where a roster stood once an entry was written."""

    epsilon: Decimal
    budget: BudgetUse | None = None
    first_use: bool = False
    similar_rosters: tuple[str, ...] = ()


class Outcome(Entry):
    """What `release` and `record` return: the entry, and how it came about."""

    standing: Standing
    replayed: bool
    repeats: int | None

    def __init__(self, entry: Entry, standing: Standing, *, replayed: bool = False, repeats: int | None = None) -> None:
        super().__init__(entry._content, entry.hash)
        vars(self).update(standing=standing, replayed=replayed, repeats=repeats)

    @property
    def roster_epsilon(self) -> Decimal:
        """The roster's lifetime total, this entry included."""
        return self.standing.epsilon

    @property
    def over_budget(self) -> bool:
        return self.standing.budget is not None and self.standing.budget.over

    def to_json(self) -> Content:
        return super().to_json() | {
            "replayed": self.replayed,
            "roster_epsilon": exact.plain(self.roster_epsilon),
            "over_budget": self.over_budget,
            "warning": figures.weakness(self.epsilon),
            "repeats": self.repeats,
            "new_roster": self.standing.first_use,
            "similar_rosters": list(self.standing.similar_rosters),
        }

    def __repr__(self) -> str:
        notes = ", replayed" * self.replayed + ", over budget" * self.over_budget
        notes += ", a new roster" * self.standing.first_use
        notes += "".join(f", like {name!r}" for name in self.standing.similar_rosters)
        return f"{super().__repr__()[:-1]}; roster total {exact.plain(self.roster_epsilon)}{notes}>"
