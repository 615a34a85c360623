"""The one check behind `audit verify` and the verify page, and the words of its verdicts."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ledger.audit import integrity
from ledger.audit.chain import Chain, Verification
from ledger.audit.notes import Checkpoint, VerifierKey
from ledger.audit.proofs import Signed
from ledger.audit.verdicts import Verdict
from ledger.errors import InvalidOption, message
from ledger.model.entries import AnyEntry, Json
from ledger.model.receipt import Receipt
from ledger.publish.result import Publication
from ledger.render.shared import words
from ledger.store.store import Store
from ledger.values import figures
from ledger.verify import copies, exports, genuine, items, receipt_text
from ledger.verify.copies import Copy
from ledger.verify.evidence import Evidence, Proven, read_signed
from ledger.verify.exports import Exported
from ledger.verify.genuine import Published
from ledger.verify.items import Item
from ledger.verify.workbook_files import CannotBeChecked

# The label for each kind of item when its check holds. The rest are "Verified".
_SUCCESS_LABELS = {"proof": "Proven", "published": "Genuine"}


@dataclass(frozen=True)
class Finding:
    """The verdict on one item (a receipt, checkpoint, proof, export or published file), or on the ledger itself."""

    name: str
    kind: str
    verdict: Verdict
    # Set if later entries, which may have taken this one back, could not all be read.
    status_is_unknown: bool = False

    @property
    def ok(self) -> bool:
        return self.verdict.ok

    @property
    def outcome(self) -> str:
        """One of "holds", "fails" and "not checked"."""
        return self.verdict.outcome

    @property
    def entry(self) -> AnyEntry | None:
        """The entry that a proof or a published file was found to show."""
        if isinstance(self.verdict, Proven | Published) and self.verdict.ok and self.kind != "checkpoint":
            return self.verdict.entry
        return None

    @property
    def publication(self) -> Publication | None:
        """The table or the comparison that a published file was found to be."""
        return self.verdict.publication if isinstance(self.verdict, Published) else None

    @property
    def no_longer_stands(self) -> bool:
        """Whether the item shows an entry that was later voided, withdrawn or corrected."""
        return self.entry is not None and not self.entry.stands

    @property
    def severity(self) -> tuple[bool, ...]:
        """A sort key that is greatest for a failure, then for "not checked", then for a figure that was taken back."""
        return bool(self.verdict.problems), bool(self.verdict.not_checked), self.no_longer_stands

    @property
    def label(self) -> str:
        """The verdict in a few words, such as "Genuine", "Not proven" or "Not checked"."""
        success = _SUCCESS_LABELS.get(self.kind, "Verified")
        if self.verdict.problems:
            return f"Not {success.lower()}"
        if self.verdict.not_checked:
            return "Not checked"
        if self.entry and self.no_longer_stands:
            return f"{success}, but {words.state(self.entry)}, so it no longer stands"
        if self.entry and self.entry.is_held:
            return f"{success}, but {'it was' if self.status_is_unknown else 'it is'} held"
        return self.verdict.headline if isinstance(self.verdict, Verification) else success

    @property
    def sentences(self) -> list[str]:
        """The sentences shown under the label: any problems, the entry's present status, and what the check shows."""
        verdict = self.verdict
        sentences = list(verdict.problems)
        if verdict.not_checked:
            sentences.append(verdict.not_checked)
        if isinstance(verdict, Published):
            sentences += verdict.status
        if isinstance(verdict, Proven) and verdict.entry:
            sentences += [sentence for sentence, _ in words.status(verdict.entry)]
        if isinstance(verdict, Verification) and (verdict.ok or verdict.receipt_may_be_mistyped):
            sentences.append(f"Its chain of {figures.counted(verdict.entries, 'entry', 'entries')} is unbroken.")
        if isinstance(verdict, Verification | Published | Proven | Exported) and verdict.ok:
            sentences.append(verdict.scope)
        if self.entry and self.entry.stands and self.status_is_unknown:
            sentences.append("Whether it was later withdrawn or corrected is not known: that takes the whole ledger.")
        return sentences

    def to_json(self) -> Json:
        about = {"name": self.name, "kind": self.kind, "outcome": self.verdict.outcome, "label": self.label}
        return about | self.verdict.to_json()


