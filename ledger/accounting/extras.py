"""What a total of epsilon leaves out: deltas, and figures that were published with no noise."""

from collections.abc import Iterable
from decimal import Decimal

from ledger.model.entries import Budget
from ledger.model.outcome import BudgetUse
from ledger.model.rosters import Exposure, Rosters
from ledger.store.totals import Extra, plus
from ledger.values.times import Period


class Extras:
    """The costs besides epsilon in one period, or in all time: deltas, and figures published with no noise.

    `deltas` and `exact` total them for each roster, in the way that epsilon is totalled. `among` limits the work to
    those roster keys, each listed after its parent.
    """

    def __init__(
        self, rosters: Rosters, extras: Iterable[Extra], period: Period | None = None, among: list[str] | None = None
    ) -> None:
        self._rosters, self._period = rosters, period
        self._extras = [extra for extra in extras if not period or period.first_day <= extra.month <= period.last_day]
        self.deltas = Exposure(rosters, plus({}, ((extra.roster_key, extra.delta) for extra in self._extras)), among)
        counts = ((extra.roster_key, Decimal(extra.exact_releases)) for extra in self._extras)
        self.exact = Exposure(rosters, plus({}, counts), among)

    def budget_use(self, budget: Budget, key: str, spent: Decimal) -> BudgetUse:
        """Return the use of `budget` by the roster `key`: the epsilon `spent`, its delta and its exact figures."""
        return BudgetUse(
            budget.budget,
            budget.per,
            self._period.label if self._period else None,
            spent,
            delta=self.deltas.against_budget(key),
            exact_releases=int(self.exact.against_budget(key)),
        )

    def last_exact_id(self, key: str) -> int:
        """Return the id of the latest figure with no noise that counts against this roster's budget, or 0."""
        related = set(self._rosters.names_of(self._rosters.related(key)))
        return max((extra.last_exact for extra in self._extras if extra.roster_key in related), default=0)
