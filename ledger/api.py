"""The Ledger class: the one door for Python programs, the command line, batches and the server."""

import getpass
import os
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any, Literal, Self

from ledger.accounting import composition, records
from ledger.accounting.importing import Imported, import_file
from ledger.accounting.release import Release, recorded, release
from ledger.accounting.report import Report, RosterTotal, cumulative, known_rosters, report
from ledger.audit import verify
from ledger.audit.verify import Verification
from ledger.errors import Conflict, LedgerError
from ledger.model.entries import Entry, Outcome
from ledger.model.requests import EntryFilter, RecordRequest, ReleaseRequest, one_of
from ledger.sources import Progress, Source
from ledger.sources.table import Reading
from ledger.store import tokens
from ledger.store.store import Store
from ledger.store.tokens import Token
from ledger.values import exact, names, times
from ledger.values.paths import Location

__all__ = ["Imported", "Ledger", "Progress", "Release", "Report", "RosterTotal", "Source", "Token", "Verification"]

Number = int | float | str | Decimal
Day = str | date | datetime


def _login() -> str:
    """From the operating system's account, not from the environment, which anyone can set."""
    if os.name != "posix":
        return getpass.getuser()
    import pwd

    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return f"uid {os.getuid()}"


def _keywords(arguments: Mapping[str, Any], *others: str) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if name not in ("self", *others)}


