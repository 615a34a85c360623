"""What every request and answer passes, after Starlette's checks of the host and the size."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ledger import limits
from ledger.render import pages
from ledger.web import replies

_HEADERS = [
    (b"content-security-policy", f"{pages.POLICY}; frame-ancestors 'none'".encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cache-control", b"no-store"),
]
# Starlette's middleware refuses in plain text. These take its place, so that every refusal has one form.
_REFUSALS = {
    400: "This server does not answer to that Host. Start it with --allowed-host NAME.",
    413: f"A request's body may have at most {limits.MAX_REQUEST_BYTES:,} bytes.",
}


class Headers:
    """Adds the security headers, and refuses a post from another site."""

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
