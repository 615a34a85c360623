"""A job's periods, and when each falls due."""

import functools
import re
from bisect import bisect_right
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo

from ledger.errors import InvalidOption
from ledger.model.options import Request, flag, one_of, option
from ledger.values import names, times
from ledger.values.times import PERIOD_EXAMPLES, Period


class Duration(NamedTuple):
    """A wait. Days are calendar days, so a change of the clocks does not shift them. Minutes are elapsed time."""

    days: int = 0
    minutes: int = 0


def _duration(name: str, value: object) -> Duration:
    """Parse the option `name`, such as "6h" or "2 weeks", and return it as days or as minutes."""
    parts = re.fullmatch(r"([0-9]{1,4}) ?(m|min|minutes?|h|hours?|d|days?|w|weeks?)", str(value).strip())
    if not parts:
        raise InvalidOption(name, 'must be a whole number of minutes, hours, days or weeks, such as "6h" or "3 days".')
    count, unit = parts.groups()
    if unit.startswith("w"):
        return Duration(days=7 * int(count))
    if unit.startswith("d"):
        return Duration(days=int(count))
    if unit.startswith("h"):
        return Duration(minutes=60 * int(count))
    return Duration(minutes=int(count))


def _timezone(name: str, value: object) -> tzinfo:
    try:
        return ZoneInfo(names.name(name, value))
    except (LookupError, ValueError, OSError):
        raise InvalidOption(name, 'must name a time zone, such as "Europe/Berlin".') from None


def _periods(name: str, value: object) -> frozenset[Period]:
    """Parse the option `name`, which is one period's label or a list of them, and return the periods."""
    return frozenset(times.period(name, label) for label in (value if isinstance(value, list) else [value]))


@dataclass(frozen=True, kw_only=True)
class Schedule(Request):
    """The options of a job that say which periods it releases, and when each falls due."""

    every: str = option(one_of(*PERIOD_EXAMPLES), "", "It is day, week, month, quarter or year.", required=True)
    start: Period = option(times.period, "", "It is the first period to release.", required=True)
    end: Period | None = option(times.period, "", "The last period to release.")
    skip: frozenset[Period] | None = option(_periods, "", "Periods to leave out.")
    timezone: tzinfo | None = option(_timezone, "", "Where periods begin and end.")
    early: bool | None = option(flag, "", "A period falls due at its start, not its end.")
    delay: Duration | None = option(_duration, "", "How long after that a period falls due.")
    overdue_after: Duration | None = option(_duration, "", "How long a period may stay due.")

    def __post_init__(self) -> None:
        for name, periods in (
            ("start", [self.start]),
            ("end", [self.end] if self.end else []),
            ("skip", self.skip or []),
        ):
            if any(period.length != self.every for period in periods):
                raise InvalidOption(name, f'must name a {self.every}, such as "{PERIOD_EXAMPLES[self.every]}".')
        if self.end and self.end < self.start:
            raise InvalidOption("end", "must not be before start.")

    def includes(self, period: Period) -> bool:
        """Return whether the period is of the job's length, lies from `start` to `end`, and is not skipped."""
        return (
            period.length == self.every
            and self.start <= period <= (self.end or period)
            and period not in (self.skip or ())
        )

    def begins_at(self, period: Period) -> datetime:
        return datetime.combine(period.first_day, time(), self.timezone or UTC)

    def opens_at(self, period: Period, *later: Duration | None) -> datetime:
        """Return the period's end in UTC (with `early`, its start), plus any waits in `later`.

        Without waits, that is the earliest moment at which the period may be released.
        """
        waits = [wait for wait in later if wait]
        day = (period if self.early else period.following).first_day + timedelta(sum(wait.days for wait in waits))
        midnight = datetime.combine(day, time(), self.timezone or UTC).astimezone(UTC)
        return midnight + timedelta(minutes=sum(wait.minutes for wait in waits))

    def due_at(self, period: Period) -> datetime:
        return self.opens_at(period, self.delay)

    def overdue_at(self, period: Period) -> datetime:
        """Return when the period is overdue: its due time plus `overdue_after`, by default when the next is due."""
        return (
            self.opens_at(period, self.delay, self.overdue_after)
            if self.overdue_after
            else self.due_at(period.following)
        )

    def due_by(self, moment: datetime) -> dict[str, Period]:
        """Return the periods that have fallen due, oldest first, by label. Do not change the result: jobs share it."""
        return _due_by(self, moment)

    def next_after(self, moment: datetime) -> Period | None:
        """Return the first period that falls due after `moment`, or None if the schedule has ended by then."""
        upcoming = next(reversed(self.due_by(moment).values()), self.start)
        while self.due_at(upcoming) <= moment or upcoming in (self.skip or ()):
            upcoming = upcoming.following
        return upcoming if self.includes(upcoming) else None


@functools.lru_cache(maxsize=64)
def _due_by(schedule: Schedule, moment: datetime) -> dict[str, Period]:
    """Return the schedule's periods that are due by `moment`, by label. Jobs share the cached result."""
    begun = _begun(schedule.start, moment)
    due_count = bisect_right(begun, moment, key=lambda labelled: schedule.due_at(labelled.period))
    if schedule.end or schedule.skip:
        return {label: period for label, period in begun[:due_count] if schedule.includes(period)}
    return dict(begun[:due_count])


class _LabelledPeriod(NamedTuple):
    """A period with its label, which is worked out once for all the jobs that share it."""

    label: str
    period: Period


@functools.lru_cache(maxsize=64)
def _begun(start: Period, moment: datetime) -> list[_LabelledPeriod]:
    """Return each period from `start` that may have begun by `moment` in some time zone, with its label."""
    tomorrow = moment.date() + timedelta(days=1)  # Some zones are ahead of UTC.
    return [_LabelledPeriod(period.label, period) for period in start.through(tomorrow)]
