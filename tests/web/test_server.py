import csv
import io
import shutil
import signal
import socket
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from ledger.errors import InvalidOption
from ledger.store import tokens
from ledger.web.server import Address
from tests.support.commands import finish, start
from tests.support.files import make_certificate
from tests.support.ledgers import store_of
from tests.support.requests import CHECKED_SALARIES, flags
from tests.support.servers import free_port, wait_for
from tests.support.web_server import Server

RECORD = {"roster": "staff", "epsilon": "0.1"}
GUARDED = ["/", "/roster?roster=staff", "/entries/1", "/verify", "/entries.csv", "/report.html", "/metrics"]
GUARDED += ["/api/entries", "/api/entries/1", "/api/report", "/api/verify", "/openapi.json"]


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def location(location):
    """Each of these tests starts a server process, so the quick run leaves out PostgreSQL."""
    return location


@pytest.fixture
def server(ledger):
    with Server() as running:
        yield running


@pytest.fixture
def analyst(server, ledger):
    with server.client(tokens.create(store_of(ledger), "pipeline", "analyst")) as client:
        yield client


def test_a_post_is_recorded_exactly_under_the_token_s_name(analyst, ledger, cli):
    body = '{"roster": "staff", "epsilon": 0.1000000000000000000001, "bounds": [-10, 10], "group_size": 4, "mean": 2.5}'
    reply = analyst.post("/api/records", content=body)
    assert (reply.status_code, reply.json()["recorded_by"], reply.json()["sensitivity"]) == (201, "pipeline", "20")
    assert ledger.entry(1).epsilon == Decimal("0.1000000000000000000001")
    assert analyst.get("/api/entries/1").json() == cli("audit", "show", 1, "--json").json
    assert analyst.get("/api/report?roster=STAFF").json() == cli("report", "--json").json
    assert analyst.get("/api/verify", params={"receipt": reply.json()["receipt"]}).json()["vouched_through"] == 1


def test_a_key_replays_and_a_conflict_is_409(analyst, ledger):
    first = analyst.post("/api/records", json=RECORD, headers={"Idempotency-Key": "k"}).json()
    again = analyst.post("/api/records", json=RECORD | {"key": "k", "epsilon": 0.1})
    assert (again.status_code, again.json()["replayed"], again.json()["receipt"]) == (200, True, first["receipt"])
    assert analyst.post("/api/records", json=RECORD | {"key": "k", "epsilon": 1}).status_code == 409
    assert analyst.post("/api/records", json=RECORD | {"key": "k"}, headers={"Idempotency-Key": "j"}).status_code == 422
    assert len(ledger.entries()) == 1


def test_another_token_s_key_is_a_conflict_and_not_a_replay(server, analyst, ledger):
    assert analyst.post("/api/records", json=RECORD | {"key": "k"}).status_code == 201
    with server.client(tokens.create(store_of(ledger), "other", "analyst")) as other:
        assert other.post("/api/records", json=RECORD | {"key": "k"}).status_code == 409


def test_a_key_beyond_ascii_is_one_key_in_the_header_and_the_body(analyst, ledger):
    def post(encoding):
        return analyst.post("/api/records", json=RECORD, headers={"Idempotency-Key": "août".encode(encoding)})

    assert post("utf-8").json()["key"] == "août" and post("latin-1").status_code == 422
    assert analyst.post("/api/records", json=RECORD | {"key": "août"}).json()["replayed"]


def test_bad_input_names_its_field_and_records_nothing(analyst, ledger):
    bad = {
        "epsilon": [0, "nan", True, None, [1], "1e999999999"],
        "roster": [5, " ", "a\0", "x" * 201],
        "unit": ["florps"],
    }
    bad |= {"bounds": [[1], "ab", [2, 1]], "released_at": ["soon"], "recorded_by": ["root"], "group_size": [1.5]}
    cases = [(field, {"json": RECORD | {field: value}}) for field, values in bad.items() for value in values]
    cases += [
        ("body", {"content": text})
        for text in ("", "[]", "{", "[" * 30_000, b"\xff", '{"epsilon": 1e' + "9" * 30 + "}")
    ]
    cases += [("epsilon", {"content": '{"roster": "a", "epsilon": 9, "epsilon": 1}'})]
    cases += [("roster", {"content": '{"roster": "\\ud800", "epsilon": 1}'})]
    for field, request in cases:
        reply = analyst.post("/api/records", **request)
        assert (reply.status_code, reply.json()["field"]) == (422, field)
    for field, query in {"limit": "limit=1001", "cursor": "cursor=x", "kind": "kind=x", "rostr": "rostr=a"}.items():
        assert analyst.get(f"/api/entries?{query}").json()["field"] == field
    for body in (iter([b" " * 40_000] * 2), b" " * 80_000):
        too_large = analyst.post("/api/records", content=body)
        assert too_large.status_code == 413 and too_large.json()["error"]
    assert [analyst.get(path).status_code for path in ("/api/entries/9", "/api/report?roster=x", "/nope")] == [404] * 3
    assert analyst.get(f"/api/entries/{10**30}").status_code == 422 and ledger.entries() == []


