"""The budgets and declarations that a ledger holds."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date

from ledger.model.entries import AnyEntry, Budget, Declaration, Void
from ledger.model.rosters import Rosters
from ledger.values import names


@dataclass(frozen=True)
class Policy:
    """`budgets` has each name's budgets, oldest first. After a merge, only those of the name that is left count."""

    rosters: Rosters = field(default_factory=Rosters)
    budgets: dict[str, tuple[Budget, ...]] = field(default_factory=dict)

    def after(self, entries: Iterable[AnyEntry]) -> "Policy":
        rosters, budgets = self.rosters, dict(self.budgets)
        declared = {each.id: each for each in rosters.declarations}
        for entry in entries:
            if isinstance(entry, Budget):
                key = names.roster_key(entry.roster)
                budgets[key] = (*budgets.get(key, ()), entry)
            elif isinstance(entry, Declaration):
                declared[entry.id] = entry
            elif isinstance(entry, Void):
                declared.pop(entry.voids, None)
        standing = list(declared.values())
        return Policy(rosters if standing == rosters.declarations else Rosters(standing), budgets)

    def budget_on(self, key: str, day: date) -> Budget | None:
        """The one in force at the end of a day. Before a roster's first budget, that one counts."""
        budgets = self.budgets.get(key, ())
        return next(
            (each for each in budgets[:0:-1] if each.recorded_at.date() <= day), budgets[0] if budgets else None
        )

    def budget(self, key: str) -> Budget | None:
        """The one in force."""
        return self.budgets[key][-1] if key in self.budgets else None
