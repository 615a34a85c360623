"""Imports a file of releases made elsewhere (`record --from`): all of its rows or none, and each row only once."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from ledger.accounting import import_rows, new_rosters, spending
from ledger.accounting.import_rows import ImportRow
from ledger.accounting.records import draft_of
from ledger.errors import Conflict, InvalidOption, Refusal, message
from ledger.model.entries import AnyEntry, Json, Record, Spend, json_value
from ledger.model.fingerprints import fingerprint
from ledger.model.formats import canonical, digest
from ledger.model.requests import FileOptions
from ledger.sources import Source
from ledger.store.log import Log
from ledger.store.store import Store
from ledger.values import exact, names, paths

_DATED = "dated"


@dataclass(frozen=True)
class Imported:
    """The result of recording a file of releases. `Ledger.record_from` returns one.

    Attributes:
        added: How many rows were recorded. In a dry run, it is how many would be.
        already_recorded: How many rows were skipped, because an earlier import recorded them.
        epsilon: The total epsilon of the added rows.
        receipt: The receipt of the last added row, or None if nothing was written.
    """

    added: int
    already_recorded: int
    epsilon: Decimal
    # Rows that equal earlier ones, but cannot be shown to be those: they may be repeats.
    counted_again: int
    # Rows that stated no adjacency for a statistic other than a mean.
    taken_for_add_remove: int
    ignored_columns: tuple[str, ...]
    dry_run: bool
    receipt: str | None

    def to_json(self) -> Json:
        """Return what `dp-ledger record --from FILE --json` prints, as a dict."""
        return dict(json_value(self))


@dataclass(frozen=True)
class Repeats:
    """The user's answer about rows that equal those of an earlier import: count them again, or skip them."""

    count_again: bool = False
    same_rows: bool = False

    def __post_init__(self) -> None:
        if self.count_again and self.same_rows:
            raise InvalidOption("same_rows", message("cannot go with {count_again=True}. Give the one that is true."))


@dataclass(frozen=True)
class _File:
    """A file of releases that is being imported."""

    # A hash of the file's location and sheet. Standard input has none, since it may be another file each time.
    id: str | None
    # When the file last changed, in nanoseconds since the epoch.
    changed_ns: int
    rows: list[ImportRow]
    # The titles of the columns that the import does not use.
    unread_columns: tuple[str, ...]

    @property
    def version(self) -> str | None:
        """The file's time of change, for its entries to store, or None if it has no id or no unread columns.

        Only that time can show that cells in the unread columns may have changed.
        """
        return str(self.changed_ns) if self.id and self.unread_columns else None

    def has_changed_since(self, entry: AnyEntry) -> bool:
        """Return whether the file has changed since `entry` was imported from it.

        If the entry stores no version of the file, the time at which it was recorded is used.
        """
        if isinstance(entry, Record) and entry.import_version:
            return entry.import_version != self.version
        return self.changed_ns // 10**9 > entry.recorded_at.timestamp()


def import_file(store: Store, source: Source, options: FileOptions, repeats: Repeats, *, dry_run: bool) -> Imported:
    """Record each row of the file that is not in the ledger yet, in one transaction, and return a summary.

    A dry run returns the summary and writes nothing.
    """
    file = _read_file(source, options, store.clock())
    rows, receipt = file.rows, None
    if dry_run and store.awaits_first_write():
        _check_rosters(None, rows)
        new, possible_repeats = [(row, "") for row in rows], 0
    elif dry_run:
        with store.read() as log:
            new, possible_repeats = _new_rows(log, file, repeats)
    else:
        with store.write() as appender:
            new, possible_repeats = _new_rows(appender, file, repeats)
            for row, stored_id in new:
                origin = {"import_file": file.id, "import_row": stored_id, "import_version": file.version}
                receipt = appender.append(draft_of(row.request, source=source.name, **origin)).receipt
    return Imported(
        added=len(new),
        already_recorded=len(rows) - len(new),
        epsilon=exact.total(cost.epsilon for row, _ in new if (cost := row.request.guarantee.cost)),
        counted_again=possible_repeats,
        taken_for_add_remove=sum(row.request.assumes_add_remove for row, _ in new),
        ignored_columns=file.unread_columns,
        dry_run=dry_run,
        receipt=receipt,
    )


def _read_file(source: Source, options: FileOptions, now: datetime) -> _File:
    """Return the file's parsed rows, with its id and its time of change. Standard input has neither."""
    rows, unread = import_rows.read(source, options, now)
    if not source.path:
        return _File(id=None, changed_ns=0, rows=rows, unread_columns=unread)
    sheet = names.fold(options.sheet) if options.sheet else options.sheet
    version = paths.version(source.path)
    changed = max(version.modified, version.changed) if version else 0
    return _File(id=digest(canonical([source.identity, sheet])), changed_ns=changed, rows=rows, unread_columns=unread)


def _check_rosters(log: Log | None, rows: list[ImportRow]) -> None:
    """Refuse the first row that would start a roster with the name of a file."""
    checked = set()
    for row in rows:
        if row.request.roster not in checked:
            checked.add(row.request.roster)
            new_rosters.check(log, row.request.roster, where=f"{row.location}: ")


