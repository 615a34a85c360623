"""Decides whether a published file is genuine, by checking its receipts and making it again from the ledger."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ledger.audit.chain import LAST_FORMAT_OF_0_4
from ledger.audit.verdicts import Verdict
from ledger.derived.tables import as_released
from ledger.errors import LedgerError
from ledger.model import formats
from ledger.model.entries import AnyEntry, Json, Record, Release
from ledger.model.queries import TableRequest
from ledger.model.receipt import Receipt
from ledger.publish.publications import Comparison, Table
from ledger.publish.recipes import Ingredient, Recipe, this_version, version_of
from ledger.publish.references import narrowed
from ledger.publish.result import Publication
from ledger.render.pages import statement
from ledger.render.shared import words
from ledger.verify import copies, entry_files, other_versions
from ledger.verify.copies import Copy
from ledger.verify.evidence import Evidence
from ledger.verify.receipt_text import receipts_in

_Find = Callable[[Receipt], AnyEntry | None]


@dataclass(frozen=True, kw_only=True)
class Published(Verdict):
    """The verdict on a published file. A genuine file's figures may still have been taken back: see `status`."""

    # The entries whose figures the file shows, with their present status.
    entries: tuple[Release | Record, ...] = ()
    # The table or comparison as it was made again, if the file is one.
    publication: Publication | None = None
    fields_not_checked: tuple[str, ...] = ()
    # What is not compared in this form of file, in whole sentences.
    caveat: str = ""
    # True if the file is not checked only because another version wrote it. It shows no sign of editing.
    is_from_another_version: bool = False

    @property
    def entry(self) -> Release | Record | None:
        """The first of the entries that is held or no longer stands, or else the first of all, or None."""
        for entry in self.entries:
            if entry.is_held or not entry.stands:
                return entry
        return self.entries[0] if self.entries else None

    @property
    def _shown_as_withdrawn(self) -> list[Release | Record]:
        """The entries that the table or comparison itself marks as withdrawn."""
        return [entry for entry in self.publication.entries if entry.withdrawn_by] if self.publication else []

    @property
    def status(self) -> list[str]:
        """Sentences that say which of the file's entries were voided, withdrawn or corrected, or correct another."""
        entries = [*self.entries, *self._shown_as_withdrawn]
        statuses = ((entry, sentence) for entry in entries for sentence, _ in words.status(entry))
        return [f"Entry {entry.id}: {sentence}" if len(entries) > 1 else sentence for entry, sentence in statuses]

    @property
    def scope(self) -> str:
        """The sentences that tell a reader what was checked in a genuine file, and what was not."""
        if self.publication:
            caveats = "Its title is the publisher's own, and is not checked. " if self.publication.request.title else ""
            caveats += "".join(f"It shows entry {entry.id} as withdrawn. " for entry in self._shown_as_withdrawn)
            held_ids = (entry.id for entry in self.publication.entries if entry.is_held)
            caveats += "".join(f"It shows entry {id} as held. " for id in held_ids)
            command = self.publication.recipe.command_line
            return f"{self.caveat}{caveats}The ledger gives these figures under this recipe: {command}"
        sentence = f"It has the recorded fields of entry {self.entry.id}." if self.entry else ""
        names = ", ".join(self.fields_not_checked)
        return f"{sentence} Not checked, since the entry's hash does not cover them: {names}." if names else sentence

    def to_json(self) -> Json:
        """Return the verdict as JSON, with the file's recipe and status, and the id, receipt and status of `entry`."""
        fields = {name: getattr(self.entry, name, None) for name in ("id", "receipt", *entry_files.STATUS_FIELDS)}
        fields["recipe"] = self.publication.recipe.command_line if self.publication else None
        return super().to_json() | fields | {"status": self.status, "fields_not_checked": self.fields_not_checked}


