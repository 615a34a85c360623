"""Requests that only read the ledger: a search, a table and a comparison."""

from dataclasses import dataclass
from functools import cached_property

from ledger.errors import InvalidOption, message
from ledger.model import options
from ledger.model.entries import KINDS
from ledger.model.options import Option, Request, flag, one_of, option
from ledger.values import names, times
from ledger.values.figures import Rounded


@dataclass(frozen=True, kw_only=True)
class Dates(Request):
    """The options that limit a query to a range of dates."""

    since: times.Period | None = option(times.span, "DATE", "From this day on, in UTC. 2026 and 2026-03 work too.")
    until: times.Period | None = option(times.span, "DATE", "Up to and including this day, month or year.")

    def __post_init__(self) -> None:
        if self.since and self.until and self.since.first_day > self.until.last_day:
            raise InvalidOption("since", "must not be later than the end of the range.")

    @property
    def window(self) -> times.Window:
        """The days from the start of `since` to the end of `until`. An end that was not given is open."""
        return times.Window(self.since.first_day if self.since else None, self.until.last_day if self.until else None)


@dataclass(frozen=True, kw_only=True)
class EntryFilter(Dates):
    """The options that select entries in a search of the ledger."""

    roster: str | None = option(names.name, "NAME", "Only this roster.")
    affecting: str | None = option(
        names.name, "ROSTER", "Only releases, on any roster, that may cover this roster's people."
    )
    analyst: str | None = option(names.name, "NAME", "Only this analyst's entries, or those that this login recorded.")
    job: str | None = option(names.name, "NAME", "Only this scheduled job.")
    kind: str | None = option(one_of(*KINDS), "KIND", f"Only this kind: {', '.join(KINDS)}.")
    period: str | None = option(options.period, "PERIOD", "Only this period of a scheduled job, such as 2026-03.")
    search: str | None = option(
        names.text,
        "TEXT",
        "Find this text in a purpose, column, source or label. It may also be a figure or a receipt.",
    )
    figure: Rounded | None = option(Rounded.parse, "NUMBER", "Only entries that have a figure which rounds to this.")

    @cached_property
    def searched_figure(self) -> Rounded | None:
        """The search text parsed as a rounded number, or None if it is not a number."""
        try:
            return Rounded.parse("search", self.search) if self.search else None
        except InvalidOption:
            return None


_COLUMN = Option(options.columns, "NAME", "Only this measure, column or theme.", repeatable=True)
_TITLE = Option(names.text, "TEXT", "The heading.")


@dataclass(frozen=True, kw_only=True)
class TableRequest(Dates):
    """The options of `dp-ledger table`, which shows recorded answers at no further cost."""

    job: str | None = option(names.name, "NAME", "Show every period of this scheduled job, in place of REFs.")
    by: tuple[str, ...] | None = option(
        options.columns,
        "COLUMN",
        "Combine the release's groups into one row for each label in this column.",
        repeatable=True,
    )
    column: tuple[str, ...] | None = _COLUMN.field()
    average: bool | None = option(flag, "", "Also give the average of the entries' figures.")
    title: str | None = _TITLE.field()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.window and not self.job:
            raise InvalidOption(
                "since" if self.since else "until", message("picks a job's periods, so it needs {job}.")
            )


@dataclass(frozen=True, kw_only=True)
class CompareRequest(Request):
    """The options of `dp-ledger compare`, which compares recorded answers at no further cost."""

    by: tuple[str, ...] | None = option(
        options.columns, "COLUMN", "Also give a row for each label in this column.", repeatable=True
    )
    column: tuple[str, ...] | None = _COLUMN.field()
    title: str | None = _TITLE.field()
