"""Finds columns that are used both as a public label and as a protected value for the same people.

A release publishes exact counts by the columns that it groups or filters by, which undoes any noise on them.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from ledger.errors import Named, Refusal, message
from ledger.model.entries import Release
from ledger.model.requests import ReleaseRequest
from ledger.model.rosters import Rosters
from ledger.store.log import Log
from ledger.values.names import column_key


def _first_entry_ids(log: Log, roster: str) -> tuple[dict[str, int], dict[str, int]]:
    """Return two dicts by column key: the first entry to protect it with noise, and the first to count by it.

    Only entries on rosters that may share people with `roster` are considered.
    """
    rosters = log.rosters()
    protected: dict[str, int] = {}
    counted: dict[str, int] = {}
    first_ids = log.column_uses()
    # The newest come first, so that older entries overwrite them.
    for use in sorted(first_ids, key=lambda use: first_ids[use], reverse=True):
        id = first_ids[use]
        if rosters.may_share_people(rosters.key(roster), rosters.key(use.roster_key)):
            protected |= dict.fromkeys(map(column_key, use.protected), id)
            counted |= dict.fromkeys(map(column_key, use.labels), id)
    return protected, counted


def exclusions(log: Log, request: ReleaseRequest) -> tuple[str, ...]:
    """Return a sentence for each column that this release protects and an earlier one counted by, or the reverse.

    Grouping or filtering by a column that an earlier entry protected is refused, unless the request declares that
    column public.
    """
    protected, counted = _first_entry_ids(log, request.roster)
    declared, sentences = set(map(column_key, request.public_column or ())), []
    for label in dict.fromkeys(request.label_columns):
        if (id := protected.get(column_key(label))) is None:
            continue
        if column_key(label) not in declared:
            raise Refusal(
                message(
                    'Entry {} protected "{}" with noise, for people who may be on this roster. Grouping or '
                    "filtering by it would publish its counts exactly, and undo that. If each person's "
                    '"{}" is public after all, add {}.',
                    id,
                    label,
                    label,
                    Named("public_column", label, is_quoted=True),
                )
            )
        sentences.append(f'Secrecy of "{label}": entry {id} protected it, but this release declares it public.')
    for column in filter(None, dict.fromkeys(request.protected_columns)):
        if id := counted.get(column_key(column)):
            sentences.append(f'Secrecy of the counts by "{column}": entry {id} already published them exactly.')
    return tuple(sentences)


def unprotected(log: Log, rosters: Rosters, keys: Iterable[str], through: int) -> dict[str, tuple[str, ...]]:
    """Return, for each roster in `keys`, the columns whose noise is undone for people who may be on it.

    One entry protected such a column with noise, and another published exact counts by it. `through` is the id of the
    last entry to count.
    """
    # By column key: the rosters on which it was protected, those on which it was counted by, and its first spelling.
    protected_on, counted_on, spellings = defaultdict(set), defaultdict(set), dict[str, str]()
    first_ids = log.column_uses()
    for use in sorted(first_ids, key=lambda use: first_ids[use]):
        if first_ids[use] <= through:
            for column in use.protected:
                protected_on[column_key(column)].add(rosters.key(use.roster_key))
                spellings.setdefault(column_key(column), column)
            for column in use.labels:
                counted_on[column_key(column)].add(rosters.key(use.roster_key))

    def shares_people(key: str, others: Iterable[str]) -> bool:
        return any(rosters.may_share_people(key, other) for other in others)

    exposed_on = {
        spellings[column]: [key for key in counted_on[column] if shares_people(key, protected_on[column])]
        for column in sorted(protected_on.keys() & counted_on.keys())
    }
    return {key: tuple(column for column in exposed_on if shares_people(key, exposed_on[column])) for key in keys}


def with_exclusions(log: Log, request: ReleaseRequest, draft: Release) -> Release:
    """Return the draft entry with added sentences on the columns that it and earlier entries cannot keep secret."""
    return replace(draft, excludes=(*draft.excludes, *exclusions(log, request)))
