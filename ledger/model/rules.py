"""The rules for entries. Appending, `audit verify` and the check of an export all call `admit`."""

from decimal import Decimal
from typing import NamedTuple, Protocol, assert_never

from ledger import limits
from ledger.errors import Conflict, NotFound
from ledger.model.answers import Figure
from ledger.model.entries import (
    UNDATED,
    Acceptance,
    AnyEntry,
    Budget,
    Declaration,
    Record,
    Release,
    Spend,
    Void,
    Withdrawal,
)
from ledger.model.rosters import Rosters
from ledger.model.scenario import noise_scale
from ledger.values import exact
from ledger.values.times import Period

# A combination of (field, value) pairs that only one entry may have, such as (("key", "pay-2027"),).
Claim = tuple[tuple[str, str | int], ...]


class RosterState(NamedTuple):
    """A roster's name, as its first entry spelled it, and its total epsilon."""

    name: str
    epsilon: Decimal


class Earlier(NamedTuple):
    """The facts that the rules need about an earlier entry, when a later entry refers to it."""

    kind: str
    roster: str
    epsilon: Decimal | None
    job: str | None
    period: str | None
    held_against: int | None

    @classmethod
    def of(cls, entry: AnyEntry) -> "Earlier":
        if isinstance(entry, Release):
            return cls(entry.kind, entry.roster, entry.epsilon, entry.job, entry.period, entry.held_against)
        epsilon = entry.epsilon if isinstance(entry, Spend) else None
        return cls(entry.kind, entry.roster, epsilon, job=None, period=None, held_against=None)


class Effect(NamedTuple):
    """The state of an entry's roster, and of the declarations, once the entry is added."""

    roster: RosterState
    rosters: Rosters


class EarlierEntries(Protocol):
    """The entries so far, as the rules look them up. A method returns None if it finds nothing."""

    def roster(self, name: str) -> RosterState | None:
        """Return the first spelling and the total epsilon of the roster with this name."""

    def earlier(self, id: int) -> Earlier | None:
        """Return the facts about the entry with this id."""

    def holder(self, claim: Claim) -> int | None:
        """Return the id of the entry that already has these (field, value) pairs."""

    def rosters(self) -> Rosters:
        """Return the declarations about rosters that are in force."""


def admit(history: EarlierEntries, entry: AnyEntry) -> Effect:
    """Check that `entry` may be appended after `history`, and raise Conflict or NotFound if it may not.

    Return its effect: its roster's new total epsilon, and the declarations about rosters that are then in force.
    """
    check_fields(entry)
    change, rosters = Decimal(0), history.rosters()
    match entry:
        case Record():
            change = entry.epsilon or change
        case Release():
            change = entry.epsilon
            if entry.corrects is not None:
                target = published(history, entry.corrects, entry.roster)
                if (entry.job, entry.period) != (target.job, target.period) or not entry.reason:
                    raise Conflict(
                        "A correction must give its reason, and keep the job and period of what it corrects."
                    )
            if entry.held_against is not None:
                _check_hold(history, entry, entry.held_against)
        case Budget():
            pass
        case Void():
            change, rosters = _effect_of_void(history, entry)
        case Withdrawal():
            _standing(history, entry.withdraws, entry.roster)
        case Acceptance():
            if not _standing(history, entry.accepts, entry.roster).held_against:
                raise Conflict(f"Entry {entry.accepts} was never held, so there is nothing to accept.")
        case Declaration():
            rosters = rosters.adding(entry)
        case _:
            assert_never(entry)
    for claim in claims(entry):
        if holder := history.holder(claim):
            raise Conflict(f"Entry {holder} has the same {' and '.join(name for name, _ in claim)}.")
    before = history.roster(entry.roster) or RosterState(entry.roster, Decimal(0))
    return Effect(RosterState(before.name, exact.add(before.epsilon, change)), rosters)


