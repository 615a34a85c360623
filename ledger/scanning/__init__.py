"""Turns a table into exact sums, or refuses it.

rows.py reads rows in Python, and is the reference that the faster routes must agree with. It lets DuckDB add up the
ordinary rows of a large table, through quick/. The code in pushdown/ adds up a table inside its database. Every route
makes a `Summary`, which checks/judge.py accepts or refuses.
"""

from dataclasses import replace
from typing import NamedTuple

from ledger import sources
from ledger.errors import Refusal
from ledger.model.requests import ReleaseRequest
from ledger.privacy.mechanism import GroupSum
from ledger.scanning import labels, rows
from ledger.scanning.checks import judge
from ledger.scanning.layout import Layout
from ledger.sources.table import Progress, Reading, SourceNotes, SourceTable
from ledger.values.names import column_key


class ScanResult(NamedTuple):
    """Each group's exact sums, which are private, and the public notes on how the source was read."""

    groups: list[GroupSum]
    notes: SourceNotes


def exact_sums(source: sources.Source, request: ReleaseRequest, min_size: int = 1) -> ScanResult:
    """Read the source and return each group's exact sums, with notes on how it was read, or raise a Refusal.

    Values are summed as whole numbers of grid steps, and have no noise yet. A table with fewer than `min_size` people
    is refused. If a column of ids first appears partway through a file, as a JSON key can, the file is read again so
    that this column is checked for repeats too.
    """
    labels.check_listed(request)
    if source.is_database:
        from ledger.scanning.pushdown import queries

        summary, checked_ids = queries.summarise(source, request)
        return ScanResult(judge.verdict(summary, request, None, min_size), SourceNotes(checked_ids))
    reading = Reading(
        request.named_columns, request, len(request.protected_columns), with_ids=request.checks_titled_ids
    )
    while True:
        with sources.open_table(source, reading) as table:
            layout = Layout(table, request, reading.id_indexes(table.header))
            judge.check_a_row_is_a_person(table.name, table.other_titles or table.header, request)
            summary = rows.summarise(layout, source.progress or Progress())
            # Later JSON records may add keys.
            judge.check_a_row_is_a_person(table.name, table.other_titles, request)
            if not (late_ids := _unchecked_ids(table, reading)):
                checked_ids = tuple(map(layout.title, layout.id_indexes)) if reading.with_ids else ()
                notes = SourceNotes(checked_ids, table.assumptions)
                return ScanResult(judge.verdict(summary, request, layout, min_size), notes)
        if not (source.path and source.path.is_file()):
            raise Refusal(f'{table.name} must be read twice, to check "{late_ids[0]}" for repeats. Save it as a file.')
        reading = replace(reading, late_ids=(*reading.late_ids, *late_ids))


def _unchecked_ids(table: SourceTable, reading: Reading) -> list[str]:
    """Return the titles of columns that seem to hold people's ids, but were not among the columns read."""
    read_keys = set(map(column_key, table.header))
    unread = [title for title in table.other_titles if column_key(title) not in read_keys]
    return [unread[index] for index in reading.id_indexes(unread)]
