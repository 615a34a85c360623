"""The geometry of the chart of a roster's spending against its budget, in percent of the plot."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from typing import NamedTuple

from ledger.model.entries import Budget
from ledger.model.entry_fields import Per
from ledger.render.shared.axes import Axis
from ledger.values.times import Period, Window

_MOST_TICKS = 5


class BudgetLevel(NamedTuple):
    """A horizontal line that shows a budget, from `start` to `end` at `height`, all in percent of the plot."""

    start: float
    end: float
    height: float
    budget: Decimal


@dataclass(frozen=True)
class Chart:
    """Everything that a template needs to draw a roster's spending over time."""

    # The running total, as an SVG path.
    line: str
    # The position and label of each horizontal grid line, and then of each date on the time axis.
    levels: list[tuple[float, str]]
    ticks: list[tuple[float, str]]
    budgets: list[BudgetLevel]
    first_day: date
    last_day: date
    # The largest total that is drawn.
    highest: Decimal


def chart(
    points: Sequence[tuple[date, Decimal]], budgets: Sequence[Budget], per: Per | None, window: Window, today: date
) -> Chart | None:
    """Return a step chart of a roster's total epsilon over the dates in `window`, or None if it would be empty.

    `points` has the running total at the end of each day that changed it, in order. If the budget is per month, quarter
    or year (`per`), the total drops to 0 when each period ends. `budgets` are the roster's budgets, oldest first. Each
    is drawn for the time that it was in force, if its kind of period is `per`; the first is drawn from the start.
    """
    if not points:
        return None
    last = min(window.until or date.max, max(today, points[-1][0]))
    first = window.since or points[0][0] - timedelta(max(1, (last - points[0][0]).days // 25))
    steps: list[tuple[date, Decimal]] = []
    for (day, total), following in zip(points, [*(day for day, _ in points[1:]), last], strict=True):
        steps.append((day, total))
        if per and (restart := Period.around(day, per).following.first_day) <= following:
            steps.append((restart, Decimal(0)))
    # The line starts at the total that was reached before the first day.
    opening = next((total for day, total in reversed(steps) if day < first), Decimal(0))
    steps = [(day, total) for day, total in steps if day >= first]
    highest = max([opening, *(total for _, total in steps)])
    if not highest or last < first:
        return None
    # Each budget is in force from the day that it was set until the next one was set.
    changes = [first, *(max(budget.recorded_at.date(), first) for budget in budgets[1:])]
    ends = [min(day, last + timedelta(1)) for day in (*changes[1:], date.max)]
    spans = [
        (start, end, budget)
        for start, end, budget in zip(changes, ends, budgets, strict=False)
        if start < end and budget.per == per
    ]
    scale = Axis.over(0, float(max([highest, *(budget.budget for *_, budget in spans)])))

    def x_of(day: date) -> float:
        """Return the horizontal position of the start of a day, in percent of the plot's width."""
        return round(100 * (day - first).days / ((last - first).days + 1), 3)  # The last day has a width too.

    line = f"M0,100V{scale.height(opening)}" + "".join(f"H{x_of(day)}V{scale.height(total)}" for day, total in steps)
    ticks = [(x_of(period.first_day), period.label) for period in _ticks(first, last)]
    levels = [
        BudgetLevel(x_of(start), x_of(end), scale.height(budget.budget), budget.budget) for start, end, budget in spans
    ]
    return Chart(f"{line}H100", scale.levels, ticks, levels, first, last, highest)


def _ticks(first: date, last: date) -> list[Period]:
    """Return the few days, months, quarters or years whose starts are labelled on a time axis.

    A short range uses days. A longer one uses the shortest unit that gives few enough ticks. If there are still too
    many days or years, every nth is kept.
    """
    for length in ("day", "month", "quarter", "year") if (last - first).days < 45 else ("month", "quarter", "year"):
        starts = [period for period in Period.around(first, length).through(last) if period.first_day >= first]
        most = 3 if length == "day" else _MOST_TICKS
        if len(starts) <= most or length in ("day", "year"):
            break
    return starts[:: math.ceil(len(starts) / most) or 1]
