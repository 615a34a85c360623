"""The privacy officer's guide runs against a real PostgreSQL server, and prints what it shows."""

import os
import sys
from pathlib import Path

import pytest

from tests.support.manual import DOCS, run_examples
from tests.support.servers import PostgreSQL


@pytest.mark.slow
@pytest.mark.skipif(not PostgreSQL.programs(), reason="PostgreSQL is not installed")
def test_the_guide_runs_and_prints_what_it_shows(monkeypatch):
    # A setting such as PGHOSTADDR or PGSERVICE would override PGHOST, and send the commands to another server.
    for name in [name for name in os.environ if name.startswith(("PG", "PSQL"))]:
        monkeypatch.delenv(name)
    path = os.pathsep.join([str(Path(sys.executable).parent), str(PostgreSQL.programs()), os.environ["PATH"]])

    # The guide creates roles, which would affect every test on the shared server.
    with PostgreSQL("fsync=off") as server:
        # This login has only the privileges that the guide asks for. It is not a superuser.
        server.execute("postgres", f"CREATE ROLE keeper LOGIN CREATEDB CREATEROLE PASSWORD '{server.PASSWORD}'")
        run_examples(
            DOCS / "guides/privacy-officer.md",
            PATH=path,
            PGHOST="127.0.0.1",
            PGPORT=str(server.port),
            PGUSER="keeper",
            PGPASSWORD=server.PASSWORD,
        )
        writers = server.execute("restored", "SELECT recorded_by FROM entries ORDER BY id")

    assert [login for (login,) in writers] == ["officer", *["analyst"] * 3, *["officer"] * 3, "analyst"]
