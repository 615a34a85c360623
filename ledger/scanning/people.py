"""Tracks people by id in Python, to check that each has one row, or to combine their rows for --per-person."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from ledger import limits
from ledger.model.groups import group_key
from ledger.model.requests import ReleaseRequest
from ledger.scanning.labels import NO_ID
from ledger.scanning.summary import Labels, Summary, Values
from ledger.sources.table import TAIL_ROWS

# This many extra rows are kept. Some may turn out to be in a footer, and enough must be left for a message.
MOST_EXTRA_ROWS = TAIL_ROWS + limits.MAX_LINES_NAMED


@dataclass(slots=True, repr=False)
class Person:
    """One id's first line and group. With --per-person, also each measure's sum and its count of values."""

    line: int
    group: Labels
    totals: list[float]
    counts: list[int]


class ExtraRows(NamedTuple):
    """The rows that should not be there: repeats of an id or, with --per-person, a person's rows in a second group."""

    # For the first few such rows: the row's line, and the line on which its id first stood.
    first: list[tuple[int, int]]
    # How many there are. With --per-person, this is not counted.
    repeats: int
    # How many different ids there are. DuckDB counts only if a row is extra, and only to `FEWEST_IDS_TO_COMBINE`.
    different_ids: int


class People:
    """The people met so far in one column of ids.

    An extra row is one that should not be there. It repeats an id; or, with --per-person, it is a person's first row in
    a second group.
    """

    def __init__(self, request: ReleaseRequest) -> None:
        self._per_person = request.per_person
        # How many measures are added up for each person. Without --per-person, none is.
        self._measure_count = len(request.measures) if request.per_person else 0
        self._by_id: dict[str, Person] = {}
        # The first few rows to refuse, as (id, row). The key is a counter, or with --per-person the id and the group.
        self._extra: dict[Hashable, tuple[str, Person]] = {}
        # The texts that stand for no id, such as "" and "n/a". They are skipped in a column only guessed to hold ids.
        self.no_id = frozenset(NO_ID if request.checks_titled_ids else ())
        # How many more repeats there were than are kept.
        self.unlisted = 0

    def meet(self, ids: Sequence[str], lines: Sequence[int], groups: Sequence[Labels], values: Values) -> None:
        """Note each row under its id, and with --per-person add up each person's values.

        A row is extra if it repeats an id or, with --per-person, puts a person in a second group. The first few are
        kept for the refusal. `ids`, `lines`, `groups` and each measure's list in `values` have an item for each row.
        """
        for index, id in enumerate(ids):
            if id in self.no_id:
                continue
            line, group = lines[index], groups[index]
            if (person := self._by_id.get(id)) is None:
                person = self._by_id[id] = self._new_person(line, group)
            elif len(self._extra) >= MOST_EXTRA_ROWS:
                self.unlisted += 1
            elif not self._per_person:  # Every repeat is an extra row, so it gets a new key.
                self._extra[len(self._extra)] = id, self._new_person(line, group)
            elif group != person.group and group_key(group) != group_key(person.group):
                # The person is in a second group, and not just another spelling of theirs. Keep the first such row.
                self._extra.setdefault((id, group_key(group)), (id, self._new_person(line, group)))
            for measure in range(self._measure_count):
                if (value := values[measure][index]) is not None:
                    person.totals[measure] += value
                    person.counts[measure] += 1

    def _new_person(self, line: int, group: Labels) -> Person:
        return Person(line, group, [0.0] * self._measure_count, [0] * self._measure_count)

    def extra_rows(self) -> ExtraRows:
        """Return the extra rows' lines, each with its id's first line, and the counts of repeats and of ids."""
        first = [(extra.line, self._by_id[id].line) for id, extra in self._extra.values()]
        return ExtraRows(first, len(first) + self.unlisted, len(self._by_id))

    def met(self) -> Iterator[tuple[str, Person]]:
        """Return an (id, person) pair for everyone met, followed by one for each extra row that was kept."""
        return chain(self._by_id.items(), self._extra.values())

    def add_to(self, summary: Summary) -> None:
        """With --per-person, add each person's sum or mean to their group. It is missing if they have no value."""
        if not self._per_person:
            return
        by_group = defaultdict(list)
        for person in self._by_id.values():
            parts = zip(person.totals, person.counts, strict=True)
            by_group[person.group].append(
                [total / (n if self._per_person == "mean" else 1) if n else None for total, n in parts]
            )
        for group, people in by_group.items():
            values_by_measure = list(zip(*people, strict=True))
            summary.add(group, summary.sums_of(values_by_measure))
