"""Who a request is from: a token's holder, or a browser that has signed in."""

import secrets
import threading
import time
from dataclasses import dataclass

from starlette.requests import Request
from starlette.responses import Response

from ledger import limits
from ledger.api import Ledger, Token

_MOST_SIGN_INS = 10_000


@dataclass(frozen=True)
class Caller:
    """`token` is set only when the request itself carried it. A cookie never lets anyone write."""

    token: Token | None = None


class SignIns:
    """Kept in memory, so a restart signs every browser out. A sign-in lives only as long as its token does."""

    def __init__(self, ledger: Ledger, port: int, *, secure: bool) -> None:
        self._ledger, self._secure = ledger, secure
        self._cookie = f"dp_ledger_{port}"  # Browsers do not keep cookies apart by port.
        self._lock = threading.Lock()
        self._open: dict[str, tuple[str | None, float]] = {}
        self.code: str | None = secrets.token_urlsafe(24)
        self._code_ends = time.monotonic() + limits.SIGN_IN_SECONDS

    def caller(self, request: Request) -> Caller | None:
        if header := request.headers.get("authorization"):
            scheme, _, secret = header.partition(" ")
            token = self._ledger.token_for(secret.strip()) if scheme.lower() == "bearer" else None
            return Caller(token) if token else None
        held, ends = self._open.get(request.cookies.get(self._cookie, ""), (None, 0.0))
        return Caller() if time.monotonic() < ends and (held is None or self._ledger.token_for(held)) else None

    def with_code(self, code: str, response: Response) -> bool:
        with self._lock:
            if not (
                self.code
                and time.monotonic() < self._code_ends
                and secrets.compare_digest(code.encode(), self.code.encode())
            ):
                return False
            self.code = None
        self._start(None, response)
        return True

    def with_token(self, secret: str, response: Response) -> bool:
        if known := self._ledger.token_for(secret) is not None:
            self._start(secret, response)
        return known

    def _start(self, secret: str | None, response: Response) -> None:
        id = secrets.token_urlsafe(32)
        with self._lock:
            if len(self._open) >= _MOST_SIGN_INS:
                del self._open[next(iter(self._open))]
            self._open[id] = (secret, time.monotonic() + limits.SIGN_IN_SECONDS)
        response.set_cookie(self._cookie, id, httponly=True, samesite="lax", secure=self._secure)

    def end(self, request: Request, response: Response) -> None:
        with self._lock:
            self._open.pop(request.cookies.get(self._cookie, ""), None)
        response.delete_cookie(self._cookie, httponly=True, samesite="lax", secure=self._secure)
