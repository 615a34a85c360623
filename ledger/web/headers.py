"""Middleware that every request and response passes through: a limit on size, and the security headers."""

from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ledger import limits
from ledger.render.shared import templating
from ledger.web import replies

_HEADERS = [
    (b"content-security-policy", f"{templating.POLICY}; frame-ancestors 'none'".encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cache-control", b"no-store"),
]
# Starlette's middleware refuses in plain text. These take its place, so that every refusal has one form.
_REFUSALS = {
    400: "This server does not answer to that Host. Start it with --allowed-host NAME.",
    413: f"A request's body may have at most {limits.MAX_REQUEST_BYTES:,} bytes, "
    f"or on the verify page {limits.MAX_PROOF_CHARS:,}.",
}


class BodyLimit:
    """ASGI middleware that limits the size of a request's body. The verify page takes files, so has its own limit."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        max_bytes = limits.MAX_PROOF_CHARS if scope["path"] == "/verify" else limits.MAX_REQUEST_BYTES
        await RequestBodyLimitMiddleware(self._app, max_bytes)(scope, receive, send)


class Headers:
    """ASGI middleware that adds the security headers to every response, and refuses a POST from another site.

    It also replaces the plain-text refusals of Starlette's middleware with this server's usual error page or JSON.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refused = False

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        async def refuse(status: int, words: str) -> None:
            await replies.failure(Request(scope), HTTPException(status, words))(scope, receive, send_with_headers)

        async def send_in_our_form(message: Message) -> None:
            """Pass on a part of the response, unless it belongs to a plain-text refusal, which is replaced whole."""
            nonlocal refused
            if message.get("status") in _REFUSALS and b"text/plain" in dict(message["headers"])[b"content-type"]:
                refused = True
                await refuse(message["status"], _REFUSALS[message["status"]])
            elif not refused:
                await send_with_headers(message)

        origin = Request(scope).headers.get("sec-fetch-site", "none")
        if scope["method"] == "POST" and origin not in ("same-origin", "none"):
            await refuse(403, "Another site may not post here.")
        else:
            await self._app(scope, receive, send_in_our_form)
