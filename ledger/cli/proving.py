"""Commands that verify a ledger, and prove it to someone who does not trust its keeper."""

import functools
import io
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from ledger import limits
from ledger.cli import commands
from ledger.cli.options import WholeNumber, formats, ledger_option, open_store
from ledger.cli.output import FOUND_SOMETHING, complain, show, working
from ledger.errors import LedgerError
from ledger.model.receipt import Receipt
from ledger.render import audit_text, data

if TYPE_CHECKING:
    from ledger.audit.chain import Against
    from ledger.audit.verdicts import Verdict

_FILE = click.Path(readable=False)
_key_file = click.option("--key-file", type=_FILE, required=True, help="The file that holds the private key.")


def _read(path: str) -> str:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        text = file.read(limits.MAX_PROOF_CHARS + 1)
    if len(text) > limits.MAX_PROOF_CHARS:
        raise LedgerError(f"{path} has over {limits.MAX_PROOF_CHARS:,} characters, so it is not one release's file.")
    return text


def _show_note(note: str) -> None:
    """A signed note is UTF-8 with plain line ends, whatever the terminal's own are."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    show([note.removesuffix("\n")])


def exit_code(verdict: "Verdict") -> int:
    return FOUND_SOMETHING if verdict.problems else 1 if verdict.not_checked else 0


class Evidence(NamedTuple):
    """What someone kept from earlier, as the options gave it."""

    receipt: tuple[str, ...]
    checkpoint: str | None
    verifier_key: str | None

    def parsed(self) -> tuple[list[Receipt], "Against"]:
        from ledger.audit import notes, proofs

        if (self.checkpoint is None) != (self.verifier_key is None):
            raise click.UsageError("--checkpoint and --verifier-key go together.")
        if self.checkpoint is None:
            return Receipt.parse_each(self.receipt), None
        key = notes.VerifierKey.parse(self.verifier_key)
        return Receipt.parse_each(self.receipt), proofs.opened(_read(self.checkpoint), key)


def evidence_options(command: Callable[..., int]) -> Callable[..., int]:
    """The command gets these three as `evidence`."""

    @click.option("--receipt", multiple=True, metavar="ID:HASH", help="A receipt from earlier.  [repeatable]")
    @click.option("--checkpoint", type=_FILE, help="A signed checkpoint from earlier.")
    @click.option("--verifier-key", metavar="KEY", help="The public key that audit keygen printed.")
    @functools.wraps(command)
    def with_evidence(**options: Any) -> int:
        evidence = Evidence(*(options.pop(name) for name in Evidence._fields))
        return command(evidence=evidence, **options)

    return with_evidence


@click.command(cls=commands.Command)
@evidence_options
@click.option("--file", type=_FILE, metavar="EXPORT", help="Check this export, not the ledger.")
@click.option("--published", type=_FILE, help="Check that this file of one release is what the ledger recorded.")
@click.option("--proof", type=_FILE, help="Check this proof from audit prove. It needs no ledger.")
@formats("json")
def verify(evidence: Evidence, file: str | None, published: str | None, proof: str | None, form: str | None) -> int:
    """Check that the ledger is whole, or that a file is genuine.

    Exit 3 if it is not, and 1 if the check could not be made.

    \b
    Examples:
      dp-ledger audit verify --receipt 5:a8fc...
      dp-ledger audit verify --published published/2026-08.json
      dp-ledger audit verify --proof 5.tlog-proof --verifier-key example.org/pay-ledger+...
    """
    from ledger.audit import notes, proofs, verify
    from ledger.render import genuine

    if [file, published, proof].count(None) < 2:
        raise click.UsageError("Give only one of --file, --published and --proof.")
    if (published is not None and any(evidence)) or (proof is not None and evidence.receipt):
        raise click.UsageError("Check the ledger against receipts and checkpoints in a command of its own.")
    result: verify.Verification | genuine.Published | proofs.Proven
    with working("Verifying"):
        if proof is not None:
            earlier = evidence.checkpoint and _read(evidence.checkpoint)
            result = proofs.check(_read(proof), notes.VerifierKey.parse(evidence.verifier_key), earlier)
            lines = audit_text.proof(result, proof)
        elif published is not None:
            result = genuine.check(open_store(), _read(published))
            lines = audit_text.published(result, published)
        elif file is not None:
            result = verify.verify_export(file, *evidence.parsed())
            lines = audit_text.verification(result, file)
        else:
            result = verify.verify_ledger(open_store(), *evidence.parsed())
            lines = audit_text.verification(result, open_store().name)
    show(data.document(result.to_json()) if form else lines)
    return exit_code(result)


@click.command(cls=commands.Command)
@click.argument("origin")
@_key_file
@ledger_option()
def keygen(origin: str, key_file: str) -> None:
    """Make a signing key, and print the verifier key.

    ORIGIN names the ledger, as in example.org/pay-ledger. The verifier key is public. The key file is for its
    owner alone.
    """
    from ledger.audit.notes import SigningKey

    _show_note(str(SigningKey.create(origin, key_file).verifier))
    if sys.stderr.isatty():
        complain(f"Give that line to whoever will check your checkpoints. Keep {key_file} to yourself.", prefix="")


@click.command(cls=commands.Command)
@_key_file
@ledger_option()
def checkpoint(key_file: str) -> None:
    """Verify the ledger, and print a signed checkpoint of it.

    A signature does not stop its holder from signing another ledger. Someone outside must keep the checkpoints.
    """
    from ledger.audit import notes, proofs

    key = notes.SigningKey.load(key_file)
    with working("Verifying"):
        note = proofs.checkpoint(open_store(), key)
    _show_note(note)


@click.command(cls=commands.Command)
@click.argument("id", type=WholeNumber(), required=False)
@click.option("--since", type=_FILE, metavar="CHECKPOINT", help="Prove that the ledger extends this checkpoint.")
@_key_file
@ledger_option()
def prove(id: int | None, since: str | None, key_file: str) -> None:
    """Print a proof of one entry, or that the ledger has only grown.

    It shows no other entry, and audit verify --proof checks it with no ledger.
    """
    from ledger.audit import notes, proofs

    if (id is None) == (since is None):
        raise click.UsageError("Give either an entry's ID or --since CHECKPOINT.")
    key = notes.SigningKey.load(key_file)
    with working("Proving"):
        proof = proofs.of_entry(open_store(), id, key) if id else proofs.since(open_store(), _read(str(since)), key)
    _show_note(proof)


COMMANDS = (verify, keygen, checkpoint, prove)