@dataclass(frozen=True, repr=False)
class Findings:
    """The verdicts on some files and on the ledger. `Ledger.verify_files` returns one.

    It has the fields of `dp-ledger audit verify --json` as attributes.

    Attributes:
        items: The verdict on each thing that was given, in order. Each has `name`, `kind`, `ok`, `outcome` and `label`.
    """

    items: list[Finding]
    ledger: Finding | None

    @property
    def ok(self) -> bool:
        """True if every check was made, and holds. A genuine figure may still have been withdrawn: see `headline`."""
        return self.verdict.ok

    @property
    def outcome(self) -> str:
        """One of "holds", "fails" and "not checked"."""
        return self.verdict.outcome

    @property
    def problems(self) -> tuple[str, ...]:
        return self.verdict.problems

    @property
    def not_checked(self) -> str | None:
        return self.verdict.not_checked

    @property
    def headline(self) -> str:
        """The worst verdict, with the name of what it is about."""
        worst = self.worst_first[0]
        return f"{worst.label}: {worst.name}"

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return f"<{self.headline}>"

    if TYPE_CHECKING:  # The ledger's own fields, which are there whenever a ledger or an export was checked.
        entries: int = field(init=False)
        receipt: Receipt | None = field(init=False)
        first_bad_entry: int | None = field(init=False)
    else:  # A type checker would take this method to mean that every name is an attribute.

        def __getattr__(self, name):
            """Return one of the JSON's other fields. Which of them it has depends on what was given."""
            # While an object is copied or unpickled, it has no `items` yet, and so no JSON.
            if name.startswith("_") or "items" not in vars(self):
                raise AttributeError(name)
            fields = self.to_json()
            if name not in fields:
                raise AttributeError(name)
            return fields[name]

    @property
    def worst_first(self) -> list[Finding]:
        """The findings on the items and the ledger, from the worst to the best. The first gives the headline."""
        findings = [*self.items, self.ledger] if self.ledger else self.items
        return sorted(findings, key=lambda finding: finding.severity, reverse=True)

    @property
    def verdict(self) -> Verdict:
        """The overall verdict: every distinct problem, and the worst finding's reason for not being checked, if any."""
        verdicts = [finding.verdict for finding in self.worst_first]
        problems = dict.fromkeys(problem for verdict in verdicts for problem in verdict.problems)
        return Verdict(problems=tuple(problems), not_checked=verdicts[0].not_checked)

    @property
    def latest_receipt(self) -> Receipt | None:
        """The receipt of the ledger's last entry, for the user to keep, or None unless the ledger verified."""
        verdict = self.ledger.verdict if self.ledger else None
        return verdict.receipt if isinstance(verdict, Verification) and verdict.ok else None

    @property
    def tally(self) -> str:
        """A sentence that counts the items by verdict, such as "3 items given: 2 genuine; 1 not checked"."""
        counts = Counter(finding.label.lower() for finding in self.items)
        summary = "; ".join(f"{count:,} {label}" for label, count in counts.items())
        return f"{figures.counted(len(self.items), 'item')} given: {summary}."

    def to_json(self) -> Json:
        """Return what `dp-ledger audit verify --json` prints, as a dict.

        The top level also has the fields of the ledger's verdict, and those of a proof or published file if there is
        just one.
        """
        files = [finding for finding in self.items if finding.kind in ("proof", "published", "text")]
        fields = self.ledger.verdict.to_json() if self.ledger else {}
        if len(files) == 1:
            fields |= files[0].verdict.to_json()
        return {
            **fields,
            **self.verdict.to_json(),
            "outcome": self.verdict.outcome,
            "headline": self.headline,
            "items": [finding.to_json() for finding in self.items],
            "ledger": self.ledger.to_json() if self.ledger else None,
        }


# An item as it is parsed before the ledger is read: a validly signed checkpoint or proof, a published file, a whole
# receipt, or the result of checking an export against itself. Any other verdict needs no ledger, and is final.
_Reading = Signed | Copy | Receipt | Verification | Verdict


