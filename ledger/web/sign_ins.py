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
    """Kept in memory, so a restart signs every browser out. A sign-in lives only as long as its token does."""

    def __init__(self, store: Store, port: int, *, secure: bool) -> None:
        self._store, self._secure = store, secure
        self._cookie = f"dp_ledger_{port}"  # Browsers do not keep cookies apart by port.
        self._lock = threading.Lock()
        self._sessions: dict[str, tuple[str | None, float]] = {}
        self.code: str | None = secrets.token_urlsafe(24)
        self._code_expires_at = time.monotonic() + limits.SIGN_IN_SECONDS

    def caller(self, request: Request, bearer: Bearer) -> Token | None:
        """Refuse a stranger. Gives the token that the request carried, or None for a browser: it may only look."""
        if bearer:
            if token := self._holder(bearer.credentials.strip()):
                return token
        elif self.is_signed_in(request):
            return None
        raise HTTPException(401, "A live token is needed, as the header Authorization: Bearer TOKEN.")

    def is_signed_in(self, request: Request) -> bool:
        secret, expires_at = self._sessions.get(request.cookies.get(self._cookie, ""), (None, 0.0))
        return time.monotonic() < expires_at and (secret is None or self._holder(secret) is not None)

    def _holder(self, secret: str) -> Token | None:
        try:
            return tokens.holder(self._store, secret)
        except Unavailable as error:  # The cause names the ledger, and this caller may be anyone.
            logging.getLogger("ledger").warning("%s", error)
            raise HTTPException(
                503, "The ledger is locked or cannot be reached. The server's log says which."
            ) from None

    def with_code(self, code: str, response: Response) -> bool:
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
        if is_valid := self._holder(secret) is not None:
            self._start_session(secret, response)
        return is_valid

    def _start_session(self, secret: str | None, response: Response) -> None:
        id = secrets.token_urlsafe(32)
        with self._lock:
            if len(self._sessions) >= _MOST_SIGN_INS:
                del self._sessions[next(iter(self._sessions))]
            self._sessions[id] = (secret, time.monotonic() + limits.SIGN_IN_SECONDS)
        response.set_cookie(self._cookie, id, httponly=True, samesite="lax", secure=self._secure)

    def end(self, request: Request, response: Response) -> None:
        with self._lock:
            self._sessions.pop(request.cookies.get(self._cookie, ""), None)
        response.delete_cookie(self._cookie, httponly=True, samesite="lax", secure=self._secure)
