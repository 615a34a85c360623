"""The geometry of a roster's chart, in percent of its plot, so that it fits any width."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from ledger.model.outcome import BudgetUse
from ledger.values import figures
from ledger.values.times import Period


@dataclass(frozen=True)
class Chart:
    line: str
    levels: list[tuple[float, str]]
    budget_level: float | None
    first_day: date
    last_day: date


def chart(points: Sequence[tuple[date, float]], use: BudgetUse | None, today: date) -> Chart | None:
    if not points:
        return None
    last = max(today, points[-1][0])
    first = points[0][0] - timedelta(max(1, (last - points[0][0]).days // 25))
    if use and use.per and (after := Period.around(points[-1][0], use.per).following.first_day) <= last:
        points = [*points, (after, 0.0)]
    highest = max(max(total for _, total in points), float(use.budget) if use else 0.0)
    magnitude = 10.0 ** math.floor(math.log10(highest / 4))
    step = next(size * magnitude for size in (1, 2, 5, 10) if size * magnitude * 5 > highest * 1.05)
    steps = math.floor(highest * 1.05 / step) + 1

    def height(total: float) -> float:
        return round(100 - 100 * total / (steps * step), 2)

    # The last day has a width too, so that its step can be seen.
    days = (last - first).days + 1
    line = (
        "M0,100" + "".join(f"H{100 * (day - first).days / days:.2f}V{height(total)}" for day, total in points) + "H100"
    )
    levels = [(height(index * step), figures.rounded(index * step)) for index in range(steps + 1)]
    return Chart(line, levels, height(float(use.budget)) if use else None, first, last)
