"""The placeholders `{period}`, `{year}`, `{month}` and `{day}`, which a batch file may write for a job's period."""

import functools
import re
from collections.abc import Iterable

from ledger.batch.schedule import Schedule
from ledger.values import times

# "${year}" is an environment variable.
PATTERN = re.compile(r"(?<!\$)\{(?:period|year|month|day)\}")
# The parts of a date that tell any two periods of one length apart.
_ENOUGH = {
    "year": {"{year}"},
    "quarter": {"{year}", "{month}"},
    "month": {"{year}", "{month}"},
    "week": {"{year}", "{month}", "{day}"},
    "day": {"{year}", "{month}", "{day}"},
}


def filled(text: str, period: str) -> str:
    """Return the text with its placeholders filled in for the period that has this label."""
    return PATTERN.sub(lambda placeholder: _values(period)[placeholder[0]], text)


@functools.lru_cache(maxsize=4096)
def _values(period: str) -> dict[str, str]:
    """Return the text for each placeholder in the period that has this label. Jobs share the cached result."""
    return times.period("period", period).placeholders


def name_the_period(texts: Iterable[str], schedule: Schedule) -> bool:
    """Return whether the placeholders in these texts, taken together, tell all the schedule's periods apart.

    For example, `{month}` alone does so for a monthly job only if it ends within twelve months.
    """
    used = {placeholder for text in texts for placeholder in PATTERN.findall(text)}
    if "{period}" in used or used >= _ENOUGH[schedule.every]:
        return True
    if not used or not schedule.end:
        return False
    seen = set()
    for period in filter(schedule.includes, schedule.start.through(schedule.end.first_day)):
        values = tuple(period.placeholders[placeholder] for placeholder in used)
        if values in seen:
            return False
        seen.add(values)
    return True
