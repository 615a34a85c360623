"""The declared relations between rosters, and the most epsilon that one person can have had spent on them.

A roster is a named population. Here it is identified by its key: `names.roster_key` of the name that is left after
every merge.
"""

import copy
import decimal
from collections import defaultdict
from collections.abc import Iterable, Mapping
from decimal import Decimal
from functools import cached_property
from typing import Literal, NamedTuple

from ledger.errors import Conflict
from ledger.model.entries import Declaration
from ledger.values import exact, names

Relation = Literal["own", "parent", "child", "overlapping"]


class Rosters:
    """The declarations in force about rosters (named populations): which are nested, disjoint or merged.

    Nested rosters form trees. A roster is identified by its key, which is its normalized name after every merge. An
    instance never changes: `adding` and `without` return a new one, or raise Conflict.
    """

    def __init__(self, declarations: Iterable[Declaration] = ()) -> None:
        self.declarations: list[Declaration] = []
        # Each key's name, as it was first spelled in a declaration.
        self.spellings: dict[str, str] = {}
        self.parent: dict[str, str] = {}
        # For each member of a disjoint set, the id of the entry that declared the set.
        self.disjoint_set: dict[str, int] = {}
        # For each key that was merged away, the key that it was merged into.
        self._merged: dict[str, str] = {}
        self._parents: set[str] = set()
        for declaration in declarations:
            self._add(declaration)

    def adding(self, declaration: Declaration) -> "Rosters":
        """Return a copy that has one more declaration, or raise Conflict if it contradicts the others."""
        new = Rosters()
        vars(new).update({name: copy.copy(getattr(self, name)) for name in vars(new)})
        new._add(declaration)
        return new

    def without(self, id: int) -> "Rosters":
        """Return a copy without the declaration that has this entry id, or raise Conflict if a later one needs it."""
        return Rosters(declaration for declaration in self.declarations if declaration.id != id)

    def key(self, name: str) -> str:
        """Return the key of the roster with this name, following any merges to the name that is left."""
        key = names.roster_key(name)
        while key in self._merged:
            key = self._merged[key]
        return key

    def names_of(self, keys: Iterable[str]) -> list[str]:
        """Return the keys that these rosters' entries are stored under: each key, then those merged into it."""
        return [name for key in keys for name in (key, *self.other_names.get(key, ()))]

    def related(self, key: str) -> list[str]:
        """Return the rosters whose releases count against this one's budget, each after its parent.

        They are its ancestors, the roster itself, and all rosters within it.
        """
        return [*self.ancestors(key)[::-1], *self.under([key])]

    def may_share_people(self, first: str, second: str) -> bool:
        """Return True unless the two rosters, or rosters that contain them, are declared disjoint from each other."""
        first_member_by_set = {
            self.disjoint_set[key]: key for key in (first, *self.ancestors(first)) if key in self.disjoint_set
        }
        for key in (second, *self.ancestors(second)):
            set_id = self.disjoint_set.get(key)
            if set_id in first_member_by_set and first_member_by_set[set_id] != key:
                return False  # The two lie within different members of one disjoint set.
        return True

    def relations(self, key: str, among: Iterable[str]) -> dict[str, Relation]:
        """Return how this roster, and each that may share people with it, relates to it. `among` is every roster.

        The roster comes first, then those that contain it, those within it, and the rest that are not declared apart.
        """
        relations: dict[str, Relation] = {key: "own"}
        for ancestor in self.ancestors(key):
            relations[ancestor] = "parent"
        for descendant in sorted(self.under([key])):
            relations.setdefault(descendant, "child")
        for other in among:
            if other not in relations and self.may_share_people(key, other):
                relations[other] = "overlapping"
        return relations

    def family(self, key: str) -> list[str]:
        """Return every roster in the tree that this roster is in, each after its parent."""
        root = [key, *self.ancestors(key)][-1]
        return self.under([root])

    def under(self, keys: Iterable[str]) -> list[str]:
        """Return these rosters and all rosters within them, at any depth, each after its parent."""
        subtree = list(keys)
        # The list grows during the loop, which makes this a breadth-first walk.
        for key in subtree:
            subtree += self._children.get(key, ())
        return subtree

    def ancestors(self, key: str) -> list[str]:
        """Return the rosters that contain this one, from its parent up to the root."""
        ancestors = []
        while key in self.parent:
            key = self.parent[key]
            ancestors.append(key)
        return ancestors

    @cached_property
    def _children(self) -> dict[str, list[str]]:
        """The rosters that lie directly within each roster."""
        return _inverse(self.parent)

    @cached_property
    def other_names(self) -> dict[str, list[str]]:
        """The keys that were merged into each key."""
        return _inverse({name: self.key(name) for name in self._merged})

    def _add(self, declaration: Declaration) -> None:
        """Apply one declaration to this instance, or raise Conflict if it contradicts an earlier one."""
        keys = [names.roster_key(name) for name in declaration.rosters]
        has_repeats = len(set(keys)) < len(keys)
        if len(keys) < 2 or has_repeats:
            raise Conflict("A declaration needs at least two rosters, each named once.")
        for key, name in zip(keys, declaration.rosters, strict=True):
            self.spellings.setdefault(key, name)
        own_key, *other_keys = keys
        self._refuse_if_merged(own_key)
        if not declaration.merges_into:  # Only the target of a merge may itself have been merged away.
            for key in other_keys:
                self._refuse_if_merged(key)
        if declaration.merges_into:
            self._merge(own_key, *other_keys)
        elif declaration.within:
            self._nest(own_key, *other_keys)
        else:
            self._separate(keys, declaration.id)
        self.declarations.append(declaration)

    def _refuse_if_merged(self, key: str) -> None:
        """Raise Conflict if the roster with this key has been merged into another."""
        if key in self._merged:
            raise Conflict(f"{self._quoted(key)} is already merged into {self._quoted(self._merged[key])}.")

    def _quoted(self, key: str) -> str:
        """Return the name of the roster with this key, in quotes, for an error message."""
        return f'"{self.spellings[key]}"'

    def _merge(self, wrong: str, right: str) -> None:
        """Make `wrong` another name for `right`. Raise Conflict if `wrong` has declarations, or on a cycle."""
        if wrong in self.parent or wrong in self._parents or wrong in self.disjoint_set:
            raise Conflict(f"{self._quoted(wrong)} has declarations, so it cannot be merged away. Void them first.")
        if self.key(right) == wrong:
            raise Conflict(
                f"{self._quoted(right)} is already merged into {self._quoted(wrong)}: that would be a cycle."
            )
        self._merged[wrong] = right

    def _nest(self, child: str, parent: str) -> None:
        """Put `child` within `parent`. Raise Conflict if `child` has a parent or a disjoint set, or on a cycle."""
        if child in self.parent:
            raise Conflict(
                f"{self._quoted(child)} is already within {self._quoted(self.parent[child])}: it has one parent."
            )
        if child in self._parents and child in self.ancestors(parent):
            raise Conflict(f"{self._quoted(parent)} is already within {self._quoted(child)}: that would be a cycle.")
        if child in self.disjoint_set:
            raise Conflict(
                f"{self._quoted(child)} is in the disjoint set of entry {self.disjoint_set[child]}, whose rosters "
                "must have the same parent. Void that entry, nest them all, and declare it again."
            )
        self.parent[child] = parent
        self._parents.add(parent)

    def _separate(self, keys: list[str], id: int) -> None:
        """Make these rosters a disjoint set, which shares no people and is identified by the declaring entry's id.

        Raise Conflict if one of them is already in such a set, or if they do not all have the same parent.
        """
        for key in keys:
            if key in self.disjoint_set:
                raise Conflict(
                    f"{self._quoted(key)} is already in the disjoint set of entry {self.disjoint_set[key]}. "
                    "Void that entry, and declare one set of them all."
                )
            if self.parent.get(key) != self.parent.get(keys[0]):
                pair = f"{self._quoted(keys[0])} and {self._quoted(key)}"
                raise Conflict(f"Disjoint rosters must have the same parent, or none, and {pair} would not.")
        self.disjoint_set.update(dict.fromkeys(keys, id))


