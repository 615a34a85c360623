"""What only a ledger on a server has to survive. The other ledger tests run on both databases."""

import socket
import subprocess
import sys
import threading
from contextlib import suppress

import pytest

from ledger import Ledger, LedgerError, Unavailable
from tests.support import servers
from tests.support.databases import sql
from tests.support.ledgers import store_of
from tests.support.requests import CHECKED_SALARIES, REQUEST, flags


def test_commits_are_synchronous_whatever_the_server_s_default(postgresql):
    url = postgresql.new_database()
    assert sql(url, "SHOW synchronous_commit") == [("off",)]
    with Ledger.create(url) as ledger, store_of(ledger).write() as log:
        assert log.connection.exec_driver_sql("SHOW synchronous_commit").scalar() == "on"


def cut_at_commit(listener, port, deliver):
    """Relay one connection, and drop it at the COMMIT that follows an INSERT: before the server gets it, or after."""
    with listener.accept()[0] as client, socket.create_connection(("127.0.0.1", port)) as server:
        cutting = threading.Event()

        def answers():
            with suppress(OSError):
                while (block := server.recv(65536)) and not cutting.is_set():
                    client.sendall(block)

        relay = threading.Thread(target=answers)
        relay.start()
        inserted = False
        while block := client.recv(65536):
            inserted |= b"INSERT" in block
            if inserted and b"COMMIT" in block:
                cutting.set()
                server.sendall(block) if deliver else server.shutdown(socket.SHUT_RDWR)
                break
            server.sendall(block)
        relay.join(30)


@pytest.mark.parametrize("committed", [True, False])
def test_a_connection_lost_around_the_commit_shows_no_answer_and_a_retry_settles_it(postgresql, cli, committed):
    url = postgresql.new_database()
    Ledger.create(url).close()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        proxy = threading.Thread(target=cut_at_commit, args=(listener, postgresql.port, committed))
        proxy.start()
        through = url.replace(str(postgresql.port), str(listener.getsockname()[1]))
        lost = cli("--ledger", through, "release", *CHECKED_SALARIES, *flags(key="k"))
        proxy.join()
    assert (lost.code, lost.out) == (1, "") and "--key" in lost.err
    retry = cli("--ledger", url, "release", *CHECKED_SALARIES, *flags(key="k"), "--json").json
    assert (retry["id"], retry["replayed"]) == (1, committed)


WRITER = """
import sys, time
from ledger import Ledger
from ledger import Unavailable
ledger, deadline = Ledger(sys.argv[1]), time.monotonic() + 200
print("ready", flush=True)
sys.stdin.readline()
for number in range(25):
    while time.monotonic() < deadline:
        try:
            options = dict(bounds=(0, 9), epsilon=1, group_size=2, roster="staff", source_label="pay")
            entry = ledger.release([1, 2], key=f"{sys.argv[2]}-{number}", **options)
        except Unavailable:
            time.sleep(0.3)
        else:
            print(entry.receipt, entry.mean, flush=True)
            break
"""


@pytest.mark.slow
def test_a_server_killed_under_twenty_writers_loses_nothing_that_was_shown(postgresql):
    with servers.PostgreSQL("synchronous_commit=off", "wal_writer_delay=10s") as server:
        url = server.new_database()
        Ledger.create(url).close()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        writers = [subprocess.Popen([sys.executable, "-c", WRITER, url, str(n)], **pipes) for n in range(20)]
        assert all(writer.stdout.readline() == "ready\n" for writer in writers)
        for writer in writers:
            writer.stdin.close()
        servers.wait_for(lambda: sql(url, "SELECT count(*) FROM entries")[0][0] > 60, 60, "the writers")
        server.kill()
        assert any(writer.poll() is None for writer in writers)
        server.start()
        shown = [tuple(line.split()) for writer in writers for line in writer.stdout]
        assert [writer.wait() for writer in writers] == [0] * 20
        with Ledger(url) as ledger:
            assert sorted(shown) == sorted((entry.receipt, repr(entry.mean)) for entry in ledger.entries())
            assert ledger.verify().entries == 500


def test_a_server_that_prints_short_floats_does_not_make_a_ledger_look_tampered(postgresql):
    url = postgresql.new_database()
    sql(url, f"ALTER DATABASE {url.rpartition('/')[2]} SET extra_float_digits = 0")
    with Ledger.create(url) as ledger:
        receipt = ledger.record(epsilon=3, roster="staff", bounds=(0, 1), mean=0.1 + 0.2).receipt
        assert ledger.verify(receipt).ok
        ledger.backup("copy.db").close()


@pytest.mark.skipif(not servers.PgBouncer.program(), reason="PgBouncer is not installed")
def test_a_ledger_and_a_source_work_behind_a_pooler_in_transaction_mode(postgresql):
    direct = postgresql.new_database()
    sql(direct, "CREATE TABLE pay AS SELECT 5 AS salary")
    with servers.PgBouncer(postgresql) as pooler:
        url = pooler.url(direct)
        with Ledger.create(url) as first, Ledger(url) as second:
            for number in range(10):
                for ledger in (first, second):
                    ledger.release(url, **REQUEST, table="pay", key=str(number))
            assert first.verify().entries == second.report().total_epsilon == 10


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_a_ledger_works_in_a_database_that_is_not_utf8(postgresql, encoding):
    with Ledger.create(postgresql.new_database(encoding)) as ledger:
        receipt = ledger.record(epsilon=1, roster="Équipe", purpose="給与").receipt
        assert ledger.verify(receipt).ok and ledger.report("ÉQUIPE").total_epsilon == 1
        if encoding == "LATIN1":
            with pytest.raises(Unavailable, match="encoding lacks a character"):
                ledger.record(epsilon=1, roster="給与")


@pytest.mark.parametrize("encoding", ["UTF8", "LATIN1", "SQL_ASCII"])
def test_names_and_purposes_come_back_whole_in_any_encoding(postgresql, encoding):
    odd = '東京 😀 \\u0041 \\\\u "é"'
    with Ledger.create(postgresql.new_database(encoding)) as ledger:
        data = {odd: ["a"], "salary": [1], "Ж": [2]}
        ledger.release(data, **REQUEST | {"column": ["salary", "Ж"]}, by_public=odd, purpose=odd)
        report = ledger.report()
        assert (report.purposes[0].purpose, report.rosters[0].public_labels) == (odd, [odd])
        with pytest.raises(LedgerError, match="Entry 1 protected"):
            ledger.release(data, **REQUEST, by_public="ж")


@pytest.mark.parametrize(("encoding", "shown"), [("UTF8", "Ж"), ("LATIN1", r"\u0416"), ("SQL_ASCII", r"\u0416")])
def test_the_views_can_be_read_in_any_encoding(postgresql, encoding, shown):
    with Ledger.create(url := postgresql.new_database(encoding)) as ledger:
        data = {"team": ["Ж"], "salary": [1], "age": [2]}
        ledger.release(data, **REQUEST | {"column": ["salary", "age"]}, by_public="team", purpose="Ж")
        assert ledger.verify().ok
    for view, count in {"releases": 1, "release_columns": 2, "release_groups": 2}.items():
        assert sql(url + "?client_encoding=utf8", f"SELECT purpose FROM {view}") == [(shown,)] * count
