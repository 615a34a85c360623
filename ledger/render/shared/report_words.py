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
    """A budget beside what was spent against it, with the dates that this is true of."""
    dates = {"exceeded from": use.since, "as of": use.as_of, "until the budget was changed on": use.until}
    text = ", ".join([budget_use(use), *(f"{label} {day}" for label, day in dates.items() if day)])
    return f"{text} (this budget was set later, on {use.set_on})" if use.set_on else text


def window(days: Window) -> str:
    if days.since and days.until:
        return f"{days.since} to {days.until}"
    return f"from {days.since}" if days.since else f"up to {days.until}" if days.until else "all time"


def narrowing(entry_filter: EntryFilter) -> str:
    """The filters that narrow a list of entries, but never a total."""
    filters = {name: getattr(entry_filter, name) for name in ("analyst", "kind", "job", "period", "search")}
    filters["figure"] = entry_filter.figure and entry_filter.figure.text
    return ", ".join(f"{name} {value}" for name, value in filters.items() if value)


def worst_case(report: Report) -> str:
    if len(report.rosters) == 1:
        who = "For a person on this roster"
    else:
        who = f"For the worst-off person on these {len(report.rosters):,} rosters"
        who += f', who is on "{report.worst_off.roster}"' if report.worst_off and report.worst_case.epsilon else ""
    if report.is_partial and report.worst_case.epsilon > max(roster.lifetime_epsilon for roster in report.rosters):
        who += " and any others that they may be on"
    return f"{who}{', over all time' if report.window else ''}, {report.meaning}."


def overlap(report: Report) -> str | None:
    """How to tell the ledger more, where it has counted the worse case."""
    if len(report.rosters) + report.is_partial < 2 or report.declarations:
        return None
    return "Rosters are taken to overlap, so they add. Say how they relate with dp-ledger roster."


def purposes(report: Report, most: int) -> Block:
    """The costliest."""
    rows = [
        [brief(total.purpose or "(none stated)"), f"{total.releases:,}", figures.in_full(total.epsilon)]
        for total in report.purposes[:most]
    ]
    head = ["Purpose" if len(rows) == len(report.purposes) else "Costliest purposes", "Releases", "Epsilon"]
    return Block.of_texts(head, rows)


def spent(roster: RosterTotal) -> str:
    releases = figures.counted(roster.releases, "release")
    if roster.exact_releases_in_dates and not roster.epsilon:
        return f"{releases} with no noise"
    return f"{figures.cost(roster.epsilon, roster.delta)} in {releases}"


def notes(roster: RosterTotal, report: Report) -> list[str]:
    """What there is to say of a roster besides its totals and its budget. For most, there is nothing."""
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
    for name, bound in roster.composed._asdict().items() if roster.composed else ():
        phrases.append(f"{name} bound: {figures.cost(*bound)}")
    return phrases


def voided(rosters: Sequence[RosterTotal]) -> str:
    """What the voided records held, and how many they are."""
    epsilon = figures.in_full(exact.total(roster.voided_epsilon for roster in rosters))
    delta = exact.total(roster.voided_delta for roster in rosters)
    caveats = figures.caveats_for_total(delta, sum(roster.voided_exact_releases for roster in rosters))
    count = sum(roster.voided_releases for roster in rosters)
    return f"{figures.counted(count, 'entry', 'entries')} that held epsilon {epsilon}{caveats}"


def over_by_earlier_releases(roster: RosterTotal, report: Report) -> str:
    when = "at the end of these dates the total was" if report.window.until else "the total is now"
    earlier = (
        "before these dates, or before that budget was set" if report.window.since else "before that budget was set"
    )
    use = f": {stretch(roster.budget_at_end)}" if roster.budget_at_end else ""
    return f"{when} above the budget, because of releases made {earlier}{use}"


def breaches(roster: RosterTotal) -> list[str]:
    """Those that its budget's line does not show already."""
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
