"""People, as the row-by-row scan meets them: it checks that each has one row, or makes their rows one value."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

from ledger import limits
from ledger.scanning import labels
from ledger.scanning.causes import BLANK_ID, BadCell
from ledger.scanning.layout import Layout
from ledger.scanning.summary import Summary, Sums
from ledger.sources.table import TAIL_ROWS

# Some may turn out to be in a footer. Enough must be left for a message.
MOST_REPEATS = TAIL_ROWS + limits.MAX_LINES_NAMED


@dataclass(slots=True, repr=False)
class Person:
    line: int
    group: tuple[str, ...]
    total: float = 0.0
    values: int = 0


class People:
    def __init__(self, layout: Layout) -> None:
        self._layout, self._way = layout, layout.request.per_person
        self._by_id: dict[str, Person] = {}
        # The first rows that should not be there: a repeat; or with --per-person, a first row in another group.
        self._strays: dict[Hashable, tuple[str, Person]] = {}

    def meet(self, id_cell: Any, line: int, group: tuple[str, ...]) -> Person:
        """The person whose row this is. It raises BadCell if the id is blank."""
        if not (id := labels.id_key(id_cell)):
            raise BadCell(BLANK_ID)
        if (person := self._by_id.get(id)) is None:
            person = self._by_id[id] = Person(line, group)
        elif len(self._strays) < MOST_REPEATS:
            if not self._way:
                self._strays[line] = id, Person(line, group)
            elif group != person.group and labels.group_key(group) != labels.group_key(person.group):
                self._strays.setdefault((id, labels.group_key(group)), (id, Person(line, group)))
        return person

    def first_strays(self) -> list[tuple[int, int]]:
        """Their lines, each with the line on which its id first stood."""
        return [(stray.line, self._by_id[id].line) for id, stray in self._strays.values()]

    def met(self) -> Iterator[tuple[str, Person]]:
        """Each id with its person, and then with its strays."""
        return chain(self._by_id.items(), self._strays.values())

    def add_to(self, summary: Summary) -> None:
        """With --per-person, give the summary each person's one value."""
        values: dict[tuple[str, ...], list[float | None]] = defaultdict(list)
        for person in self._by_id.values() if self._way else ():
            divisor = person.values if self._way == "mean" else 1
            values[person.group].append(person.total / divisor if person.values else None)
        for group, found in values.items():
            summary.add(group, Sums.of(self._layout.grid, found))
