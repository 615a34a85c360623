"""How a roster's total has grown, for its chart."""

from collections import defaultdict
from datetime import date
from decimal import Decimal

from ledger.accounting.budgets import budget_period
from ledger.accounting.report import Report, RosterTotal
from ledger.model.rosters import Exposure
from ledger.store.log import Log
from ledger.store.totals import Spent, plus
from ledger.values.times import Period, Window

# A chart cannot show more points than this distinctly.
_MOST_POINTS = 400
# Each point adds up all the related rosters, so a roster with hundreds within it gets fewer.
_FEWEST_POINTS, _MOST_POINTS_TIMES_ROSTERS = 100, 20_000
# For each stored name, the epsilon released on each day.
Days = dict[str, list[tuple[date, Decimal]]]


def days_of(log: Log, report: Report) -> Days:
    """Return (day, epsilon) pairs by roster key, up to the report's last day: all that its charts need."""
    rosters, days = report.policy.rosters, Days()
    related = {key for total in report.rosters for key in rosters.related(total.key)} if report.is_partial else ()
    stored_names = rosters.names_of(related) or None  # None asks for every roster.
    epsilons = log.totals.by_day(stored_names, Window(since=None, until=report.window.until), report.receipt.id)
    for (day, key), epsilon in epsilons.items():
        days.setdefault(key, []).append((day, epsilon))
    return days


def trend(released: Days, report: Report, roster: RosterTotal) -> list[tuple[date, Decimal]]:
    """Return the points of a roster's chart: (day, the epsilon that counts against its budget at the end of that day).

    `released` has (day, epsilon) pairs by roster key. Under a budget per period the total starts afresh with each
    period. Days before the report's dates are included if they count. A long series is thinned, but keeps the last
    point of each period and the last before the report's dates.
    """
    rosters, per = report.policy.rosters, roster.budget_use.per if roster.budget_use else None
    window_start = report.window.since
    counts_from = Period.around(window_start, per).first_day if per and window_start else date.min
    related = rosters.related(roster.key)
    by_day = defaultdict(list)
    for key in rosters.names_of(related):
        for day, epsilon in released.get(key, ()):
            if day >= counts_from:
                by_day[day].append((key, epsilon))
    days = sorted(by_day)
    periods = [budget_period(day, per) for day in days]
    most_points = max(_FEWEST_POINTS, min(_MOST_POINTS, _MOST_POINTS_TIMES_ROSTERS // len(related)))
    stride = len(days) // most_points + 1
    points, spent = [], Spent()
    for index, day in enumerate(days):
        spent = plus(spent, by_day[day])
        is_last = index + 1 == len(days)
        ends_period = is_last or periods[index + 1] != periods[index]
        is_last_before_window = window_start and not is_last and day < window_start <= days[index + 1]
        if index % stride == 0 or ends_period or is_last_before_window:
            points.append((day, Exposure(rosters, spent, related).against_budget(roster.key)))
        if ends_period:
            spent = {}
    return points
