"""Sentences on the releases that may cover a person on one roster, which the terminal and the pages share."""

import shlex

from ledger.model.coverage import Coverage

# This goes below a table of rosters, and is followed by the command.
LARGER_TOTALS = (
    "A roster's budget also counts the rosters around it and within it. Its worst case adds every other roster that "
    "its people may be on. To list the releases, run:"
)
# This goes with a list that has dates.
CHOSEN_OVER_ALL_TIME = (
    "The worst case is chosen over all time, not for these dates. A roster that is not in it may have spent more in "
    "these dates, and may count against a budget per period."
)


def command(roster: str) -> str:
    """Return the command that lists every release that may cover a person on this roster."""
    return f"dp-ledger audit list --affecting {shlex.quote(roster)}"


def why_it_counts(coverage: Coverage, key: str) -> str:
    """Return the sentences that say why the roster with this key is listed, and if it is not in the worst case."""
    asked, other = f'"{coverage.roster}"', f'"{coverage.names[key]}"'
    reasons = {
        "own": f"{asked} is the roster that you asked about.",
        "parent": f"{other} counts because everyone on {asked} is on it too.",
        "child": f"{other} counts because everyone on it is on {asked} too.",
        "overlapping": f"{other} counts because it may share people with {asked}: they are not declared disjoint.",
    }
    reason = reasons[coverage.relations[key]]
    if key in coverage.in_worst_case:
        return reason
    return (
        f"{reason} It is not in the worst case: it, or a roster that it is within, is disjoint from another whose "
        "total over all time is at least as large."
    )
