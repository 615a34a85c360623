"""The budgets and declarations that a ledger holds."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby

from ledger.model.entries import AnyEntry, Budget, Declaration, Void
from ledger.model.rosters import Rosters
from ledger.values import names


@dataclass(frozen=True)
class Policy:
    """The budgets that a ledger holds, and the declarations of how its rosters (named populations) relate."""

    rosters: Rosters = field(default_factory=Rosters)
    # The budget entries of each roster key, oldest first. After a merge, only those of the remaining name count.
    budgets: dict[str, tuple[Budget, ...]] = field(default_factory=dict)

    def after(self, entries: Iterable[AnyEntry]) -> "Policy":
        """Return the policy after these entries, which may add budgets and declarations, or void declarations."""
        rosters, budgets = self.rosters, dict(self.budgets)
        declared = {declaration.id: declaration for declaration in rosters.declarations}
        for entry in entries:
            if isinstance(entry, Budget):
                key = names.roster_key(entry.roster)
                budgets[key] = (*budgets.get(key, ()), entry)
            elif isinstance(entry, Declaration):
                declared[entry.id] = entry
            elif isinstance(entry, Void):
                declared.pop(entry.voids, None)
        declarations = list(declared.values())
        return Policy(rosters if declarations == rosters.declarations else Rosters(declarations), budgets)

    def distinct_budgets(self, key: str) -> list[Budget]:
        """Return the budgets of the roster with this key, oldest first, leaving out any that repeats the one before."""
        return [next(run) for _, run in groupby(self.budgets.get(key, ()), lambda entry: (entry.budget, entry.per))]

    def budget(self, key: str) -> Budget | None:
        """Return the latest budget of the roster with this key, which is the one in force, or None if it has none."""
        return self.budgets[key][-1] if key in self.budgets else None
