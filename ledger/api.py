"""The Ledger class. Its public methods are those that docs/reference.md shows, and no others."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Literal, Self

from ledger.accounting import records
from ledger.accounting.importing import Imported, Repeats, import_file
from ledger.accounting.release import PlannedRelease, Source, release, request_of
from ledger.accounting.report import Report, report
from ledger.accounting.starter import starter
from ledger.audit import integrity
from ledger.audit.chain import Verification
from ledger.audit.search import entry, stream
from ledger.audit.upgrade import Upgrade, upgrade
from ledger.errors import LedgerError, WeakEpsilonWarning
from ledger.model import display
from ledger.model.entries import AnyEntry, Budget, Declaration, Entry, Record, Release, Void, Withdrawal
from ledger.model.entry_fields import Per, PerPerson
from ledger.model.guarantee import Adjacency, Mechanism
from ledger.model.options import one_of
from ledger.model.outcome import Outcome
from ledger.model.queries import CompareRequest, EntryFilter, TableRequest
from ledger.model.receipt import Receipt
from ledger.model.requests import FileOptions, PlanRequest, RecordRequest
from ledger.model.scenario import Plan
from ledger.publish.publications import Comparison, Table
from ledger.publish.references import entry_in_this_ledger, select, selected
from ledger.render.pages import notebook
from ledger.render.pages.statement import Statement
from ledger.store.store import Store
from ledger.values import exact, figures, names
from ledger.values.paths import Location

if TYPE_CHECKING:
    from ledger.verify.findings import Findings

display.use(display.Display(notebook.as_text, notebook.as_html, notebook.as_rows))

Number = int | float | str | Decimal
EntryOrId = int | AnyEntry | Outcome[Any]
Reference = str | EntryOrId
Texts = str | Iterable[str]
Day = str | date | datetime


def _keywords(arguments: Mapping[str, Any], *others: str) -> dict[str, Any]:
    """Return a method's `locals()` without `self` and the names in `others`, leaving the options of a request."""
    return {name: value for name, value in arguments.items() if name not in ("self", *others)}


def _warn_if_weak(epsilon: Decimal | None) -> None:
    """Warn if epsilon is too large to protect much. The warning points at the code that called the Ledger method."""
    if weakness := figures.weakness(epsilon):
        warnings.warn(weakness, WeakEpsilonWarning, stacklevel=3)


def _reason(reason: str | None) -> str | None:
    """Return an optional reason as validated text, or None if there is no reason."""
    return None if reason is None else names.text("reason", reason)


