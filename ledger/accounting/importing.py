"""`record --from`: many releases made elsewhere, all or nothing, and each only once."""

from dataclasses import dataclass
from decimal import Decimal

from ledger.accounting import import_rows, spending
from ledger.accounting.import_rows import Row
from ledger.accounting.records import draft_of
from ledger.errors import Conflict, Refusal
from ledger.model.entries import Json, Spend, json_value
from ledger.model.fingerprints import fingerprint
from ledger.model.formats import canonical, digest
from ledger.model.requests import FileOptions
from ledger.sources import Source
from ledger.store.log import Log
from ledger.store.store import Store
from ledger.values import exact, names

_DATED = "dated"


@dataclass(frozen=True)
class Imported:
    added: int
    already_recorded: int
    epsilon: Decimal
    # Rows that equal earlier ones, but cannot be shown to be those: they may be repeats.
    counted_again: int
    ignored_columns: tuple[str, ...]
    dry_run: bool
    receipt: str | None

    def to_json(self) -> Json:
        return dict(json_value(self))


def import_file(store: Store, source: Source, options: FileOptions, *, dry_run: bool, count_again: bool) -> Imported:
    rows, ignored = import_rows.read(source, options, store.clock())
    # Standard input may be another file each time, so its rows are never taken for repeats.
    file_id = digest(canonical([source.identity, options.sheet and names.fold(options.sheet)])) if source.path else None
    receipt = None
    if dry_run and store.awaits_first_write():
        new, again = [(row, "") for row in rows], 0
    elif dry_run:
        with store.read() as log:
            new, again = _new_rows(log, rows, file_id, count_again)
    else:
        with store.write() as appender:
            new, again = _new_rows(appender, rows, file_id, count_again)
            for row, stored_id in new:
                receipt = appender.append(draft_of(row.request, source.name, file_id, stored_id)).receipt
    epsilon = exact.total(cost.epsilon for row, _ in new if (cost := row.request.guarantee.cost))
    return Imported(len(new), len(rows) - len(new), epsilon, again, ignored, dry_run, receipt)


def _new_rows(log: Log, rows: list[Row], file_id: str | None, count_again: bool) -> tuple[list[tuple[Row, str]], int]:
    """The rows to add, each with the id to store, and how many of them may be repeats.

    A key or a date identifies a row. Any other row is known only as part of an edition of the file: one whose rows
    are all still there. Without such an edition this may be a new list under the old name, and every row counts.
    """
    stored = log.imported_rows(file_id) if file_id else {}
    editions: dict[str, set[str]] = {}
    for edition, _, id in (each.partition(":") for each in stored):
        if edition != _DATED:
            editions.setdefault(edition, set()).add(id)
    ids = {row.id for row in rows}
    intact = [edition for edition, earlier in editions.items() if earlier <= ids]
    edition = max(intact, key=lambda each: len(editions[each]), default=str(len(editions) + 1))
    seen_before = set().union(*editions.values())

    new, again = [], 0
    for row in rows:
        stored_id = f"{_DATED if row.request.released_at or row.request.key else edition}:{row.id}"
        if not (_has_its_key(log, row) if row.request.key else stored_id in stored):
            new.append((row, stored_id))
            again += row.id in seen_before
            if row.bare_id not in ids and not count_again:
                _check_not_recorded_bare(
                    log, row, [stored.get(f"{each}:{row.bare_id}") for each in (_DATED, *editions)]
                )
    elsewhere = log.imported_elsewhere([id for row, id in new if row.request.released_at and not row.request.key])
    if elsewhere and len(elsewhere) == len(new) and not count_again:
        raise _moved(log, min(elsewhere.values()))
    return new, again + len(elsewhere)


def _has_its_key(log: Log, row: Row) -> bool:
    try:
        return spending.under_key(log, str(row.request.key), [fingerprint(row.request)]) is not None
    except Conflict as conflict:
        raise Conflict(f"{row.place}: {conflict} Nothing was recorded.") from None


def _check_not_recorded_bare(log: Log, row: Row, entry_ids: list[int | None]) -> None:
    for id in filter(None, entry_ids):
        if not log.entry(id).voided_by:
            raise Refusal(
                f"{row.place}: entry {id} recorded this row with only its epsilon. "
                "Void each such entry, and import the file again."
            )


def _moved(log: Log, id: int) -> Refusal:
    entry = log.entry(id)
    origin = entry.source if isinstance(entry, Spend) else None
    return Refusal(
        f"Every row of this file was imported before, from {origin} on {entry.recorded_at:%Y-%m-%d} (entry {id} and "
        "on). If the file was only moved, there is nothing to do. If these are further releases, add --count-again."
    )