def claims(entry: AnyEntry) -> list[Claim]:
    """Return the combinations of fields and values that no other entry may share with this one.

    For example, a release with a retry key claims (("key", "pay-2027"),), and a void of entry 7 claims (("voids", 7),).
    So a key is used once, a row is imported once, a job's period is released once, and an entry is corrected, voided,
    withdrawn or accepted once.
    """
    unique_fields: list[Claim] = []
    match entry:
        case Record():
            if entry.import_file is not None:
                unique_fields = [(("import_file", entry.import_file), ("import_row", str(entry.import_row)))]
        case Release():
            if entry.corrects is not None:
                unique_fields = [(("corrects", entry.corrects),)]
            elif entry.job is not None:
                unique_fields = [(("job", entry.job), ("period", str(entry.period)))]
        case Void():
            return [(("voids", entry.voids),)]
        case Withdrawal():
            return [(("withdraws", entry.withdraws),)]
        case Acceptance():
            return [(("accepts", entry.accepts),)]
        case _:
            return []
    return unique_fields if entry.key is None else [(("key", entry.key),), *unique_fields]


def check_fields(entry: AnyEntry) -> None:
    """Raise Conflict if the entry breaks a rule that can be checked without looking at any other entry."""
    if not (entry.roster.strip() and entry.analyst and entry.recorded_by):
        raise Conflict("An entry must name its roster, its analyst and who recorded it.")
    if UNDATED in (entry.recorded_at, entry.released_at):
        raise Conflict("An entry must have its dates.")
    if not isinstance(entry, Record) and entry.released_at != entry.recorded_at:
        raise Conflict("Only a record can have a date other than that of its writing.")
    match entry:
        case Record() | Release():
            _check_cost(entry)
            _check_scale(entry)
        case Budget():
            _check_epsilon(entry.budget)
        case Declaration() if [entry.within, entry.disjoint_from, entry.merges_into].count(None) != 2:
            raise Conflict("A declaration says one thing.")


def _check_cost(entry: Spend) -> None:
    """Raise Conflict unless the entry's epsilon and delta are what its stated guarantee costs.

    An entry that states no guarantee needs a valid epsilon and no delta. A figure with no noise must have neither.
    """
    guarantee = entry.guarantee if isinstance(entry, Record) else None
    if guarantee is None:
        _check_epsilon(entry.epsilon or Decimal(0))
        is_right = not entry.delta
    elif (cost := guarantee.cost) and entry.epsilon:
        _check_epsilon(entry.epsilon)
        # A rho is converted in floats, whose last digit may differ between machines.
        is_right = (
            abs(entry.epsilon - cost.epsilon) <= (exact.MILLIONTH if cost.rho else 0) and entry.delta == cost.delta
        )
    else:
        is_right = cost is None and entry.epsilon is None and not entry.delta
    if not is_right:
        raise Conflict("The epsilon and the delta must follow from the guarantee.")


def _check_epsilon(epsilon: Decimal) -> None:
    if not limits.MIN_EPSILON <= epsilon <= limits.MAX_EPSILON:
        raise Conflict("An epsilon must be positive, and within the limits.")


def _check_scale(entry: Spend) -> None:
    """Raise Conflict unless each column's sensitivity and noise scale follow from its bounds and the epsilon.

    If bounds differ by group, each group is checked against its own, and the column against the widest. A record that
    states no sensitivity is not checked.
    """
    if isinstance(entry, Record) and entry.stored_columns[0].sensitivity is None:
        return
    for column in entry.stored_columns:
        bands = column.groups if column.bounds_by else None
        for band in bands or ():
            _check_noise(band, _width(band), entry.epsilon)
        _check_noise(column, max(map(_width, bands or [column])), entry.epsilon)


def _check_noise(figure: Figure, width: Decimal, epsilon: Decimal | None) -> None:
    """Raise Conflict unless the figure's sensitivity is `width`, and its noise scale is width / epsilon."""
    if not (width and epsilon and figure.sensitivity == width and figure.noise_scale == noise_scale(width, epsilon)):
        raise Conflict("The sensitivity and the noise scale must follow from the bounds and the epsilon.")


def _width(figure: Figure) -> Decimal:
    """Return the distance between the figure's bounds, or 0 if it lacks one."""
    return (
        Decimal(0) if figure.lower is None or figure.upper is None else exact.EXACT.subtract(figure.upper, figure.lower)
    )


