"""Proof that a ledger, or an export of one, is whole."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from ledger.errors import InvalidOption, LedgerError
from ledger.model.entries import FORMAT, Content, canonical, digest
from ledger.store import schema
from ledger.store.log import Log
from ledger.values import exact, figures
from ledger.values.paths import Location

Receipt = tuple[int, str]

NOT_CHECKED = (
    "Without a receipt from earlier, these were not checked: entries cut from the end, a rebuilt chain, "
    "a restored backup, another ledger in this one's place."
)
_UNREADABLE = (ValueError, TypeError, KeyError, AttributeError, ArithmeticError, RecursionError)


@dataclass(frozen=True)
class Verification:
    """`entries` and `receipt` are those of the part that is sound."""

    entries: int
    receipt: str | None
    first_bad_entry: int | None
    problems: tuple[str, ...]
    receipts_checked: int
    vouched_through: int | None

    @property
    def ok(self) -> bool:
        return not self.problems

    def __bool__(self) -> bool:
        return self.ok

    @property
    def scope(self) -> str:
        """What a sound result does and does not show."""
        if self.vouched_through is None:
            return NOT_CHECKED
        matched = f"{figures.counted(self.receipts_checked, 'receipt')} matched"
        return f"{matched}: the ledger is the same one, and unchanged up to entry {self.vouched_through:,}."

    def to_json(self) -> Content:
        return {"ok": self.ok, **vars(self), "scope": self.scope if self.ok else None}


def parse_receipt(given: object) -> Receipt:
    parts = re.fullmatch(r"([0-9]{1,18}):([0-9a-f]{64})", "".join(str(given).split()).lower())
    if not parts:
        raise InvalidOption("receipt", "must be ID:HASH, whole, as a release or report printed it.")
    return int(parts[1]), parts[2]


class _Broken(Exception):
    """Why the next entry does not continue the chain."""


class _Chain:
    def __init__(self, identity: str | None, receipts: Sequence[Receipt]) -> None:
        self.length = 0
        self.hash = identity
        self._receipts = receipts
        self._seen: dict[int, str | None] = {id: identity if id == 0 else None for id, _ in receipts}

    def extend(self, content: Content, text: str, hash: str) -> None:
        if content["id"] != self.length + 1:
            raise _Broken("it is missing or out of place")
        if digest(text) != hash:
            raise _Broken("it has been changed: its content does not match its hash")
        if content["format"] > FORMAT:
            raise LedgerError(f"Entry {content['id']} is from a newer dp-ledger. Verify it with that version.")
        if self.hash is None:  # An export takes its identity from its first line.
            self.hash = self._seen[0] = content["previous_hash"]
        if content["previous_hash"] != self.hash:
            raise _Broken("it does not follow from what comes before it, so one of the two was rewritten")
        self.length, self.hash = self.length + 1, hash
        if self.length in self._seen:
            self._seen[self.length] = hash

    def result(self, broken: str | None, other_problems: Iterable[str] = ()) -> Verification:
        problems = [f"Entry {self.length + 1} is bad: {broken}."] if broken else []
        for id, hash in self._receipts:
            if id > self.length and not broken:
                problems.append(
                    f"The receipt is for entry {id}, but the ledger ends at {self.length}: "
                    "its end was cut, an older backup was restored, or this is another ledger."
                )
            elif id <= self.length and self._seen[id] != hash:
                problems.append(
                    f"Entry {id} does not match its receipt: the chain was rebuilt, or this is another ledger."
                )
        return Verification(
            entries=self.length,
            receipt=self.hash and f"{self.length}:{self.hash}",
            first_bad_entry=self.length + 1 if broken else None,
            problems=(*problems, *other_problems),
            receipts_checked=len(self._receipts),
            vouched_through=max((id for id, _ in self._receipts), default=None),
        )


def verify_ledger(log: Log, receipts: Sequence[Receipt]) -> Verification:
    chain = _Chain(log.identity(), receipts)
    totals: dict[str, Decimal] = {}
    broken = None
    try:
        for page in log.rows(log.head()[0]):
            for row in page:
                hash, text = row[-2:]
                content = json.loads(text)
                if schema.row_of(content, hash, text) != tuple(row):
                    raise _Broken("it has been changed: its columns differ from its hashed content")
                change = content["epsilon"] or 0
                if content["voids"] and (target := log.by_id(content["voids"])):
                    change = f"-{target.epsilon}"
                total = totals[row[-4]] = exact.EXACT.add(totals.get(row[-4], 0), Decimal(change))
                if content["id"] == chain.length + 1 and total != Decimal(content["running_epsilon"]):
                    raise _Broken("its running total is not the sum of its roster's entries")
                chain.extend(content, text, hash)
    except _Broken as reason:
        broken = str(reason)
    except _UNREADABLE:
        broken = "it cannot be read"
    faults = [
        f'The {"view" if name == "releases" else "trigger"} "{name}" is missing, altered or not one of ours. '
        "Find out why; dp-ledger upgrade puts ours back."
        for name in log.guard_faults()
    ]
    return chain.result(broken, faults)


def export_lines(log: Log) -> Iterator[str]:
    """Each entry's hashed text, with its receipt added."""
    for page in log.rows(log.head()[0], ("id", "hash", "content")):
        for id, hash, text in page:
            yield f'{text[:-1]},"receipt":"{id}:{hash}"}}'


def verify_export(path: Location, receipts: Sequence[Receipt]) -> Verification:
    chain = _Chain(None, receipts)
    broken = None
    try:
        with open(path, "rb") as lines:
            for line in filter(bytes.strip, lines):
                content = json.loads(line)
                id, _, hash = content.pop("receipt").partition(":")
                if id != str(content["id"]):
                    raise _Broken("its receipt names another entry")
                chain.extend(content, canonical(content), hash)
    except OSError as error:
        raise LedgerError(f"Cannot read {path}: {error.strerror}.") from None
    except _Broken as reason:
        broken = str(reason)
    except _UNREADABLE:
        broken = "its line is not one that audit export writes, in UTF-8"
    return chain.result(broken, [] if chain.length or broken else ["The export has no entries."])
