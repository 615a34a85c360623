"""The dashboard's pages and searches on each database, whose SQL differs."""

import html
import re

import pytest

from ledger import Ledger
from tests.support import servers
from tests.support.requests import BY_EMPLOYEE, SALARIES
from tests.support.several_columns import DATA, TABLE
from tests.support.web_server import Server


def found(client, **query):
    return [int(id) for id in re.findall(r'aria-label="Entry (\d+)"', client.get("/entries", params=query).text)]


def test_every_page_and_the_one_search_box_work(ledger):
    ledger.record(roster="staff", epsilon=1, mean=67_741, unit="USD", released_at="2024-05-01", purpose="Café 100%")
    table = ledger.release(DATA, **TABLE | {"roster": "site\x1b[2J"})
    ledger.release(SALARIES, **BY_EMPLOYEE, by_public="site")
    ledger.withdraw(ledger.release(SALARIES, **BY_EMPLOYEE, corrects=3, reason="wrong").id, "wrong again")
    ledger.budget("staff", 2, per="year")
    with Server() as server, server.client(follow_redirects=True) as client:
        for _ in range(2):  # A browser that is signed in may open the link again.
            assert 'who is on "staff"' in html.unescape(client.get(server.link).text)
        for text in ("$67,740", "67,740 USD", "USD 67740", "67 740", "CAFÉ 100%"):
            assert found(client, search=text) == [1], text
        assert (
            found(client, search=f"{table.columns[0].groups[2].mean:.9f} EUR") == found(client, search="hourly") == [2]
        )
        assert found(client, search=f"`{table.receipt}`") == found(client, search=table.receipt.hash) == [2]
        assert found(client, search="lyon", kind="release") == [3] and found(client, until="2024") == [1]
        assert found(client, roster="STAFF", cursor=4) == [3, 1] and found(client, search="_") == []
        assert "was withdrawn in turn, so no figure stands" in client.get("/entries/3").text
        for path in (
            "/roster?roster=staff&since=2024",
            "/entries/2",
            "/entries.csv",
            "/report.html",
            "/statement.html",
        ):
            assert client.get(path).status_code == 200, path
        assert client.get("/api/entries/2").json()["columns"] == table.to_json()["columns"]
        assert "site\\\\x1b" in (metrics := client.get("/metrics").text) and "\x1b" not in metrics


@pytest.mark.slow
def test_the_server_outlives_an_outage_of_postgresql(postgresql, monkeypatch):
    with servers.PostgreSQL() as database:
        monkeypatch.setenv("DP_LEDGER", database.new_database())
        with Ledger.create() as ledger:
            ledger.record(roster="staff", epsilon=1)
        with Server() as server, server.client(follow_redirects=True) as client:
            assert client.get(server.link).status_code == 200
            database.kill()
            down = client.get("/entries")
            assert down.status_code == 503 and database.PASSWORD not in down.text
            database.start()
            assert found(client) == [1] and database.PASSWORD not in server.stop()
