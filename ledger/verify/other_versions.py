"""Says how to check a table that another version of dp-ledger wrote, since this version cannot write it again."""

from collections.abc import Sequence

from ledger.audit.chain import LAST_FORMAT_OF_0_4
from ledger.model.entries import AnyEntry

SAVED_AGAIN = (
    "It is a page from an earlier version, and does not match its checksum. It may have been edited, but a browser's "
    '"Save page" has the same effect on such a page. Check the file as it was first written.'
)


def how_to_check(version: str, entries: Sequence[AnyEntry], last_entry_of_0_4: int | None) -> str:
    """Return the reason why a file that names another version is not checked, with the steps that check it.

    `entries` are those that the file cites. `last_entry_of_0_4` is the id of the last entry that version 0.4 can read,
    or None if that is not known.
    """
    opening = f"It differs from what this version gives, but it names {version}."
    if not version.startswith("0.4."):
        return f"{opening} Check it with that version."
    if too_new := [entry.id for entry in entries if entry.format > LAST_FORMAT_OF_0_4]:
        return f"{opening} That version cannot read entry {too_new[0]}, so do not rely on this file."
    return f"{opening} {_steps(version, last_entry_of_0_4)}"


def how_to_check_a_saved_page(last_entry_of_0_4: int | None) -> str:
    """Return the reason why a page that cites only entries of 0.4.0 and has no recipe is not checked, with steps."""
    return (
        "It has no recipe by which to make it again. A browser drops the recipe when it saves a table or a comparison "
        "from version 0.4.0. If this is one, use the file as it was first written. "
        f"{_steps('0.4.0', last_entry_of_0_4)}"
    )


def _steps(version: str, last_entry_of_0_4: int | None) -> str:
    """Return the steps by which a release of version 0.4 checks a file."""
    count = last_entry_of_0_4 or "N"
    meaning = "" if last_entry_of_0_4 else f", where N is the last entry of format {LAST_FORMAT_OF_0_4} or earlier"
    return (
        f"To check it, give that version the first {count} lines of the export{meaning}. "
        f'With this version, run "dp-ledger audit export | head -n {count} > earlier.jsonl". '
        f'Then, with {version}, run "dp-ledger audit verify --file earlier.jsonl --published FILE". '
        f"That check will not see a withdrawal or a correction after entry {count}."
    )
