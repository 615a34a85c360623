"""The geometry of the chart of a roster's spending against its budget, in percent of the plot."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from itertools import zip_longest
from typing import NamedTuple

from ledger.model.entries import Budget
from ledger.model.entry_fields import Per
from ledger.render.shared.axes import Axis
from ledger.values.times import Period, Window

_MOST_TICKS = 5
# The margin before the first release is the time from then to the chart's end, divided by this.
_MARGIN_DIVISOR = 25


class _Span(NamedTuple):
    """The days in which a budget was in force: from `start` up to, but not including, `end`."""

    start: date
    end: date
    budget: Decimal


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
    first, last = _first_and_last_day([day for day, _ in points], window, today)
    steps = _with_resets(points, per, last)
    # The line starts at the total that was reached before the first day.
    opening = next((total for day, total in reversed(steps) if day < first), Decimal(0))
    steps = [(day, total) for day, total in steps if day >= first]
    highest = max([opening, *(total for _, total in steps)])
    if not highest or last < first:
        return None
    spans = _budget_spans(budgets, per, first, last)
    scale = Axis.over(0, float(max([highest, *(span.budget for span in spans)])))

    def x_of(day: date) -> float:
        """Return the horizontal position of the start of a day, in percent of the plot's width."""
        return round(100 * (day - first).days / ((last - first).days + 1), 3)  # The last day has a width too.

    # In an SVG path, M moves to a point, H draws a horizontal line and V a vertical one.
    stairs = "".join(f"H{x_of(day)}V{scale.height(total)}" for day, total in steps)
    return Chart(
        line=f"M0,100V{scale.height(opening)}{stairs}H100",
        levels=scale.levels,
        ticks=[(x_of(period.first_day), period.label) for period in _ticks(first, last)],
        budgets=[BudgetLevel(x_of(start), x_of(end), scale.height(budget), budget) for start, end, budget in spans],
        first_day=first,
        last_day=last,
        highest=highest,
    )


def _first_and_last_day(spending_days: Sequence[date], window: Window, today: date) -> tuple[date, date]:
    """Return the ends of the time axis: from a little before the first spending to today, unless `window` sets them."""
    earliest, latest = min(spending_days), max(spending_days)
    last = min(window.until or date.max, max(today, latest))
    margin_days = max(1, (last - earliest).days // _MARGIN_DIVISOR)
    return window.since or earliest - timedelta(margin_days), last


def _with_resets(points: Sequence[tuple[date, Decimal]], per: Per | None, last: date) -> list[tuple[date, Decimal]]:
    """Return the (day, running total) points, adding a total of 0 where a new period starts after one, up to `last`.

    `per` is the length of the budget's period, such as "month". If it is None, the total never resets.
    """
    steps = []
    next_days = [day for day, _ in points[1:]] + [last]
    for (day, total), next_day in zip(points, next_days, strict=True):
        steps.append((day, total))
        if per:
            reset_day = Period.around(day, per).following.first_day
            if reset_day <= next_day:
                steps.append((reset_day, Decimal(0)))
    return steps


def _budget_spans(budgets: Sequence[Budget], per: Per | None, first: date, last: date) -> list[_Span]:
    """Return when each budget with the period `per` was in force, between the days `first` and `last`.

    `budgets` is oldest first. Each lasts until the next one is set, and the oldest is taken to apply from `first`.
    """
    spans = []
    start = first
    for budget, successor in zip_longest(budgets, budgets[1:]):
        replaced_on = max(successor.recorded_at.date(), first) if successor else date.max
        end = min(replaced_on, last + timedelta(1))
        if start < end and budget.per == per:
            spans.append(_Span(start, end, budget.budget))
        start = replaced_on
    return spans


def _ticks(first: date, last: date) -> list[Period]:
    """Return the few days, months, quarters or years whose starts are labelled on a time axis.

    A short range uses days. A longer one uses the shortest unit that gives few enough ticks. If there are still too
    many days or years, every nth is kept.
    """
    is_short = (last - first).days < 45
    lengths = ("day", "month", "quarter", "year") if is_short else ("month", "quarter", "year")
    for length in lengths:
        starts = [period for period in Period.around(first, length).through(last) if period.first_day >= first]
        most = 3 if length == "day" else _MOST_TICKS
        if len(starts) <= most or length in ("day", "year"):
            break
    stride = max(1, math.ceil(len(starts) / most))
    return starts[::stride]