def _new_rows(log: Log, file: _File, repeats: Repeats) -> tuple[list[tuple[ImportRow, str]], int]:
    """Return the rows to add, each with the row id to store, and how many of them may repeat earlier imports.

    A row with a key or a date is recognised by that, and its stored id is "dated:ROW". Any other row is recognised only
    as part of an edition, a numbered set of rows that were imported from this file, and its stored id is "EDITION:ROW".
    If all the rows of an edition are still in the file, the file continues that edition, and only its further rows are
    new. Otherwise this may be a new list under the old name, so it starts a new edition and every such row counts.

    The import is refused where only the user can say whether rows are repeats. `repeats` is their answer.
    """
    _check_rosters(log, file.rows)
    entry_ids = log.imported_rows(file.id) if file.id else {}  # The entry that each stored id belongs to.
    editions, row_ids = _editions(entry_ids), {row.id for row in file.rows}
    # Rows that look the same as before may differ in a column that is not read, such as a month or a description.
    may_differ = bool(entry_ids and file.unread_columns) and file.has_changed_since(log.entry(max(entry_ids.values())))
    counts_all_again = may_differ and repeats.count_again
    intact_editions = [name for name, old_ids in editions.items() if old_ids <= row_ids and not counts_all_again]
    edition = max(intact_editions, key=lambda name: len(editions[name]), default=str(len(editions) + 1))
    earlier_row_ids = set().union(*editions.values())

    new, possible_repeats = [], 0
    for row in file.rows:
        dated_id = f"{_DATED}:{row.id}"
        is_known_by_date = row.request.released_at and not (counts_all_again and dated_id in entry_ids)
        stored_id = dated_id if row.request.key or is_known_by_date else f"{edition}:{row.id}"
        is_recorded = _is_recorded_under_key(log, row) if row.request.key else stored_id in entry_ids
        if not is_recorded:
            new.append((row, stored_id))
            if row.id in earlier_row_ids or dated_id in entry_ids:
                possible_repeats += 1
            if row.epsilon_only_id not in row_ids and not repeats.count_again:
                earlier_entries = [entry_ids.get(f"{prefix}:{row.epsilon_only_id}") for prefix in (_DATED, *editions)]
                _refuse_if_recorded_with_epsilon_only(log, row, earlier_entries)
        elif may_differ and not row.request.key and not repeats.same_rows:
            raise _changed_file_refusal(file, row, entry_ids[stored_id])
    new_dated_ids = [stored_id for row, stored_id in new if stored_id.startswith(_DATED) and not row.request.key]
    from_other_files = log.imported_elsewhere(new_dated_ids)
    if from_other_files and len(from_other_files) == len(new) and not repeats.count_again:
        raise _moved_file_refusal(log, min(from_other_files.values()))
    return new, possible_repeats + len(from_other_files)


def _editions(stored_ids: Iterable[str]) -> dict[str, set[str]]:
    """Return the row ids of each earlier import of a file, from stored ids "EDITION:ROW". Dated rows are left out."""
    editions: dict[str, set[str]] = {}
    for stored_id in stored_ids:
        edition, _, row_id = stored_id.partition(":")
        if edition != _DATED:
            editions.setdefault(edition, set()).add(row_id)
    return editions


def _changed_file_refusal(file: _File, row: ImportRow, entry_id: int) -> Refusal:
    """Return the error for a row that looks like an imported entry, but may differ in columns that are not read."""
    return Refusal(
        message(
            "{} looks like entry {}, but the file has changed since it was imported, "
            "and has columns that are not read ({}). If such rows are further releases, add "
            "{count_again=True}. If they are the same ones, add {same_rows=True}. "
            "A key column tells them apart for good.",
            row.location,
            entry_id,
            ", ".join(file.unread_columns),
        )
    )


def _is_recorded_under_key(log: Log, row: ImportRow) -> bool:
    """Return whether an entry already has this row's key. Raise Conflict if it is voided or is another request."""
    try:
        return spending.entry_with_key(log, str(row.request.key), [fingerprint(row.request)]) is not None
    except Conflict as conflict:
        raise Conflict(message("{}: {} Nothing was recorded.", row.location, conflict.message)) from None


def _refuse_if_recorded_with_epsilon_only(log: Log, row: ImportRow, entry_ids: list[int | None]) -> None:
    """Refuse a row that an earlier import recorded with only its epsilon, unless that entry has been voided.

    Importing it with its full guarantee would count it twice. `entry_ids` are those earlier entries; None is skipped.
    """
    for id in filter(None, entry_ids):
        if not log.entry(id).voided_by:
            raise Refusal(
                f"{row.location}: entry {id} recorded this row with only its epsilon. "
                "Void each such entry, and import the file again."
            )


def _moved_file_refusal(log: Log, id: int) -> Refusal:
    """Return the error for a file whose rows were all imported before from another file, starting at entry `id`."""
    entry = log.entry(id)
    origin = entry.source if isinstance(entry, Spend) else None
    return Refusal(
        message(
            "Every row of this file was imported before, from {} on {} (entry {} and "
            "on). If the file was only moved, there is nothing to do. "
            "If these are further releases, add {count_again=True}.",
            origin,
            entry.recorded_at.date(),
            id,
        )
    )
