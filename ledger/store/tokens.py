"""The server's access tokens. Only their hashes are stored."""

import secrets
from dataclasses import dataclass

from sqlalchemy import bindparam, insert, select, update

from ledger.errors import Conflict, NotFound
from ledger.model.formats import digest
from ledger.store import schema
from ledger.store.store import Store
from ledger.values import names, times

_t = schema.tokens.c
_TOKENS = select(_t.name, _t.role, _t.created_at, _t.revoked_at)
_LIVE = _TOKENS.where(_t.hash == bindparam("hash"), _t.revoked_at.is_(None))


@dataclass(frozen=True)
class Token:
    name: str
    role: str
    created_at: str
    revoked_at: str | None


def create(store: Store, name: str, role: str) -> str:
    """Make a token and return its secret. The secret is 256 random bits, so a plain hash protects it."""
    name, now = names.name("name", name), times.stamp(store.clock())
    secret = f"dpl_{secrets.token_urlsafe(32)}"
    with store.write() as log:
        live = log.connection.scalars(select(_t.name).where(_t.revoked_at.is_(None)))
        if names.fold(name) in map(names.fold, live.all()):
            raise Conflict(f'There is already a token named "{name}". Revoke it first, or choose another name.')
        log.connection.execute(insert(schema.tokens).values(hash=digest(secret), name=name, role=role, created_at=now))
    return secret


def revoke(store: Store, name: str) -> None:
    """Revoke the active token with this name, ignoring case. Raise NotFound if there is none."""
    name, now = names.name("name", name), times.stamp(store.clock())
    store.open()
    with store.write() as log:
        live = log.connection.execute(select(_t.name, _t.hash).where(_t.revoked_at.is_(None))).all()
        hashes = [hash for other, hash in live if names.fold(other) == names.fold(name)]
        if not hashes:
            raise NotFound(
                f'There is no live token named "{name}".{names.suggestion(name, (row.name for row in live))}'
            )
        log.connection.execute(update(schema.tokens).where(_t.hash.in_(hashes)).values(revoked_at=now))


def listed(store: Store) -> list[Token]:
    """Return every token, oldest first, including those that were revoked."""
    with store.read() as log:
        return [Token(*row) for row in log.connection.execute(_TOKENS.order_by(_t.created_at, _t.name))]


def holder(store: Store, secret: str) -> Token | None:
    """Return the token that has this secret, or None if there is none or it was revoked."""
    if not secret.isascii():
        return None
    with store.read() as log:
        row = log.connection.execute(_LIVE, {"hash": digest(secret)}).first()
    return Token(*row) if row else None