class Ledger:
    """A privacy-budget ledger in a SQLite file or a PostgreSQL database.

    `Ledger(path_or_url)` opens one that exists, and `Ledger.create(path_or_url)` makes it if need be. `Ledger()` opens
    the one named by DP_LEDGER, or else the default one. Keywords are the command line's options. It is thread-safe.
    """

    def __init__(self, location: Location | None = None) -> None:
        self._store = Store.opened(location)

    @classmethod
    def _on(cls, store: Store) -> Self:
        """Return a Ledger that uses an open store. The command line needs this, since it opens the store itself."""
        ledger = cls.__new__(cls)
        ledger._store = store
        return ledger

    @classmethod
    def create(cls, location: Location | None = None) -> Self:
        with Store(location) as store:
            store.create()
        return cls(location)

    @staticmethod
    def upgrade(location: Location | None = None) -> Upgrade:
        """Bring a ledger to this version's format and put its triggers back. The result says what was wrong with it."""
        with Store(location) as store:
            return upgrade(store)

    @property
    def location(self) -> str:
        """The path, or the URL without its user and password."""
        return self._store.name

    @property
    def identity(self) -> str:
        """The random value that starts this ledger's chain."""
        with self._store.read_any_format() as log:
            return log.identity()

    @property
    def receipt(self) -> Receipt:
        """The receipt of the latest entry."""
        with self._store.read_any_format() as log:
            return log.head()

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Ledger({self.location!r})"

    def _id_of(self, entry_or_id: EntryOrId, option: str = "id") -> int:
        """Return the id of an entry, or a plain id after validating it. Refuse an entry from another ledger.

        `option` is the name of the argument, for the error message.
        """
        if not isinstance(entry_or_id, Entry):
            return exact.count(option, entry_or_id)
        with self._store.read() as log:
            return entry_in_this_ledger(log, entry_or_id, option).id

    # Writing

    def release(
        self,
        source: object,
        *,
        column: Texts | None = None,
        bounds: Sequence[Number] | None = None,
        codebook: object = None,
        unit: str | None = None,
        epsilon: Number,
        group_size: int | Literal["auto"],
        roster: str,
        purpose: str | None = None,
        analyst: str | None = None,
        key: str | None = None,
        person_column: str | None = None,
        per_person: PerPerson | None = None,
        one_row_per_person: bool = False,
        ignore_missing: bool = False,
        fill_missing: Number | None = None,
        code: Texts | Mapping[Any, Number | None] | None = None,
        code_other: Number | None = None,
        by_public: Texts | None = None,
        by_private: Texts | Mapping[str, object] | None = None,
        where_public: Texts | Mapping[str, object] | None = None,
        pool_below: int | None = None,
        public_column: Texts | None = None,
        labels_are_public: bool = False,
        sheet: str | None = None,
        table: str | None = None,
        decimal: str | None = None,
        encoding: str | None = None,
        skip_after_header: int | None = None,
        skip_footer: int | None = None,
        corrects: EntryOrId | None = None,
        reason: str | None = None,
        allow_clamping: bool = False,
        source_label: str | None = None,
        dry_run: bool = False,
    ) -> Outcome[Release]:
        """Release the means of one or more columns, for one epsilon. The entry is on disk before this returns.

        `source` is a path, a database URL, a sequence, a NumPy array, a Pint quantity or a data frame.
        `codebook` is a path, a data frame or a list of dicts.
        `source_label` names data in memory, which it needs to use a `key`.
        `corrects` is an entry of this ledger, or its id.
        """
        options = _keywords(locals(), "source", "source_label", "dry_run")
        options["corrects"] = None if corrects is None else self._id_of(corrects, "corrects")
        request = request_of(options)
        _warn_if_weak(request.epsilon)
        planned = PlannedRelease(Source(source, request.table, source_label), request)
        return release(lambda: self._store, planned, dry_run=dry_run)

    def record(
        self,
        *,
        roster: str,
        epsilon: Number | None = None,
        delta: Number | None = None,
        rho: Number | None = None,
        exact: bool = False,
        mechanism: Mechanism | None = None,
        adjacency: Adjacency | None = None,
        statistic: str | None = None,
        bounds: Sequence[Number] | None = None,
        unit: str | None = None,
        group_size: int | None = None,
        mean: Number | None = None,
        column: str | None = None,
        released_at: Day | None = None,
        purpose: str | None = None,
        analyst: str | None = None,
        key: str | None = None,
    ) -> Outcome[Record]:
        """Record a release that was made elsewhere."""
        request = RecordRequest.parse(_keywords(locals()))
        _warn_if_weak(cost.epsilon if (cost := request.guarantee.cost) else None)
        return records.record(self._store, request)

    def record_from(
        self,
        path: Location,
        *,
        sheet: str | None = None,
        decimal: str | None = None,
        encoding: str | None = None,
        count_again: bool = False,
        same_rows: bool = False,
        dry_run: bool = False,
    ) -> Imported:
        """Record each row of a CSV file or workbook, all or nothing. Rows imported from it before are passed over."""
        options = FileOptions.parse(_keywords(locals(), "path", "count_again", "same_rows", "dry_run"))
        return import_file(self._store, Source(path), options, Repeats(count_again, same_rows), dry_run=dry_run)

    def void(self, id: EntryOrId, reason: str) -> Void:
        """Take a mistaken record out of the totals, or a declaration back. Both entries stay in the ledger."""
        return records.void(self._store, self._id_of(id), names.text("reason", reason))

    def budget(self, roster: str, epsilon: Number, per: Per | None = None) -> Outcome[Budget]:
        """Set the threshold that reports compare a roster with. It never stops a release."""
        period = None if per is None else one_of("month", "quarter", "year")("per", per)
        return records.budget(self._store, names.name("roster", roster), exact.epsilon("epsilon", epsilon), period)

    def withdraw(self, id: EntryOrId, reason: str) -> Withdrawal:
        """Say that a published figure is wrong. Its epsilon stays spent."""
        return records.withdraw(self._store, self._id_of(id), names.text("reason", reason))

    def nest(self, child: str, *, within: str, reason: str | None = None) -> Declaration:
        """Declare that everyone on one roster is on another."""
        return records.nest(self._store, names.name("roster", child), names.name("within", within), _reason(reason))

    def disjoint(self, *rosters: str, reason: str | None = None) -> Declaration:
        """Declare that nobody is ever on two of these rosters."""
        return records.disjoint(self._store, [names.name("roster", roster) for roster in rosters], _reason(reason))

    def merge(self, wrong: str, *, into: str, reason: str | None = None) -> Declaration:
        """Make two names one roster in every total, filter and budget."""
        return records.merge(self._store, names.name("roster", wrong), names.name("into", into), _reason(reason))

    # Reading

    def entry(self, id: int) -> AnyEntry:
        return entry(self._store, id)

    def entries(
        self,
        *,
        roster: str | None = None,
        analyst: str | None = None,
        job: str | None = None,
        kind: str | None = None,
        period: str | None = None,
        search: str | None = None,
        figure: Number | None = None,
        since: Day | None = None,
        until: Day | None = None,
        limit: int | None = None,
    ) -> list[AnyEntry]:
        """The entries that match, oldest first. `limit` keeps the latest ones."""
        return list(stream(self._store, EntryFilter.parse(_keywords(locals(), "limit")), latest=limit))

    def export(self) -> Iterator[str]:
        """Every entry as a line of JSON, which `verify_export` can check without the database."""
        return integrity.export_lines(self._store)

    def report(
        self,
        roster: str | Sequence[str] | None = None,
        *,
        since: Day | None = None,
        until: Day | None = None,
        delta: Number | None = None,
    ) -> Report:
        """Exact totals of epsilon by roster and analyst, beside the budgets."""
        return report(self._store, roster, since=since, until=until, delta=delta)

    def statement(
        self,
        roster: str | Sequence[str] | None = None,
        *,
        since: Day | None = None,
        until: Day | None = None,
        title: str | None = None,
    ) -> Statement:
        """What an organisation can publish about its own releases, in plain words."""
        return Statement(self.report(roster, since=since, until=until), self.verify(), title)

    def compare(
        self,
        a: Reference,
        b: Reference | None = None,
        *,
        by: Texts | None = None,
        column: Texts | None = None,
        title: str | None = None,
    ) -> Comparison:
        """Differences and ratios of recorded figures. It spends nothing.

        A reference is an entry, an id or "JOB@PERIOD". Text may go on with "/GROUP" or "/COLUMN=VALUE".
        With no `b`, each group is held against everyone.
        """
        request = CompareRequest.parse(_keywords(locals(), "a", "b"))
        with self._store.read() as log:
            sides = [select(log, reference) for reference in ([a] if b is None else [a, b])]
        return Comparison(sides, request)

    def table(
        self,
        *references: Reference | Sequence[Reference],
        job: str | None = None,
        by: Texts | None = None,
        column: Texts | None = None,
        average: bool = False,
        since: Day | None = None,
        until: Day | None = None,
        title: str | None = None,
    ) -> Table:
        """What one would publish of some entries, or of a scheduled job's periods. It spends nothing."""
        request = TableRequest.parse(_keywords(locals(), "references"))
        flattened = [
            reference
            for argument in references
            for reference in (argument if isinstance(argument, list | tuple | range) else [argument])
        ]
        return Table(selected(self._store, flattened, request), request)

    @staticmethod
    def codebook(
        source: object,
        *,
        column: str | None = None,
        sheet: str | None = None,
        table: str | None = None,
        encoding: str | None = None,
    ) -> list[dict[str, Any]]:
        """A codebook to start from, with a dict for each column. Fill in the bounds, and give it to `release`."""
        return starter(source, column=column, sheet=sheet, table=table, encoding=encoding)

    @staticmethod
    def plan(
        *,
        bounds: Sequence[Number],
        unit: str | None = None,
        epsilon: Number | None = None,
        group_size: int | None = None,
        error: Number | None = None,
        small_group_size: int | None = None,
        columns: int | None = None,
        ignore_missing: bool = False,
        by_private: Texts | Mapping[str, object] | None = None,
        theme_size: int | None = None,
    ) -> Plan:
        """Work out epsilon, group size or error from the other two."""
        plan = PlanRequest.parse(_keywords(locals())).solved()
        _warn_if_weak(plan.epsilon)
        return plan

    # Verifying and copying

    def verify(self, receipt: str | Sequence[str] | None = None) -> Verification:
        """Check the chain and the triggers. A receipt from earlier also shows a cut, rebuilt or swapped ledger."""
        return integrity.verify_ledger(self._store, Receipt.parse_all(receipt))

    def verify_files(self, *paths: Location, verifier_key: Location | None = None) -> "Findings":
        """Check the ledger and these files, as `dp-ledger audit verify` does, and return a verdict on each."""
        from ledger.verify import findings, items

        to_check = [*map(items.file, paths), *([] if verifier_key is None else [items.key(verifier_key)])]
        return findings.check(to_check, self._store)

    @staticmethod
    def verify_export(path: Location, receipt: str | Sequence[str] | None = None) -> Verification:
        return integrity.verify_export(path, Receipt.parse_all(receipt))

    def copy(self, destination: Location) -> "Ledger":
        """Copy every entry into a new or empty ledger, and verify the copy. All receipts hold for both."""
        self._store.open()
        return self._copy(destination)

    def _copy(self, destination: Location) -> "Ledger":
        """Copy every entry to `destination`, and return the copy, open. Raise an error if it does not verify."""
        with Store(destination) as target:
            receipt = target.copy_from(self._store)
        copy = Ledger(destination)
        if problems := copy.verify(receipt).problems:
            raise LedgerError(f"The copy in {copy.location} was made, but does not verify. {problems[0]}")
        return copy

    def backup(self, path: Location) -> "Ledger":
        """`copy`, into a file that does not exist yet. A ledger of an older format is copied as it is."""
        if os.path.lexists(os.path.expanduser(path)):
            raise LedgerError(f"{path} already exists. A backup never overwrites: choose a new name.")
        return self._copy(path)
