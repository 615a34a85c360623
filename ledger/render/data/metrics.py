"""Figures for Prometheus."""

from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from ledger.accounting.report import Report, RosterTotal
from ledger.render.shared.terminal import safe

GaugeValue = Decimal | float | None

_ROSTER_GAUGES = {
    "epsilon_spent": "Lifetime epsilon.",
    "releases": "Releases and unvoided records.",
    "epsilon_budget": "The budget, for life or per period.",
    "epsilon_against_budget": "What the budget is compared with.",
    "budget_share_used": "The share of the budget that is spent: 0.8 for 80%. It may be above 1.",
    "over_budget": "1 if the roster is over its budget.",
    "delta_spent": "Lifetime delta.",
    "exact_releases": "Figures published with no noise.",
    "worst_case_epsilon": "Lifetime epsilon, with every other roster that its people may be on.",
    "breaches": "Periods or stretches in which a release was over the budget then in force.",
    "late_periods": "Earlier periods that a recent entry has put over today's budget.",
    "voided_releases": "Records that were voided.",
    "voided_epsilon": "The epsilon that voided records held.",
    "unprotected_columns": "Columns that were given noise, but whose counts were also published exactly.",
}


class Gauges(Collector):
    """A set of Prometheus gauges that share one label, such as "roster".

    `helps` maps each gauge's name to its help. Each of `rows` is a value of the label, and its figures by gauge name,
    as in ("staff", {"releases": 3}). A figure of None is left out.
    """

    def __init__(
        self, label: str, helps: Mapping[str, str], rows: Iterable[tuple[str, Mapping[str, GaugeValue]]]
    ) -> None:
        self._label, self._helps, self._rows = label, helps, list(rows)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        """Yield each gauge, with a sample for each row that has a figure for it."""
        for name, help in self._helps.items():
            gauge = GaugeMetricFamily(f"dp_ledger_{name}", help, labels=[self._label])
            for label, figures in self._rows:
                if (figure := figures[name]) is not None:
                    # The format has an escape for a line break, but for no other control character.
                    gauge.add_metric(["\n".join(map(safe, label.split("\n")))], float(figure))
            yield gauge

    def text(self) -> str:
        """Return the gauges in Prometheus's text format."""
        return generate_latest(self).decode()


def _gauge_values(total: RosterTotal) -> dict[str, GaugeValue]:
    """Return one roster's figures, by the name of their gauge."""
    return {
        "epsilon_spent": total.lifetime_epsilon,
        "releases": total.releases,
        "epsilon_budget": total.budget,
        "epsilon_against_budget": total.budget_use.spent if total.budget_use else None,
        "budget_share_used": total.budget_use.share_used if total.budget_use else None,
        "over_budget": total.over_budget,
        "delta_spent": total.lifetime_delta,
        "exact_releases": total.exact_releases,
        "worst_case_epsilon": total.worst_case_epsilon,
        "breaches": len(total.breaches),
        "late_periods": len(total.late_periods),
        "voided_releases": total.voided_releases,
        "voided_epsilon": total.voided_epsilon,
        "unprotected_columns": len(total.unprotected_columns),
    }


def of_report(report: Report) -> str:
    """Return a report's totals for each roster, in Prometheus's text format."""
    return Gauges("roster", _ROSTER_GAUGES, ((total.roster, _gauge_values(total)) for total in report.rosters)).text()