def _inverse(mapping: Mapping[str, str]) -> dict[str, list[str]]:
    """Return, for each value in the mapping, the list of keys that map to it."""
    inverse = defaultdict(list)
    for key, value in mapping.items():
        inverse[value].append(key)
    return dict(inverse)


class WorstCaseParts(NamedTuple):
    """The parts that add up to a roster's worst case, by how the rosters that they were spent on relate to it."""

    own: Decimal
    parents: Decimal
    children: Decimal
    overlapping: Decimal


class Exposure:
    """The most that can have been spent on one person, given each roster's own spending and how rosters relate.

    A roster is a named population. One person may be on any rosters that are not declared disjoint, so the totals of
    those add up. Of a set of disjoint rosters, only the heaviest counts.
    """

    def __init__(self, rosters: Rosters, spent: Mapping[str, Decimal], among: list[str] | None = None) -> None:
        """Work out every roster's totals, in one pass up the trees of nested rosters and one pass down.

        `spent` has what was spent under each stored roster key, before merges. `among` limits the work to some rosters,
        and must list each after its parent. `worst_case` then leaves out the other rosters, and must not be used.
        """
        if among is None:
            keys = dict.fromkeys(map(rosters.key, [*spent, *rosters.spellings]))
            among = rosters.under(key for key in keys if key not in rosters.parent)
        zero = Decimal(0)
        with decimal.localcontext(exact.EXACT):
            own_totals = {key: spent.get(key, zero) for key in among}
            for key in rosters.other_names.keys() & own_totals.keys():
                own_totals[key] += sum(spent.get(name, zero) for name in rosters.other_names[key])
            # Going up: the most spent on one person by each roster and those within it. The key None stands for the
            # whole ledger, which is the parent of every roster that has none.
            heaviest: dict[str | None, Decimal] = {key: own_totals.get(key or "", zero) for key in (None, *among)}
            # A roster counts only if it is the heaviest of its disjoint set, or the first by name of the heaviest. One
            # in no set is in a set of its own.
            chosen: dict[int | str, str] = {}
            for key in reversed(among):
                set_id = rosters.disjoint_set.get(key, key)
                rival = chosen.get(set_id)
                increase = heaviest[key] - heaviest[rival] if rival else heaviest[key]
                if not rival or increase > 0 or (increase == 0 and key < rival):
                    chosen[set_id] = key
                    heaviest[rosters.parent.get(key)] += increase
            # Going down: `with_ancestors` adds a roster's own total to those of its ancestors. A roster's worst case is
            # its parent's, with this roster in place of the chosen one of its disjoint set.
            with_ancestors: dict[str | None, Decimal] = {None: zero}
            worst = {None: heaviest[None]} | dict.fromkeys(among, zero)
            self._against_budget = {}
            for key in among:
                parent = rosters.parent.get(key)
                with_ancestors[key] = with_ancestors[parent] + own_totals[key]
                worst[key] = worst[parent] - heaviest[chosen[rosters.disjoint_set.get(key, key)]] + heaviest[key]
                self._against_budget[key] = with_ancestors[parent] + heaviest[key]
        self._rosters, self._among, self._chosen = rosters, among, chosen
        self._own, self._with_ancestors, self._worst = own_totals, with_ancestors, worst

    def own_total(self, key: str) -> Decimal:
        """Return what was spent on this roster itself, including under names that were merged into it."""
        return exact.tidy(self._own.get(key, Decimal(0)))

    def against_budget(self, key: str) -> Decimal:
        """Return the total that counts against this roster's budget.

        It is the most spent on one person by the roster and those within it, plus its ancestors' own releases.
        """
        return exact.tidy(self._against_budget.get(key, Decimal(0)))

    def worst_case(self, key: str | None = None) -> Decimal:
        """Return the most that can have been spent on one member of this roster, over all rosters they may be on.

        With no key, or an unknown one, return the most for anyone at all.
        """
        return exact.tidy(self._worst.get(key, self._worst[None]))

    def worst_case_rosters(self, key: str) -> set[str]:
        """Return the rosters whose own totals add up to `worst_case(key)`: those that the worst-off member is on.

        They follow the choice from each disjoint set that gave that total.
        """
        rosters = self._rosters
        chosen = self._chosen | {rosters.disjoint_set.get(name, name): name for name in (key, *rosters.ancestors(key))}
        counted: set[str] = set()
        for name in self._among:
            is_parent_counted = name not in rosters.parent or rosters.parent[name] in counted
            if is_parent_counted and chosen[rosters.disjoint_set.get(name, name)] == name:
                counted.add(name)
        return counted

    def worst_case_parts(self, key: str) -> WorstCaseParts:
        """Return `worst_case(key)` split into the roster's own total, and those of the other rosters by relation."""
        own_total, against_budget = self.own_total(key), self.against_budget(key)
        with_ancestors = self._with_ancestors.get(key, Decimal(0))
        with decimal.localcontext(exact.EXACT):
            return WorstCaseParts(
                own=own_total,
                parents=exact.tidy(with_ancestors - own_total),
                children=exact.tidy(against_budget - with_ancestors),
                overlapping=exact.tidy(self.worst_case(key) - against_budget),
            )
