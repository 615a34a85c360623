"""A report's details: what epsilon was spent on and when, and what it does not cover."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from ledger.model.rosters import Rosters
from ledger.store.log import Log
from ledger.store.report_details import Counts, DetailQueries
from ledger.values import exact, names
from ledger.values.times import Window


@dataclass(frozen=True)
class PurposeTotal:
    """The number of releases made for one purpose, and their total epsilon.

    `purpose` is None for the releases that state no purpose.
    """

    purpose: str | None
    releases: int
    epsilon: Decimal


@dataclass(frozen=True)
class Details:
    """The parts of a report that need further queries, and that a brief report leaves out."""

    purposes: list[PurposeTotal]
    # By roster key, the epsilon of each year in the report's dates.
    years: Mapping[str, dict[str, Decimal]]
    # By roster key, the columns by which exact counts were ever published, whatever the report's dates.
    public_labels: Mapping[str, list[str]]
    counts: Counts


def details(log: Log, rosters: Rosters, keys: list[str], window: Window, through: int, total: PurposeTotal) -> Details:
    """Return the totals by purpose and by year, the public labels and the entry counts for the rosters in `keys`.

    `window` is the report's dates, and `through` is the id of the last entry to count. `total` covers all the report's
    entries, so that what has no purpose can be found by subtraction.
    """
    stored_names = set(rosters.names_of(keys))
    queries = DetailQueries(log.connection, stored_names, window, through)
    years: dict[str, dict[str, Decimal]] = defaultdict(dict)
    # Months are several times quicker to add up than days, but a window may start on any day.
    dated: Mapping[Any, Decimal] = log.totals.by_day(None, window, through) if window else log.totals.by_month(through)
    for (day, name, *_), epsilon in sorted(dated.items()):
        by_year, year = years[rosters.key(name)], str(day.year)
        by_year[year] = exact.add(by_year.get(year, Decimal(0)), epsilon)
    spellings: dict[str, dict[str, str]] = defaultdict(dict)  # By roster key, and then by column key.
    for use, first_id in log.column_uses().items():
        if first_id <= through:
            for label in use.labels:
                spellings[rosters.key(use.roster_key)].setdefault(names.column_key(label), label)
    public_labels = {key: sorted(spellings[key].values(), key=names.fold) for key in keys}
    return Details(_purposes(queries, total), {key: years[key] for key in keys}, public_labels, queries.counts())


def _purposes(queries: DetailQueries, total: PurposeTotal) -> list[PurposeTotal]:
    """Return the total for each purpose, largest epsilon first. What is left of `total` gets the purpose None.

    Spellings that differ only in case or spacing are one purpose.
    """
    by_purpose = defaultdict(list)
    for count in queries.purposes():
        by_purpose[names.column_key(count.purpose)].append(count)
    purposes = [
        PurposeTotal(
            min(count.purpose for count in counts),
            sum(count.releases for count in counts),
            exact.total_of_counts((count.epsilon, count.releases) for count in counts),
        )
        for counts in by_purpose.values()
    ]
    if without_purpose := total.releases - sum(purpose.releases for purpose in purposes):
        stated_epsilon = exact.total(purpose.epsilon for purpose in purposes)
        purposes.append(PurposeTotal(None, without_purpose, exact.add(total.epsilon, stated_epsilon.copy_negate())))
    return sorted(purposes, key=lambda purpose: (-purpose.epsilon, purpose.purpose or ""))
