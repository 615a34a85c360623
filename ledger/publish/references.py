"""Resolves a reference, such as 7, payroll@2026-03 or 7/sex=F, to an entry and some of its groups."""

import re
from collections.abc import Sequence

from ledger.audit.search import listed
from ledger.derived.selections import Selection
from ledger.errors import Conflict, InvalidOption, NotFound
from ledger.model import options
from ledger.model.entries import AnyEntry, Entry, Record, Release
from ledger.model.groups import BLANK, OTHER, Label
from ledger.model.queries import EntryFilter, TableRequest
from ledger.store.log import Log
from ledger.store.store import Store
from ledger.values import exact, names
from ledger.values.times import Period

# Matches ID or JOB@PERIOD, and then an optional /LABEL. Its groups are the id, the job, the period and the label.
_REFERENCE = re.compile(r"(?:([0-9]+)|(.+?)@([0-9]{4}[^/@]*))(?:/(.*))?", re.DOTALL)


def selected(store: Store, references: Sequence[object], request: TableRequest) -> list[Selection]:
    """Return what a table is to show: a selection for each reference, or for each period of the request's job.

    Exactly one of the two must be given. A job's periods are kept only if they lie wholly within the request's dates.
    """
    if bool(references) == bool(request.job):
        raise InvalidOption("job", "or an entry is required, but not both.")
    with store.read() as log:
        if not request.job:
            return [select(log, reference) for reference in references]
        since, until = request.window.days
        periods = periods_of(log, request.job).items()
    entries = [entry for period, entry in periods if since <= str(period.first_day) and str(period.last_day) <= until]
    if not entries:
        raise NotFound(f'The job "{request.job}" has no release for a period within those dates.')
    return list(map(Selection, entries))


def entry_in_this_ledger(log: Log, claimed: Entry, option: str = "id") -> AnyEntry:
    """Return this ledger's current copy of an entry object that the caller passed in.

    Another ledger's entry may have the same id, so raise NotFound if the hashes differ. `option` is the name of the
    argument to blame if the id is invalid.
    """
    entry = log.entry(exact.count(option, claimed.id or 0))
    if entry.hash != claimed.hash:
        raise NotFound(f"Entry {entry.id} of this ledger is another entry. That one is from another ledger.")
    return entry


def select(log: Log, reference: object) -> Selection:
    """Return the entry and the groups that a reference names.

    A reference is an entry object, an id or JOB@PERIOD. Text may go on with /GROUP or /COLUMN=VALUE. Raise NotFound if
    it names nothing, and Conflict if the entry has no figure, is held, or was voided, corrected or withdrawn.
    """
    if isinstance(reference, Entry):
        entry, label = entry_in_this_ledger(log, reference), None
    elif match := _REFERENCE.fullmatch(str(reference).strip()):
        id, job, period, label = match.groups()
        entry = log.entry(exact.count("id", id)) if id else _of_period(log, job, options.period("period", period))
    else:
        span = re.fullmatch(r"([0-9]+) ?(?:-|\.\.) ?([0-9]+)", str(reference))
        advice = f" For a range, give each id; in bash, {{{span[1]}..{span[2]}}} does that." if span else ""
        raise NotFound(f'"{reference}" names no entry. Write 7, JOB@PERIOD, 7/GROUP or 7/COLUMN=VALUE.{advice}')
    if not isinstance(entry, Release | Record) or not entry.has_figures:
        raise Conflict(f"Entry {entry.id} has no figure.")
    if entry.voided_by:
        raise Conflict(f"Entry {entry.id} was voided by entry {entry.voided_by}.")
    if later := entry.superseded_by or entry.withdrawn_by:
        how = "corrected" if entry.superseded_by else "withdrawn"
        raise Conflict(f"Entry {entry.id} was {how} by entry {later}: its figure is wrong.")
    if entry.is_held:
        raise Conflict(
            f"Entry {entry.id} is held: a figure jumped from that of entry {entry.held_against}. "
            f"dp-ledger audit show {entry.id} shows it, and dp-ledger batch status says how to settle it."
        )
    return narrowed(entry, label)


def narrowed(entry: Release | Record, label: str | None) -> Selection:
    """Return the selection of the entry's groups that `label` names, or of the whole entry if it is None.

    The label is first tried as one group's full name, such as "Lyon / F". If no group has that name, it is tried as
    COLUMN=VALUE, such as "sex=F", which may select several groups. Raise NotFound if it is unknown or ambiguous.
    """

    def key(text: str) -> list[str]:
        """Return the normalised parts of a group's name, so that "Lyon / F" matches "lyon/f"."""
        return [names.label_key(part) for part in text.split("/")]

    everyone = Selection(entry)
    if label is None:
        return everyone
    groups, memberships = entry.columns[0].groups or (), entry.memberships
    named = [index for index, group in enumerate(groups) if key(label) in (key(group.group), key(group.heading))]
    # The labels "A/B" and "A / B" are two groups, which only their spaces tell apart.
    named = [index for index in named if names.label_key(groups[index].heading) == names.label_key(label)] or named
    if len({memberships[index].key for index in named}) == 1:
        return Selection(entry, label=groups[named[0]].heading, group_indexes=tuple(named), asked=label)
    if named:
        raise NotFound(f'Entry {entry.id} has several groups named "{label}". Write COLUMN=VALUE to pick by one label.')
    wanted, choices = label, [group.heading for group in groups]
    if condition := _as_condition(label, everyone.every_label_column):
        [column] = everyone.label_columns([condition.column])
        labels = {
            index: candidate
            for index, membership in enumerate(memberships)
            for candidate in membership.labels
            if candidate.column == column
        }
        indexes = tuple(index for index, candidate in labels.items() if candidate.key == condition.key)
        if not indexes and key(condition.text) == [BLANK]:
            indexes = tuple(index for index, candidate in labels.items() if not candidate.text)
        if indexes:
            stored_value = labels[indexes[0]].text
            return Selection(
                entry, label=f"{column}={stored_value}", group_indexes=indexes, asked=label, condition_column=column
            )
        wanted, choices = condition.text, [candidate.text or BLANK for candidate in labels.values()]
    hint = names.suggestion(wanted, choices) or f" dp-ledger audit show {entry.id} lists them."
    if any(membership.is_pool for membership in memberships):
        hint += f' Its small groups were pooled as "{OTHER}", and their own labels were not kept.'
    raise NotFound(f'Entry {entry.id} has no group named "{label}".{hint}')


def _as_condition(text: str, columns: Sequence[str]) -> Label | None:
    """Return the column and the value in COLUMN=VALUE, or None if the text has no "=".

    A column's name may itself contain "=". So if the text before some "=" is one of `columns`, it is split there.
    Otherwise it is split as a command-line option is.
    """
    for index in (match.start() for match in re.finditer("=", text)):
        if names.column_key(text[:index]) in map(names.column_key, columns):
            return Label(text[:index], text[index + 1 :])
    return Label(*options.split_condition(text)) if "=" in text else None


def periods_of(log: Log, job: str) -> dict[Period, Release]:
    """Return a scheduled job's release for each period, in order of time. Raise NotFound if there are none.

    A correction takes the place of the release that it corrects. Releases under the job's former names are included:
    `waiting` grows as those names are discovered, and the first release seen for a period is kept.
    """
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
    """Return a scheduled job's release for the period with this label, such as "2026-03", or raise NotFound."""
    released = {period.label: entry for period, entry in periods_of(log, job).items()}
    if label not in released:
        raise NotFound(f'The job "{job}" has no release for {label}. Its latest is for {list(released)[-1]}.')
    return released[label]
