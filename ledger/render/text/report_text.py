"""Reports for a terminal."""

from collections.abc import Iterator

from ledger.accounting.budgets import Stretch
from ledger.accounting.report import Report, RosterTotal
from ledger.render.shared import coverage_words, report_words, titles, words
from ledger.render.shared.blocks import block_as_text
from ledger.render.shared.terminal import safe, table, wrapped
from ledger.render.text.entry_text import footer
from ledger.values import figures

_BAR_WIDTH = 20
_MOST_BREACHES = 6
_MOST_PURPOSES = 20
_DEEPEST_INDENT = 10


def _bar(use: Stretch, in_words: str) -> str:
    """Return a text progress bar of how much of a budget is spent, followed by the figures in words."""
    filled = min(_BAR_WIDTH, int(_BAR_WIDTH * use.spent / use.budget))
    warning = "OVER BUDGET: " if use.over else ""
    return f"[{'#' * filled}{'.' * (_BAR_WIDTH - filled)}] {warning}{in_words}"


def _roster(roster: RosterTotal, report: Report) -> Iterator[str]:
    """Yield one roster's part of a report: its total, its budget, its latest breaches, notes and totals by analyst."""
    title = f"{roster.roster}, within {roster.within}" if roster.within else roster.roster
    caveats = figures.caveats_for_total(roster.lifetime_delta, roster.exact_releases)
    lifetime = f" (lifetime {figures.in_full(roster.lifetime_epsilon)}{caveats})" if report.window else ""
    yield from wrapped(f"{title}: {report_words.spent(roster)}{lifetime}", rest="  ")
    if roster.budget_use:
        yield from wrapped(_bar(roster.budget_use, report_words.budget_line(roster, report)), "  ", "    ")
    breaches = report_words.breaches(roster, report)
    if len(breaches) > _MOST_BREACHES:
        earlier = f"{len(breaches) - _MOST_BREACHES:,} earlier breaches, which --json lists"
        breaches = [earlier, *breaches[-_MOST_BREACHES:]]
    for note in (*breaches, *report_words.notes(roster)):
        yield from wrapped(note, "  ", "    ")
    analysts = (
        (
            f"by {words.who(total.analyst, *total.recorded_by)}",
            figures.in_full(total.epsilon),
            f"in {figures.counted(total.releases, 'release')}",
        )
        for total in roster.analysts
    )
    yield from table(analysts, "<><", "  ")
    if report.declarations:
        yield from _sources_of_worst_case(roster, "  ")


def _sources_of_worst_case(roster: RosterTotal, indent: str = "") -> Iterator[str]:
    """Yield the lines that say where a roster's worst case comes from, or nothing if all of it is the roster's own."""
    if sources := report_words.sources_of_worst_case(roster):
        yield from wrapped(f"{sources} To list the releases, run:", indent)
        yield f"{indent}  {safe(coverage_words.command(roster.roster))}"


def _declarations(report: Report) -> Iterator[str]:
    """Yield the section that lists what was declared about how rosters relate, or nothing if there is none."""
    if report.declarations:
        yield ""
        yield "Declared"
    for declaration in report.declarations:
        yield from wrapped(titles.summary(declaration), f"  entry {declaration.id}: ", "    ")


def report(totals: Report) -> Iterator[str]:
    """Yield the lines that `report` prints: each roster, the purposes, the declarations and the worst case."""
    yield f"Epsilon spent, {report_words.window(totals.window)}"
    for roster in totals.rosters:
        yield ""
        yield from _roster(roster, totals)
    if any(purpose_total.purpose for purpose_total in totals.purposes):
        yield from ("", *block_as_text(report_words.purposes(totals, _MOST_PURPOSES)))
    yield from _declarations(totals)
    yield ""
    if not totals.rosters:
        yield "Nothing has been released."
    else:
        yield from wrapped(report_words.worst_case(totals))
        if totals.worst_off and not totals.declarations:  # With declarations, each roster has said this for itself.
            yield from _sources_of_worst_case(totals.worst_off)
        yield from wrapped(report_words.overlap(totals) or "")
        yield "Composition is reported, not enforced."
    if totals.delta:
        yield from wrapped(report_words.BOUNDS_NOTE)
    yield ""
    yield from footer(totals.ledger, totals.receipt)


def needing_attention(report: Report) -> Iterator[str]:
    """Yield the lines on whatever makes `report --check` exit 3, and on any column that is not protected."""
    for roster in report.rosters:
        if roster.needs_attention:
            yield from wrapped(f"{roster.roster}: {report_words.budget_finding(roster, report)}", rest="  ")
            yield from _sources_of_worst_case(roster, "  ")
    if report.unprotected_columns:
        yield from wrapped(figures.not_protected(report.unprotected_columns).removeprefix(". ") + ".")


def _roster_row(roster: RosterTotal, depth: int) -> tuple[str, ...]:
    """Return a roster's cells in `roster list`: its name indented by `depth` levels, three totals and any notes."""
    notes = []
    if roster.worst_case.caveats:
        notes.append(roster.worst_case.caveats.removeprefix(", "))
    if roster.budget_use:
        notes.append(words.budget_and_share(roster.budget_use))
    if roster.disjoint_set:
        notes.append(f"disjoint (entry {roster.disjoint_set})")
    notes += [f'also "{name}"' for name in roster.other_names]
    indent = "  " * min(depth, _DEEPEST_INDENT)
    totals = (roster.lifetime_epsilon, roster.budget_spent, roster.worst_case.epsilon)
    return indent + roster.roster, *map(figures.in_full, totals), ", ".join(notes)


def rosters(report: Report) -> Iterator[str]:
    """Yield the table that `roster list` prints: a tree with each roster indented below the one that contains it."""
    if not report.rosters:
        yield "The ledger has no rosters yet."
        return
    children: dict[str | None, list[RosterTotal]] = {}
    for roster in reversed(report.rosters):
        children.setdefault(roster.within, []).append(roster)
    rows: list[tuple[str, ...]] = [("roster", "own epsilon", "against budget", "worst case", "")]
    stack = [(0, roster) for roster in children[None]]
    while stack:
        depth, roster = stack.pop()
        stack += [(depth + 1, child) for child in children.get(roster.roster, ())]
        rows.append(_roster_row(roster, depth))
    yield from table(rows, "<>>><")
    if any(roster.worst_case.epsilon > roster.lifetime_epsilon for roster in report.rosters):
        yield from ("", *wrapped(coverage_words.LARGER_TOTALS), f"  {coverage_words.command('ROSTER')}")
    yield from _declarations(report)
