"""The result of writing to the ledger: the entry, and its roster's totals and budget afterwards."""

from dataclasses import KW_ONLY, dataclass
from decimal import Decimal
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ledger.model import display
from ledger.model.entries import AnyEntry, Entry, Json, Spend
from ledger.model.entry_fields import EntryFields, Per
from ledger.values import exact, figures

if TYPE_CHECKING:
    from ledger.model.advice import Advice

SomeEntry = TypeVar("SomeEntry", bound=AnyEntry, covariant=True)


@dataclass(frozen=True)
class BudgetUse:
    """A roster's budget and the epsilon spent against it, over the roster's lifetime or in one period."""

    budget: Decimal
    per: Per | None
    period: str | None
    spent: Decimal
    _: KW_ONLY
    # The total delta, and the number of figures with no noise, of the entries counted in `spent`. A budget limits
    # neither.
    delta: Decimal = Decimal(0)
    exact_releases: int = 0

    @property
    def over(self) -> bool:
        return self.spent > self.budget

    @property
    def left(self) -> Decimal:
        """The epsilon that can still be spent within the budget. It is 0 once the budget is used up or exceeded."""
        return max(Decimal(0), exact.add(self.budget, self.spent.copy_negate()))

    @property
    def percent_used(self) -> Fraction:
        """The exact percentage of the budget that is spent, to compare with a threshold. It may be above 100."""
        return 100 * Fraction(self.spent) / Fraction(self.budget)

    @property
    def share_used(self) -> float:
        """The share of the budget that is spent, for JSON and gauges: 0.975 for 3.9 of 4. It may be above 1."""
        return float(self.percent_used / 100)


@dataclass(frozen=True)
class Standing:
    """A roster's total epsilon and its use of budgets, just after an entry was written."""

    epsilon: Decimal
    budget: BudgetUse | None = None
    # True if no earlier entry names the roster. `similar_rosters` then has existing names that may have been meant.
    first_use: bool = False
    similar_rosters: tuple[str, ...] = ()
    # The rosters that contain it or lie within it and are over their budgets, each with its name.
    others_over_budget: tuple[tuple[str, BudgetUse], ...] = ()
    # The total delta, and the number of figures with no noise, of the entries counted in `epsilon`.
    delta: Decimal = Decimal(0)
    exact_releases: int = 0
    # The roster around it whose budget has least left, with its name, if that is less than `budget` has left.
    tighter_budget: tuple[str, BudgetUse] | None = None


@Entry.register
@dataclass(frozen=True, eq=False, repr=False)
class Outcome(EntryFields, Generic[SomeEntry]):
    """The result of a write: the entry, and its roster's totals afterwards.

    An outcome has all the attributes of its `Entry`, such as `mean`, and can be given wherever an entry is wanted.

    Attributes:
        replayed: True if this was a retry, which got the recorded entry and wrote nothing.
    """

    entry: SomeEntry
    standing: Standing
    replayed: bool = False
    # The id of an earlier entry that made the same request.
    repeats: int | None = None
    # Only a dry run has advice.
    advice: "Advice | None" = None

    if not TYPE_CHECKING:  # A type checker would take this to mean that every name is an attribute.

        def __getattr__(self, name):
            """Return the entry's attribute of this name.

            Copying and unpickling look up special names before `entry` is set, so neither those nor `entry` are passed
            on.
            """
            if name == "entry" or name.startswith("__"):
                raise AttributeError(name)
            return getattr(self.entry, name)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *dir(self.entry)})

    def __eq__(self, other: object) -> bool:
        return self is other or self.entry == other

    def __hash__(self) -> int:
        return hash(self.entry)

    @property
    def id(self) -> int | None:
        """The entry's id, or None for a dry run."""
        return self.entry.id or None

    @property
    def kind(self) -> str:
        return self.entry.kind

    def to_frame(self) -> Any:
        """Return the entry's figures as a pandas DataFrame, with a row for each column and group."""
        return self.entry.to_frame()

    @property
    def roster_epsilon(self) -> Decimal:
        """The total epsilon ever spent on the roster, including this entry."""
        return self.standing.epsilon

    @property
    def over_budget(self) -> bool:
        """True if the entry counts against a budget that is exceeded: its roster's, or a related roster's."""
        budget = self.standing.budget
        return (budget is not None and budget.over) or bool(self.standing.others_over_budget)

    @property
    def warning(self) -> str | None:
        """A warning if the entry's epsilon is so large that it protects next to nothing, or else None."""
        return figures.weakness(self.entry.epsilon) if isinstance(self.entry, Spend) else None

    def to_json(self) -> Json:
        """Return the entry's JSON, with its roster's totals, any warning, and a dry run's advice added."""
        return self.entry.to_json() | {
            "replayed": self.replayed,
            "roster_epsilon": exact.plain(self.roster_epsilon),
            "roster_delta": exact.plain(self.standing.delta),
            "roster_exact_releases": self.standing.exact_releases,
            "over_budget": self.over_budget,
            "others_over_budget": [name for name, _ in self.standing.others_over_budget],
            "warning": self.warning,
            "repeats": self.repeats,
            "new_roster": self.standing.first_use,
            "similar_rosters": list(self.standing.similar_rosters),
            **({"advice": self.advice.to_json()} if self.advice else {}),
        }

    def _repr_html_(self) -> str | None:
        return display.current.as_html(self)

    def __repr__(self) -> str:
        return display.current.as_text(self)
