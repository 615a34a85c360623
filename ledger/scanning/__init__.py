"""Turns a table into exact sums, or refuses it.

Three routes make the same `Summary`: rows.py in Python, bulk.py in DuckDB, and pushdown.py in a database.
judge.py gives the one verdict on it. rows.py hands the dull stretches of a large table to DuckDB, through pieces.py.
"""

import logging

from ledger import sources
from ledger.model.requests import ReleaseRequest
from ledger.privacy.mechanism import GroupSum
from ledger.scanning import bulk, judge, rows
from ledger.scanning.bulk_scan import Sample
from ledger.scanning.layout import Layout
from ledger.sources.table import Progress, Reading


def exact_sums(source: sources.Source, request: ReleaseRequest, min_size: int = 1) -> list[GroupSum]:
    """Each group's sum of grid steps, by the quickest route that the source allows."""
    if source.is_database:
        from ledger.scanning import pushdown

        return judge.verdict(pushdown.summarise(source, request), request, None, min_size)
    reading = Reading(request.named_columns, request)
    with sources.open_table(source, reading) as table:
        layout = Layout(table, request)
        judge.check_a_row_is_a_person(table.name, table.other_titles or table.header, request)
        body = rows.Body(layout)
        sample = Sample(layout, body.top)
        summary = bulk.summarise(sample, body.top, source.progress or Progress())
        if summary is None or judge.findings(summary, layout):  # A refusal needs its lines.
            summary = rows.summarise(sample, body)
        judge.check_a_row_is_a_person(table.name, table.other_titles, request)  # Later JSON records may add keys.
        sums = judge.verdict(summary, request, layout, min_size)
    if sample.is_unparsable and 2 * summary.rows_in_pieces < summary.overall.size:
        cause = "it is not strict CSV in UTF-8" if table.separator else "DuckDB cannot read it"
        logging.getLogger("ledger").warning("%s was read row by row, about ten times slower: %s.", table.name, cause)
    return sums