class Ledger:
    """A privacy-budget ledger in a SQLite file or a PostgreSQL database.

    `Ledger(path_or_url)` opens one that exists, and `Ledger.create(path_or_url)` makes it if need be. `Ledger()` opens
    the one named by DP_LEDGER, or else the default one. Keywords are the command line's options. It is thread-safe.
    """

    def __init__(
        self, location: Location | None = None, *, create: bool = False, clock: times.Clock = times.now
    ) -> None:
        self._store = Store(location)
        self._recorded_by = _login()
        self.clock = clock
        try:
            self.created = create and self._store.create()
            if self.exists:
                self._store.open()
        except BaseException:
            self.close()
            raise

    @classmethod
    def open(cls, location: Location | None = None) -> Self:
        return cls(location)

    @classmethod
    def create(cls, location: Location | None = None) -> Self:
        return cls(location, create=True)

    @staticmethod
    def upgrade(location: Location | None = None) -> bool:
        """Bring a ledger to this version's format and put its triggers back. True if the format changed."""
        store = Store(location)
        try:
            return store.upgrade()
        finally:
            store.database.close()

    @property
    def location(self) -> str:
        """The path, or the URL without its user and password."""
        return self._store.database.name

    @property
    def exists(self) -> bool:
        """False only for the default ledger before its first write."""
        return not self._store.is_unborn()

    @property
    def identity(self) -> str:
        """The random value that starts this ledger's chain."""
        with self._store.read() as log:
            return log.identity()

    @property
    def receipt(self) -> str:
        """The receipt of the latest entry."""
        with self._store.read() as log:
            return "{}:{}".format(*log.head())

    def close(self) -> None:
        self._store.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Ledger({self.location!r})"

    # Writing

    def release(
        self,
        source: object,
        *,
        column: str | None = None,
        bounds: Sequence[Number],
        unit: str | None = None,
        epsilon: Number,
        group_size: int | Literal["auto"],
        roster: str,
        purpose: str | None = None,
        analyst: str | None = None,
        key: str | None = None,
        person_column: str | None = None,
        fill_missing: Number | None = None,
        by_public: str | None = None,
        where_public: str | Mapping[str, object] | None = None,
        sheet: str | None = None,
        table: str | None = None,
        decimal: str | None = None,
        encoding: str | None = None,
        skip_after_header: int | None = None,
        skip_footer: int | None = None,
        source_label: str | None = None,
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> Outcome:
        """Release the mean of a column with Laplace noise. The entry is on disk before this returns.

        `source` is a path, a database URL, a sequence, a NumPy array, a Pint quantity or a data frame.
        `source_label` names data in memory, which it needs to use a `key`.
        """
        request = ReleaseRequest.parse(_keywords(locals(), "source", "source_label", "dry_run", "progress"))
        return self.carry_out(Release(Source(source, request.table, source_label, progress), request), dry_run=dry_run)

    def carry_out(self, asked: Release, *, dry_run: bool = False) -> Outcome:
        """`release`, for a request that is already checked."""
        return release(self._store, asked, self._recorded_by, self.clock, dry_run=dry_run)

    def recorded(self, asked: Release) -> Outcome | None:
        """The answer that a retry of this release would be given."""
        return recorded(self._store, asked)

    def record(
        self,
        *,
        epsilon: Number,
        roster: str,
        bounds: Sequence[Number] | None = None,
        unit: str | None = None,
        group_size: int | None = None,
        mean: Number | None = None,
        column: str | None = None,
        released_at: Day | None = None,
        purpose: str | None = None,
        analyst: str | None = None,
        key: str | None = None,
    ) -> Outcome:
        """Record a release that was made elsewhere."""
        return records.record(self._store, RecordRequest.parse(_keywords(locals())), self._recorded_by, self.clock)

    def record_as(self, token: Token, request: RecordRequest) -> Outcome:
        """`record`, for the holder of a token. Two pipelines can choose one key, so only its own entries replay."""
        outcome = records.record(self._store, request, token.name, self.clock)
        if names.fold(outcome.recorded_by) != names.fold(token.name):
            raise Conflict(f'The key "{request.key}" belongs to entry {outcome.id}, of another writer. Use a new key.')
        return outcome

    def record_from(
        self,
        path: Location,
        *,
        sheet: str | None = None,
        decimal: str | None = None,
        encoding: str | None = None,
        dry_run: bool = False,
    ) -> Imported:
        """Record each row of a CSV file or workbook, all or nothing. Rows imported from it before are passed over."""
        rules = ReleaseRequest.options()
        given = _keywords(locals(), "path", "dry_run", "rules")
        options = {name: rules[name].rule(name, value) for name, value in given.items() if value is not None}
        reading = Reading(("epsilon", "roster"), whole_rows=True, **options)
        return import_file(self._store, Source(path), reading, self._recorded_by, self.clock, dry_run=dry_run)

    def void(self, id: int, reason: str) -> Entry:
        """Take a mistaken record out of the totals. Both entries stay in the ledger."""
        id, reason = exact.count("id", id), names.text("reason", reason)
        return records.void(self._store, id, reason, self._recorded_by, self.clock)

    def budget(self, roster: str, epsilon: Number, per: Literal["month", "quarter", "year"] | None = None) -> Outcome:
        """Set the threshold that reports compare a roster with. It never stops a release."""
        period = None if per is None else one_of("month", "quarter", "year")("per", per)
        return records.budget(self._store, names.name("roster", roster), epsilon, period, self._recorded_by, self.clock)

    # Reading

    def entry(self, id: int) -> Entry:
        with self._store.read() as log:
            return log.entry(exact.count("id", id, least=0))

    def entries(
        self,
        *,
        roster: str | None = None,
        analyst: str | None = None,
        job: str | None = None,
        kind: str | None = None,
        since: Day | None = None,
        until: Day | None = None,
        limit: int | None = None,
    ) -> list[Entry]:
        """The entries that match, oldest first. `limit` keeps the latest ones."""
        return list(self.stream(EntryFilter.parse(_keywords(locals(), "limit")), latest=limit))

    def stream(self, wanted: EntryFilter, *, latest: int | None = None) -> Iterator[Entry]:
        """`entries`, a page at a time. What it refuses, it refuses before the first entry is asked for."""
        limit = None if latest is None else exact.count("limit", latest)
        self._check(wanted)

        def pages() -> Iterator[Entry]:
            with self._store.read() as log:
                found = log.ids(wanted, newest_first=bool(limit), beyond=None, limit=limit)
                for ids in [ids[::-1] for ids in found][::-1] if limit else found:
                    yield from log.entries(ids)

        return pages()

    def _check(self, wanted: EntryFilter) -> None:
        with self._store.read() as log:
            if wanted.roster:
                known_rosters(log, [wanted.roster])

    def page(
        self, wanted: EntryFilter, size: int, *, beyond: int | None = None, newest_first: bool = False
    ) -> list[Entry]:
        """Up to `size` entries that match, starting past the id `beyond`."""
        self._check(wanted)
        with self._store.read() as log:
            pages = log.ids(wanted, newest_first=newest_first, beyond=beyond, limit=size)
            return [entry for ids in pages for entry in log.entries(ids)]

    def export(self) -> Iterator[str]:
        """Every entry as a line of JSON, which `verify_export` can check without the database."""
        with self._store.read() as log:
            yield from verify.export_lines(log)

    def report(
        self,
        roster: str | Sequence[str] | None = None,
        *,
        since: Day | None = None,
        until: Day | None = None,
        delta: Number | None = None,
    ) -> Report:
        """Exact totals of epsilon by roster and analyst, beside the budgets."""
        wanted = [names.name("roster", name) for name in ([roster] if isinstance(roster, str) else roster or [])]
        window = EntryFilter.parse({"since": since, "until": until}).window
        checked_delta = None if delta is None else composition.parse_delta(delta)
        with self._store.read() as log:
            return report(log, self.location, wanted, window, checked_delta, self.clock().date())

    def cumulative(self, total: RosterTotal) -> list[tuple[date, float]]:
        """The points of a roster's chart: its running total, restarted with each period of its budget."""
        with self._store.read() as log:
            return cumulative(log, total.roster, total.budget_use.per if total.budget_use else None)

    def periods_by_job(self) -> dict[str, dict[str, int]]:
        """For every scheduled job, the entry id of each period."""
        with self._store.read() as log:
            return log.periods_by_job()

    def jobs_that_made(self, releases: Sequence[Release]) -> set[str]:
        with self._store.read() as log:
            return log.jobs_for([fingerprint for each in releases for fingerprint in each.fingerprints])

    # Verifying and copying

    def verify(self, receipt: str | Sequence[str] | None = None) -> Verification:
        """Check the chain and the triggers. A receipt from earlier also shows a cut, rebuilt or swapped ledger."""
        receipts = _receipts(receipt)
        with self._store.read() as log:
            return verify.verify_ledger(log, receipts)

    @staticmethod
    def verify_export(path: Location, receipt: str | Sequence[str] | None = None) -> Verification:
        return verify.verify_export(path, _receipts(receipt))

    def copy(self, destination: Location) -> "Ledger":
        """Copy every entry into a new or empty ledger, and verify the copy. All receipts hold for both."""
        target = Store(destination)
        try:
            id, hash = target.copy_from(self._store)
        finally:
            target.database.close()
        copy = Ledger(destination, clock=self.clock)
        if problems := copy.verify(f"{id}:{hash}").problems:
            raise LedgerError(f"The copy in {copy.location} was made, but does not verify. {problems[0]}")
        return copy

    def backup(self, path: Location) -> "Ledger":
        """`copy`, into a file that does not exist yet."""
        if os.path.lexists(os.path.expanduser(path)):
            raise LedgerError(f"{path} already exists. A backup never overwrites: choose a new name.")
        return self.copy(path)

    # The server's tokens

    def create_token(self, name: str, role: Literal["auditor", "analyst"]) -> str:
        """Make a token, and return its secret. It cannot be shown again."""
        checked = one_of("auditor", "analyst")("role", role)
        return tokens.create(self._store, names.name("name", name), checked, times.stamp(self.clock()))

    def revoke_token(self, name: str) -> None:
        tokens.revoke(self._store, names.name("name", name), times.stamp(self.clock()))

    def tokens(self) -> list[Token]:
        return tokens.listed(self._store)

    def token_for(self, secret: str) -> Token | None:
        return tokens.holder(self._store, secret)


def _receipts(given: str | Sequence[str] | None) -> list[verify.Receipt]:
    return [verify.parse_receipt(each) for each in ([given] if isinstance(given, str) else given or [])]
