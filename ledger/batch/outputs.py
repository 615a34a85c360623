"""A period's output files. Their content always comes from the ledger, so a rebuilt file is the same."""

from pathlib import Path

from ledger.model.entries import Release
from ledger.publish import forms, html_page, recipes, workbook
from ledger.publish.publications import Table
from ledger.render.data import json_and_csv
from ledger.render.shared.files import write_atomically
from ledger.store.store import Store
from ledger.verify import copies, entry_files, genuine, items, receipt_text
from ledger.verify.copies import Copy
from ledger.verify.workbook_files import CannotBeChecked


def write(path: Path, entry: Release) -> None:
    """Write the entry to `path` atomically, as CSV, Markdown, HTML, a workbook or JSON according to the suffix."""
    path.parent.mkdir(parents=True, exist_ok=True)
    match path.suffix.lower():
        case ".csv":
            write_atomically(path, json_and_csv.groups_csv(entry))
        case ".md":
            write_atomically(path, forms.as_markdown(Table.of(entry)))
        case ".html":
            write_atomically(path, [html_page.as_html(Table.of(entry))])
        case workbook.SUFFIX:
            workbook.write(path, Table.of(entry))
        case _:
            write_atomically(path, json_and_csv.document(entry.to_json()))


def read(path: Path) -> Copy | None:
    """Return what an output holds, or None for a workbook that cannot be checked, as when a formula was added."""
    try:
        return copies.of(items.of_bytes(path.name, path.read_bytes()).content)
    except CannotBeChecked:
        return None


def _is_untouched(output: Copy, entry: Release) -> bool:
    """Return whether an output was written from this entry and shows no sign of editing.

    It must hold this entry's receipt and no other. A table that another version of dp-ledger wrote cannot be made
    again. It passes if it matches its checksum or, if it predates checksums, if it starts like HTML or Markdown.
    """
    if (receipts := receipt_text.receipts_in(output.text)) != [entry.receipt]:
        return False
    verdict = genuine.held_to(output, receipts, lambda _: entry)
    # Every table of an entry of format 4 was written with a recipe.
    is_from_before_recipes = entry.format < 4 and not output.recipe and output.text.lstrip().startswith(("<", "*"))
    return verdict.ok or verdict.is_from_another_version or (is_from_before_recipes and not verdict.problems)


def would_show_held_figures(path: Path, entry: Release) -> bool:
    """Return whether this output would give out figures that were held and never accepted.

    A withdrawal ends a hold. A table then shows no figures, but an entry's own JSON and CSV would still have them.
    """
    return bool(entry.held_against) and not entry.accepted_by and path.suffix.lower() in (".json", ".csv")


def is_current(output: Copy | None, entry: Release) -> bool:
    """Return whether an output is the entry's, unedited, and says so if the entry has been withdrawn."""
    if output is None or not _is_untouched(output, entry):
        return False
    return not entry.withdrawn_by or _says_withdrawn(output, entry)


def _says_withdrawn(output: Copy, entry: Release) -> bool:
    """Return whether an output says that the entry is withdrawn: in its JSON or CSV fields, or in a table's recipe.

    A recipe is the note in a published table that says how the table was made.
    """
    fields = entry_files.compared(output.text, entry)
    return fields.says_withdrawn if fields else str(entry.id) in recipes.withdrawn_in(output.recipe or "")


def is_outdated(store: Store, output: Copy | None, entry: Release) -> bool:
    """Return whether an output was right until its figure was withdrawn or corrected.

    Such a file is safe to overwrite, unlike one that someone has edited. `entry` is the period's latest entry.
    """
    if output is None or is_current(output, entry):
        return False
    with store.read() as log:
        first = log.by_period([str(entry.job)], str(entry.period))
        versions = log.with_corrections(first.id if first else entry.id)
    return any(isinstance(version, Release) and _is_untouched(output, version) for version in versions)