def _target(history: EarlierEntries, id: int, roster: str) -> Earlier:
    """Return the earlier entry that is to be voided, withdrawn or corrected.

    Raise NotFound if no entry has this id, and Conflict if the entry is already voided or is on another roster.
    """
    target = history.earlier(id)
    if target is None:
        raise NotFound(f"There is no entry {id}. dp-ledger audit list shows the ids.")
    if voided_by := history.holder((("voids", id),)):
        raise Conflict(f"Entry {id} was already voided, by entry {voided_by}.")
    if history.rosters().key(target.roster) != history.rosters().key(roster):
        raise Conflict(f'Entry {id} is on the roster "{target.roster}", not "{roster}". Check the id.')
    return target


def _effect_of_void(history: EarlierEntries, void: Void) -> tuple[Decimal, Rosters]:
    """Return the change that a void makes to its roster's total epsilon, and the declarations then in force.

    Voiding a record subtracts its epsilon, and voiding a declaration removes it. Raise Conflict if the entry is of
    another kind, or if a later entry depends on it.
    """
    id, target = void.voids, _target(history, void.voids, void.roster)
    if target.kind == Release.kind:
        raise Conflict(
            f"Entry {id} is a release. Its answer was seen, so its epsilon cannot be taken back. "
            "If the figure is wrong, use dp-ledger withdraw."
        )
    if target.roster != void.roster:
        raise Conflict(f"Entry {id} is under another name.")
    if target.kind == Declaration.kind:
        try:
            return Decimal(0), history.rosters().without(id)
        except Conflict as conflict:
            raise Conflict(f"A later declaration rests on entry {id}, so void that one first. {conflict}") from None
    if target.kind != Record.kind:
        raise Conflict(f"Entry {id} is a {target.kind} entry. Only a record or a declaration can be voided.")
    # Before format 3, a record could be voided even after it was corrected or withdrawn.
    later = void.format >= 3 and (history.holder((("corrects", id),)) or history.holder((("withdraws", id),)))
    if later:
        raise Conflict(f"Entry {later} says that the figure of entry {id} was published, so its epsilon stays spent.")
    return (target.epsilon or Decimal(0)).copy_negate(), history.rosters()


def published(history: EarlierEntries, id: int, roster: str) -> Earlier:
    """Return the release or record that is to be withdrawn or corrected.

    Raise NotFound or Conflict if it does not exist, is of another kind or roster, or is already voided or corrected.
    """
    target = _target(history, id, roster)
    if target.kind not in (Release.kind, Record.kind):
        raise Conflict(f"Entry {id} is a {target.kind} entry, which published no figure.")
    if superseded_by := history.holder((("corrects", id),)):
        raise Conflict(f"Entry {id} was already corrected. The figure that took its place is entry {superseded_by}.")
    return target


def _standing(history: EarlierEntries, id: int, roster: str) -> Earlier:
    """Return the release or record with this id. Raise as `published` does, and also if it was withdrawn."""
    target = published(history, id, roster)
    if withdrawn_by := history.holder((("withdraws", id),)):
        raise Conflict(f"Entry {id} was already withdrawn, by entry {withdrawn_by}.")
    return target


def _check_hold(history: EarlierEntries, entry: Release, earlier_id: int) -> None:
    """Raise Conflict unless the release may be held against the entry `earlier_id`.

    The size of the jump is not checked, because the limit is in the batch file and not in the ledger.
    """
    if entry.job is None or entry.corrects is not None:
        raise Conflict("Only a job's first release of a period can be held.")
    earlier = history.earlier(earlier_id)
    if not (
        earlier and earlier.job in (entry.job, *(entry.earlier_jobs or ())) and _precedes(earlier.period, entry.period)
    ):
        raise Conflict("A release can be held only against an earlier period of its own job.")
    _standing(history, earlier_id, earlier.roster)
    if earlier.held_against and not history.holder((("accepts", earlier_id),)):
        raise Conflict(f"Entry {earlier_id} is held, so no release can be held against it.")


def _precedes(first_label: str | None, second_label: str | None) -> bool:
    """Return whether both labels name periods of one length, of which the first is the earlier."""
    first, second = Period.named(first_label or ""), Period.named(second_label or "")
    return first is not None and second is not None and first.length == second.length and first < second
