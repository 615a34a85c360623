"""Refuses a new roster that is named like a file.

This is not one of `model/rules.py`, since `audit verify` holds old entries to those, and they may have such a roster.
"""

from ledger.errors import InvalidOption, Refusal
from ledger.sources.formats import has_known_suffix
from ledger.store.log import Log
from ledger.values import names

_PROBLEM = (
    '"{}" looks like the name of a file, so it cannot name a new roster. A roster is a name for the people whose '
    'privacy is spent, such as "staff" or "customers". It is not a file that lists them. Use the same name for every '
    "release about those people."
)


def check_option(log: Log | None, roster: str) -> None:
    """Raise InvalidOption if the option `roster` would start a roster that is named like a file."""
    if _is_refused(log, roster):
        raise InvalidOption("roster", _PROBLEM.format(roster))


def check(log: Log | None, *rosters: str, where: str = "") -> None:
    """Raise Refusal if any name would start a roster that is named like a file. `where` starts the message."""
    for roster in rosters:
        if _is_refused(log, roster):
            raise Refusal(where + _PROBLEM.format(roster))


def _is_refused(log: Log | None, roster: str) -> bool:
    """Return whether the roster is new and is named like a file. With no `log`, every roster is new."""
    key = names.roster_key(roster)
    return has_known_suffix(key) and not (log and (log.position(roster).roster or key in log.rosters().spellings))
