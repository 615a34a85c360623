"""The server behind `dp-ledger serve`: its address, its FastAPI application, and running it."""

import ipaddress
import os
import re
import signal
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from typing import NamedTuple

import idna
import uvicorn
from fastapi import Depends, FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect

from ledger import limits
from ledger.errors import InvalidOption, LedgerError, message
from ledger.store.store import Store
from ledger.web import dashboard, json_api, replies, verifying
from ledger.web.headers import BodyLimit, Headers
from ledger.web.sign_ins import SignIns
from ledger.web.watchdog import Watchdog

_NAME_AND_PORT = re.compile(r"(?P<name>\[[0-9a-fA-F:.]+\]|[^\s:/@?#*,\[\]]+)(?::(?P<port>[0-9]{1,5}))?")


class _AllowedHost(NamedTuple):
    """A name as a client sends it in the Host header, and the port that clients use, if the user gave one."""

    name: str
    port: int | None

    @classmethod
    def parse(cls, text: str) -> "_AllowedHost":
        """Return the name and port of an --allowed-host. A name that is not ASCII gets its xn-- form."""
        with suppress(ValueError):
            return cls(f"[{ipaddress.IPv6Address(text)}]", None)
        parts = _NAME_AND_PORT.fullmatch(text)
        if parts and 0 < int(parts["port"] or 1) <= 65535:
            name, port = parts["name"], int(parts["port"]) if parts["port"] else None
            with suppress(idna.IDNAError):
                return cls(name if name.isascii() else idna.encode(name, uts46=True).decode(), port)
        raise InvalidOption(
            "allowed_host", "must be one whole name, such as ledger.example.org or ledger.example.org:8443, with no *."
        )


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
        for text in self.allowed_host:
            _AllowedHost.parse(text)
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
        allowed = [_AllowedHost.parse(text).name for text in self.allowed_host]
        return ["localhost", "127.0.0.1", "[::1]", _in_url(self.host), *allowed]

    def url(self, port: int) -> str:
        """Return the URL at which people reach the server, given the port that it really listens on.

        It uses the first allowed host name, if there is one, and any port given with it. Behind a TLS proxy, the
        server's own port is left out.
        """
        scheme = "https" if self.tls_cert else "http"
        if not self.allowed_host:
            return f"{scheme}://{_in_url(self.host)}:{port}"
        host = _AllowedHost.parse(self.allowed_host[0])
        if self.behind_tls_proxy:
            return f"https://{host.name}:{host.port}" if host.port else f"https://{host.name}"
        return f"{scheme}://{host.name}:{host.port or port}"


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

    def refuse_cut_short(request: Request, _: Exception) -> Response:
        return replies.failure(request, HTTPException(400, "The request was cut short."))

    app.add_exception_handler(ClientDisconnect, refuse_cut_short)
    for kind in (LedgerError, HTTPException):
        app.add_exception_handler(kind, refuse)
    app.add_middleware(BodyLimit)
    app.add_middleware(Watchdog, store=store)
    # Another site's name can be pointed at this address, and its scripts would then pass for ours.
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=host_names, www_redirect=False)
    app.add_middleware(Headers)
    return app


def serve(store: Store, address: Address, announce: Callable[[list[str]], None]) -> None:
    """Listen on the address, and serve the ledger until Ctrl-C, which ends the process.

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
    with listener:
        try:
            config.load()
        except OSError:
            raise LedgerError(
                message("{tls_cert} and {tls_key} are not a certificate and its key, in PEM form.")
            ) from None
        # Uvicorn takes Ctrl-C first, lets requests finish, and then calls this handler. An ordinary exit would wait for
        # ever for a thread that is stuck on a frozen database. Every entry that was answered is already on disk.
        signal.signal(signal.SIGINT, lambda *_: os._exit(0))
        url = address.url(port)
        announce(
            [
                f"Serving {store.name} at {url}. Ctrl-C stops it.",
                "To look, sign in once with this link:",
                f"{url}/sign-in?code={sign_ins.code}",
            ]
        )
        uvicorn.Server(config).run([listener])