def check(copy: Copy, evidence: Evidence) -> Published:
    """Return the verdict on a published file. Its content must match its entries, and their receipts must hold.

    A bad receipt overrides the verdict on the content. A receipt that cannot be checked makes the file "not checked",
    unless its content has already failed.
    """
    if not (receipts := receipts_in(copy.text)):
        return without_recipe(copy.text)
    file_verdict = held_to(
        copy,
        receipts,
        evidence.entry,
        status_is_known=evidence.has_every_entry,
        last_entry_of_0_4=evidence.chain.last_entry_of_0_4 if evidence.chain and evidence.has_every_entry else None,
    )
    # If the content matches, judge only its sources' receipts. Any others are merely quoted, in a purpose for example.
    source_entries = file_verdict.publication.entries if file_verdict.publication else file_verdict.entries
    receipts_to_judge = [Receipt(entry.receipt) for entry in source_entries] if file_verdict.ok else receipts
    for receipt in receipts_to_judge:
        receipt_verdict = evidence.judge_receipt(receipt)
        if receipt_verdict.problems:
            return Published(problems=receipt_verdict.problems)
        if receipt_verdict.not_checked and not file_verdict.problems:
            file_verdict = Published(not_checked=receipt_verdict.not_checked)
    return file_verdict


def held_to(
    copy: Copy,
    receipts: list[Receipt],
    find: _Find,
    *,
    status_is_known: bool = True,
    last_entry_of_0_4: int | None = None,
) -> Published:
    """Return the verdict on whether a file's content is what its entries give in the same form.

    One release's JSON or CSV is compared field by field with the entry of its last receipt. A table or comparison is
    made again from its recipe: the line in it that names its entries and options.

    `receipts` are those in the file, and there must be at least one. `find` returns the entry for a receipt, or None.
    `status_is_known` is False if later withdrawals and corrections may have gone unseen. `last_entry_of_0_4` goes into
    the steps for checking a file that version 0.4 wrote.
    """
    entry = find(receipts[-1])
    if isinstance(entry, Release | Record) and isinstance(copy, copies.Text):
        verdict = _judge_by_fields(copy.text, entry, status_is_known)
        if verdict is not None:
            return verdict
    is_an_earlier_page = isinstance(copy, copies.EarlierPage)
    is_broken = copy.is_broken()
    if is_broken and not is_an_earlier_page:
        return Published(problems=("It was edited: its content does not match its own checksum.",))
    entries = tuple(entry for entry in map(find, receipts) if isinstance(entry, Release | Record))
    if not copy.recipe:
        cites_only_earlier_entries = entries and all(entry.format <= LAST_FORMAT_OF_0_4 for entry in entries)
        if is_an_earlier_page and cites_only_earlier_entries and statement.OPENING not in copy.text:
            return Published(not_checked=other_versions.how_to_check_a_saved_page(last_entry_of_0_4), entries=entries)
        return without_recipe(copy.text)
    verdict = _judge_by_recipe(copy, copy.recipe, find, status_is_known)
    version = version_of(copy.recipe)
    # The verdict stands, unless it is a failure of a file that another version wrote, perhaps in another layout.
    if not (verdict.problems and version and (is_an_earlier_page or version != this_version())):
        return verdict
    steps = other_versions.how_to_check(version, entries, last_entry_of_0_4)
    reason = f"{other_versions.SAVED_AGAIN} {steps}" if is_broken else steps
    return Published(not_checked=reason, entries=entries, is_from_another_version=not is_broken)


def _judge_by_fields(text: str, entry: Release | Record, status_is_known: bool) -> Published | None:
    """Return the verdict on whether one release's JSON or CSV has its entry's fields, or None for any other file."""
    try:
        fields = entry_files.compared(text, entry, status_is_known=status_is_known)
    except formats.RepeatedName as name:
        return Published(problems=(f'It was edited. It has "{name}" twice.',))
    if fields is None:
        return None
    if edited := ", ".join(fields.edited):
        problem = f"It was edited. It differs from entry {entry.id} in: {edited}."
        return Published(entries=(entry,), problems=(problem,))
    return Published(entries=(entry,), fields_not_checked=tuple(fields.not_checked))


