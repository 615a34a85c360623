"""Which releases and records may cover a person on one roster, and which of them make up the roster's worst case."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from decimal import Decimal

from ledger.model.entries import AnyEntry, Json, Record, Release, Spend
from ledger.model.rosters import Exposure, Relation, Rosters
from ledger.values import figures


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Affecting(Spend):
    """A release or a record that a search for the entries affecting a roster has found.

    Attributes:
        relation: How the entry's roster relates to the one that was asked about: "own", "parent", "child" or
            "overlapping".
        in_worst_case: Whether the entry is part of the total of that roster's worst-off person.
    """

    relation: Relation
    in_worst_case: bool

    def to_json(self) -> Json:
        """Return the entry as the command line prints it, with its two extra fields."""
        return super().to_json() | {"relation": self.relation, "in_worst_case": self.in_worst_case}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class AffectingRelease(Affecting, Release):
    """A release, with how it affects a roster."""

    epsilon: Decimal


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class AffectingRecord(Affecting, Record):
    """A record, with how it affects a roster."""


class Coverage:
    """The rosters that a person on one roster may also be on, as of the entry with the id `through`.

    Attributes:
        roster: The name of the roster that was asked about.
        names: The name of every roster in the ledger, by its key.
        relations: By key, how each roster that may share people with that one relates to it. The roster itself comes
            first, then its parents, its children and the overlapping rosters.
        in_worst_case: The keys of the rosters that its worst-off person is on.
        worst_case_epsilon: The total of those rosters.
        caveats: The text that follows that total: the worst case's delta and its figures with no noise, if any.
    """

    def __init__(
        self,
        roster: str,
        rosters: Rosters,
        names: Mapping[str, str],
        spent: Mapping[str, Decimal],
        through: int,
        *,
        deltas: Mapping[str, Decimal],
        exact_releases: Mapping[str, Decimal],
    ) -> None:
        """Work out the coverage of `roster`.

        `spent` has the epsilon under each stored roster key, before merges. `deltas` and `exact_releases` have the
        delta, and the number of figures with no noise, in the same way.
        """
        key, exposure = rosters.key(roster), Exposure(rosters, spent)
        self.rosters, self.names, self.through = rosters, names, through
        self.roster = names[key]
        self.relations = rosters.relations(key, among=names)
        self.in_worst_case = exposure.worst_case_rosters(key)
        self.worst_case_epsilon = exposure.worst_case(key)
        self.caveats = figures.caveats_for_total(
            Exposure(rosters, deltas).worst_case(key), int(Exposure(rosters, exact_releases).worst_case(key))
        )

    @property
    def keys_apart(self) -> list[str]:
        """The stored keys of the rosters that are declared to share nobody with this one."""
        return self.rosters.names_of(key for key in self.names if key not in self.relations)

    def marked(self, entry: AnyEntry) -> AffectingRelease | AffectingRecord:
        """Return a copy of a release or a record that also has its `relation` and `in_worst_case`."""
        key = self.rosters.key(entry.roster)
        values = {field.name: getattr(entry, field.name) for field in fields(entry)}
        marked_class = AffectingRelease if isinstance(entry, Release) else AffectingRecord
        return marked_class(**values, relation=self.relations[key], in_worst_case=key in self.in_worst_case)
