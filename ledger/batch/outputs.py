"""A period's output files. Their content always comes from the ledger, so a rebuilt file is the same."""

from pathlib import Path

from ledger.model.entries import Release
from ledger.publish import checksums, forms, html_page, recipes
from ledger.publish.publications import Table
from ledger.render.data import json_and_csv
from ledger.render.shared.files import write_atomically
from ledger.store.store import Store
from ledger.verify import entry_files, genuine


def write(path: Path, entry: Release) -> None:
    """Write the entry to `path` atomically, as CSV, Markdown, HTML or JSON according to the suffix."""
    path.parent.mkdir(parents=True, exist_ok=True)
    match path.suffix.lower():
        case ".csv":
            write_atomically(path, json_and_csv.groups_csv(entry))
        case ".md":
            write_atomically(path, forms.as_markdown(Table.of(entry)))
        case ".html":
            write_atomically(path, [html_page.as_html(Table.of(entry))])
        case _:
            write_atomically(path, json_and_csv.document(entry.to_json()))


def _is_untouched(text: str, entry: Release) -> bool:
    """Return whether an output's text was written from this entry and shows no sign of editing.

    It must hold this entry's receipt and no other. A table that another version of dp-ledger wrote cannot be checked,
    and passes if it starts like generated HTML or Markdown.
    """
    if (receipts := genuine.receipts_in(text)) != [entry.receipt]:
        return False
    verdict = genuine.held_to(text, receipts, lambda _: entry)
    # Every table of an entry of format 4 was written with a recipe.
    may_be_generated = text.lstrip().startswith(("<", "*")) and (entry.format < 4 or bool(checksums.recipe_in(text)))
    return verdict.ok or (not verdict.problems and may_be_generated)


def is_current(text: str, entry: Release) -> bool:
    """Return whether an output's text is the entry's, unedited, and says so if the entry has been withdrawn."""
    return _is_untouched(text, entry) and (not entry.withdrawn_by or _says_withdrawn(text, entry))


def _says_withdrawn(text: str, entry: Release) -> bool:
    """Return whether an output says that the entry is withdrawn: in its JSON or CSV fields, or in a table's recipe.

    A recipe is the note at the end of a published table that says how the table was made.
    """
    fields = entry_files.compared(text, entry)
    return fields.says_withdrawn if fields else str(entry.id) in recipes.withdrawn_in(checksums.recipe_in(text) or "")


def is_outdated(store: Store, text: str, entry: Release) -> bool:
    """Return whether an output's text was right until its figure was withdrawn or corrected.

    Such a file is safe to overwrite, unlike one that someone has edited. `entry` is the period's latest entry.
    """
    with store.read() as log:
        first = log.by_period([str(entry.job)], str(entry.period))
        versions = log.with_corrections(first.id if first else entry.id)
    return not is_current(text, entry) and any(
        isinstance(version, Release) and _is_untouched(text, version) for version in versions
    )


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")
