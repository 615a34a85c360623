"""A report's sentences, which the terminal and the pages share."""

from collections.abc import Sequence

from ledger.accounting.budgets import Stretch
from ledger.accounting.report import Report, RosterTotal
from ledger.model.queries import EntryFilter
from ledger.render.shared.blocks import Block
from ledger.render.shared.words import brief, budget_use
from ledger.values import exact, figures
from ledger.values.times import Window

BOUNDS_NOTE = (
    "The anytime bound holds however the releases were chosen. The tight bound holds only if the epsilons were fixed "
    "in advance, as in a schedule. Each covers only a roster's own entries in these dates, and no figure without "
    "noise. Neither is compared with a budget."
)


def stretch(use: Stretch) -> str:
    """Return a phrase that compares what was spent in some stretch of time with the budget, with any dates.

    An example is "4 of a budget of 3 for life, exceeded from 2026-03".
    """
    dates = {"exceeded from": use.since, "as of": use.as_of, "until the budget was changed on": use.until}
    text = ", ".join([budget_use(use), *(f"{label} {day}" for label, day in dates.items() if day)])
    return f"{text} (this budget was set later, on {use.set_on})" if use.set_on else text


def window(days: Window) -> str:
    """Return a range of days in words, such as "2026-01-01 to 2026-03-31", "from 2026-01-01" or "all time"."""
    if days.since and days.until:
        return f"{days.since} to {days.until}"
    if days.since:
        return f"from {days.since}"
    return f"up to {days.until}" if days.until else "all time"


def narrowing(entry_filter: EntryFilter) -> str:
    """Return the filters that narrow a list of entries but never a total, as in "analyst ana, kind release"."""
    filters = {name: getattr(entry_filter, name) for name in ("analyst", "kind", "job", "period", "search")}
    filters["figure"] = entry_filter.figure and entry_filter.figure.text
    return ", ".join(f"{name} {value}" for name, value in filters.items() if value)


def worst_case(report: Report) -> str:
    """Return the sentence that says what the total epsilon means for the worst-off person on the report's rosters.

    If the report leaves out some rosters (`is_partial`) and the worst case is above each listed roster's own total, the
    sentence says that other rosters count too.
    """
    if len(report.rosters) == 1:
        who = "For a person on this roster"
    else:
        who = f"For the worst-off person on these {len(report.rosters):,} rosters"
        who += f', who is on "{report.worst_off.roster}"' if report.worst_off and report.worst_case.epsilon else ""
    if report.is_partial and report.worst_case.epsilon > max(roster.lifetime_epsilon for roster in report.rosters):
        who += " and any others that they may be on"
    return f"{who}{', over all time' if report.window else ''}, {report.meaning}."


def overlap(report: Report) -> str | None:
    """Return a hint that rosters are assumed to share people, and how to declare otherwise.

    Return None if the ledger has fewer than two rosters, or if the report already has a declaration.
    """
    unlisted_rosters = 1 if report.is_partial else 0  # There is at least one.
    if len(report.rosters) + unlisted_rosters < 2 or report.declarations:
        return None
    return "Rosters are taken to overlap, so they add. Say how they relate with dp-ledger roster."


def purposes(report: Report, most: int) -> Block:
    """Return a table of the `most` purposes that cost the most epsilon, with the number of releases for each."""
    rows = [
        [brief(total.purpose or "(none stated)"), f"{total.releases:,}", figures.in_full(total.epsilon)]
        for total in report.purposes[:most]
    ]
    head = ["Purpose" if len(rows) == len(report.purposes) else "Costliest purposes", "Releases", "Epsilon"]
    return Block.of_texts(head, rows)


def spent(roster: RosterTotal) -> str:
    """Return what a roster spent in the report's dates, as in "epsilon 1.5 in 3 releases"."""
    releases = figures.counted(roster.releases, "release")
    if roster.exact_releases_in_dates and not roster.epsilon:
        return f"{releases} with no noise"
    return f"{figures.cost(roster.epsilon, roster.delta)} in {releases}"


def notes(roster: RosterTotal, report: Report) -> list[str]:
    """Return remarks on a roster besides its totals and its budget, such as voided entries. Most rosters have none."""
    phrases = []
    if roster.public_labels:
        phrases.append(f"counts published exactly, with no noise, by: {', '.join(roster.public_labels)}")
    if roster.other_names:
        phrases.append("also recorded as " + ", ".join(f'"{name}"' for name in roster.other_names))
    if count := roster.exact_releases_in_dates:
        phrases.append(f"{figures.counted(count, 'figure')} published with no noise, which no epsilon covers")
    if roster.has_new_exact_figure:
        phrases.append("report --check exits 3 for a figure with no noise, until the budget is set again")
    if report.declarations and roster.worst_case.epsilon != roster.lifetime_epsilon:
        worst = figures.in_full(roster.worst_case.epsilon) + roster.worst_case.caveats
        phrases.append(f"with the other rosters that its people may be on: epsilon {worst}")
    if roster.voided_releases:
        phrases.append(f"voided, and not counted: {voided([roster])}")
    if roster.is_over_by_earlier_releases:
        phrases.append(over_by_earlier_releases(roster, report))
    if roster.composed:
        for name, bound in roster.composed._asdict().items():
            phrases.append(f"{name} bound: {figures.cost(*bound)}")
    return phrases


def voided(rosters: Sequence[RosterTotal]) -> str:
    """Return a phrase for these rosters' voided records, such as "2 entries that held epsilon 0.5"."""
    epsilon = figures.in_full(exact.total(roster.voided_epsilon for roster in rosters))
    delta = exact.total(roster.voided_delta for roster in rosters)
    caveats = figures.caveats_for_total(delta, sum(roster.voided_exact_releases for roster in rosters))
    count = sum(roster.voided_releases for roster in rosters)
    return f"{figures.counted(count, 'entry', 'entries')} that held epsilon {epsilon}{caveats}"


def over_by_earlier_releases(roster: RosterTotal, report: Report) -> str:
    """Return a phrase that says a roster is over its budget because of earlier releases, as when it was lowered."""
    when = "at the end of these dates the total was" if report.window.until else "the total is now"
    earlier = (
        "before these dates, or before that budget was set" if report.window.since else "before that budget was set"
    )
    use = f": {stretch(roster.budget_at_end)}" if roster.budget_at_end else ""
    return f"{when} above the budget, because of releases made {earlier}{use}"


def breaches(roster: RosterTotal) -> list[str]:
    """Return a phrase for each time that a roster went over budget, except the one that its budget line shows.

    A last phrase names any earlier periods that a recent entry has put over budget.
    """
    use = roster.budget_use
    current_breach = (use.budget, use.period, use.spent, use.until) if use and use.over else None
    earlier = [
        breach
        for breach in roster.breaches
        if (breach.budget, breach.period, breach.spent, breach.until) != current_breach
    ]
    phrases = [f"was over budget: {stretch(breach)}" for breach in earlier]
    if roster.late_periods:
        phrases.append(f"a recent entry counts in {', '.join(roster.late_periods)}, which is over budget")
    return phrases