def check(inputs: Iterable[Item], ledger: Store | str | None) -> Findings:
    """Return a verdict on each receipt, checkpoint, proof, export and published file in `inputs`, and on the ledger.

    `ledger` is a store, the path of an export, or None. With None, the longest export among the inputs serves as the
    ledger. A verifier key may be among the inputs. Signatures are checked first. The ledger is then read once, keeping
    the entries that the items cite, and each item is judged against it and against the checkpoints and proofs.
    """
    all_items, key = items.sort(inputs)
    source: Store | Item | None = Item(ledger, "", "export", path=ledger) if isinstance(ledger, str) else ledger
    if source is None and (given_exports := [item for item in all_items if item.kind == "export"]):
        source = max(given_exports, key=exports.size_of)
        all_items.remove(source)
    if not all_items and source is None:
        raise InvalidOption("no_ledger", message("needs something to check, such as {proof}."))
    readings = [(item, _read(item, key)) for item in all_items]
    well_signed = [(item.name, reading) for item, reading in readings if isinstance(reading, Signed)]
    checkpoints = [statement.checkpoint for _, statement in well_signed]
    required = [receipt for _, reading in readings for receipt in _receipts_ledger_must_have(reading)]
    cited = [receipt for _, reading in readings for receipt in _cited_receipts(reading)]

    chain = _read_chain(source, required + cited, checkpoints) if source else None
    evidence = Evidence(chain, well_signed)
    item_findings = [
        Finding(
            item.name,
            str(item.kind),
            _verdict_on(item, reading, evidence),
            status_is_unknown=not evidence.has_every_entry,
        )
        for item, reading in readings
    ]
    if source is None or chain is None:
        return Findings(item_findings, None)
    # Leave out cited receipts and proofs of growth, so that a forged one fails its own item and not the ledger.
    verification = chain.verification(
        required, [Checkpoint(checkpoint.origin, checkpoint.size, checkpoint.root) for checkpoint in checkpoints]
    )
    name = f"the {'ledger' if isinstance(source, Store) else 'export'} {source.name}"
    return Findings(item_findings, Finding(name, "ledger", verification))


def _read(item: Item, key: VerifierKey | None) -> _Reading:
    """Return what an item says, or else its verdict, if that can be given without the ledger."""
    match item.kind:
        case "checkpoint" | "proof":
            return read_signed(item, key)
        case "export":
            return exports.follow(item).verification((), ())
        case "published":
            try:
                return copies.of(item.content)
            except CannotBeChecked as reason:
                return Published(not_checked=str(reason))
        case "text" if item.why_not_checked:
            return Published(not_checked=item.why_not_checked)
        case "text":
            return genuine.without_recipe(item.text)
        case _:
            return _parse_receipt_or_none(item.text) or Verdict(
                not_checked="It is cut short or mistyped. A receipt is ID:HASH, with 64 hex digits in the hash."
            )


def _receipts_ledger_must_have(reading: _Reading) -> list[Receipt]:
    """Return a list of at most one receipt: the item itself if it is one, or the last receipt of a sound export."""
    if isinstance(reading, Verification) and reading.ok and reading.receipt:
        return [reading.receipt]
    return [reading] if isinstance(reading, Receipt) else []


def _cited_receipts(reading: _Reading) -> list[Receipt]:
    """Return the receipts of the entries to look up: those in a published file, or that of a proof's entry."""
    if isinstance(reading, Signed) and reading.entry and reading.entry.receipt:
        return [reading.entry.receipt]
    return receipt_text.receipts_in(reading.text) if isinstance(reading, Copy) else []


def _read_chain(source: Store | Item, receipts: list[Receipt], checkpoints: list[Checkpoint]) -> Chain:
    """Return the hash chain of a store or an export, ready to judge these receipts and checkpoints."""
    if isinstance(source, Store):
        return integrity.follow_ledger(source, receipts, checkpoints)
    return exports.follow(source, receipts, checkpoints)


def _verdict_on(item: Item, reading: _Reading, evidence: Evidence) -> Verdict:
    """Return the verdict on one item, given what it was read as."""
    match reading:
        case Signed():
            return evidence.judge_signed(item, reading)
        case Copy():
            return genuine.check(reading, evidence)
        case Receipt():
            return evidence.judge_receipt(reading)
        case Verification() if evidence.chain:
            return exports.judge(reading, evidence.chain)
        case _:
            return reading


def _parse_receipt_or_none(text: str) -> Receipt | None:
    try:
        return Receipt.parse(text)
    except InvalidOption:
        return None
