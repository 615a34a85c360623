"""Reports for a terminal."""

from collections.abc import Iterator

from ledger.accounting.budgets import Stretch
from ledger.accounting.report import Report, RosterTotal
from ledger.render.shared import report_words, titles
from ledger.render.shared.blocks import block_as_text
from ledger.render.shared.terminal import table, wrapped
from ledger.render.text.entry_text import footer
from ledger.values import figures

_BAR = 20
_MOST_BREACHES = 6
_MOST_PURPOSES = 20
_DEEPEST_INDENT = 10


def _bar(use: Stretch) -> str:
    filled = min(_BAR, int(_BAR * use.spent / use.budget))
    return f"[{'#' * filled}{'.' * (_BAR - filled)}] {'OVER BUDGET: ' if use.over else ''}{report_words.stretch(use)}"


def _roster(roster: RosterTotal, shown: Report) -> Iterator[str]:
    title = f"{roster.roster}, within {roster.within}" if roster.within else roster.roster
    caveats = figures.caveats_for_total(roster.lifetime_delta, roster.exact_releases)
    lifetime = f" (lifetime {figures.in_full(roster.lifetime_epsilon)}{caveats})" if shown.window else ""
    yield from wrapped(f"{title}: {report_words.spent(roster)}{lifetime}", rest="  ")
    if roster.budget_use:
        yield from wrapped(_bar(roster.budget_use), "  ", "    ")
    breaches = report_words.breaches(roster)
    if len(breaches) > _MOST_BREACHES:
        breaches[:-_MOST_BREACHES] = [f"{len(breaches) - _MOST_BREACHES:,} earlier breaches, which --json lists"]
    for note in (*breaches, *report_words.notes(roster, shown)):
        yield from wrapped(note, "  ", "    ")
    analysts = (
        (f"by {each.analyst}", figures.in_full(each.epsilon), f"in {figures.counted(each.releases, 'release')}")
        for each in roster.analysts
    )
    yield from table(analysts, "<><", "  ")


def _declarations(shown: Report) -> Iterator[str]:
    if shown.declarations:
        yield ""
        yield "Declared"
    for each in shown.declarations:
        yield from wrapped(titles.summary(each), f"  entry {each.id}: ", "    ")


def report(shown: Report) -> Iterator[str]:
    yield f"Epsilon spent, {report_words.window(shown.window)}"
    for roster in shown.rosters:
        yield ""
        yield from _roster(roster, shown)
    if any(each.purpose for each in shown.purposes):
        yield from ("", *block_as_text(report_words.purposes(shown, _MOST_PURPOSES)))
    yield from _declarations(shown)
    yield ""
    if not shown.rosters:
        yield "Nothing has been released."
    else:
        yield from wrapped(report_words.worst_case(shown))
        yield from wrapped(report_words.overlap(shown) or "")
        yield "Composition is reported, not enforced."
    if shown.delta:
        yield from wrapped(report_words.BOUNDS_NOTE)
    yield ""
    yield from footer(shown.ledger, shown.receipt)


def rosters(shown: Report) -> Iterator[str]:
    """Each roster below the one that it is within."""
    if not shown.rosters:
        yield "The ledger has no rosters yet."
        return
    within: dict[str | None, list[RosterTotal]] = {}
    for roster in reversed(shown.rosters):
        within.setdefault(roster.within, []).append(roster)
    rows = [("roster", "own epsilon", "against budget", "worst case", "")]
    waiting = [(0, roster) for roster in within[None]]
    while waiting:
        depth, roster = waiting.pop()
        waiting += [(depth + 1, child) for child in within.get(roster.roster, ())]
        notes = [roster.worst_case.caveats.removeprefix(", ")] if roster.worst_case.caveats else []
        notes += [f"disjoint (entry {roster.disjoint_set})"] if roster.disjoint_set else []
        notes += [f'also "{name}"' for name in roster.other_names]
        totals = map(figures.in_full, (roster.lifetime_epsilon, roster.budget_spent, roster.worst_case.epsilon))
        own, against_budget, worst = totals
        rows.append(("  " * min(depth, _DEEPEST_INDENT) + roster.roster, own, against_budget, worst, ", ".join(notes)))
    yield from table(rows, "<>>><")
    yield from _declarations(shown)