def test_entries_are_paged_by_cursor(analyst, ledger):
    for number in range(9):
        ledger.record(epsilon=1, roster="staff", analyst=f"team-{number % 2}")
    for filters, expected in (({}, [[1, 2, 3], [4, 5, 6], [7, 8, 9]]), ({"analyst": "team-0"}, [[1, 3, 5], [7, 9]])):
        pages, cursor = [], ""
        while cursor is not None:
            page = analyst.get("/api/entries", params=filters | {"limit": 3, "cursor": cursor}).json()
            pages.append([entry["id"] for entry in page["entries"]])
            cursor = page["next_cursor"]
        assert pages == expected
    assert len(list(csv.DictReader(io.StringIO(analyst.get("/entries.csv?analyst=team-1").text)))) == 4


def test_everything_but_health_and_sign_in_needs_a_live_token(server, ledger, cli):
    ledger.record(epsilon=1, roster="staff")
    secret = cli("token", "create", "officer", "--role", "auditor", "--json").json["token"]
    with server.client() as nobody, server.client(secret) as auditor, server.client() as browser:
        assert [nobody.get(path).status_code for path in ("/healthz", "/sign-in")] == [200, 200]
        assert nobody.post("/api/records", json=RECORD).status_code == 401
        assert browser.post("/sign-in", data={"token": "wrong"}).status_code == 401
        cookie = browser.post("/sign-in", data={"token": secret}).headers["set-cookie"]
        assert "HttpOnly" in cookie and "SameSite" in cookie and secret not in cookie
        for client, status in ((nobody, 401), (auditor, 200), (browser, 200)):
            assert [client.get(path).status_code for path in GUARDED] == [status] * len(GUARDED)
        assert [client.post("/api/records", json=RECORD).status_code for client in (auditor, browser)] == [403, 403]
        assert cli("token", "create", "Officer", "--role", "analyst").code == 1
        assert cli("token", "revoke", "officer").code == 0
        assert [client.get("/").status_code for client in (auditor, browser)] == [401, 401]
    stored = Path(ledger.location).read_bytes().decode("latin-1") if Path(ledger.location).exists() else ""
    assert secret not in stored + cli("token", "list", "--json").out + server.stop()


def test_the_sign_in_link_works_once_and_stays_out_of_the_log(server):
    with server.client(follow_redirects=True) as first, server.client() as second:
        assert second.get("/sign-in?code=é").status_code == 401
        assert "Nothing has been released" in first.get(server.link).text
        assert second.get(server.link).status_code == 401
        first.post("/sign-out")
        assert first.get("/").status_code == 401
    assert server.link.rpartition("=")[2] not in server.stop()


def test_only_a_visit_uses_up_the_sign_in_link(server):
    with server.client(follow_redirects=True) as scanner, server.client(follow_redirects=True) as person:
        replies = [scanner.head(server.link), scanner.options(server.link)]
        for header in ({"Sec-Purpose": "prefetch"}, {"X-Purpose": "preview"}, {"Sec-Fetch-Dest": "image"}):
            replies.append(scanner.get(server.link, headers=header))
        assert not any("set-cookie" in reply.headers for reply in replies) and scanner.get("/").status_code == 401
        assert "Nothing has been released" in person.get(server.link).text


