"""Who a request is from: a token's holder, or a browser that has signed in."""

import logging
import secrets
import threading
import time
from typing import Annotated

from fastapi import Depends, HTTPException, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from ledger import limits
from ledger.errors import Unavailable
from ledger.store import tokens
from ledger.store.store import Store
from ledger.store.tokens import Token

_MOST_SIGN_INS = 10_000

Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(scheme_name="token", auto_error=False))]


class SignIns:
    """The server's authentication: it checks tokens, and keeps the sessions of browsers that have signed in.

    A browser signs in with a token, or with `code`, the one-time code in the link that the server prints at its start.
    Sessions are kept in memory, so a restart signs every browser out. Revoking a token ends its sessions.
    """

    def __init__(self, store: Store, port: int, *, secure: bool) -> None:
        self._store, self._secure = store, secure
        self._cookie = f"dp_ledger_{port}"  # Browsers do not keep cookies apart by port.
        self._lock = threading.Lock()
        # For each session's id: the secret of the token that started it, if any, and when the session expires.
        self._sessions: dict[str, tuple[str | None, float]] = {}
        self.code: str | None = secrets.token_urlsafe(24)
        self._code_expires_at = time.monotonic() + limits.SIGN_IN_SECONDS

    def caller(self, request: Request, bearer: Bearer) -> Token | None:
        """Return the request's bearer token, or None for a signed-in browser, which may only read.

        Refuse anyone else with a 401.
        """
        if bearer:
            if token := self._holder(bearer.credentials.strip()):
                return token
        elif self.is_signed_in(request):
            return None
        raise HTTPException(401, "A live token is needed, as the header Authorization: Bearer TOKEN.")

    def is_signed_in(self, request: Request) -> bool:
        """Return True if the request's cookie names a session that has not expired, and whose token is still valid.

        A session that was started with the one-time code has no token, so its `secret` is None.
        """
        secret, expires_at = self._sessions.get(request.cookies.get(self._cookie, ""), (None, 0.0))
        return time.monotonic() < expires_at and (secret is None or self._holder(secret) is not None)

    def _holder(self, secret: str) -> Token | None:
        """Return the token that has this secret, or None if it is unknown or revoked.

        If the ledger cannot be reached, log the cause and answer 503 without it.
        """
        try:
            return tokens.holder(self._store, secret)
        except Unavailable as error:  # The cause names the ledger, and this caller may be anyone.
            logging.getLogger("ledger").warning("%s", error)
            raise HTTPException(
                503, "The ledger is locked or cannot be reached. The server's log says which."
            ) from None

    def with_code(self, code: str, response: Response) -> bool:
        """Sign a browser in with the one-time code, and return True if it was right, unused and not expired.

        Success uses the code up, and sets the session's cookie on `response`.
        """
        with self._lock:
            if not (
                self.code
                and time.monotonic() < self._code_expires_at
                and secrets.compare_digest(code.encode(), self.code.encode())
            ):
                return False
            self.code = None
        self._start_session(None, response)
        return True

    def with_token(self, secret: str, response: Response) -> bool:
        """Return True if `secret` is that of a valid token, and in that case set a session's cookie on `response`."""
        if is_valid := self._holder(secret) is not None:
            self._start_session(secret, response)
        return is_valid

    def _start_session(self, secret: str | None, response: Response) -> None:
        """Start a session, and set its cookie on `response`. If there are too many sessions, drop the oldest.

        `secret` is that of the token used to sign in, or None for the one-time code.
        """
        id = secrets.token_urlsafe(32)
        with self._lock:
            if len(self._sessions) >= _MOST_SIGN_INS:
                del self._sessions[next(iter(self._sessions))]
            self._sessions[id] = (secret, time.monotonic() + limits.SIGN_IN_SECONDS)
        response.set_cookie(self._cookie, id, httponly=True, samesite="lax", secure=self._secure)

    def end(self, request: Request, response: Response) -> None:
        """Sign a browser out: forget its session, and delete its cookie."""
        with self._lock:
            self._sessions.pop(request.cookies.get(self._cookie, ""), None)
        response.delete_cookie(self._cookie, httponly=True, samesite="lax", secure=self._secure)
