"""A report's sentences, which the terminal and the pages share."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from ledger.accounting.budgets import Stretch, heaviest
from ledger.accounting.report import Report, RosterTotal
from ledger.model.queries import EntryFilter
from ledger.render.shared.blocks import Block
from ledger.render.shared.words import brief, budget_and_share, budget_use, tighter_budget, verdict
from ledger.values import exact, figures
from ledger.values.times import Window

BOUNDS_NOTE = (
    "The anytime bound holds however the releases were chosen. The tight bound holds only if the epsilons were fixed "
    "in advance, as in a schedule. Each covers only a roster's own entries in these dates, and no figure without "
    "noise. Neither is compared with a budget."
)
# The percentage of its budget from which the dashboard's overview counts a roster as near it.
_NEAR_BUDGET = 80
# The most rosters that are named as the sources of a budget's total.
_MOST_SOURCES = 5


def stretch(use: Stretch) -> str:
    """Return a phrase that compares what was spent in some stretch of time with the budget, with any dates.

    An example is "4 of a budget of 2 for life (200% used, 2 over), exceeded from 2026-03".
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
    worst_off = report.worst_off
    is_one_person = worst_off is None or worst_off.worst_case == report.worst_case
    if len(report.rosters) == 1:
        who = "For a person on this roster"
    else:
        who = f"For the worst-off person on these {len(report.rosters):,} rosters"
        who += f', who is on "{worst_off.roster}"' if worst_off and is_one_person and report.worst_case.epsilon else ""
    if report.is_partial and report.worst_case.epsilon > max(roster.lifetime_epsilon for roster in report.rosters):
        who += " and any others that they may be on"
    text = f"{who}{', over all time' if report.window else ''}, {report.meaning}."
    return (
        text if is_one_person else f"{text} Each total is the largest for anyone: they need not be the same person's."
    )


def overlap(report: Report) -> str | None:
    """Return a hint that rosters are assumed to share people, and how to declare otherwise.

    Return None if the ledger has fewer than two rosters, or if the report already has a declaration.
    """
    unlisted_rosters = 1 if report.is_partial else 0  # There is at least one.
    if len(report.rosters) + unlisted_rosters < 2 or report.declarations:
        return None
    return "Rosters are taken to overlap, so they add. Say how they relate with dp-ledger roster."


def sources_of_worst_case(roster: RosterTotal) -> str | None:
    """Return the sentences that say where a roster's worst case comes from, or None if all of it is the roster's own.

    They also say where the total that counts against its budget comes from, if that is more than its own.
    """
    parts, worst = roster.worst_case_parts, roster.worst_case
    if parts.own == worst.epsilon:
        return None
    by_source = {
        "on this roster": parts.own,
        "on the rosters that it is within": parts.parents,
        "on the rosters within it": parts.children,
        "on other rosters that its people may be on": parts.overlapping,
    }
    sources = _joined([f"{figures.in_full(epsilon)} {source}" for source, epsilon in by_source.items() if epsilon])
    text = (
        f'The worst case on "{roster.roster}", over all time, is epsilon {figures.in_full(worst.epsilon)}'
        f"{worst.caveats}. That epsilon is {sources}."
    )
    if roster.budget_use and roster.budget_sources.keys() - {roster.roster}:
        text += f" {_sources_of_budget(roster.budget_use, roster.budget_sources)}"
    return text


def _sources_of_budget(use: Stretch, epsilons: dict[str, Decimal]) -> str:
    """Return the sentence that says which rosters make up a budget's total. `epsilons` is by name, largest first."""
    sources = [f'{figures.in_full(epsilon)} on "{name}"' for name, epsilon in epsilons.items()][:_MOST_SOURCES]
    if rest := list(epsilons.values())[_MOST_SOURCES:]:
        sources.append(f"{figures.in_full(exact.total(rest))} on {figures.counted(len(rest), 'other roster')}")
    when = f" in {use.period}" if use.period else ""
    return f"Epsilon {figures.in_full(use.spent)} counts against its budget{when}: {_joined(sources)}."


def _joined(phrases: Sequence[str]) -> str:
    """Return phrases as a list in a sentence, such as "a, b and c"."""
    return f"{', '.join(phrases[:-1])} and {phrases[-1]}" if len(phrases) > 1 else phrases[0]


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


def notes(roster: RosterTotal) -> list[str]:
    """Return remarks on a roster besides its totals and its own budget, such as voided entries. Most have none."""
    phrases = [tighter_budget(*roster.tighter_budget)] if roster.tighter_budget else []
    if roster.public_labels:
        phrases.append(f"counts published exactly, with no noise, by: {', '.join(roster.public_labels)}")
    if roster.other_names:
        phrases.append("also recorded as " + ", ".join(f'"{name}"' for name in roster.other_names))
    if count := roster.exact_releases_in_dates:
        phrases.append(f"{figures.counted(count, 'figure')} published with no noise, which no epsilon covers")
    if roster.has_new_exact_figure:
        phrases.append("report --check exits 3 for a figure with no noise, until the budget is set again")
    if roster.voided_releases:
        phrases.append(f"voided, and not counted: {voided([roster])}")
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