def test_other_hosts_and_other_sites_are_turned_away(analyst):
    assert analyst.get("/healthz", headers={"Host": "other.example"}).status_code == 400
    assert analyst.post("/api/records", json=RECORD, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert analyst.get("/").headers["content-security-policy"].startswith("default-src 'none'")


def test_metrics_and_the_openapi_document(analyst, ledger):
    ledger.record(epsilon=0.3, roster='a "b"\n\\c')
    ledger.budget('a "b"\n\\c', 0.25)
    samples = [
        each for family in text_string_to_metric_families(analyst.get("/metrics").text) for each in family.samples
    ]
    assert {each.labels["roster"] for each in samples} == {'a "b"\n\\c'}
    expected = {"dp_ledger_epsilon_spent": 0.3, "dp_ledger_epsilon_budget": 0.25, "dp_ledger_over_budget": 1}
    assert {each.name: each.value for each in samples}.items() >= expected.items()
    document = analyst.get("/openapi.json").json()
    schema = document["paths"]["/api/records"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    assert schema["required"] == ["roster"] and len(document["paths"]) == 7
    listing = document["paths"]["/api/entries"]["get"]
    assert listing["security"] and {"roster", "cursor"} <= {each["name"] for each in listing["parameters"]}


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_beyond_loopback_it_needs_tls(file_ledger, cli):
    result = cli("serve", "--host", "0.0.0.0")
    assert result.code == 2 and "TLS" in result.err
    make_certificate()
    with Server("--tls-cert", "cert.pem", "--tls-key", "key.pem") as server:
        with server.client(verify=ssl.create_default_context(cafile="cert.pem")) as client:
            assert (
                server.url.startswith("https://127.0.0.1") and "Secure" in client.get(server.link).headers["set-cookie"]
            )
        assert "another --port" in cli("serve", "--port", server.url.rpartition(":")[2]).err
    # In its own process: uvicorn closes every logging handler as it starts, and one may hold pytest's stderr.
    assert "PEM" in finish(start("serve", "--port", 0, "--tls-cert", "key.pem")).err


@pytest.mark.slow
def test_clients_beside_the_command_line_survive_a_killed_server(ledger):
    port, secret, acknowledged = free_port(), tokens.create(store_of(ledger), "pipeline", "analyst"), []

    def post_all(number):
        with first.client(secret, verify=False) as client:
            for key in (f"{number}-{n}" for n in range(15)):
                for _ in range(300):
                    try:
                        acknowledged.append(
                            (key, client.post("/api/records", json=RECORD | {"key": key}).json()["receipt"])
                        )
                        break
                    except httpx.TransportError:
                        time.sleep(0.2)

    with Server(port=port) as first, ThreadPoolExecutor(32) as pool:
        writers = [start("release", *CHECKED_SALARIES, *flags(key=f"cli-{n}"), "--json") for n in range(4)]
        posting = [pool.submit(post_all, number) for number in range(32)]
        wait_for(lambda: len(acknowledged) > 100, 120, "the first posts")
        first.stop()
        assert len(acknowledged) < 480
        with Server(port=port):
            for each in posting:
                each.result()
    acknowledged += [(answer["key"], answer["receipt"]) for answer in (finish(writer).json for writer in writers)]
    assert sorted(acknowledged) == sorted((entry.key, entry.receipt) for entry in ledger.entries())
    assert ledger.verify().entries == 484


def test_the_verify_page_checks_every_receipt(file_ledger):
    good, later = (file_ledger.record(epsilon=1, roster="staff").receipt for _ in range(2))
    with Server() as server, server.client(tokens.create(store_of(file_ledger), "officer", "auditor")) as client:
        assert "Not verified" in client.get("/verify", params={"receipt": [f"1:{'0' * 64}", good]}).text
        assert "2 receipts matched" in client.get("/verify", params={"receipt": [good, later]}).text


@pytest.mark.parametrize(
    ("typed", "name", "url"),
    [
        ("ledger.example.org:8443", "ledger.example.org", "https://ledger.example.org:8443"),
        ("Straße.example", "xn--strae-oqa.example", "https://xn--strae-oqa.example"),
        ("2001:db8::1", "[2001:db8::1]", "https://[2001:db8::1]"),
        ("[2001:db8::1]:8443", "[2001:db8::1]", "https://[2001:db8::1]:8443"),
    ],
)
def test_an_allowed_host_is_read_as_clients_send_it(typed, name, url):
    address = Address("127.0.0.1", 8000, [typed], behind_tls_proxy=True)
    assert (address.names[-1], address.url(8000)) == (name, url)


@pytest.mark.parametrize("typed", ["", "*.example", "https://a.example", "a.example:0", "a.example:x", "a,b", "ü..a"])
def test_an_allowed_host_that_no_client_could_send_is_refused(typed):
    with pytest.raises(InvalidOption, match="one whole name"):
        Address("127.0.0.1", 8000, [typed])


def test_a_piped_token_works_and_a_cut_upload_and_ctrl_c_log_nothing(file_ledger, cli):
    created = cli("token", "create", "pipeline", "--role", "analyst")
    [token] = created.out.splitlines()
    port = free_port()
    with Server("--allowed-host", "bücher.example:8443", port=port) as server:
        headers = {"Host": "xn--bcher-kva.example:8443", "Authorization": f"Bearer {token}"}
        for path in ("/verify", "/api/records", "/sign-in"):
            lines = [f"POST {path} HTTP/1.1", *map(": ".join, headers.items()), "Expect: 100-continue"]
            lines += ["Content-Type: multipart/form-data; boundary=b", "Content-Length: 900", "", ""]
            with socket.create_connection(("127.0.0.1", port)) as connection:
                connection.sendall("\r\n".join(lines).encode())
                assert b"100 Continue" in connection.recv(100)
                connection.sendall(b'--b\r\nContent-Disposition: form-data; name="files"; filename="a"\r\n\r\nhalf')
        assert httpx.get(f"http://127.0.0.1:{port}/api/entries", headers=headers, trust_env=False).status_code == 200
        server.process.send_signal(signal.SIGINT)
        assert finish(server.process) == (0, "", "")
