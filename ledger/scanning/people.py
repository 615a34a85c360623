"""People, as the row-by-row scan meets them: it checks that each has one row, or makes their rows one value."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

from ledger import limits
from ledger.scanning import labels
from ledger.scanning.causes import BLANK_ID, TWO_LABELS, BadCell
from ledger.scanning.layout import Layout
from ledger.scanning.summary import Summary, Sums
from ledger.sources.table import TAIL_ROWS
from ledger.values import names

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
        self._repeated: list[tuple[str, int]] = []

    def meet(self, id_cell: Any, line: int, group: tuple[str, ...]) -> Person:
        """The person whose row this is. It raises BadCell if the row cannot be theirs."""
        if not (id := labels.key(id_cell)):
            raise BadCell(BLANK_ID)
        if (person := self._by_id.get(id)) is None:
            person = self._by_id[id] = Person(line, group)
        elif not self._way:
            if len(self._repeated) < MOST_REPEATS:
                self._repeated.append((id, line))
        elif group != person.group:
            if list(map(names.fold, group)) != list(map(names.fold, person.group)):
                raise BadCell(TWO_LABELS)
            person.group = min(person.group, group)
        return person

    def repeats(self) -> list[tuple[int, int]]:
        """The first lines that repeat an id, each with the line on which that id first stood."""
        return [(line, self._by_id[id].line) for id, line in self._repeated]

    def met(self) -> Iterator[tuple[str, int]]:
        """Each id with its first line, and with those lines."""
        return chain(((id, person.line) for id, person in self._by_id.items()), self._repeated)

    def add_to(self, summary: Summary) -> None:
        """With --per-person, give the summary each person's one value."""
        values: dict[tuple[str, ...], list[float | None]] = defaultdict(list)
        for person in self._by_id.values() if self._way else ():
            divisor = person.values if self._way == "mean" else 1
            values[person.group].append(person.total / divisor if person.values else None)
        for group, found in values.items():
            summary.add(group, Sums.of(self._layout.grid, found))
