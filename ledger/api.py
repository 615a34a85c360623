"""The Ledger class. docs/reference/python.md is generated from its docstrings."""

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
from ledger.errors import InvalidOption, LedgerError, WeakEpsilonWarning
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

    `Ledger(location)` opens one that exists, and `Ledger.create(location)` makes it if need be. The methods' keywords
    are the command line's options, with `_` for `-`. A float such as 0.1 means exactly that decimal. Threads may share
    a Ledger.

    Args:
        location: The path of a SQLite file, or a PostgreSQL URL. The default is $DP_LEDGER, or else a file in your
            data folder.

    Example:
        >>> with Ledger.create("example.db") as ledger:
        ...     entry = ledger.record(roster="staff", epsilon=0.5)
        >>> with Ledger("example.db") as ledger:
        ...     print(ledger.report().total_epsilon)
        0.5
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
        """Make a ledger if there is none at this location, and open it. One that exists is left as it is.

        Args:
            location: The path of a SQLite file, or a PostgreSQL URL. The default is $DP_LEDGER, or else a file in your
                data folder.

        Returns:
            The open `Ledger`.

        Example:
            >>> ledger = Ledger.create("example.db")
            >>> ledger.entries()
            []
        """
        with Store(location) as store:
            store.create()
        return cls(location)

    @staticmethod
    def upgrade(location: Location | None = None) -> Upgrade:
        """Bring a ledger to this version's format, and put back the database triggers that protect its entries.

        The ledger is verified first. A SQLite file of an older format is backed up beside itself.

        Args:
            location: The path of a SQLite file, or a PostgreSQL URL. The default is $DP_LEDGER, or else a file in your
                data folder.

        Returns:
            An `Upgrade`, with `upgraded`, `backup` and `problems`.

        Example:
            >>> Ledger.create("example.db").close()
            >>> result = Ledger.upgrade("example.db")
            >>> result.upgraded, result.problems
            (False, ())
        """
        with Store(location) as store:
            return upgrade(store)

    @property
    def location(self) -> str:
        """The ledger's path, or its URL without the user and password.

        Example:
            >>> Ledger.create("example.db").location.endswith("example.db")
            True
        """
        return self._store.name

    @property
    def identity(self) -> str:
        """The random text that starts this ledger's chain of hashes. It tells ledgers apart, and a copy keeps it.

        Example:
            >>> Ledger.create("one.db").identity == Ledger.create("another.db").identity
            False
        """
        with self._store.read_any_format() as log:
            return log.identity()

    @property
    def receipt(self) -> Receipt:
        """The receipt of the latest entry, as the text "ID:HASH". Keep it, and give it to `verify` later.

        Example:
            >>> ledger = Ledger.create("example.db")
            >>> entry = ledger.record(roster="staff", epsilon=0.5)
            >>> ledger.receipt == entry.receipt
            True
        """
        with self._store.read_any_format() as log:
            return log.head()

    def close(self) -> None:
        """Close the ledger's database connections, and return nothing. A `with` block calls this when it ends.

        Example:
            >>> ledger = Ledger.create("example.db")
            >>> ledger.close()
        """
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
        if not entry_or_id.id:
            raise InvalidOption(option, "is a dry run, which made no entry.")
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
        themes_only: bool = False,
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
        """Release the means of one or more columns with Laplace noise, for one epsilon, and record the release.

        The entry is on disk before this returns. Give `bounds`, with `column` if the source is a table, or else give
        `codebook`.

        Args:
            source: A path, a database URL, a sequence, a NumPy array, a Pint quantity or a data frame.
            column: The column that holds the values, or a list of columns that share the epsilon.
            bounds: (low, high). Values are clamped to these. Choose them without looking at the data.
            codebook: A path, a data frame or a list of dicts, with each column's bounds, title and codes.
            themes_only: Release the codebook's themes in place of their questions, usually with narrower intervals.
            unit: The unit of the bounds and the mean, such as "USD", "cm" or "percent".
            epsilon: The privacy cost. Smaller is more private, and noisier.
            group_size: How many people the mean covers. "auto" takes the source's count, and makes it public.
            roster: The population that the data is about. Epsilon adds up per roster.
            purpose: Why the release is made.
            analyst: Who makes the release. The default is your login.
            key: A name that makes a retry safe. The same request with this key gets the recorded entry, at no cost.
            person_column: The column of people's ids. A blank id is refused, and so is a repeat without `per_person`.
            per_person: "sum" or "mean", to combine each person's rows into one value. It needs `person_column`.
            one_row_per_person: True states that nobody has two rows, where there is no id to check that by.
            ignore_missing: True takes the mean of those who have a value, hiding who they are.
            fill_missing: A number to use for each missing value. Choose it without looking at the data.
            code: What cells stand for, such as {"Yes": 1, "No": 0} or "-99=missing".
            code_other: What any text that has no code stands for: a number, or "missing".
            by_public: A column of public labels, or a list of them. Each group gets a mean, for one epsilon in all.
            by_private: A column and its labels, such as {"sex": ["F", "M"]}. Each label gets a mean, and the release
                hides who has which label.
            where_public: Use only the rows that have a public label, such as {"site": "Lyon"}.
            pool_below: Release the public groups of fewer people than this as one group, "(other)".
            public_column: A column to group or filter by, although an earlier release protected it.
            labels_are_public: True states that the labels are public, although most groups have just one person.
            table: The table or view, when the source is a database URL.
            sheet: The sheet of a workbook.
            decimal: The decimal mark in the file: "." or ",".
            encoding: The encoding of a text file. The default is UTF-8.
            skip_after_header: How many rows to leave out below the header, such as a row of units.
            skip_footer: How many rows to leave out at the end, such as a total.
            corrects: The entry of this ledger, or its id, whose wrong figure this one replaces. The epsilon of both
                stays spent.
            reason: With `corrects`, what was wrong.
            allow_clamping: True goes ahead even if some numbers look like codes for no answer, or if nearly all values
                would be clamped to one bound.
            source_label: A name for data in memory. Such data needs one in order to use a `key`.
            dry_run: True reads the source and states the cost, but draws no noise and records nothing.

        Returns:
            An `Outcome`. It has the entry's fields, such as `mean`, `interval_95` and `receipt`, and also `replayed`,
            `roster_epsilon` and `over_budget`.

        Example:
            >>> ledger = Ledger.create("example.db")
            >>> pay = [52_000, 61_000, 70_000]
            >>> entry = ledger.release(pay, bounds=(0, 200_000), unit="USD", epsilon=0.5, group_size=3, roster="staff")
            >>> print(entry.kind, entry.group_size, entry.roster_epsilon)
            release 3 0.5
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
        """Record a release that was made elsewhere, so that its cost counts in the roster's total.

        Give one of `epsilon`, `rho` and `exact`.

        Args:
            roster: The population that the data is about. Epsilon adds up per roster.
            epsilon: The release's epsilon.
            delta: Its delta. With `rho`, this is the delta to count it at, and the default is 1e-9.
            rho: Its rho, if it was zero-concentrated (zCDP).
            exact: True if it was published with no noise, so that no epsilon covers it.
            mechanism: "laplace", "gaussian" or "other".
            adjacency: "replace-one", the default for a mean; or "add-remove", the default for all else.
            statistic: What was published, if not a mean, such as "count" or "median".
            bounds: (low, high), the bounds that the values were clamped to.
            unit: The unit of the bounds and the mean.
            group_size: How many people the figure covers.
            mean: The figure as it was published. Never give one that was kept private.
            column: The column that held the values.
            released_at: When it was published. The default is now.
            purpose: Why the release is made.
            analyst: Who makes the release. The default is your login.
            key: A name that makes a retry safe. The same request with this key gets the recorded entry, at no cost.

        Returns:
            An `Outcome`. It has the entry's fields, and also `replayed`, `roster_epsilon` and `over_budget`.

        Example:
            >>> ledger = Ledger.create("example.db")
            >>> entry = ledger.record(roster="staff", epsilon=0.5, released_at="2026-03-31", purpose="Pay review")
            >>> print(entry.kind, entry.roster_epsilon)
            record 0.5
        """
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
        """Record each row of a CSV file or workbook, all or nothing. Rows imported from it before are skipped.

        Args:
            path: The file. Each row is a release made elsewhere, and its columns are the keywords of `record`.
            sheet: The sheet of a workbook.
            decimal: The decimal mark in the file: "." or ",".
            encoding: The encoding of a text file. The default is UTF-8.
            count_again: True says that rows which equal those of an earlier import are new releases, and records them.
            same_rows: True says that such rows are the same releases, and skips them, although the file has changed.
            dry_run: True checks the file and counts its new rows, but records nothing.

        Returns:
            An `Imported`, with the counts `added` and `already_recorded`.

        Example:
            >>> with open("earlier.csv", "w") as file:
            ...     print("roster,epsilon,released_at", file=file)
            ...     print("staff,0.5,2026-03-31", file=file)
            >>> ledger = Ledger.create("example.db")
            >>> ledger.record_from("earlier.csv").added
            1
            >>> ledger.record_from("earlier.csv").already_recorded
            1
        """
        options = FileOptions.parse(_keywords(locals(), "path", "count_again", "same_rows", "dry_run"))
        return import_file(self._store, Source(path), options, Repeats(count_again, same_rows), dry_run=dry_run)

    def void(self, id: EntryOrId, reason: str) -> Void:
        """Take a mistaken record out of the totals, or take back a declaration about rosters.

        Both entries stay in the ledger. A release cannot be voided, since its answer was seen: use `withdraw`.

        Args:
            id: The record or declaration, as an entry of this ledger or its id.
            reason: Why it was a mistake.

        Returns:
            The new `Void` entry.

        Example:
            >>> ledger = Ledger.create("example.db")
            >>> entry = ledger.record(roster="staff", epsilon=0.5)
            >>> ledger.void(entry, "It was never published").voids
            1
            >>> print(ledger.report().total_epsilon)
            0
        """
        return records.void(self._store, self._id_of(id), names.text("reason", reason))

    def budget(self, roster: str, epsilon: Number, per: Per | None = None) -> Outcome[Budget]:
        """Set the threshold that reports compare a roster's total with. A budget never stops a release.

        Args:
            roster: The roster that the budget is for.
            epsilon: The threshold.
            per: "month", "quarter" or "year", for a budget in each calendar period. The default is a budget for life.

        Returns:
            An `Outcome`. It has the new entry's fields, and also `roster_epsilon` and `over_budget`.

        Example:
            >>> ledger = Ledger.create("example.db")
            >>> ledger.budget("staff", 3, per="year").over_budget
            False
            >>> ledger.record(roster="staff", epsilon=4).over_budget
            True
        """
        period = None if per is None else one_of("month", "quarter", "year")("per", per)
        return records.budget(self._store, names.name("roster", roster), exact.epsilon("epsilon", epsilon), period)

    def withdraw(self, id: EntryOrId, reason: str) -> Withdrawal:
        """Say that a published figure is wrong. Its epsilon stays spent.

        To draw a new figure in its place, call `release` with `corrects` instead.

        Args:
            id: The entry of this ledger that has the figure, or its id.
            reason: What is wrong with the figure.

        Returns:
            The new `Withdrawal` entry.

        Example:
            >>> ledger = Ledger.create("example.db")
            >>> entry = ledger.release([52, 61, 70], bounds=(0, 100), epsilon=0.5, group_size=3, roster="staff")
            >>> ledger.withdraw(entry, "It used last year's pay").withdraws
            1
            >>> print(ledger.report().total_epsilon)
            0.5
        """
        return records.withdraw(self._store, self._id_of(id), names.text("reason", reason))

    def nest(self, child: str, *, within: str, reason: str | None = None) -> Declaration:
        """Declare that everyone on one roster is also on another. Releases on either then count against both budgets.

        Args:
            child: The smaller roster.
            within: The roster that all of its people are on.
            reason: How you know. It is stored, and shown in reports.

        Returns:
            The new `Declaration` entry, which `void` can take back.

        Example:
            >>> ledger = Ledger.create("example.db")
            >>> ledger.nest("engineering", within="staff", reason="The staff list").within
            'staff'
        """
        return records.nest(self._store, names.name("roster", child), names.name("within", within), _reason(reason))

    def disjoint(self, *rosters: str, reason: str | None = None) -> Declaration:
        """Declare that nobody is ever on two of these rosters. Only the one that spent most then counts for a person.

        Args:
            *rosters: Two or more rosters. They must be within the same roster, or within none.
            reason: How you know. It is stored, and shown in reports.

        Returns:
            The new `Declaration` entry, which `void` can take back.

        Example:
            >>> ledger = Ledger.create("example.db")
            >>> first = ledger.record(roster="born in 1990", epsilon=1)
            >>> second = ledger.record(roster="born in 2000", epsilon=2)
            >>> declaration = ledger.disjoint("born in 1990", "born in 2000")
            >>> print(ledger.report().worst_case_epsilon)
            2
        """
        return records.disjoint(self._store, [names.name("roster", roster) for roster in rosters], _reason(reason))

    def merge(self, wrong: str, *, into: str, reason: str | None = None) -> Declaration:
        """Make two names count as one roster in every total, filter and budget, from the first entry on.

        Args:
            wrong: The misspelt or former name.
            into: The name to keep. Its budget is the one that counts.
            reason: How you know. It is stored, and shown in reports.

        Returns:
            The new `Declaration` entry, which `void` can take back.

        Example:
            >>> ledger = Ledger.create("example.db")
            >>> first = ledger.record(roster="staff", epsilon=1)
            >>> second = ledger.record(roster="staf", epsilon=2)
            >>> declaration = ledger.merge("staf", into="staff", reason="A typing error")
            >>> print(ledger.report("staff").total_epsilon)
            3
        """
        return records.merge(self._store, names.name("roster", wrong), names.name("into", into), _reason(reason))

    # Reading

    def entry(self, id: int) -> AnyEntry:
        """Look up one entry. Raise `NotFound` if there is no such entry.

        Args:
            id: The entry's number. The first entry is 1.

        Returns:
            The `Entry`: a `Release`, `Record`, `Budget`, `Void`, `Withdrawal`, `Acceptance` or `Declaration`.

        Example:
            >>> ledger = Ledger.create("example.db")
            >>> entry = ledger.record(roster="staff", epsilon=0.5)
            >>> ledger.entry(1).roster
            'staff'
        """
        return entry(self._store, id)

    def entries(
        self,
        *,
        roster: str | None = None,
        affecting: str | None = None,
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
        """List the entries that match all of the filters given.

        Args:
            roster: Only this roster.
            affecting: Only the releases and unvoided records, on any roster, that may cover a person on this one. Each
                then has a `relation` ("own", "parent", "child" or "overlapping") and `in_worst_case`. With no other
                filter, the epsilons of those in the worst case add up to the roster's `worst_case_epsilon`.
            analyst: Only this analyst's entries, or those that this login recorded.
            job: Only this scheduled job.
            kind: Only this kind of entry, such as "release", "record" or "budget".
            period: Only this period of a scheduled job, such as "2026-03".
            search: Text to find in a purpose, column, source or label. It may also be a figure or a receipt.
            figure: Only entries with a mean, or a group's mean, that rounds to this.
            since: The first day to include, in UTC. A year or a month, such as "2026" or "2026-03", works too.
            until: The last day, month or year to include.
            limit: Keep only this many of the latest matches.

        Returns:
            A list of `Entry` objects, oldest first.

        Example:
            >>> ledger = Ledger.create("example.db")
            >>> entry = ledger.record(roster="staff", epsilon=0.5)
            >>> budget = ledger.budget("staff", 3)
            >>> [entry.kind for entry in ledger.entries(roster="staff")]
            ['record', 'budget']
        """
        return list(stream(self._store, EntryFilter.parse(_keywords(locals(), "limit")), latest=limit))

    def export(self) -> Iterator[str]:
        """Export every entry, in a form that `verify_export` can check without the database.

        Returns:
            An iterator of lines of JSON, one for each entry, without line ends.

        Example:
            >>> import json
            >>> ledger = Ledger.create("example.db")
            >>> entry = ledger.record(roster="staff", epsilon=0.5)
            >>> [json.loads(line)["kind"] for line in ledger.export()]
            ['record']
        """
        return integrity.export_lines(self._store)

    def report(
        self,
        roster: str | Sequence[str] | None = None,
        *,
        since: Day | None = None,
        until: Day | None = None,
        delta: Number | None = None,
    ) -> Report:
        """Add up the epsilon spent, exactly, by roster and analyst, and compare it with the budgets.

        Args:
            roster: A roster, or a list of them. The default is all.
            since: The first day to include, in UTC. A year or a month, such as "2026" or "2026-03", works too.
            until: The last day, month or year to include.
            delta: Also work out the tight and anytime bounds on epsilon for this delta, such as 1e-6.

        Returns:
            A `Report`, with `total_epsilon`, `worst_case_epsilon`, `rosters`, `purposes` and `receipt`.

        Example:
            >>> ledger = Ledger.create("example.db")
            >>> first = ledger.record(roster="staff", epsilon=0.1)
            >>> second = ledger.record(roster="staff", epsilon=0.2)
            >>> ledger.report("staff").total_epsilon
            Decimal('0.3')
        """
        return report(self._store, roster, since=since, until=until, delta=delta)

    def statement(
        self,
        roster: str | Sequence[str] | None = None,
        *,
        since: Day | None = None,
        until: Day | None = None,
        title: str | None = None,
    ) -> Statement:
        """Verify the ledger, and write what an organisation can publish about its own releases, in plain words.

        Args:
            roster: A roster, or a list of them. The default is all.
            since: The first day to include, in UTC. A year or a month, such as "2026" or "2026-03", works too.
            until: The last day, month or year to include.
            title: The statement's heading.

        Returns:
            A `Statement`, with `to_markdown()` and `to_html()`.

        Example:
            >>> ledger = Ledger.create("example.db")
            >>> entry = ledger.record(roster="staff", epsilon=0.5)
            >>> ledger.statement(title="Privacy of our pay figures").to_markdown().splitlines()[0]
            '# Privacy of our pay figures'
        """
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
        """Work out differences and ratios of recorded figures, with their intervals. This spends nothing.

        Args:
            a: An entry, an id or "JOB@PERIOD". To pick groups, add "/GROUP" or "/COLUMN=VALUE", as in "7/sex=F".
            b: What to compare `a` with, in the same form. Without it, each group of `a` is compared with everyone.
            by: A column of labels, or a list of them. Each label gets a row too.
            column: Only this measure, column or theme, or a list of them.
            title: The heading.

        Returns:
            A `Comparison`, with `title`, `rows` and `footnote`. It can be written as HTML, Markdown or a workbook.

        Example:
            >>> ledger = Ledger.create("example.db")
            >>> pay = [{"team": "A", "pay": 52}, {"team": "B", "pay": 70}] * 100
            >>> options = dict(column="pay", bounds=(0, 100), epsilon=1, group_size=200, roster="staff")
            >>> entry = ledger.release(pay, by_public="team", **options)
            >>> len(ledger.compare(f"{entry.id}/team=A", f"{entry.id}/team=B").rows)
            1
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
        """Make a table to publish from recorded figures, rounded to their noise. This spends nothing.

        Args:
            *references: Entries, ids or "JOB@PERIOD" texts, or lists of them. To pick groups, add "/GROUP" or
                "/COLUMN=VALUE", as in "7/sex=F".
            job: Every period of this scheduled job, in place of references.
            by: A column of labels, or a list of them. The release's groups are combined into one row for each label.
            column: Only this measure, column or theme, or a list of them.
            average: True also gives the average of the entries' figures.
            since: With `job`, the first day, month or year to include.
            until: With `job`, the last day, month or year to include.
            title: The heading.

        Returns:
            A `Table`, with `title`, `rows` and `footnote`. It can be written as HTML, Markdown or a workbook.

        Example:
            >>> ledger = Ledger.create("example.db")
            >>> pay = [{"team": "A", "pay": 52}, {"team": "B", "pay": 70}] * 100
            >>> options = dict(column="pay", bounds=(0, 100), epsilon=1, group_size=200, roster="staff")
            >>> entry = ledger.release(pay, by_public="team", **options)
            >>> [row.group_size for row in ledger.table(entry).rows]  # Each team, and then everyone.
            [100, 100, 200]
        """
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
        """Make a codebook to start from, from a source's header and labels. It guesses no bounds and needs no ledger.

        Args:
            source: A path, a database URL or a table in memory, as for `release`.
            column: The name of any one column. It shows which row is the header, if there are titles above that.
            sheet: The sheet of a workbook.
            table: The table or view, when the source is a database URL.
            encoding: The encoding of a text file. The default is UTF-8.

        Returns:
            A list with a dict for each column. Keep those to release, fill in their bounds, and give it to `release`.

        Example:
            >>> people = [{"age": 34, "pay": 52_000}, {"age": 51, "pay": 61_000}]
            >>> [row["column"] for row in Ledger.codebook(people)]
            ['age', 'pay']
        """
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
        themes_only: bool = False,
    ) -> Plan:
        """Work out epsilon, group size or error from the other two. This needs neither data nor a ledger.

        Args:
            bounds: (low, high), the bounds that values will be clamped to.
            unit: The unit of the bounds and the error.
            epsilon: The privacy cost.
            group_size: How many people the mean covers.
            error: The expected error that you can accept in the mean.
            small_group_size: Also give the error for a group this small.
            columns: How many columns share the epsilon.
            ignore_missing: True plans for means of those who have a value.
            by_private: Private labels that each get a mean, as for `release`. They are taken to be of equal size.
            theme_size: Also give the interval for a theme that pools this many of the columns.
            themes_only: Plan for themes of that size, released in place of their columns.

        Returns:
            A `Plan`, with the fields of `dp-ledger plan --json`, such as `epsilon`, `group_size` and `mean_error`.

        Example:
            >>> Ledger.plan(bounds=(0, 200_000), unit="USD", epsilon=1, error=500).group_size
            400
        """
        plan = PlanRequest.parse(_keywords(locals())).solved()
        _warn_if_weak(plan.epsilon)
        return plan

    # Verifying and copying

    def verify(self, receipt: str | Sequence[str] | None = None) -> Verification:
        """Check the chain of hashes, and the database triggers that protect the entries.

        Args:
            receipt: A receipt kept from earlier, or a list of them. With one, the check also fails if its entry was cut
                from the end, or if the whole ledger was rebuilt or swapped.

        Returns:
            A `Verification`, with `ok`, `problems` and `first_bad_entry`.

        Example:
            >>> ledger = Ledger.create("example.db")
            >>> entry = ledger.record(roster="staff", epsilon=0.5)
            >>> ledger.verify(entry.receipt).ok
            True
        """
        return integrity.verify_ledger(self._store, Receipt.parse_all(receipt))

    def verify_files(self, *paths: Location, verifier_key: Location | None = None) -> "Findings":
        """Check the ledger and some files against it, as `dp-ledger audit verify` does.

        Args:
            *paths: Files that hold receipts, checkpoints, proofs, exports, published figures or the verifier key.
            verifier_key: The public key that checkpoints and proofs are checked with, or the path of its file.

        Returns:
            The `Findings`, with `ok`, a verdict on each file in `items`, and the other fields of that command's JSON.

        Example:
            >>> ledger = Ledger.create("example.db")
            >>> entry = ledger.record(roster="staff", epsilon=0.5)
            >>> with open("receipt.txt", "w") as file:
            ...     print(entry.receipt, file=file)
            >>> ledger.verify_files("receipt.txt").ok
            True
        """
        from ledger.verify import findings, items

        to_check = [*map(items.file, paths), *([] if verifier_key is None else [items.key(verifier_key)])]
        return findings.check(to_check, self._store)

    @staticmethod
    def verify_export(path: Location, receipt: str | Sequence[str] | None = None) -> Verification:
        """Check the chain of hashes in an exported ledger. This needs no database.

        Args:
            path: A file that holds the lines from `export`.
            receipt: A receipt kept from earlier, or a list of them. With one, the check also fails if its entry was cut
                from the end, or if the whole ledger was rebuilt or swapped.

        Returns:
            A `Verification`, with `ok`, `problems` and `first_bad_entry`.

        Example:
            >>> ledger = Ledger.create("example.db")
            >>> entry = ledger.record(roster="staff", epsilon=0.5)
            >>> with open("export.jsonl", "w", encoding="utf-8") as file:
            ...     for line in ledger.export():
            ...         print(line, file=file)
            >>> Ledger.verify_export("export.jsonl", entry.receipt).ok
            True
        """
        return integrity.verify_export(path, Receipt.parse_all(receipt))

    def copy(self, destination: Location) -> "Ledger":
        """Copy every entry into a new or empty ledger, and verify the copy. All receipts so far hold for both.

        Afterwards, write to only one of the two: each would miss the other's entries.

        Args:
            destination: The path of a SQLite file, or a PostgreSQL URL.

        Returns:
            The copy, as an open `Ledger`.

        Example:
            >>> ledger = Ledger.create("example.db")
            >>> entry = ledger.record(roster="staff", epsilon=0.5)
            >>> with ledger.copy("moved.db") as moved:
            ...     moved.receipt == ledger.receipt
            True
        """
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
        """Copy the ledger to a new SQLite file, and verify the copy. A ledger of an older format is copied as it is.

        Args:
            path: The file to make. It must not exist yet, since a backup never overwrites.

        Returns:
            The backup, as an open `Ledger`.

        Example:
            >>> ledger = Ledger.create("example.db")
            >>> entry = ledger.record(roster="staff", epsilon=0.5)
            >>> with ledger.backup("backup.db") as backup:
            ...     len(backup.entries())
            1
        """
        if os.path.lexists(os.path.expanduser(path)):
            raise LedgerError(f"{path} already exists. A backup never overwrites: choose a new name.")
        return self._copy(path)
