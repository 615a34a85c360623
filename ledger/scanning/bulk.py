"""Summarises a whole large table in DuckDB. It knows no lines, so a table that it finds fault with is read again."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ledger.scanning import shapes
from ledger.scanning.bulk_people import Roll
from ledger.scanning.bulk_scan import SAMPLE_CELLS, Sample, Scan
from ledger.scanning.causes import BadCell
from ledger.scanning.layout import Layout
from ledger.scanning.summary import NO_LINE, Summary, TailRow
from ledger.scanning.tally import Tally
from ledger.sources import duck
from ledger.sources.failures import Unparsable
from ledger.sources.table import Bulk, Progress, Row

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_ATTEMPTS = 4
# Enough for the scan and many odd cells. If they overflow it, they are common enough to learn their forms from.
_MEMORY = "180MB"


def summarise(sample: Sample, top: Sequence[Row], progress: Progress) -> Summary | None:
    """None for a table that is small, that has a bad row, or that DuckDB would not read as Python does."""
    table, request = sample.layout.table, sample.layout.request
    bulk = None if request.skip_after_header or request.skip_footer else table.bulk()
    if bulk is None or _ends_badly(sample.layout, bulk):
        return None
    try:
        with duck.connect(progress, table.database) as connection:
            for name, arrays in bulk.arrays.items():
                connection.register(name, arrays)
            progress.before_long_query()
            return _completed(connection, _scanned(connection, sample, bulk), bulk, top)
    except BadCell:
        return None
    except (Unparsable, MemoryError):
        sample.is_unparsable = True
        return None


def _ends_badly(layout: Layout, bulk: Bulk) -> bool:
    """Most refusals are for a footer. One that the last rows already show is not worth a scan that gives no lines."""
    rows = [cells for cells in bulk.tail if layout.keeps(cells)] if layout.table.free_form else []
    lacks_a_value = not layout.request.allows_missing and any(layout.number(cells) is None for cells in rows)
    return lacks_a_value or any(shapes.is_labelled_total(layout, cells) for cells in rows[-1:])


def _scanned(connection: "DuckDBPyConnection", sample: Sample, bulk: Bulk) -> Scan:
    import duckdb

    # DuckDB needs more buffers with more threads.
    connection.execute("SET threads = least(4, current_setting('threads'))")
    for _ in range(_ATTEMPTS):
        reader, points = sample.numbers.for_whole_table()
        is_hopeful = not _may_have_gaps(sample.layout, bulk) and sample.numbers.are_all_plain(bulk, points)
        scan = Scan(connection, sample, bulk, reader, points, is_hopeful=is_hopeful)
        connection.execute(f"SET memory_limit = '{_MEMORY}'")
        try:
            scan.run()
            return scan
        except duckdb.OutOfMemoryException:
            odd = connection.execute(f"SELECT cell FROM {scan.relation} WHERE form IS NULL LIMIT {SAMPLE_CELLS}")
            sample.numbers.learn(cell for (cell,) in odd.fetchall())
        finally:
            connection.execute("RESET memory_limit")
    raise MemoryError


def _may_have_gaps(layout: Layout, bulk: Bulk) -> bool:
    """True if the table may be accepted with cells that are not numbers."""
    request = layout.request
    has_options = request.allows_missing or request.code or request.code_other is not None or request.where_public
    return bool(has_options or layout.table.has_one_column or bulk.trailing_empty_rows)


def _completed(connection: "DuckDBPyConnection", scan: Scan, bulk: Bulk, top: Sequence[Row]) -> Summary | None:
    layout, summary = scan.layout, scan.summary
    # DuckDB may leave out the empty lines of one column, which a stated size can call for.
    is_short = layout.table.has_one_column and layout.request.group_size not in ("auto", summary.overall.size)
    if scan.reader.doubtful_lines or scan.rows < len(top) or is_short:
        return None
    if not _people_are_sound(connection, scan):
        return None
    summary.top = top
    summary.tail = [TailRow(NO_LINE, cells, layout.keeps(cells), is_bad=False) for cells in bulk.tail]
    summary.empty_between.add(NO_LINE, max(summary.empty_rows.count - bulk.trailing_empty_rows, 0))
    return summary


def _people_are_sound(connection: "DuckDBPyConnection", scan: Scan) -> bool:
    """With --per-person, this also adds them to the summary."""
    layout = scan.layout
    if layout.columns.person is None or not scan.kinds:
        return True
    is_typed = bool(scan.bulk.numbers[layout.columns.person])
    if layout.request.per_person:
        tally = Tally(connection, layout)
        return tally.add_people(scan.summary, tally.shares(scan.kinds, is_typed=is_typed))
    roll = Roll(connection, is_typed=is_typed)
    return roll.add(scan.ids()) and not roll.has_repeats()
