"""Wording that the terminal and the pages share."""

import math
from decimal import Decimal

from ledger.derived import rounding, tables
from ledger.model.entries import AnyEntry, Record, Release, Spend
from ledger.model.outcome import BudgetUse
from ledger.render.shared import titles
from ledger.values import exact, figures, units

ERROR_NOTE = "Error and interval cover the noise alone, not the effect of clamping."
BLANKS_NOTE = "Error and interval are for a mean near a bound, and no blanks. They grow with each blank."
NO_ACCUSATION = "That says nothing against the ledger, whose own chain is unbroken."
# What an entry's `excludes` are called.
EXCLUDES = "Does not promise"
# How an entry's roster relates to the one whose people it may cover.
RELATIONS = {
    "own": "On this roster",
    "parent": "On a roster that this one is within",
    "child": "On a roster within this one",
    "overlapping": "On a roster that may share people with this one",
}


def verdict(use: BudgetUse) -> str:
    """Return a few words on whether spending is within its budget. No budget covers a figure that has no noise."""
    if use.over:
        return "Over budget"
    return "Not covered by the budget" if use.exact_releases else "Within budget"


def budget_use(use: BudgetUse) -> str:
    """Return a phrase such as "3 of a budget of 4 per year, in 2026 (75% used, 1 left)".

    It ends with any delta or figures without noise, which no budget limits.
    """
    caveats = figures.caveats_for_total(use.delta, use.exact_releases)
    return f"{figures.in_full(use.spent)} of a {budget_and_share(use)}{caveats}"


def budget_and_share(use: BudgetUse) -> str:
    """Return a phrase such as "budget of 4 per year, in 2026 (75% used, 1 left)"."""
    span = f"per {use.per}, in {use.period}" if use.per else "for life"
    return f"budget of {figures.in_full(use.budget)} {span} ({share_and_rest(use)})"


def tighter_budget(parent: str, use: BudgetUse) -> str:
    """Return the phrase that says a roster is within `parent`, whose budget has less left than its own."""
    return f'within "{parent}", whose budget is tighter: {budget_use(use)}'


def share_and_rest(use: BudgetUse) -> str:
    """Return how much of a budget is used and how much is left, as in "97.5% used, 0.1 left" or "150% used, 2 over".

    The share is rounded down to a tenth of a percent, so that it never shows a threshold that has not been reached.
    """
    percent = exact.EXACT.divide(math.floor(10 * use.percent_used), 10)
    share = "under 0.1" if use.spent and not percent else figures.in_full(percent)
    excess = exact.add(use.spent, use.budget.copy_negate())
    rest = f"{figures.in_full(excess)} over" if use.over else f"{figures.in_full(use.left)} left"
    return f"{share}% used, {rest}"


def private_note(least_size: int) -> str:
    """Return the sentence that says how large a group with a private label must be for its figure to be shown."""
    return f"A measure is shown for a private label only if its noisy count is at least about {least_size:,}."


def scenario(
    sensitivity: Decimal | None, scale: float | None, size: int | None, error: float | None, unit: str | None
) -> dict[str, str]:
    """Return the sensitivity, group size, noise scale and expected error as texts, keyed by the names to print.

    A figure that is None or 0 is left out.
    """
    difference = units.of_differences(unit)
    texts = {}
    if sensitivity:
        texts["sensitivity"] = figures.with_unit(figures.in_full(sensitivity), difference)
    if size:
        texts["group size"] = f"{size:,}"
    if scale:
        texts["noise scale"] = f"{figures.with_unit(figures.rounded(scale, 7), difference)}, on the sum"
    if error:
        texts["expected error"] = figures.with_unit(figures.rounded(error), difference)
    return texts


def scenario_of(entry: AnyEntry) -> dict[str, str]:
    """Return an entry's privacy and noise parameters as texts, keyed by the names to print, such as "epsilon".

    A parameter that differs between the entry's columns is left out. A record of a release made elsewhere adds
    "published as" if we show its mean differently from how it was stated. An entry that spends nothing gives {}.
    """
    if not isinstance(entry, Release | Record):
        return {}
    cost = {"epsilon": "none" if entry.epsilon is None else figures.in_full(entry.epsilon)}
    if entry.delta:
        cost["delta"] = figures.small(entry.delta)
    if isinstance(entry, Record) and entry.guarantee and entry.guarantee.mechanism:
        cost["mechanism"] = entry.guarantee.mechanism
    shared = (entry.shared(name) for name in ("sensitivity", "noise_scale", "group_size", "mean_error", "unit"))
    texts = cost | scenario(*shared)
    if isinstance(entry, Record) and entry.mean is not None:
        # A stated mean is shown within its bounds, or as a dash, like any other figure.
        stated = figures.to_noise(entry.mean, None)
        if tables.of_entry(entry)[0].means[0].shown.value != stated:
            texts["published as"] = f"{stated:,f}"
    if entry.has_several_columns or entry.by_private:
        texts["noise dimensions"] = str(entry.noise_dimensions)
    elif entry.columns[0].present is not None and not entry.columns[0].measures:  # A theme counts answers, not people.
        *_, line = tables.of_entry(entry, with_groups=False)
        texts["with a value"] = f"about {rounding.count_shown(line.means[-1].estimate):,}"
    return texts


