"""A timeout for requests that are stuck on a database that does not respond."""

import asyncio

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ledger import limits
from ledger.errors import Damaged, Unavailable
from ledger.store.store import Store
from ledger.web import replies

# Longer than the wait for a lock, so that a request that can say why it failed does so first.
_PATIENCE_SECONDS = limits.SERVER_LOCK_SECONDS + 1
_NO_ANSWER = "The ledger is locked or cannot be reached. Try again."
_MAY_BE_RECORDED = "The record may still be written: a retry with the same key settles it."


class Watchdog:
    """ASGI middleware that answers 503 to a request that is stuck because the ledger's database does not respond.

    A frozen database keeps its connections open, so none of the driver's timeouts ends the wait for it. A request that
    is merely slow, as verifying can be, is left to go on.
    """

    def __init__(self, app: ASGIApp, store: Store) -> None:
        self._app, self._store = app, store

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Run the request beside a task that watches it. If that task answers 503, drop the request's own response."""
        has_answered = has_given_up = False

        async def send_unless_given_up(message: Message) -> None:
            nonlocal has_answered
            if not has_given_up:
                has_answered = True
                await send(message)

        async def watch() -> None:
            """Probe the database at intervals until the response starts, and send a 503 if a probe fails first."""
            nonlocal has_given_up
            await asyncio.sleep(_PATIENCE_SECONDS)
            while not has_answered and await self._ledger_answers():
                await asyncio.sleep(_PATIENCE_SECONDS)
            if not has_answered:
                has_given_up = True
                words = f"{_NO_ANSWER} {_MAY_BE_RECORDED}" if scope["path"] == "/api/records" else _NO_ANSWER
                await replies.failure(Request(scope), HTTPException(503, words))(scope, receive, send)

        watching = asyncio.create_task(watch())
        try:
            await self._app(scope, receive, send_unless_given_up)
        finally:
            if not has_given_up:
                watching.cancel()

    async def _ledger_answers(self) -> bool:
        """Return True if the database responds to a small read in time. Reporting damaged data counts as responding."""
        try:
            await asyncio.wait_for(asyncio.to_thread(self._read), _PATIENCE_SECONDS)
        except (TimeoutError, Unavailable) as error:
            return isinstance(error, Damaged)
        return True

    def _read(self) -> None:
        """Make a small read, only to see whether the database responds."""
        with self._store.read() as log:
            log.last_id()
