"""Keys and checkpoints, as C2SP's signed-note and tlog-checkpoint define them, with Ed25519."""

import base64
import hashlib
import os
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from ledger.audit import merkle
from ledger.errors import InvalidOption, LedgerError, require
from ledger.values.paths import Location

_ED25519 = b"\x01"
_NAME = r"[^\s+\x00-\x1f\ud800-\udfff]+"
_KEY = re.compile(rf"({_NAME})\+([0-9a-f]{{8}})\+([A-Za-z0-9+/]{{44}})")
PRIVATE = "PRIVATE+KEY+"
# A size, and a hash in base 64.
NUMBER, HASH = "0|[1-9][0-9]{0,18}", "[A-Za-z0-9+/]{43}="
_NOTE = re.compile(rf"(([^\n]+)\n({NUMBER})\n({HASH})\n(?:[^\n]+\n)*)\n((?:— {_NAME} [A-Za-z0-9+/]+=*\n)+)")
AS_A_FILE = "Mail may wrap or space such text, so use the file itself."


class Rejected(Exception):
    """Raised when a checkpoint or a proof does not hold. Its text says why, in a whole sentence."""


class Unchecked(Rejected):
    """Raised when a checkpoint or proof has an unknown form or another key, which says nothing against a ledger."""


def encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()


def decoded(text: str) -> bytes:
    """Return the bytes that base 64 text stands for. Raise Unchecked unless it is exactly what `encoded` writes."""
    try:
        if encoded(data := base64.b64decode(text)) == text:
            return data
    except ValueError:
        pass
    raise Unchecked(f"Part of the text is not valid base 64. {AS_A_FILE}")


def _ed25519() -> Any:
    """Import and return the Ed25519 module of the optional `cryptography` package, or say how to install it."""
    return require("cryptography.hazmat.primitives.asymmetric.ed25519", "signing", "Signing and checking signatures")


class Checkpoint(NamedTuple):
    """What a signed checkpoint states: a ledger's name, its number of entries, and their Merkle root."""

    origin: str
    size: int
    root: bytes
    # Set if the checkpoint ends a proof of growth: the earlier checkpoint's size, and the proof's hashes.
    grown_from: int | None = None
    path: tuple[bytes, ...] = ()

    def extends(self, size: int, root: bytes) -> bool:
        """Return True if the proof in `path` shows that this checkpoint extends one with that size and root."""
        return merkle.extends(self.size, self.root, size, root, self.path)


@dataclass(frozen=True)
class VerifierKey:
    """A public key. The key's name is the origin of the checkpoints that it verifies."""

    name: str
    public: bytes

    @classmethod
    def parse(cls, text: str | None) -> "VerifierKey":
        """Return the key written as NAME+ID+BASE64, or raise InvalidOption.

        The first byte of the base 64 names the algorithm. Writing the key out again checks that byte and the id.
        """
        parts = _KEY.fullmatch((text or "").strip())
        key = parts and cls(parts[1], base64.b64decode(parts[3])[1:])
        if not parts or not key or str(key) != parts[0]:
            raise InvalidOption(
                "verifier_key", "must be the public key, whole, as audit keygen printed it, or its file."
            )
        return key

    @property
    def id(self) -> bytes:
        """The four bytes that identify this key at the start of a signature."""
        return hashlib.sha256(f"{self.name}\n".encode() + _ED25519 + self.public).digest()[:4]

    def __str__(self) -> str:
        return f"{self.name}+{self.id.hex()}+{encoded(_ED25519 + self.public)}"

    def open(self, note: str) -> Checkpoint:
        """Check this key's signature on a note, and return the checkpoint in it.

        A note has lines for the origin, the size and the root, then a blank line, then lines of "— NAME SIGNATURE".
        Other keys' signatures, such as witnesses', are ignored. Raise Rejected if the signature is wrong, and Unchecked
        if the note is malformed or is for another key or ledger.
        """
        public = _ed25519().Ed25519PublicKey.from_public_bytes(self.public)
        from cryptography.exceptions import InvalidSignature

        parts = _NOTE.fullmatch(note)
        if not parts:
            raise Unchecked(f"The text is not in the form that audit checkpoint writes. {AS_A_FILE}")
        lines = (line.split(" ") for line in parts[5].splitlines())
        signatures = [
            signed[4:] for _, name, text in lines if name == self.name and (signed := decoded(text))[:4] == self.id
        ]
        if not signatures:
            raise Unchecked("The checkpoint is not signed by this verifier key. Check that it is the right key.")
        try:
            for signature in signatures:
                public.verify(signature, parts[1].encode(errors="replace"))
        except InvalidSignature:
            raise Rejected("The checkpoint's signature does not hold: its text was changed, perhaps by mail.") from None
        if parts[2] != self.name:
            raise Unchecked("The checkpoint is of another ledger than this verifier key names.")
        return Checkpoint(parts[2], int(parts[3]), decoded(parts[4]))


def looks_like_a_key(text: str) -> bool:
    """Return True if text has the form of a key. A private key counts, so that it is refused and never shown."""
    return PRIVATE in text or _KEY.fullmatch(text.strip()) is not None


class SigningKey:
    """A private key, which is saved in the form that Go's sumdb/note reads."""

    def __init__(self, name: str, private: Any) -> None:
        self._private = private
        self.verifier = VerifierKey(name, private.public_key().public_bytes_raw())

    @classmethod
    def create(cls, origin: str, path: Location) -> "SigningKey":
        """Generate a key, save it in a new file that only its owner can read, and return it.

        `origin` is the name by which the key's checkpoints identify the ledger.
        """
        if not re.fullmatch(_NAME, origin):
            raise LedgerError("The origin must have no spaces and no plus sign, as in example.org/pay-ledger.")
        key = cls(origin, _ed25519().Ed25519PrivateKey.generate())
        secret = encoded(_ED25519 + key._private.private_bytes_raw())
        try:
            with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w", encoding="utf-8") as file:
                file.write(f"{PRIVATE}{origin}+{key.verifier.id.hex()}+{secret}\n")
                file.flush()
                os.fsync(file.fileno())
        except FileExistsError:
            raise LedgerError(f"{path} already exists. A key is never overwritten: choose a new name.") from None
        return key

    @classmethod
    def load(cls, path: Location) -> "SigningKey":
        """Return the key saved at `path`. Refuse a file that is not a key, or that other users have access to."""
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            is_shared = os.name == "posix" and os.fstat(file.fileno()).st_mode & 0o077
            text = file.read(4096).strip()
        parts = _KEY.fullmatch(text.removeprefix(PRIVATE)) if text.startswith(PRIVATE) else None
        key = parts and cls(parts[1], _ed25519().Ed25519PrivateKey.from_private_bytes(base64.b64decode(parts[3])[1:]))
        if not parts or not key or key.verifier.id.hex() != parts[2]:
            raise LedgerError(f"{path} is not a key that audit keygen made.")
        if is_shared:
            raise LedgerError(f"Others may read or change {path}. Keep it to its owner: chmod 600 {path}")
        return key

    def sign(self, size: int, root: bytes) -> str:
        """Return the text of a signed checkpoint for a ledger with `size` entries and this Merkle root."""
        body = f"{self.verifier.name}\n{size}\n{encoded(root)}\n"
        return f"{body}\n— {self.verifier.name} {encoded(self.verifier.id + self._private.sign(body.encode()))}\n"


def as_note(text: str) -> str:
    """Return text with what mail or a browser changes put right: line ends, a byte order mark and outer blank space."""
    return text.replace("\r\n", "\n").strip("\ufeff \n") + "\n"
