"""Instants as the ledger stores them, and calendar periods."""

import functools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from ledger.errors import InvalidOption

Clock = Callable[[], datetime]

_MONTHS = {"month": 1, "quarter": 3, "year": 12}
PERIOD_EXAMPLES = {"day": "2027-01-31", "week": "2027-W03", "month": "2027-01", "quarter": "2027-Q1", "year": "2027"}
_YEARS = range(1900, 3000)


def now() -> datetime:
    return datetime.now(UTC)


@functools.lru_cache(maxsize=4096)
def stamp(moment: datetime | date) -> str:
    """Return an instant as RFC 3339 text in UTC, such as "2027-01-31T09:00:00Z". A date stands for its midnight.

    The width is fixed, so the texts sort as the instants do.
    """
    if not isinstance(moment, datetime):
        return f"{moment.isoformat()}T00:00:00Z"
    return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def instant(option: str, raw_value: object) -> datetime:
    """Parse an ISO date, or a date and time, and return it in UTC. Without an offset, it is taken to be in UTC."""
    try:
        moment = datetime.fromisoformat(str(raw_value).strip())
    except ValueError:
        moment = None
    if moment is None or moment.year not in _YEARS:
        raise InvalidOption(option, "must be a date written year first, such as 2027-01-31.")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


@dataclass(frozen=True, order=True)
class Period:
    """A day, ISO week, month, quarter or year."""

    first_day: date
    length: str

    @classmethod
    def around(cls, day: date, length: str) -> "Period":
        """Return the period that contains `day`. `length` is "day", "week", "month", "quarter" or "year"."""
        if length in _MONTHS:
            return cls(date(day.year, day.month - (day.month - 1) % _MONTHS[length], 1), length)
        return cls(day - timedelta(day.weekday() if length == "week" else 0), length)

    @classmethod
    def named(cls, label: str) -> "Period | None":
        """Return the period with a label such as 2027, 2027-Q1, 2027-01, 2027-W03 or 2027-01-31, or None if invalid."""
        parts = re.fullmatch(r"([0-9]{4})(?:-W([0-9]{2})|-Q([1-4])|-([0-9]{2})(?:-([0-9]{2}))?)?", label.upper())
        if not parts or int(parts[1]) not in _YEARS:
            return None
        year, week, quarter, month, day = (int(part) if part else None for part in parts.groups())
        assert year is not None
        try:
            if week is not None:
                return cls(date.fromisocalendar(year, week, 1), "week")
            if quarter is not None:
                return cls(date(year, 3 * quarter - 2, 1), "quarter")
            if month is None:
                return cls(date(year, 1, 1), "year")
            return cls(date(year, month, 1), "month") if day is None else cls(date(year, month, day), "day")
        except ValueError:
            return None

    @property
    def label(self) -> str:
        """The period's name, such as 2027, 2027-Q1, 2027-01, 2027-W03 or 2027-01-31."""
        day = self.first_day
        if self.length == "week":
            return "{}-W{:02}".format(*day.isocalendar())
        if self.length == "quarter":
            return f"{day.year}-Q{(day.month + 2) // 3}"
        return day.isoformat()[: len(PERIOD_EXAMPLES[self.length])]

    @property
    def placeholders(self) -> dict[str, str]:
        """The text that each placeholder of a batch file stands for in this period. The date is its first day."""
        day = self.first_day
        return {"{period}": self.label, "{year}": f"{day:%Y}", "{month}": f"{day:%m}", "{day}": f"{day:%d}"}

    @property
    def following(self) -> "Period":
        """The next period of the same length."""
        # Counting 31 days to a month always lands within the next period.
        days = {"day": 1, "week": 7}.get(self.length) or 31 * _MONTHS[self.length]
        return Period.around(self.first_day + timedelta(days), self.length)

    @functools.cached_property
    def last_day(self) -> date:
        return self.following.first_day - timedelta(1)

    def through(self, day: date) -> Iterator["Period"]:
        """Yield this period and each later one, for as long as they begin on or before `day`."""
        period = self
        while period.first_day <= day:
            yield period
            period = period.following


def period(option: str, raw_value: object) -> Period:
    """Parse a period's label, such as 2027-Q1, and return the period, or raise InvalidOption."""
    parsed = Period.named(str(raw_value).strip())
    if parsed is None:
        raise InvalidOption(option, f"must be a period, written as one of {', '.join(PERIOD_EXAMPLES.values())}.")
    return parsed


def span(option: str, raw_value: object) -> Period:
    """Parse a day, or a longer period such as 2026 or 2026-Q3, and return it. A date and time gives its day in UTC."""
    return Period.named(str(raw_value).strip()) or Period(instant(option, raw_value).date(), "day")


@dataclass(frozen=True)
class Window:
    """A range of whole days in UTC, with both ends included. An end that is None is open."""

    since: date | None = None
    until: date | None = None

    def __bool__(self) -> bool:
        return bool(self.since or self.until)

    @property
    def days(self) -> tuple[str, str]:
        """The first and last day, as text that sorts as days do."""
        return (self.since or date.min).isoformat(), (self.until or date.max).isoformat()
