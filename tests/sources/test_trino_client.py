"""Trino behind a proxy that adds TLS, and sometimes fails."""

import http.client
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ledger import Refusal
from tests.support.files import make_certificate
from tests.support.sums import sums

NATIONS = {"table": "tiny.nation", "column": "nationkey"}
TRUSTING = '?verify="cert.pem"'


@contextmanager
def proxy(trino, *, tls, failures=(), next_scheme=None):
    """Gives its address, and the Authorization header of each request. It answers with `failures` first, in turn."""
    logins, failures = [], list(failures)

    class Relay(BaseHTTPRequestHandler):
        def do_GET(self):
            logins.append(self.headers["Authorization"])
            body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            status, answer = failures.pop(0) if failures else 200, b""
            if status == 200:
                kept = {name: value for name, value in self.headers.items() if name.startswith(("X-Trino", "Host"))}
                upstream = http.client.HTTPConnection("127.0.0.1", trino.port)
                upstream.request(self.command, self.path, body or None, kept)
                scheme = next_scheme or ("https" if tls else "http")
                answer = upstream.getresponse().read().replace(b"http://", f"{scheme}://".encode())
                upstream.close()
            self.send_response(status)
            self.send_header("Retry-After", "0")
            self.send_header("Content-Length", len(answer))
            self.end_headers()
            self.wfile.write(answer)

        do_POST = do_GET

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        make_certificate()
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain("cert.pem", "key.pem")
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"127.0.0.1:{server.server_port}/tpch", logins
        finally:
            server.shutdown()


@pytest.mark.parametrize("login", ["me:hunter2", "me"])
def test_tls_works_on_any_port(trino, login):
    with proxy(trino, tls=True) as (address, logins):
        assert sums(f"trino://{login}@{address}{TRUSTING}&http_scheme=https", **NATIONS) == sums(list(range(25)))
    assert all(logins) == (login != "me")


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("trino://me:hunter2@{}", "TLS failed"),
        ("trino://me@{}?access_token=hunter2", "TLS failed"),
        ("trino://me:hunter2@{}?allow_insecure_auth=true", "TLS failed"),
        ("trino://me:hunter2@{}?http_scheme=http", "must be https"),
    ],
)
def test_no_secret_is_sent_to_a_server_without_tls(trino, url, message):
    with proxy(trino, tls=False) as (address, logins), pytest.raises(Refusal, match=message):
        sums(url.format(address), **NATIONS)
    assert logins == []


@pytest.mark.parametrize(
    ("options", "query", "message"),
    [
        ({}, "", "TLS failed"),
        ({"next_scheme": "http"}, TRUSTING, "without TLS"),
        ({"failures": [401] * 9}, TRUSTING, "refused the login"),
    ],
)
def test_each_failure_is_told_as_what_it_is(trino, options, query, message):
    with proxy(trino, tls=True, **options) as (address, _), pytest.raises(Refusal, match=message):
        sums(f"trino://me:hunter2@{address}{query}", **NATIONS)


def test_the_statuses_that_the_protocol_names_are_retried(trino):
    with proxy(trino, tls=False, failures=[503, 429, 200, 502, 504]) as (address, _):
        assert sums(f"trino://me@{address}", **NATIONS) == sums(list(range(25)))
