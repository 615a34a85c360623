"""Made-up histories, and what is true of them, worked out the slow way. It imports nothing of the product's."""

import itertools
import random
from dataclasses import dataclass, field
from datetime import date, timedelta
from decimal import Decimal
from functools import cached_property

ROSTERS = ("staff", "lyon", "porto", "temps")
COLUMNS = ("pay", "grade", "site")


@dataclass
class Spend:
    id: int
    day: date
    roster: str
    # None for a figure with no noise.
    epsilon: Decimal | None
    column: str | None
    label: str | None = None
    is_record: bool = True
    is_voided: bool = False
    is_corrected: bool = False
    is_withdrawn: bool = False


@dataclass
class Budget:
    id: int
    day: date
    roster: str
    size: Decimal
    per: str | None


@dataclass
class History:
    today: date
    is_nested: bool
    is_disjoint: bool
    spends: list[Spend] = field(default_factory=list)
    budgets: list[Budget] = field(default_factory=list)

    @property
    def people(self):
        """Every set of rosters that one person can be on."""
        for chosen in itertools.product([False, True], repeat=len(ROSTERS)):
            on = set(itertools.compress(ROSTERS, chosen))
            is_outside_staff = self.is_nested and on & {"lyon", "porto"} and "staff" not in on
            if not is_outside_staff and not (self.is_disjoint and {"lyon", "porto"} <= on):
                yield on

    @property
    def standing(self):
        return [each for each in self.spends if not each.is_voided]

    def worst(self, roster, spends, cost=lambda spend: spend.epsilon or 0):
        """The most that anyone on the roster bears of these."""
        return max(sum(cost(each) for each in spends if each.roster in on) for on in self.people if roster in on)

    def counted_against(self, roster):
        """The spends on the roster, on the one around it and on those within it."""
        around = {"staff": {"lyon", "porto"}, "lyon": {"staff"}, "porto": {"staff"}} if self.is_nested else {}
        return [each for each in self.standing if each.roster in {roster, *around.get(roster, ())}]

    def changes(self, roster):
        """The roster's budgets, without those that repeat the one before."""
        found = []
        for each in self.budgets:
            if each.roster == roster and (not found or (each.size, each.per) != (found[-1].size, found[-1].per)):
                found.append(each)
        return found

    def judged(self, roster, since, until):
        """Judges one release at a time. For each budget and period: (size, per, period, spent by the dates' end)."""
        budgets, spends, found = self.changes(roster), self.counted_against(roster), {}
        for spend in sorted(spends, key=place) if budgets else ():
            if since <= spend.day <= until:
                budget = ([each for each in budgets if place(each) < place(spend)] or budgets[:1])[-1]
                period = period_of(spend.day, budget.per)
                same = [each for each in spends if period_of(each.day, budget.per) == period]
                spent = self.worst(roster, [each for each in same if place(each) <= place(spend)])
                found[budget.id, period] = budget.size, budget.per, period, spent
        return list(found.values())

    def on_day(self, roster, day):
        """(size, per, period, spent) at the end of a day, or None with no budget."""
        if not (budgets := self.changes(roster)):
            return None
        budget = ([each for each in budgets if each.day <= day] or budgets[:1])[-1]
        period = period_of(day, budget.per)
        same = [each for each in self.counted_against(roster) if period_of(each.day, budget.per) == period]
        return budget.size, budget.per, period, self.worst(roster, [each for each in same if each.day <= day])

    def unprotected(self, roster):
        """The columns that one entry gave noise and another counted by, as they bear on this roster's people."""

        def share(first, second):
            return any({first, second} <= on for on in self.people)

        return {
            noisy.column
            for noisy, counting in itertools.product(self.standing, repeat=2)
            if noisy.epsilon and noisy.column and noisy.column == counting.label
            if share(noisy.roster, counting.roster) and share(roster, counting.roster)
        }


def place(entry):
    """Every entry is dated at noon, so those of one day are in the order of their ids."""
    return entry.day, entry.id


def period_of(day, per):
    labels = {"year": f"{day.year}", "quarter": f"{day.year}-Q{(day.month + 2) // 3}", "month": f"{day:%Y-%m}"}
    return labels.get(per)


