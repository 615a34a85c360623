"""People, as the row-by-row scan meets them: it checks that each has one row, or makes their rows one value."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from ledger.scanning import labels
from ledger.scanning.causes import BLANK_ID, TWO_LABELS, BadCell, repeats
from ledger.scanning.layout import Layout
from ledger.scanning.summary import Summary, Sums
from ledger.values import names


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

    def meet(self, id_cell: Any, line: int, group: tuple[str, ...]) -> Person:
        """The person whose row this is. It raises BadCell if the row cannot be theirs."""
        if not (id := labels.key(id_cell)):
            raise BadCell(BLANK_ID)
        if (person := self._by_id.get(id)) is None:
            person = self._by_id[id] = Person(line, group)
        elif not self._way:
            raise BadCell(repeats(self._layout.table.row_word, person.line))
        elif group != person.group:
            if list(map(names.fold, group)) != list(map(names.fold, person.group)):
                raise BadCell(TWO_LABELS)
            person.group = min(person.group, group)
        return person

    def add_to(self, summary: Summary) -> None:
        """With --per-person, give the summary each person's one value."""
        values: dict[tuple[str, ...], list[float | None]] = defaultdict(list)
        for person in self._by_id.values() if self._way else ():
            divisor = person.values if self._way == "mean" else 1
            values[person.group].append(person.total / divisor if person.values else None)
        for group, found in values.items():
            summary.add(group, Sums.of(self._layout.grid, found))
