"""Reads entries from the database. Long reads go page by page, so that they never keep a writer waiting."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, bindparam, exc, func, literal_column, select
from sqlalchemy import Row as DatabaseRow

from ledger.errors import Conflict, Damaged, NotFound
from ledger.model import formats, rules
from ledger.model.entries import FORMAT, LATER_LINKS, AnyEntry, Budget, Declaration, Release, Void
from ledger.model.policy import Policy
from ledger.model.receipt import Receipt
from ledger.model.rosters import Rosters
from ledger.model.rules import Claim, Earlier, RosterState
from ledger.store import column_uses, guards, schema, shorthand
from ledger.store.column_uses import Use
from ledger.store.totals import PeriodTotals, Totals, stored_number, voided
from ledger.values import names, sqlite
from ledger.values.times import Period

PAGE = 1_000
# The columns that are needed to give an entry's hashed text.
TEXT_COLUMNS = ("id", "hash", "content", *shorthand.COLUMNS)

_e = schema.entries.c
_later = schema.entries.alias("later").c
# The fields that say what became of an entry, each with the column in which a later entry names it.
_DERIVED = {name: _later[link] for name, link in LATER_LINKS.items()}
_ENTRIES = select(
    *_e[TEXT_COLUMNS],
    *(select(_later.id).where(reference == _e.id).label(name) for name, reference in _DERIVED.items()),
)
_BY_KEY = _ENTRIES.where(_e.key == bindparam("key"))
_BY_JOB = _ENTRIES.where(
    _e.job.in_(bindparam("jobs", expanding=True)), _e.period == bindparam("period"), _e.corrects.is_(None)
).order_by(_e.id)
_PERIOD_BEFORE = (
    select(_e.period)
    .where(_e.job == bindparam("job"), _e.period < bindparam("period"), _e.corrects.is_(None))
    .order_by(_e.period.desc())
    .limit(1)
)
_BY_ID = _ENTRIES.where(_e.id == bindparam("id"))

_last = select(_e.id).order_by(_e.id.desc()).limit(1)
_last_of_roster = _last.where(_e.roster_key == bindparam("roster_key"))
_is_policy = _e.epsilon.is_(None) & _e.kind.in_([Budget.kind, Declaration.kind, Void.kind])
_WITH_IDS = _ENTRIES.where(_e.id.in_(bindparam("ids", expanding=True)))
_POLICY_HASH = _last.where(_e.epsilon.is_(None)).with_only_columns(_e.hash)
_POSITION = select(
    func.coalesce(_last.scalar_subquery(), 0),
    func.coalesce(_last.with_only_columns(_e.hash).scalar_subquery(), select(schema.identity).scalar_subquery()),
    _last_of_roster.with_only_columns(_e.roster).scalar_subquery(),
    _last_of_roster.with_only_columns(_e.running_epsilon).scalar_subquery(),
    _POLICY_HASH.scalar_subquery(),
    select(_e.roster_key).where(schema.BEYOND_EPSILON).exists(),
)


@dataclass
class Remembered:
    """The caches that a store keeps between transactions. Each holds a hash that shows whether it is out of date."""

    period_totals: PeriodTotals = field(default_factory=dict)
    # The policy, with the receipt of the last entry that has no epsilon: only such an entry can change it.
    policy: tuple[Receipt, Policy] = (Receipt.of(0, ""), Policy())
    # The result of `Log.column_uses`, with the ledger's last receipt at the time.
    column_uses: tuple[Receipt, dict[Use, int]] = field(default_factory=lambda: (Receipt.of(0, ""), {}))


class Position(NamedTuple):
    """The state of the ledger, and of one roster in it, that is needed to append an entry."""

    # The receipt of the ledger's last entry.
    head: Receipt
    # The roster's name and total epsilon, or None before its first entry.
    roster: RosterState | None
    policy: Policy
    # Whether any entry has a delta, or no noise.
    has_extras: bool


def damaged(id: int) -> Damaged:
    """Return the error to raise for an entry that cannot be read."""
    return Damaged(f"Entry {id} is damaged. Run dp-ledger audit verify.")


def _parse_entry(row: DatabaseRow[Any]) -> AnyEntry:
    """Return the entry in a row of the `_ENTRIES` query, or raise Damaged if it is unreadable or invalid.

    The entry also gets the fields that are not in its stored text: its hash, and the ids of the later entries that
    voided, withdrew, corrected or accepted it.
    """
    try:
        derived = {name: getattr(row, name) for name in ("hash", *_DERIVED)}
        entry = formats.entry_from(formats.parse(schema.hashed_text(row)), **derived)
        rules.check_fields(entry)
    except (*formats.UNREADABLE, Conflict):
        raise damaged(row.id) from None
    return entry


@functools.cache
def _holder_query(columns: tuple[str, ...]) -> Select[int]:
    """Return a query for the id of the entry with certain values in `columns`, which are bound by column name.

    A correction repeats the job and period of the entry that it corrects, so a lookup by job leaves corrections out.
    """
    query = select(_e.id).where(*(_e[name] == bindparam(name) for name in columns))
    return query.where(_e.corrects.is_(None)) if "job" in columns else query


def _first_uses_query(after: int, through: int) -> Select[str, str, int]:
    """Return a query for the lowest id of each `uses_key` and roster, in unvoided entries with `after < id <= through`.

    `uses_key` is a hash of the source columns that an entry uses. A row is (uses_key, roster key, lowest id).
    """
    id: ColumnElement[int] = _e.id
    uses_key: ColumnElement[str] = _e.uses_key
    if after == 0:
        # The whole ledger is read, which is quickest by the index of uses. So keep the planner off that of ids.
        id = schema.unindexed_number(id)
    else:
        # Only new entries are read, which is quickest by id. Appending '' keeps the planner off the index of uses.
        uses_key = uses_key.concat(literal_column("''"))
    return (
        select(uses_key, _e.roster_key, func.min(_e.id))
        .where(schema.USES_COLUMNS, id > after, id <= through, ~voided(through))
        .group_by(uses_key, _e.roster_key)
    )


class Log:
    """Reads a ledger's entries over one connection. It implements `rules.EarlierEntries`.

    If `format` is older than the current one, only the identity, the head, the stored rows and the triggers and views
    can be read.
    """

    def __init__(self, connection: Connection, remembered: Remembered, format: int = FORMAT) -> None:
        self.connection, self.format, self._remembered = connection, format, remembered
        self.totals = Totals(connection, remembered.period_totals)

    def identity(self) -> str:
        """Return the value that identifies this ledger. The first entry has it as its previous hash."""
        return str(self.connection.scalar(select(schema.identity.c.identity)))

    def head(self) -> Receipt:
        """Return the last entry's receipt (ID:HASH). For an empty ledger, that is id 0 with the ledger's identity."""
        last = self.connection.execute(_last.add_columns(_e.hash)).first()
        return Receipt.of(*last) if last else Receipt.of(0, self.identity())

    def last_id(self) -> int:
        return self.connection.scalar(_last) or 0

    def position(self, roster: str) -> Position:
        """Return all that is needed to append an entry to this roster, in one query unless the policy has changed."""
        row = self.connection.execute(_POSITION, {"roster_key": names.fold(roster)}).one()
        id, hash, name, total, policy_hash, has_extras = row
        state = RosterState(name, stored_number(total)) if name else None
        return Position(Receipt.of(id, hash), state, self._policy(policy_hash), has_extras)

    def policy(self) -> Policy:
        """Return the budgets, and the declared relations between rosters, that are now in force."""
        return self._policy(self.connection.scalar(_POLICY_HASH))

    def _policy(self, latest_hash: str | None) -> Policy:
        """Return the budgets and roster declarations in force, from the cache if it is up to date.

        Only an entry with no epsilon can change them. `latest_hash` is the hash of the last such entry, or None if
        there is none. If the cache was made at another hash, the entries added since are applied to it. If the ledger
        does not have the entry at which the cache was made, the policy is rebuilt from the start.
        """
        cached_at, policy = self._remembered.policy
        if cached_at.hash == (latest_hash or ""):
            return policy
        if not self.has(cached_at):
            cached_at, policy = Receipt.of(0, ""), Policy()
        last = self.connection.execute(_POLICY_HASH.add_columns(_e.id)).first()
        through = Receipt.of(last.id, last.hash) if last else cached_at
        rows = self.connection.execute(
            _ENTRIES.where(_is_policy, _e.id > cached_at.id, _e.id <= through.id).order_by(_e.id)
        )
        try:
            policy = policy.after(map(_parse_entry, rows.all()))
        except Conflict:
            raise Damaged("The ledger's declarations contradict each other. Run dp-ledger audit verify.") from None
        self._remembered.policy = through, policy
        return policy

    def has(self, receipt: Receipt) -> bool:
        """Return True if the ledger has an entry with this receipt's id and hash."""
        return bool(self.connection.scalar(select(_e.hash).where(_e.id == receipt.id)) == receipt.hash)

    def column_uses(self) -> dict[Use, int]:
        """Return each way in which entries have used source columns, with the id of the first entry that did so.

        A use is a roster, the columns protected with noise and the columns treated as public. Voided records are left
        out. The result is cached, and only new entries are read, unless one of them is a void or the ledger no longer
        has the entry at which the cache was made.
        """
        cached_at, cached_uses = self._remembered.column_uses
        head = self.head()
        if cached_at == head:
            return cached_uses
        last_void_id = self._last_void_id()
        if self.has(cached_at) and last_void_id <= cached_at.id:
            uses = self._uses_between(cached_at.id, head.id)
            # A use that is also in the cache keeps its id from there, which is the earlier one.
            uses.update(cached_uses)
        else:
            uses = self._uses_between(0, head.id)
        self._remembered.column_uses = head, uses
        return uses

    def _last_void_id(self) -> int:
        """Return the id of the last entry that voids another, or 0 if there is none."""
        return self.connection.scalar(select(func.max(schema.unindexed_number(_e.id))).where(_e.voids > 0)) or 0

    def _uses_between(self, after: int, through: int) -> dict[Use, int]:
        """Return the uses of source columns by unvoided entries with `after < id <= through`, each with its first id.

        An entry's `uses_key` is a hash of the columns that it uses, so only one entry is parsed for each key.
        """
        first_uses = self.connection.execute(_first_uses_query(after, through)).all()
        example_ids = {uses_key: first_id for uses_key, _, first_id in first_uses}
        columns_by_key = {uses_key: self._columns_of(id) for uses_key, id in example_ids.items()}
        uses = {}
        for uses_key, roster_key, first_id in first_uses:
            protected, labels = columns_by_key[uses_key]
            uses[Use(roster_key, protected, labels)] = first_id
        return uses

    def _columns_of(self, id: int) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Return the names of the columns that an entry protects with noise, and of those that it treats as public.

        An entry that breaks a rule is still read, so that a report can go on to say that the ledger is damaged.
        """
        try:
            row = self.connection.execute(_BY_ID, {"id": id}).one()
            return column_uses.columns_of(formats.parse(schema.hashed_text(row)))
        except (*formats.UNREADABLE, AttributeError):
            raise damaged(id) from None

    def roster_names(self, rosters: Rosters, wanted: Sequence[str] = ()) -> dict[str, str]:
        """Return the display name of each roster in `wanted`, or of every roster if it is empty, by the roster's key.

        A name that was merged into another gives that other roster. An unknown name raises NotFound, so that a typing
        error cannot pass for an unused roster.
        """
        spellings = rosters.spellings | {key: state.name for key, state in self.totals.rosters().items()}
        for name in wanted:
            if names.fold(name) not in spellings:
                hint = names.suggestion(name, spellings.values()) or " dp-ledger roster list shows them."
                raise NotFound(f'The ledger has no roster "{name}".{hint}')
        keys = {rosters.key(name) for name in wanted or spellings}
        return {key: spellings[key] for key in sorted(keys)}

    def rosters(self) -> Rosters:
        """Return the declared relations between rosters."""
        return self.policy().rosters

    def roster(self, name: str) -> RosterState | None:
        """Return a roster's name and total epsilon, or None if it has no entry."""
        return self.position(name).roster

    def earlier(self, id: int) -> Earlier | None:
        """Return what the rules need to know of the entry with this id, or None if there is no such entry."""
        entry = self.by_id(id)
        return Earlier.of(entry) if entry else None

    def holder(self, claim: Claim) -> int | None:
        """Return the id of the entry that already has these unique field values, or None if no entry has them.

        A claim is a tuple of (field, value) pairs that only one entry may have, such as `(("key", "pay-2027"),)`.
        """
        return self.connection.scalar(_holder_query(tuple(name for name, _ in claim)), dict(claim))

    def guard_faults(self) -> list[str]:
        """Return the names of the ledger's triggers and views that are missing, altered or not ours."""
        return guards.faults(self.connection, self.format)

    def _first_entry(self, query: Select[*tuple[Any, ...]], **values: object) -> AnyEntry | None:
        """Run a query for entries with `values` as its parameters, and return the first entry or None."""
        row = self.connection.execute(query, values).first()
        return _parse_entry(row) if row else None

    def by_id(self, id: int) -> AnyEntry | None:
        return self._first_entry(_BY_ID, id=id)

    def entry(self, id: int) -> AnyEntry:
        """Return the entry with an id that a user gave, or raise NotFound."""
        entry = self.by_id(id)
        if entry is None:
            raise NotFound(f"There is no entry {id}. dp-ledger audit list shows the ids.")
        return entry

    def by_key(self, key: str) -> AnyEntry | None:
        """Return the entry that was recorded under this idempotency key, or None."""
        return self._first_entry(_BY_KEY, key=key)

    def by_period(self, jobs: Sequence[str], period: str) -> AnyEntry | None:
        """Return the first entry for a period, or None. `jobs` are the names that one scheduled job has had."""
        return self._first_entry(_BY_JOB, jobs=jobs, period=period)

    def with_corrections(self, id: int) -> list[AnyEntry]:
        """Return an entry, then its correction, then the correction of that, and so on to the latest version."""
        versions = [self.entry(id)]
        while versions[-1].superseded_by:
            versions.append(self.entry(versions[-1].superseded_by))
        return versions

    def good_periods_before(self, jobs: Sequence[str], period: Period) -> Iterator[tuple[Period, Release]]:
        """Yield a job's periods before this one, the nearest first, each with its entry or its latest correction.

        Periods that are withdrawn or held are left out, and so are those of another length. `jobs` are the names that
        the job has had. Labels of one length sort in order of time, so each step is a lookup in an index.
        """
        label = period.label
        while label := self._label_before(jobs, label):
            earlier, first = Period.named(label), self.by_period(jobs, label)
            if earlier and first and earlier.length == period.length:
                entry = self.with_corrections(first.id)[-1] if first.superseded_by else first
                if isinstance(entry, Release) and entry.stands and not entry.is_held:
                    yield earlier, entry

    def _label_before(self, jobs: Sequence[str], label: str) -> str:
        """Return the last period's label, of those that these jobs released, that sorts before this one, or ""."""
        labels = [self.connection.scalar(_PERIOD_BEFORE, {"job": job, "period": label}) for job in jobs]
        return max(filter(None, labels), default="")

    def held_ids(self) -> set[int]:
        """Return the ids of the releases that are held now."""
        is_unsettled = (~select(_later.id).where(link == _e.id).exists() for link in _DERIVED.values())
        return set(self.connection.scalars(select(_e.id).where(_e.held_against.is_not(None), *is_unsettled)))

    def corrections_and_withdrawals(self) -> tuple[dict[int, int], set[int]]:
        """Return a map from each corrected entry's id to its correction's id, and the ids of the withdrawn entries."""
        corrections = self.connection.execute(select(_e.corrects, _e.id).where(_e.corrects.is_not(None)))
        withdrawn = self.connection.scalars(select(_e.withdraws).where(_e.withdraws.is_not(None)))
        return {corrected_id: id for corrected_id, id in corrections}, set(withdrawn)  # noqa: C416

    def latest_for(self, request: str) -> int | None:
        """Return the id of the last entry whose request has this fingerprint, or None."""
        latest_id: int | None = self.connection.scalar(select(func.max(_e.id)).where(_e.request == request))
        return latest_id

    def jobs_for(self, requests: Sequence[str]) -> set[tuple[str, str]]:
        """Return the job and period of each scheduled release whose request has one of these fingerprints."""
        query = select(_e.job, _e.period).where(_e.period.is_not(None))
        job_periods: set[tuple[str, str]] = set()
        for start in range(0, len(requests), PAGE):
            rows = self.connection.execute(query.where(_e.request.in_(requests[start : start + PAGE])))
            job_periods.update((job, period) for job, period in rows)
        return job_periods

    def periods_by_job(self) -> dict[str, dict[str, int]]:
        """Return the id of each job's original entry for each period, as in `{"payroll": {"2026-03": 7}}`.

        The query joins each job's periods and ids into one text, such as "2026-03 7 2026-04 9". That is several times
        quicker than fetching a row for each period.
        """
        joined = func.aggregate_strings(_e.period + " " + _e.id.cast(_e.period.type), " ")
        history = {}
        for job, text in self.connection.execute(
            select(_e.job, joined).where(_e.job.is_not(None), _e.corrects.is_(None)).group_by(_e.job)
        ):
            words = text.split(" ")
            periods, ids = words[::2], words[1::2]
            history[job] = dict(zip(periods, map(int, ids), strict=True))
        return history

    def imported_rows(self, import_file: str) -> dict[str, int]:
        """Return the id of each entry that was imported from this file, by the identifier of its row in the file."""
        rows = self.connection.execute(select(_e.import_row, _e.id).where(_e.import_file == import_file))
        return {row: id for row, id in rows}  # noqa: C416

    def imported_elsewhere(self, import_rows: Sequence[str]) -> dict[str, int]:
        """Return an entry id for each of these row identifiers that was already imported, from any file.

        If the first row was never imported, the others are not looked up and the result is empty.
        """
        entry_ids: dict[str, int] = {}
        imported = select(_e.import_row, _e.id).where(_e.import_file.is_not(None))
        if import_rows and self.connection.execute(imported.where(_e.import_row == import_rows[0]).limit(1)).first():
            wanted = set(import_rows)
            entry_ids = {row: id for row, id in self.connection.execute(imported) if row in wanted}
        return entry_ids

    def entries(self, ids: Sequence[int]) -> list[AnyEntry]:
        """Return the entries with these ids, in the same order. Every id must exist."""
        rows = {row.id: row for row in self.connection.execute(_WITH_IDS, {"ids": ids})}
        return [_parse_entry(rows[id]) for id in ids]

    def hashes(self, through: int) -> Iterator[str]:
        """Yield the hex hashes of entries 1 to `through` in order. Each string is many hashes, end to end."""
        for start in range(0, through, 50 * PAGE):
            query = select(_e.hash).where(_e.id > start, _e.id <= min(start + 50 * PAGE, through)).order_by(_e.id)
            yield "".join(self.connection.scalars(query).all())

    def rows(self, through: int, columns: Sequence[str] = ()) -> Iterator[Sequence[DatabaseRow[Any]]]:
        """Yield pages of stored rows, up to the id `through`. Rows have every column unless `columns` names some.

        If SQLite finds the file damaged, go on one row at a time, and raise Damaged for the first unreadable row.
        """
        column_names = tuple(columns) or schema.COLUMNS_OF[self.format]
        query = select(*_e[column_names]).where(_e.id <= through).order_by(_e.id)
        unread = query
        last_id, page_size = 0, PAGE
        while True:
            try:
                page = self.connection.execute(unread.limit(page_size)).all()
            except exc.DBAPIError as error:
                if not sqlite.is_damage(error.orig):
                    raise
                if page_size == 1:
                    raise damaged(last_id + 1) from None
                page_size = 1  # To find out which row it is.
                continue
            if not page:
                return
            yield page
            last_id = page[-1].id
            unread = query.where(_e.id > last_id)