def made_up(seed, ledger, set_day, steps):
    """Write a history into a ledger, and give the same history as plain values."""
    draw = random.Random(seed)
    is_nested = draw.random() < 0.6
    history = History(date(2022, 11, 1), is_nested, draw.random() < 0.6)
    set_day(history.today)
    for child in ("lyon", "porto") if is_nested else ():
        ledger.nest(child, within="staff")
    if history.is_disjoint:
        ledger.disjoint("lyon", "porto")
    only_exact = draw.choice([None, "temps"])
    data = {column: [1, 1] for column in COLUMNS}
    for _ in range(steps):
        history.today += timedelta(draw.choice([0, 0, 1, 9, 20, 45, 130]))
        set_day(day := history.today)
        roster, epsilon = draw.choice(ROSTERS), Decimal(draw.choice(["0.1", "0.25", "0.5", "1"]))
        step = draw.choice(["budget"] * 3 + ["record"] * 4 + ["release"] * 2 + ["exact", "void", "correct", "withdraw"])
        untouched = [each for each in history.standing if not (each.is_corrected or each.is_withdrawn)]
        if step == "budget":
            size, per = Decimal(draw.choice(["0.5", "1", "3"])), draw.choice([None, "month", "quarter", "year", "year"])
            history.budgets.append(Budget(ledger.budget(roster, size, per=per).id, day, roster, size, per))
        elif step == "void" and (records := [each for each in untouched if each.is_record]):
            (wrong := draw.choice(records)).is_voided = True
            ledger.void(wrong.id, "a slip")
        elif step == "withdraw" and untouched:
            (wrong := draw.choice(untouched)).is_withdrawn = True
            ledger.withdraw(wrong.id, "wrong")
        elif step in ("release", "correct") and roster != only_exact:
            column, label = draw.sample(COLUMNS, 2)
            label = draw.choice([None, None, label])
            options = {"by_public": label, "public_column": label, "group_size": 2, "bounds": (0, 1000)}
            if step == "correct" and (own := [each for each in untouched if each.roster == roster]):
                (wrong := draw.choice(own)).is_corrected = True
                options |= {"corrects": wrong.id, "reason": "wrong"}
            entry = ledger.release(data, column=column, epsilon=epsilon, roster=roster, **options)
            history.spends.append(Spend(entry.id, day, roster, epsilon, column, label, is_record=False))
        else:
            epsilon = None if step == "exact" or roster == only_exact else epsilon
            day -= timedelta(draw.choice([0, 0, 3, 40, 400]))
            column, cost = draw.choice([None, *COLUMNS]), {"epsilon": epsilon} if epsilon else {"exact": True}
            entry = ledger.record(roster=roster, column=column, released_at=f"{day}T12:00:00Z", **cost)
            history.spends.append(Spend(entry.id, day, roster, epsilon, column))
    return history


@dataclass
class Organisation:
    """Rosters that are nested, disjoint and merged at random, and the entries on them."""

    rosters: list[str]
    parents: dict[str, str] = field(default_factory=dict)
    disjoint_sets: list[list[str]] = field(default_factory=list)
    # The releases and unvoided records, each under the name that is left after every merge.
    spends: list[Spend] = field(default_factory=list)

    @cached_property
    def people(self):
        """Every set of rosters that one person can be on."""
        choices = itertools.product([False, True], repeat=len(self.rosters))
        candidates = (set(itertools.compress(self.rosters, chosen)) for chosen in choices)
        return [
            on
            for on in candidates
            if all(self.parents.get(roster, roster) in on for roster in on)
            if all(len(on & set(members)) <= 1 for members in self.disjoint_sets)
        ]

    def total(self, rosters):
        return sum(spend.epsilon or 0 for spend in self.spends if spend.roster in rosters)

    def implies(self, inner, outer):
        """Return True if everyone who is on `inner` is on `outer` too."""
        return all(outer in on for on in self.people if inner in on)

    def relation(self, roster, other):
        """Return how `other` relates to `roster`, or None if nobody can be on both."""
        if other == roster:
            return "own"
        if not any({roster, other} <= on for on in self.people):
            return None
        if self.implies(roster, other):
            return "parent"
        return "child" if self.implies(other, roster) else "overlapping"

    def worst_off(self, roster):
        """Return the rosters of the worst-off person on `roster`.

        Of people with equal totals, it is the one whose rosters come first by name, from the top down.
        """
        order = sorted(self.rosters, key=lambda name: (sum(self.implies(name, outer) for outer in self.rosters), name))
        members = [on for on in self.people if roster in on]
        return max(members, key=lambda on: (self.total(on), [name in on for name in order]))


def made_up_organisation(seed, ledger):
    """Write random rosters, entries, merges and voids into a ledger, and return the same as plain values."""
    draw = random.Random(seed)
    organisation = Organisation(draw.sample("abcdefgh", 8))
    rosters = organisation.rosters
    for index, roster in enumerate(rosters):
        ledger.budget(roster, 3)
        if index and draw.random() < 0.65:
            organisation.parents[roster] = draw.choice(rosters[: min(index, 4)])
            ledger.nest(roster, within=organisation.parents[roster])
    for parent in (None, *rosters):
        siblings = [roster for roster in rosters if organisation.parents.get(roster) == parent]
        while len(siblings) > 1 and draw.random() < 0.8:
            members = [siblings.pop() for _ in range(draw.randint(2, len(siblings)))]
            declaration = ledger.disjoint(*members)
            if draw.random() < 0.15:
                ledger.void(declaration.id, "people do move")
            else:
                organisation.disjoint_sets.append(members)
    # "old" is merged before anything is recorded on it. "older" is merged last, and reaches a roster through "old".
    meanings = {"typo": draw.choice(rosters), "old": draw.choice(rosters)}
    meanings["older"] = meanings["old"]
    ledger.merge("old", into=meanings["old"])
    for _ in range(16):
        name, epsilon = draw.choice([*rosters, *meanings]), Decimal(draw.choice(["0.5", "0.5", "1"]))
        step = draw.choice(["record"] * 4 + ["release", "exact", "void", "withdraw"])
        if step == "release":
            entry = ledger.release(
                {"pay": [1]}, column="pay", bounds=(0, 9), group_size=1, epsilon=epsilon, roster=name
            )
        elif step == "exact":
            entry, epsilon = ledger.record(roster=name, exact=True), None
        else:
            entry = ledger.record(roster=name.upper(), epsilon=epsilon)
        if step == "void":
            ledger.void(entry.id, "a slip")
            continue
        if step == "withdraw":
            ledger.withdraw(entry.id, "wrong")
        organisation.spends.append(Spend(entry.id, entry.released_at.date(), meanings.get(name, name), epsilon, None))
    ledger.merge("typo", into=meanings["typo"])
    ledger.merge("older", into="old")
    return organisation
