"""Turns a table into exact sums, or refuses it.

rows.py, in Python, is the reference. It lets DuckDB add up the ordinary rows of a large table, through quick.py.
pushdown.py works inside a database. Both make a `Summary`, on which judge.py gives the one verdict.
"""

from ledger import sources
from ledger.model.requests import ReleaseRequest
from ledger.privacy.mechanism import GroupSum
from ledger.scanning import judge, rows
from ledger.scanning.layout import Layout
from ledger.sources.table import Progress, Reading


def exact_sums(source: sources.Source, request: ReleaseRequest, min_size: int = 1) -> list[GroupSum]:
    """Each group's sums of grid steps."""
    if source.is_database:
        from ledger.scanning import pushdown

        return judge.verdict(pushdown.summarise(source, request), request, None, min_size)
    with sources.open_table(source, Reading(request.named_columns, request, len(request.measures))) as table:
        layout = Layout(table, request)
        judge.check_a_row_is_a_person(table.name, table.other_titles or table.header, request)
        summary = rows.summarise(layout, source.progress or Progress())
        judge.check_a_row_is_a_person(table.name, table.other_titles, request)  # Later JSON records may add keys.
        return judge.verdict(summary, request, layout, min_size)
