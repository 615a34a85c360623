"""The report as one page, to hand over. It lists only the entries up to the report's receipt."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ledger import limits
from ledger.accounting.report import Report, RosterTotal
from ledger.accounting.trend import Days, days_of, trend
from ledger.audit.chain import Verification
from ledger.audit.search import listed
from ledger.model.entries import SPENDING_KINDS, AnyEntry, Budget, Record, Release, Void, Withdrawal
from ledger.model.queries import EntryFilter
from ledger.render.pages.budget_chart import Chart, chart
from ledger.render.shared import words
from ledger.render.shared.templating import page
from ledger.store.log import Log
from ledger.store.store import Store

# Matches an assumption that quotes a release's size or epsilon, which the release's row already shows.
_IN_THE_ROW = re.compile(r"^(A public roster of fixed size|A positive epsilon) \([0-9,.]+\)")


def chart_of(store: Store, days: Days, report: Report, roster: RosterTotal) -> Chart | None:
    """Return the chart of one roster's spending against its budgets, or None if there is nothing to draw.

    `days` holds the epsilon that each roster spent on each day.
    """
    budgets = report.policy.budgets.get(roster.key, ())
    per = roster.budget_use.per if roster.budget_use else None
    return chart(trend(days, report, roster), budgets, per, report.window, store.clock().date())


def _most_releases_per_roster(counts: Sequence[int]) -> int:
    """Return the most releases that the report's page lists for one roster, given how many each roster has.

    The page's limit on entries is shared equally, and what small rosters leave of their share goes to the large ones. A
    roster may always list 20.
    """
    left = limits.MAX_DOCUMENT_ENTRIES
    for done, count in enumerate(sorted(counts)):
        if count > (share := left // (len(counts) - done)):
            return max(share, 20)
        left -= count
    return limits.MAX_DOCUMENT_ENTRIES


def _as_runs(numbers: Iterable[int]) -> str:
    """Return numbers as text, with consecutive ones joined into ranges: 1, 2, 3 and 7 give "1–3, 7"."""
    runs: list[list[int]] = []
    previous = None
    for number in sorted(numbers):
        if previous != number - 1:
            runs.append([])
        runs[-1].append(number)
        previous = number
    return ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


class Terms:
    """The assumptions of many entries, arranged as footnotes so that each distinct sentence is printed once.

    `of_all` has the sentences that every entry shares. `numbered` has the others, commonest first, and they are
    numbered from 1. `numbers` maps an entry's id to the numbers of its sentences, as a text such as "1–3, 7".
    """

    def __init__(self, entries: Sequence[AnyEntry]) -> None:
        sentences_by_id = {
            entry.id: list(self._sentences_of(entry)) for entry in entries if isinstance(entry, Release | Record)
        }
        counts = Counter(sentence for sentences in sentences_by_id.values() for sentence in sentences)
        self.of_all = [sentence for sentence, count in counts.items() if count == len(sentences_by_id)]
        self.numbered = [sentence for sentence, count in counts.most_common() if count < len(sentences_by_id)]
        numbers = {sentence: number for number, sentence in enumerate(self.numbered, 1)}
        self.numbers = {
            id: _as_runs(numbers[text] for text in sentences if text in numbers)
            for id, sentences in sentences_by_id.items()
        }

    @staticmethod
    def _sentences_of(entry: Release | Record) -> dict[str, None]:
        """Return an entry's assumptions, exclusions and note on error, as the keys of a dict: in order, once each.

        The entry's size and epsilon are taken out of the sentences, so that entries can share them. Its row has both.
        """
        sentences = [_IN_THE_ROW.sub(r"\1", sentence) for sentence in entry.assumptions]
        sentences += [f"{words.EXCLUDES}: {sentence}" for sentence in entry.excludes]
        return dict.fromkeys(filter(None, [*sentences, words.error_note(entry)]))


def document(store: Store, report: Report, verification: Verification, entry_filter: EntryFilter) -> str:
    """Return the report as one HTML page, with each roster's totals, chart, latest releases and other changes.

    The changes are budgets, voids and withdrawals. `entry_filter` has the report's dates, and may narrow the lists of
    releases further.
    """
    most = _most_releases_per_roster([roster.releases + roster.voided_releases for roster in report.rosters])

    def latest(log: Log, filter: EntryFilter, kinds: Sequence[str], size: int) -> list[AnyEntry]:
        """Return the latest matching entries up to the report's receipt, oldest first.

        It returns up to `size` + 1 of them, so that the caller can tell whether a list of `size` is cut.
        """
        return listed(log, filter, size + 1, beyond=report.receipt.id + 1, newest_first=True, kinds=kinds)[::-1]

    with store.read() as log:
        changes = defaultdict(list)
        every_change = latest(
            log, EntryFilter(), [Budget.kind, Void.kind, Withdrawal.kind], limits.MAX_DOCUMENT_ENTRIES
        )
        for entry in every_change:
            changes[report.policy.rosters.key(entry.roster)].append(entry)
        sections, listings, days = [], [], days_of(log, report)
        for roster in report.rosters:
            has_any = roster.releases or roster.voided_releases
            releases = latest(log, replace(entry_filter, roster=roster.roster), SPENDING_KINDS, most) if has_any else []
            listings.append(releases)
            roster_chart = chart_of(store, days, report, roster)
            sections.append(
                {"total": roster, "chart": roster_chart, "releases": releases, "changes": changes[roster.key]}
            )
    return page(
        "document.html",
        report=report,
        wanted=entry_filter,
        sections=sections,
        terms=Terms([entry for section in listings for entry in section[-most:]]),
        most=most,
        changes_are_cut=len(every_change) > limits.MAX_DOCUMENT_ENTRIES,
        verification=verification,
        now=store.clock(),
    )
