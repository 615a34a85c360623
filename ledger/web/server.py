"""The server behind `dp-ledger serve`: its address, its FastAPI application, and running it."""

import ipaddress
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version

import uvicorn
from fastapi import Depends, FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.middleware.trustedhost import TrustedHostMiddleware

from ledger import limits
from ledger.errors import InvalidOption, LedgerError, message
from ledger.store.store import Store
from ledger.web import dashboard, json_api, replies, verifying
from ledger.web.headers import BodyLimit, Headers
from ledger.web.sign_ins import SignIns
from ledger.web.watchdog import Watchdog


@dataclass(frozen=True)
class Address:
    """Where the server listens, and how it is secured. The fields are the options of `dp-ledger serve`."""

    host: str
    port: int
    allowed_host: Sequence[str] = ()
    tls_cert: str | None = None
    tls_key: str | None = None
    behind_tls_proxy: bool = False

    def __post_init__(self) -> None:
        """Refuse options that are unsafe or incomplete, such as listening beyond loopback without TLS."""
        if any("*" in name for name in self.allowed_host):
            raise InvalidOption("allowed_host", "must be a whole name, with no *.")
        if self.tls_key and not self.tls_cert:
            raise InvalidOption("tls_key", message("needs {tls_cert}."))
        if not self.is_loopback and not self.is_secure:
            raise InvalidOption(
                "host",
                message(
                    "is beyond loopback, so tokens need TLS. Give {tls_cert} and {tls_key}, or {behind_tls_proxy=True}."
                ),
            )
        if self.host in ("", "0.0.0.0", "::") and not self.allowed_host:
            raise InvalidOption("allowed_host", "is required on every interface: give the name that clients will use.")

    @property
    def is_loopback(self) -> bool:
        with suppress(ValueError):
            return ipaddress.ip_address(self.host).is_loopback
        return self.host == "localhost"

    @property
    def is_secure(self) -> bool:
        """True if clients connect over TLS, whether this server or a proxy provides it."""
        return bool(self.tls_cert) or self.behind_tls_proxy

    @property
    def names(self) -> list[str]:
        """The host names that the server answers to, as a Host header gives them."""
        return [_in_url(name) for name in ("localhost", "127.0.0.1", "::1", self.host, *self.allowed_host)]

    def url(self, port: int) -> str:
        """Return the URL at which people reach the server, given the port that it really listens on.

        It uses the first allowed host name, if there is one. Behind a TLS proxy, that name is given with no port.
        """
        name = _in_url(next(iter(self.allowed_host), self.host))
        if self.behind_tls_proxy and self.allowed_host:
            return f"https://{name}"
        return f"{'https' if self.tls_cert else 'http'}://{name}:{port}"


def _in_url(name: str) -> str:
    """Return a host as a URL spells it: an IPv6 address goes in square brackets."""
    return f"[{name.strip('[]')}]" if ":" in name else name


def application(store: Store, sign_ins: SignIns, host_names: list[str]) -> FastAPI:
    """Return the FastAPI application, with all its routes and middleware. It answers only to `host_names`."""
    # FastAPI's own route for the description would need no token, and its pages load scripts from other hosts.
    app = FastAPI(title="dp-ledger", version=version("dp-ledger"), openapi_url=None, redirect_slashes=False)
    app.include_router(json_api.routes(store, sign_ins))
    app.include_router(json_api.open_routes(store))
    app.include_router(dashboard.routes(store, sign_ins), include_in_schema=False)
    app.include_router(verifying.routes(store, sign_ins), include_in_schema=False)
    app.include_router(dashboard.open_routes(sign_ins), include_in_schema=False)

    @app.get("/openapi.json", dependencies=[Depends(sign_ins.caller)], include_in_schema=False)
    def description() -> Response:
        return replies.as_json(app.openapi())

    def refuse(request: Request, error: Exception) -> Response:
        return replies.failure(request, error)

    for kind in (LedgerError, HTTPException):
        app.add_exception_handler(kind, refuse)
    app.add_middleware(BodyLimit)
    app.add_middleware(Watchdog, store=store)
    # Another site's name can be pointed at this address, and its scripts would then pass for ours.
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=host_names, www_redirect=False)
    app.add_middleware(Headers)
    return app


def serve(store: Store, address: Address, announce: Callable[[list[str]], None]) -> None:
    """Listen on the address, and serve the ledger until the process is interrupted.

    Once the port is open, `announce` is called with lines to print: the server's URL and a one-time sign-in link.
    """
    try:
        family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
        listener = socket.create_server((address.host, address.port), family=family, backlog=1024)
    except OSError as error:
        raise LedgerError(
            message("Cannot listen on {}, port {}: {}. Try another {port}.", address.host, address.port, error.strerror)
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    port = listener.getsockname()[1]
    store.database.wait_at_most(limits.SERVER_LOCK_SECONDS)
    sign_ins = SignIns(store, port, secure=address.is_secure)
    config = uvicorn.Config(
        application(store, sign_ins, address.names),
        ssl_certfile=address.tls_cert,
        ssl_keyfile=address.tls_key,
        access_log=False,  # An access log would hold the sign-in link.
        log_level="warning",
        server_header=False,
        proxy_headers=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=5,
    )
    with listener, suppress(KeyboardInterrupt):
        try:
            config.load()
        except OSError:
            raise LedgerError(
                message("{tls_cert} and {tls_key} are not a certificate and its key, in PEM form.")
            ) from None
        url = address.url(port)
        announce(
            [
                f"Serving {store.name} at {url}. Ctrl-C stops it.",
                "To look, sign in once with this link:",
                f"{url}/sign-in?code={sign_ins.code}",
            ]
        )
        uvicorn.Server(config).run([listener])