def _judge_by_recipe(copy: Copy, recipe_text: str, find: _Find, status_is_known: bool) -> Published:
    """Make a table or comparison again from its recipe, and return the verdict on whether `copy` matches it."""
    try:
        recipe = Recipe.parse(recipe_text)
    except (KeyError, ValueError, LedgerError):
        return Published(problems=("It was edited: its recipe is not one that table or compare writes.",))
    sources = []
    for ingredient in recipe.ingredients:
        entry_or_verdict = _entry_of(ingredient, find, status_is_known)
        if isinstance(entry_or_verdict, Published):
            return entry_or_verdict  # The entry is missing or is not as the recipe says, so nothing can be rebuilt.
        sources.append((ingredient, entry_or_verdict))
    try:
        rebuilt = _rebuild(recipe, sources)
    except LedgerError as error:
        return Published(problems=(f"It was edited: its recipe gives no table. {error}",))
    if not copy.matches(rebuilt):
        return Published(problems=(f"It was edited. It differs from what the ledger gives for: {recipe.command_line}",))
    entries_with_figures = [
        entry for ingredient, entry in sources if not (ingredient.is_withdrawn or ingredient.is_held)
    ]
    distinct_entries = tuple(dict.fromkeys(entries_with_figures))
    return Published(entries=distinct_entries, publication=rebuilt, caveat=copy.caveat)


def _rebuild(recipe: Recipe, sources: list[tuple[Ingredient, Release | Record]]) -> Publication:
    """Return the table or comparison that a recipe describes. `sources` pairs each ingredient with its entry."""
    picked = [narrowed(_as_published(ingredient, entry), ingredient.group) for ingredient, entry in sources]
    rebuilt: Publication
    if isinstance(recipe.request, TableRequest):
        rebuilt = Table(picked, recipe.request)
    else:
        rebuilt = Comparison(picked, recipe.request)
    rebuilt.recipe = replace(rebuilt.recipe, version=recipe.version)
    return rebuilt


def _as_published(ingredient: Ingredient, entry: Release | Record) -> Release | Record:
    """Return the entry in the state that the recipe gives it: held, withdrawn, or with its figures visible."""
    if ingredient.is_held:
        return replace(entry, withdrawn_by=None, superseded_by=None, accepted_by=None)
    return entry if ingredient.is_withdrawn else as_released(entry)


def _entry_of(ingredient: Ingredient, find: _Find, status_is_known: bool) -> Release | Record | Published:
    """Return the entry for one ingredient of a table's recipe, or else the verdict that the file gets.

    A verdict is returned if `find` does not have the entry, if the entry has no figure, or if the recipe says that it
    was withdrawn and no withdrawal is known. That last case fails only if `status_is_known`.
    """
    if (entry := find(ingredient.receipt)) is None:
        return Published(not_checked=f"Entry {ingredient.receipt.id} of its recipe is not at hand.")
    if not isinstance(entry, Release | Record) or not entry.has_figures:
        return Published(problems=(f"It was edited: entry {entry.id} of its recipe has no figure.",))
    if entry.withdrawn_by or not ingredient.is_withdrawn:
        return entry
    claim = f"It says that entry {entry.id} was withdrawn"
    if status_is_known:
        return Published(problems=(f"{claim}, and it was not.",))
    return Published(not_checked=f"{claim}. To check that takes the whole ledger.")


def without_recipe(text: str) -> Published:
    """Return the verdict on a text that cannot be made again from the ledger, which is "not checked"."""
    if not text.strip():
        return Published(not_checked="It is empty.")
    if not (receipts := receipts_in(text)):
        return Published(not_checked="It holds no whole receipt, so it names no entry.")
    return Published(not_checked=_why_it_has_no_recipe(text, receipts))


def _why_it_has_no_recipe(text: str, receipts: list[Receipt]) -> str:
    """Return the message for a file that cannot be made again, with a command that shows its figures for comparison."""
    if statement.OPENING in text:
        return (
            "It is a statement, which tells of the whole ledger on one day, and has no recipe by which to make it "
            "again. To compare by eye, run: dp-ledger report --statement statement.html"
        )
    ids = [str(receipt.id) for receipt in receipts]
    command = f"dp-ledger table {' '.join(ids)}" if len(ids) > 1 else f"dp-ledger audit show {ids[0]}"
    return (
        f"It has no recipe by which to make it again. One release's JSON or CSV can be checked. So can the "
        f"files of table and compare, from version 0.4.0 on. To compare its figures by eye, run: {command}"
    )
