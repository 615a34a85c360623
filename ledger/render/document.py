"""The report as one page, to hand over. It lists only the entries up to the report's receipt."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ledger import limits
from ledger.accounting.report import Report, RosterTotal
from ledger.accounting.trend import Days, days_of, trend
from ledger.audit.chain import Verification
from ledger.audit.search import listed
from ledger.model.entries import SPENDING_KINDS, AnyEntry, Budget, Void, Withdrawal
from ledger.model.queries import EntryFilter
from ledger.render.chart import Chart, chart
from ledger.render.pages import page
from ledger.store.log import Log
from ledger.store.store import Store


def chart_of(store: Store, days: Days, report: Report, roster: RosterTotal) -> Chart | None:
    budgets = report.policy.budgets.get(roster.key, ())
    return chart(trend(days, report, roster), budgets, report.window, store.clock().date())


def _most_each(counts: Sequence[int]) -> int:
    """How many releases a roster may list. What small rosters leave of their share goes to the large ones."""
    left = limits.MAX_DOCUMENT_ENTRIES
    for done, count in enumerate(sorted(counts)):
        if count > (share := left // (len(counts) - done)):
            return max(share, 20)
        left -= count
    return limits.MAX_DOCUMENT_ENTRIES


def document(store: Store, report: Report, verification: Verification, wanted: EntryFilter) -> str:
    """`wanted` has the report's window, and may narrow the lists of releases further."""
    most = _most_each([roster.releases + roster.voided_releases for roster in report.rosters])

    def latest(log: Log, filter: EntryFilter, kinds: Sequence[str], size: int) -> list[AnyEntry]:
        return listed(log, filter, size + 1, beyond=report.receipt.id + 1, newest_first=True, kinds=kinds)[::-1]

    with store.read() as log:
        changes = defaultdict(list)
        every_change = latest(
            log, EntryFilter(), [Budget.kind, Void.kind, Withdrawal.kind], limits.MAX_DOCUMENT_ENTRIES
        )
        for entry in every_change:
            changes[report.policy.rosters.key(entry.roster)].append(entry)
        sections, days = [], days_of(log, report)
        for roster in report.rosters:
            has_any = roster.releases or roster.voided_releases
            releases = latest(log, replace(wanted, roster=roster.roster), SPENDING_KINDS, most) if has_any else []
            drawn = chart_of(store, days, report, roster)
            sections.append({"total": roster, "chart": drawn, "releases": releases, "changes": changes[roster.key]})
    return page(
        "document.html",
        report=report,
        wanted=wanted,
        sections=sections,
        most=most,
        changes_are_cut=len(every_change) > limits.MAX_DOCUMENT_ENTRIES,
        verification=verification,
        now=store.clock(),
    )
