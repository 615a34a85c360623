"""From a reference, such as 7, payroll@2026-03 or 7/sex=F, to an entry and some of its groups."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ledger.audit.search import listed
from ledger.errors import Conflict, NotFound
from ledger.model import options
from ledger.model.answers import Group
from ledger.model.entries import Entry, Record, Release
from ledger.model.queries import EntryFilter
from ledger.store.log import Log
from ledger.values import exact, names
from ledger.values.times import Period

_REFERENCE = re.compile(r"(?:([0-9]+)|(.+?)@([0-9]{4}[^/@]*))(?:/(.*))?", re.DOTALL)


class Selection(NamedTuple):
    """Everyone in an entry; or, with a `label`, those in its groups at these `places`."""

    entry: Release | Record
    label: str | None = None
    places: tuple[int, ...] = ()

    @property
    def name(self) -> str:
        return str(self.entry.id) if self.label is None else f"{self.entry.id}/{self.label}"

    @property
    def period(self) -> str | None:
        return self.entry.period if isinstance(self.entry, Release) else None

    @property
    def description(self) -> str:
        return ", ".join(filter(None, [self.period or f"entry {self.entry.id}", self.label]))

    @property
    def groups(self) -> dict[int, Group]:
        """As the first column has them. Every column has the same labels and sizes."""
        every = self.entry.columns[0].groups or ()
        return {place: every[place] for place in self.places or range(len(every))}

    def label_columns(self, asked: Sequence[str]) -> list[str]:
        """As the entry spells them. It refuses those that cannot be told for everyone selected."""
        entry, groups = self.entry, self.groups.values()
        known = {names.column_key(column): column for group in groups for column in group.labels or ()}
        has_pool = any(group.labels is None for group in groups)
        for column in asked:
            if names.column_key(column) not in known and (known or not has_pool):
                by = f"only by {' and '.join(known.values())}" if known else "by no label"
                raise NotFound(f'Entry {entry.id} was released {by}, so it has no figures by "{column}".')
        found = [known[key] for key in map(names.column_key, asked) if key in known]
        if has_pool and not (known and len(set(found)) == len(known)):
            raise Conflict(
                f"Entry {entry.id} has a pool of small groups, which has no labels. So nobody can tell who in it has "
                f'which "{asked[0]}". A release without --pool-below gives every margin.'
            )
        return found


def select(log: Log, reference: object) -> Selection:
    if isinstance(reference, Entry):
        entry, label = log.entry(exact.count("id", reference.id or 0)), None
        if entry.hash != reference.hash:
            raise NotFound(f"Entry {entry.id} of this ledger is another entry. That one is from another ledger.")
    elif found := _REFERENCE.fullmatch(str(reference).strip()):
        id, job, period, label = found.groups()
        entry = log.entry(exact.count("id", id)) if id else _of_period(log, job, options.period("period", period))
    else:
        span = re.fullmatch(r"([0-9]+) ?(?:-|\.\.) ?([0-9]+)", str(reference))
        advice = f" For a range, give each id; in bash, {{{span[1]}..{span[2]}}} does that." if span else ""
        raise NotFound(f'"{reference}" names no entry. Write 7, JOB@PERIOD, 7/GROUP or 7/COLUMN=VALUE.{advice}')
    if not isinstance(entry, Release | Record) or not entry.has_figures:
        raise Conflict(f"Entry {entry.id} has no figure.")
    if problem := entry.why_not_to_use:
        raise Conflict(problem)
    return Selection(entry) if label is None else _narrowed(Selection(entry), label)


def _narrowed(everyone: Selection, label: str) -> Selection:
    def key(text: str) -> list[str]:
        return [names.label_key(part) for part in text.split("/")]

    entry, groups = everyone.entry, everyone.groups
    found = [place for place, group in groups.items() if key(label) in (key(group.group), key(group.name))]
    if len(found) == 1:
        return Selection(entry, groups[found[0]].name, tuple(found))
    column, equals, value = label.partition("=")
    known = [group.name for group in groups.values()]
    if equals and not found:
        [column] = everyone.label_columns([column])
        labels = {place: group.labels[column] for place, group in groups.items() if group.labels}
        if places := tuple(place for place, own in labels.items() if names.label_key(own) == names.label_key(value)):
            return Selection(entry, f"{column}={labels[places[0]]}", places)
        known = [f"{column}={own}" for own in labels.values()]
    hint = names.suggestion(label, known) or f" dp-ledger audit show {entry.id} lists them."
    raise NotFound(f'Entry {entry.id} has {"several groups" if found else "no group"} named "{label}".{hint}')


def periods_of(log: Log, job: str) -> dict[Period, Release]:
    """In order, with each correction in place of what it corrects, and with the job's former names."""
    by_period: dict[Period, Release] = {}
    waiting, seen = [job], {job}
    for name in waiting:
        for entry in listed(log, EntryFilter(job=name), log.last_id(), beyond=None, newest_first=False):
            if isinstance(entry, Release) and not entry.superseded_by and (period := Period.named(str(entry.period))):
                by_period.setdefault(period, entry)
                waiting += [other for other in entry.earlier_jobs or () if other not in seen]
                seen.update(waiting)
    if not by_period:
        raise NotFound(f'The ledger has no release by the job "{job}".{names.suggestion(job, log.periods_by_job())}')
    return dict(sorted(by_period.items()))


def _of_period(log: Log, job: str, label: str) -> Release:
    released = {period.label: entry for period, entry in periods_of(log, job).items()}
    if label not in released:
        raise NotFound(f'The job "{job}" has no release for {label}. Its latest is for {list(released)[-1]}.')
    return released[label]