def _earlier_releases(report: Report) -> str:
    """Return the words for releases that are over a budget without having breached it, as when it was lowered."""
    when = "before these dates, or before that budget was set" if report.window.since else "before that budget was set"
    return f"releases made {when}"


def over_by_earlier_releases(roster: RosterTotal, report: Report) -> str:
    """Return a phrase that says a roster is over its budget because of earlier releases, as when it was lowered."""
    when = "at the end of these dates the total was" if report.window.until else "the total is now"
    use = f": {stretch(roster.budget_at_end)}" if roster.budget_at_end else ""
    return f"{when} above the budget, because of {_earlier_releases(report)}{use}"


def _is_the_same_use(first: Stretch | None, second: Stretch | None) -> bool:
    """Return True if both compare the same spending with the same budget, in the same stretch of time."""
    if not (first and second):
        return False
    return all(getattr(first, name) == getattr(second, name) for name in ("budget", "period", "spent", "until"))


def budget_line(roster: RosterTotal, report: Report) -> str:
    """Return the phrase beside the bar of a roster's budget: its use, and the cause if no release breached it."""
    use = roster.budget_use
    if use is None:
        return "No budget set"
    if roster.is_over_by_earlier_releases and _is_the_same_use(use, roster.budget_at_end):
        return f"{stretch(use)}, because of {_earlier_releases(report)}"
    return stretch(use)


def _other_breaches(roster: RosterTotal) -> list[Stretch]:
    """Return the roster's breaches, except the one that its budget line shows."""
    return [breach for breach in roster.breaches if not _is_the_same_use(breach, roster.budget_use)]


def _is_over_only_at_end(roster: RosterTotal) -> bool:
    """Return True if the report's dates end over a budget, and neither a breach nor the budget line shows that."""
    return roster.is_over_by_earlier_releases and not _is_the_same_use(roster.budget_use, roster.budget_at_end)


def breaches(roster: RosterTotal, report: Report) -> list[str]:
    """Return a phrase for each time that a roster was over budget, except the one that its budget line shows."""
    phrases = [
        f"was over budget: {stretch(breach)}"
        + (", and a recent entry counts in that period" if breach.period in roster.late_periods else "")
        for breach in _other_breaches(roster)
    ]
    return [*phrases, over_by_earlier_releases(roster, report)] if _is_over_only_at_end(roster) else phrases


def budget_finding(roster: RosterTotal, report: Report) -> str | None:
    """Return one sentence on a roster's budget: where it stands, and its worst other breach. None if it has no budget.

    An example is "Over budget: 4.3 of a budget of 4 for life (107.5% used, 0.3 over)."
    """
    use = roster.budget_use
    if use is None:
        return None
    clauses = [f"{verdict(use)}: {budget_line(roster, report)}"]
    others = _other_breaches(roster)
    if roster.budget_at_end and _is_over_only_at_end(roster):
        others.append(roster.budget_at_end)
    # A report's dates can cut short the breach that the budget line shows in full. That is not another breach.
    others = [other for other in others if other.until or (other.budget, other.period) != (use.budget, use.period)]
    if others:
        times = figures.counted(len(others), "other time" if use.over else "time")
        worst = "at worst with" if len(others) > 1 else "with"
        clauses.append(f"it was over budget {times}, {worst} {stretch(heaviest(others))}")
    if roster.late_periods:
        clauses.append(f"a recent entry added to the breach in {_joined(roster.late_periods)}")
    return f"{'; '.join(clauses)}."


def budgets_at_a_glance(report: Report) -> str:
    """Return the sentences that say how many rosters are over their budgets, and how many others are near them."""
    with_budget = sum(1 for roster in report.rosters if roster.budget_use)
    if not with_budget:
        return "No roster has a budget."
    over = sum(1 for roster in report.rosters if roster.over_budget)
    near = len(report.rosters_that_used(_NEAR_BUDGET)) - over
    sentences = [
        f"{figures.counted(over, 'roster is', 'rosters are')} over budget.",
        f"{figures.counted(near, 'other has', 'others have')} used at least {_NEAR_BUDGET}% of the budget.",
    ]
    if without_budget := len(report.rosters) - with_budget:
        sentences.append(f"{figures.counted(without_budget, 'roster has', 'rosters have')} no budget.")
    return " ".join(sentences)


def reasons_for_failed_check(report: Report, warning_percent: Decimal | None) -> Iterator[str]:
    """Yield a sentence for each thing that makes `report --check` exit 3. `warning_percent` is from --warn-at."""
    near_budget = {roster.key for roster in report.rosters_that_used(warning_percent)} if warning_percent else set()
    for roster in report.rosters:
        name = f'"{roster.roster}"'
        if roster.budget_use and roster.over_budget:
            yield f"{name} is over its {budget_and_share(roster.budget_use)}."
        elif warning_percent and roster.key in near_budget:
            threshold = f"has used at least {figures.in_full(warning_percent)}% of its budget"
            yield f"{name} {threshold}: {budget_line(roster, report)}."
        if roster.late_periods:
            yield f"{name} went over its budget in {_joined(roster.late_periods)}, and a recent entry added to that."
        if roster.has_new_exact_figure:
            yield f"{name} has a new figure with no noise. Set its budget again to say that you have seen it."