def error_note(entry: AnyEntry) -> str | None:
    """Return the sentence that says what this entry's expected error and interval do not cover.

    Return None if the entry has no expected error. An entry with no hash is a dry run's, whose error is only planned.
    """
    if not isinstance(entry, Spend) or not entry.columns[0].mean_error:
        return None
    if isinstance(entry, Record):
        return "Sensitivity, scale, error and interval are derived, for a Laplace mean."
    if not entry.hash and any(column.ignore_missing for column in entry.columns):
        return BLANKS_NOTE
    if any(column.fill_missing is not None for column in entry.columns):
        return "Error and interval cover the noise alone, not clamping or the stand-in."
    return ERROR_NOTE


def status(entry: AnyEntry) -> list[tuple[str, int]]:
    """Return a sentence for each link between this entry and one that voids, withdraws, corrects or accepts it.

    A release that corrects another, or is held against one, gets a sentence too. Each sentence is paired with the id of
    the other entry.
    """
    candidates = [
        (f"Voided by entry {entry.voided_by}: it counts in no total.", entry.voided_by),
        (f"Withdrawn by entry {entry.withdrawn_by}: this figure is wrong.", entry.withdrawn_by),
        (f"Corrected by entry {entry.superseded_by}: this figure is wrong.", entry.superseded_by),
        (f"Accepted by entry {entry.accepted_by}, after being held.", entry.accepted_by),
    ]
    if entry.is_held:
        jump = f"Held: a figure jumped from that of entry {entry.held_against}"
        candidates.append((f"{jump}. Do not use it until it is accepted.", entry.held_against))
    if isinstance(entry, Release):
        candidates.append(
            (f"Corrects entry {entry.corrects}, whose epsilon stays spent: {entry.reason}", entry.corrects)
        )
    return [(sentence, id) for sentence, id in candidates if id]


def state(entry: AnyEntry) -> str | None:
    """Return "voided", "corrected", "withdrawn" or "held" if the entry is so, and otherwise None."""
    if entry.is_held:
        return "held"
    states = {"voided": entry.voided_by, "corrected": entry.superseded_by, "withdrawn": entry.withdrawn_by}
    return next((word for word, by in states.items() if by), None)


def epsilon_in_list(entry: AnyEntry) -> str:
    """Return the text for an entry in a list's epsilon column. It is empty if that kind of entry spends nothing."""
    if not isinstance(entry, Spend):
        return ""
    return "no noise" if entry.epsilon is None else figures.in_full(entry.epsilon)


def who(analyst: str, *recorded_by: str) -> str:
    """Return an analyst's name, with who recorded their entries if that differs, as in "bob (recorded by ana)"."""
    return analyst if set(recorded_by) <= {analyst} else f"{analyst} (recorded by {', '.join(recorded_by)})"


def brief(text: str, most: int = 80) -> str:
    """Return text cut to at most `most` characters, ending in "..." if it was cut."""
    return text if len(text) <= most else f"{text[: most - 3]}..."


def in_list(entry: AnyEntry) -> str:
    """Return an entry's description in a list: its summary, and then its purpose unless that is the summary."""
    summary, purpose = titles.summary(entry), entry.purpose if isinstance(entry, Spend) else None
    return f"{summary} (for: {brief(purpose)})" if purpose and purpose != summary else summary


def _as_typed(option: str, value: object) -> str:
    """Return an option as it is typed on the command line, such as "--skip-footer 1". A flag has no value."""
    return f"--{option.replace('_', '-')}" + ("" if value is True else f" {value}")


def particulars(entry: AnyEntry) -> dict[str, str]:
    """Return who made an entry, when, why and from what source, as texts keyed by the names to print.

    Details that the entry does not have are left out.
    """
    details: dict[str, str | None] = {"roster": entry.roster}
    if isinstance(entry, Spend):
        details |= {"released": f"{entry.released_at:%Y-%m-%d %H:%M} UTC", "analyst": entry.analyst}
    details["recorded"] = f"{entry.recorded_at:%Y-%m-%d %H:%M} UTC by {entry.recorded_by}"
    if isinstance(entry, Spend):
        details |= {"purpose": entry.purpose, "source": entry.source, "key": entry.key}
    if isinstance(entry, Release):
        options = (_as_typed(name, value) for name, value in (entry.reading or {}).items())
        details["read with"] = ", ".join(options)
        if entry.job:
            details["job"] = f"{entry.job}, period {entry.period}"
    return {name: text for name, text in details.items() if text}
