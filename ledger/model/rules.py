"""The rules for entries. Appending, `audit verify` and the check of an export all call `admit`."""

from decimal import Decimal
from typing import NamedTuple, Protocol, assert_never

from ledger import limits
from ledger.errors import Conflict, NotFound
from ledger.model.entries import UNDATED, AnyEntry, Budget, Record, Release, Spend, Void
from ledger.model.scenario import noise_scale
from ledger.values import exact, names

# Fields and values that only one entry may have, such as (("key", "pay-2027"),).
Claim = tuple[tuple[str, str | int], ...]


class RosterState(NamedTuple):
    """A roster's name, as its first entry spelled it, and its total epsilon."""

    name: str
    epsilon: Decimal


class Earlier(NamedTuple):
    """What the rules need to know of an entry that a later one refers to."""

    kind: str
    roster: str
    epsilon: Decimal | None

    @classmethod
    def of(cls, entry: AnyEntry) -> "Earlier":
        return cls(entry.kind, entry.roster, entry.epsilon if isinstance(entry, Spend) else None)


class History(Protocol):
    """The entries so far. Each method gives None if there is no such thing."""

    def roster(self, name: str) -> RosterState | None: ...

    def earlier(self, id: int) -> Earlier | None: ...

    def holder(self, claim: Claim) -> int | None: ...


def admit(history: History, entry: AnyEntry) -> RosterState:
    """Give the state of the entry's roster once the entry is added. Raise Conflict or NotFound if it may not be."""
    check_fields(entry)
    match entry:
        case Release() | Record():
            change = entry.epsilon
        case Budget():
            change = Decimal(0)
        case Void():
            change = _taken_back(history, entry)
        case _:
            assert_never(entry)
    for claim in claims(entry):
        if holder := history.holder(claim):
            raise Conflict(f"Entry {holder} has the same {' and '.join(name for name, _ in claim)}.")
    before = history.roster(entry.roster) or RosterState(entry.roster, Decimal(0))
    return RosterState(before.name, exact.add(before.epsilon, change))


def claims(entry: AnyEntry) -> list[Claim]:
    found: list[Claim] = []
    if isinstance(entry, Spend) and entry.key is not None:
        found.append((("key", entry.key),))
    if isinstance(entry, Release) and entry.job is not None:
        found.append((("job", entry.job), ("period", str(entry.period))))
    if isinstance(entry, Record) and entry.import_file is not None:
        found.append((("import_file", entry.import_file), ("import_row", str(entry.import_row))))
    if isinstance(entry, Void):
        found.append((("voids", entry.voids),))
    return found


def check_fields(entry: AnyEntry) -> None:
    """The rules that need no other entry."""
    if not (entry.roster.strip() and entry.analyst and entry.recorded_by):
        raise Conflict("An entry must name its roster, its analyst and who recorded it.")
    if UNDATED in (entry.recorded_at, entry.released_at):
        raise Conflict("An entry must have its dates.")
    if not isinstance(entry, Record) and entry.released_at != entry.recorded_at:
        raise Conflict("Only a record can have a date other than that of its writing.")
    if isinstance(entry, Budget):
        _check_epsilon(entry.budget)
    if isinstance(entry, Spend):
        _check_epsilon(entry.epsilon)
        _check_scale(entry)


def _check_epsilon(epsilon: Decimal) -> None:
    if not limits.MIN_EPSILON <= epsilon <= limits.MAX_EPSILON:
        raise Conflict("An epsilon must be positive, and within the limits.")


def _check_scale(entry: Spend) -> None:
    if entry.sensitivity is None and isinstance(entry, Record):
        return
    width = None if entry.lower is None or entry.upper is None else exact.EXACT.subtract(entry.upper, entry.lower)
    if not width or (entry.sensitivity, entry.noise_scale) != (width, noise_scale(width, entry.epsilon)):
        raise Conflict("The sensitivity and the noise scale must follow from the bounds and the epsilon.")


def _taken_back(history: History, void: Void) -> Decimal:
    id, target = void.voids, history.earlier(void.voids)
    if target is None:
        raise NotFound(f"There is no entry {id} to void.")
    if target.kind == Release.kind:
        raise Conflict(f"Entry {id} is a release. Its answer was seen, so its epsilon cannot be taken back.")
    if target.kind != Record.kind or target.epsilon is None:
        raise Conflict(f"Entry {id} is a {target.kind}. Only a record can be voided.")
    if voided_by := history.holder((("voids", id),)):
        raise Conflict(f"Entry {id} was already voided, by entry {voided_by}.")
    if names.fold(target.roster) != names.fold(void.roster):
        raise Conflict(f"Entry {id} is on another roster.")
    return target.epsilon.copy_negate()
