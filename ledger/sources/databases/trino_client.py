"""Connects to Trino: by TLS whenever a secret is sent, and with the retries that its protocol asks for."""

import functools
import json
from typing import Any

import requests
import sqlalchemy as sa

from ledger import limits
from ledger.errors import Refusal
from ledger.values import urls

_SECRET_SETTINGS = {"access_token", "cert", "externalAuthentication", "extra_credential", "http_headers"}
# The client pauses for 0.2 s after the first failure, and twice as long after each further one.
_ATTEMPTS = 6


class Failure(Exception):
    """A failed request, with its cause in our own words. Trino's client does not retry it."""


class _Transport(requests.adapters.HTTPAdapter):
    """An HTTP adapter that can insist on TLS, and that raises `Failure` where a retry would not help.

    `may_be_challenged` lets a 401 or 403 response through, since a sign-in through the browser starts with one.
    """

    def __init__(self, *, tls_only: bool, may_be_challenged: bool) -> None:
        super().__init__()
        self._tls_only, self._may_be_challenged = tls_only, may_be_challenged

    def send(self, request: requests.PreparedRequest, *arguments: Any, **options: Any) -> requests.Response:
        # The server names the address of each next page. Behind a misconfigured proxy, that address has no TLS.
        if self._tls_only and not str(request.url).startswith("https://"):
            raise Failure(
                "the server asked to go on without TLS. Behind a proxy, it needs http-server.process-forwarded"
            )
        try:
            response = super().send(request, *arguments, **options)
        except requests.exceptions.SSLError:
            raise Failure(f'{urls.TLS_FAILED}, and verify="FILE" in the URL') from None
        except requests.exceptions.Timeout:
            raise Failure("the server did not answer in time") from None
        if response.status_code in (401, 403) and not self._may_be_challenged:
            raise Failure("the server refused the login")
        return response


def engine(url: sa.URL) -> sa.Engine:
    """Return an SQLAlchemy engine for a Trino URL, with timeouts and retries.

    Unless the URL gives `http_scheme`, it uses HTTPS if the URL has a secret, port 443 or a `verify` setting. A URL
    that would send a secret over plain HTTP is refused.
    """
    has_secret = bool(url.password or url.query.keys() & _SECRET_SETTINGS)
    wants_tls = has_secret or url.port == 443 or "verify" in url.query
    scheme = url.query.get("http_scheme", "https" if wants_tls else "http")
    if scheme not in ("http", "https") or (has_secret and scheme == "http"):
        raise Refusal("A Trino URL's http_scheme must be https, or http if it holds no password or other secret.")
    session = requests.Session()
    try:
        session.verify = json.loads(str(url.query.get("verify", "true")))
    except ValueError:
        raise Refusal(
            'A Trino URL\'s verify must be true, false, or a path in double quotes: verify="ca.pem".'
        ) from None
    if session.verify is not True:  # Or REQUESTS_CA_BUNDLE would overrule the URL.
        session.request = functools.partial(session.request, verify=session.verify)  # type: ignore[method-assign]
    # A sign-in through the browser starts with a 401.
    transport = _Transport(tls_only=scheme == "https", may_be_challenged="externalAuthentication" in url.query)
    session.mount("http://", transport)
    session.mount("https://", transport)
    options = {
        "http_scheme": scheme,
        "http_session": session,
        "max_attempts": _ATTEMPTS,
        "request_timeout": (limits.CONNECT_SECONDS, 3 * limits.CONNECT_SECONDS),
    }
    return sa.create_engine(url.set(username=url.username or "dp-ledger"), connect_args=options, hide_parameters=True)
