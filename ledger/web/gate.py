"""What every request passes before any route sees it: the host, the token and the size."""

import re

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ledger import limits
from ledger.errors import LedgerError
from ledger.render import pages
from ledger.web import replies
from ledger.web.sign_ins import SignIns

_OPEN_PATHS = ("/healthz", "/sign-in")
_HEADERS = [
    (b"content-security-policy", f"{pages.POLICY}; frame-ancestors 'none'".encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cache-control", b"no-store"),
]


class Gate:
    def __init__(self, app: ASGIApp, sign_ins: SignIns, host_names: frozenset[str]) -> None:
        self._app, self._sign_ins, self._host_names = app, sign_ins, host_names

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        try:
            await self._admit(Request(scope, receive))
        except ClientDisconnect:
            return
        except (HTTPException, LedgerError) as error:
            await replies.failure(scope["path"], error)(scope, receive, send_with_headers)
        else:
            await self._app(scope, receive, send_with_headers)

    async def _admit(self, request: Request) -> None:
        """Leaves the caller and the body in `request.state`."""
        # Another site's name can be pointed at this address, and its scripts would then pass for ours.
        host = re.sub(r":\d*$", "", request.headers.get("host", "")).lower().strip("[]")
        if host not in self._host_names:
            raise HTTPException(400, "This server does not answer to that Host. Start it with --allowed-host NAME.")
        if request.method == "POST" and request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
            raise HTTPException(403, "Another site may not post here.")
        if request.scope["path"] not in _OPEN_PATHS:
            request.state.caller = await run_in_threadpool(self._sign_ins.caller, request)
            if request.state.caller is None:
                raise HTTPException(401, "A live token is needed, as the header Authorization: Bearer TOKEN.")
        body = b""
        async for piece in request.stream():
            body += piece
            if len(body) > limits.MAX_REQUEST_BYTES:
                raise HTTPException(413, f"A request's body may have at most {limits.MAX_REQUEST_BYTES:,} bytes.")
        request.state.body = body
