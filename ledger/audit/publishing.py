"""A table to publish: recorded figures, rounded to their noise. It has no path and no login."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ledger.audit.search import listed
from ledger.errors import Conflict, InvalidOption, NotFound
from ledger.model.entries import Group, Json, Record, Release, Spend
from ledger.model.requests import EntryFilter
from ledger.store.store import Store
from ledger.values import exact, figures, names
from ledger.values.tabular import Tabular
from ledger.values.times import Period

EVERYONE = "(all)"


class Row(NamedTuple):
    """`mean` and the interval are rounded text, and None for a figure that is too noisy or withdrawn."""

    entry: int
    period: str | None
    figure: str
    group: str | None
    group_size: int | None
    present: int | None
    mean: str | None
    interval_95_low: str | None
    interval_95_high: str | None
    unit: str | None
    too_noisy: bool
    withdrawn: bool
    receipt: str | None


@dataclass(frozen=True, repr=False)
class Table(Tabular):
    entries: tuple[Release | Record, ...]
    job: str | None = None

    @property
    def title(self) -> str:
        titles = {entry.title for entry in self.entries}
        return titles.pop() if len(titles) == 1 else "Published figures"

    @property
    def rows(self) -> list[Row]:
        """A row for each group, and one for all of an entry's people."""
        return [_row(entry, name, part) for entry in self.entries for name, part in (*entry.parts[1:], entry.parts[0])]

    @property
    def footnote(self) -> str:
        costs = ", ".join(dict.fromkeys(entry.shown_cost for entry in self.entries))
        said = []
        if any(entry.epsilon for entry in self.entries):
            said.append(
                f"Random noise was added to protect each person's value ({costs} for each release), and figures are "
                "rounded to match. An interval holds the true mean 95% of the time; it allows for that noise alone."
            )
        if ranges := dict.fromkeys(_range(entry) for entry in self.entries if entry.lower is not None):
            said.append(f"Values outside the bounds ({'; '.join(ranges)}) count as the nearer bound.")
        if any(entry.epsilon is None for entry in self.entries):
            said.append("A figure with no interval may have been published with no noise.")
        rows = self.rows
        if any(row.present is not None for row in rows):
            said.append("The number who have a value is noisy too.")
        if any(row.too_noisy for row in rows):
            said.append("A dash is a figure too noisy to say anything.")
        said += [
            f"Entry {each.id} corrects entry {each.corrects}."
            for each in self.entries
            if isinstance(each, Release) and each.corrects
        ]
        return " ".join(said)

    def as_rows(self) -> list[Json]:
        numbers = ("mean", "interval_95_low", "interval_95_high")
        rows = (row._asdict() for row in self.rows)
        return [row | {name: row[name] and float(row[name].replace(",", "")) for name in numbers} for row in rows]

    def to_json(self) -> Json:
        receipts = [entry.receipt for entry in self.entries]
        return {"title": self.title, "rows": self.as_rows(), "footnote": self.footnote, "receipts": receipts}

    def __repr__(self) -> str:
        return f"<{self.title}. {self.footnote}>"


def _range(entry: Spend) -> str:
    return figures.with_unit(f"{figures.in_full(entry.lower or 0)} to {figures.in_full(entry.upper or 0)}", entry.unit)


def _row(entry: Release | Record, group: str | None, part: Spend | Group) -> Row:
    is_too_noisy, is_withdrawn = entry.is_too_noisy(part), bool(entry.withdrawn_by)
    is_shown = not (is_too_noisy or is_withdrawn)
    low, high = (
        (figures.noisy(end, part.mean_error) for end in part.interval_95)
        if is_shown and part.interval_95
        else (None, None)
    )
    present = part.present if isinstance(part, Release | Group) and is_shown else None
    return Row(
        entry=entry.id,
        period=entry.period if isinstance(entry, Release) else None,
        figure=entry.title,
        group=group or (EVERYONE if entry.parts[1:] else None),
        group_size=part.group_size,
        present=None if present is None else entry.rounded_count(present, part),
        mean=figures.noisy(part.mean, part.mean_error) if is_shown and part.mean is not None else None,
        interval_95_low=low,
        interval_95_high=high,
        unit=entry.unit,
        too_noisy=is_too_noisy,
        withdrawn=is_withdrawn,
        receipt=entry.receipt,
    )


def table(store: Store, ids: Sequence[object], job: str | None) -> Table:
    if bool(ids) == (job is not None):
        raise InvalidOption("job", "or the ids of entries is required, but not both.")
    if job is not None:
        return _of_job(store, names.name("job", job))
    found = []
    with store.read() as log:
        for entry in (log.entry(exact.count("id", id)) for id in ids):
            if not isinstance(entry, Release | Record) or entry.mean is None:
                raise Conflict(f"Entry {entry.id} has no figure.")
            if problem := entry.why_not_to_use:
                raise Conflict(problem)
            found.append(entry)
    return Table(tuple(found))


def _of_job(store: Store, job: str) -> Table:
    """In period order, with each correction in place of what it corrects, and with the job's former names."""
    by_period: dict[str, Release] = {}
    with store.read() as log:
        waiting, seen = [job], {job}
        for name in waiting:
            for entry in listed(log, EntryFilter(job=name), log.last_id(), beyond=None, newest_first=False):
                if isinstance(entry, Release) and not entry.superseded_by:
                    by_period.setdefault(str(entry.period), entry)
                    waiting += [other for other in entry.earlier_jobs or () if other not in seen]
                    seen.update(waiting)
        if not by_period:
            raise NotFound(
                f'The ledger has no release by the job "{job}".{names.suggestion(job, log.periods_by_job())}'
            )
    periods = sorted(filter(None, map(Period.named, by_period)))
    return Table(tuple(by_period[period.label] for period in periods), job)
