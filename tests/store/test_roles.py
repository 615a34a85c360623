"""Who may write what on PostgreSQL, and whose name an entry carries, with the roles in config/grants.sql."""

import json

import psycopg
import pytest

from ledger import Ledger, Unavailable
from ledger.model.formats import canonical, digest
from ledger.store import schema, tokens
from tests.support import servers
from tests.support.databases import sql
from tests.support.files import ROOT
from tests.support.jobs import configure, deliver, payroll
from tests.support.ledgers import store_of
from tests.support.requests import REQUEST
from tests.support.web_server import Server

GRANTS = (ROOT / "config/grants.sql").read_text()
LOGINS = {"Ana": "ledger_analyst", "aud": "ledger_auditor", "olga": "ledger_officer", "srv": "ledger_server"}


@pytest.fixture
def url_of(postgresql):
    """Gives each login's URL for one ledger. Its owner, "keeper", is no superuser, and its schema is not "public"."""
    url = postgresql.new_database()
    database, password = url.rpartition("/")[2], f"LOGIN PASSWORD '{postgresql.PASSWORD}'"
    sql(url, f'CREATE ROLE keeper {password}; CREATE SCHEMA "Our books" AUTHORIZATION keeper')
    sql(url, f'GRANT USAGE ON SCHEMA "Our books" TO PUBLIC; ALTER DATABASE {database} SET search_path = "Our books"')
    Ledger.create(postgresql.url(database, "keeper")).close()
    sql(url, GRANTS + "".join(f'CREATE ROLE "{name}" {password} IN ROLE {role};' for name, role in LOGINS.items()))
    yield lambda login: postgresql.url(database, login)
    postgresql.drop_new_databases()
    roles = ", ".join(f'"{role}"' for role in ["keeper", *LOGINS, *LOGINS.values()])
    postgresql.execute("postgres", f"DROP ROLE IF EXISTS {roles}")


def append_by_sql(url, changes, columns=None, first="SELECT 1"):
    """Append a chained copy of entry 1, with `changes` in its text and `columns` in its row. `first` runs first."""
    with Ledger(url) as ledger:
        content, head = json.loads(next(iter(ledger.export()))), ledger.receipt
    del content["receipt"]
    content |= {"id": head.id + 1, "previous_hash": head.hash, **changes}
    text = canonical(content)
    row = dict(zip(schema.COLUMNS, schema.row_of(content, digest(text), text), strict=True)) | (columns or {})
    with psycopg.connect(url) as connection:
        connection.execute(first)
        marks = ", ".join(["%s"] * len(row))
        connection.execute(f'INSERT INTO "Our books".entries ({", ".join(row)}) VALUES ({marks})', [*row.values()])


def test_an_entry_names_the_database_login_and_is_found_by_it(url_of, cli):
    with Ledger(url_of("Ana")) as ana, Ledger(url_of("olga")) as olga, Ledger(url_of("aud")) as auditor:
        plain, disguised = ana.release([1], **REQUEST), olga.release([1], **REQUEST, analyst="bob")
        assert (plain.recorded_by, plain.analyst) == ("Ana", store_of(ana).login)
        assert (disguised.recorded_by, disguised.analyst) == ("olga", "bob")
        assert ana.release([1], **REQUEST, dry_run=True).recorded_by == "Ana"
        for name, ids in {"ANA": [1], "olga": [2], "bob": [2], "aud": []}.items():
            assert [entry.id for entry in auditor.entries(analyst=name)] == ids
        assert auditor.verify(disguised.receipt).ok
    Ledger.upgrade(url_of("keeper"))
    assert sql(url_of("aud"), "SELECT recorded_by FROM entries ORDER BY id") == [("Ana",), ("olga",)]
    assert cli("--ledger", url_of("aud"), "report", "--check", "--warn-at", 80).code == 0
    assert cli("--ledger", url_of("aud"), "copy", "copy.db").code == 0
    with Ledger("copy.db") as copy:
        assert [entry.id for entry in copy.entries(analyst="ana")] == [1]


def test_an_owner_who_cannot_create_roles_can_grant_to_those_that_exist(url_of):
    sql(url_of("keeper"), "REVOKE INSERT ON entries FROM ledger_analyst")
    sql(url_of("keeper"), GRANTS)
    with Ledger(url_of("Ana")) as analyst:
        assert analyst.record(epsilon=1, roster="staff").recorded_by == "Ana"


def test_a_copy_by_the_owner_keeps_other_writers_and_their_budgets(url_of, file_ledger, cli):
    budget = file_ledger.budget("staff", 1)
    assert cli("copy", url_of("keeper")).code == 0
    with Ledger(url_of("aud")) as copy:
        assert copy.verify(budget.receipt).ok and copy.entry(1).recorded_by == budget.recorded_by != "keeper"


def test_an_analyst_may_accept_a_held_period_and_an_auditor_may_not(url_of, cli, monkeypatch):
    configure(pay={"end": "2020-02", "epsilon": 1_000})
    deliver("2020-01", text=payroll(50, 4_200))
    deliver("2020-02", text=payroll(50, 42))
    accept = ("batch", "run", "jobs.toml", "--period", "2020-02", "--accept-figures")
    monkeypatch.setenv("DP_LEDGER", url_of("Ana"))
    assert "2020-02: held" in cli("batch", "run", "jobs.toml", "--backfill").err
    monkeypatch.setenv("DP_LEDGER", url_of("aud"))
    assert cli(*accept).code == 1
    monkeypatch.setenv("DP_LEDGER", url_of("Ana"))
    assert cli(*accept).code == 0
    with Ledger() as ana:
        assert (ana.entry(3).accepts, ana.entry(3).recorded_by) == (2, "Ana")
        assert ana.release([1], **REQUEST, dry_run=True).recorded_by == "Ana"


def test_only_an_officer_or_the_owner_changes_budgets_voids_and_declarations(url_of):
    with Ledger(url_of("Ana")) as ana, Ledger(url_of("olga")) as olga, Ledger(url_of("keeper")) as keeper:
        ana.record(epsilon=1, roster="staff")
        ana.record(epsilon=1, roster="lyon")
        ana.withdraw(ana.release([1], **REQUEST).id, "wrong")
        for change in (
            lambda ledger: ledger.budget("staff", 9),
            lambda ledger: ledger.void(1, "a slip"),
            lambda ledger: ledger.nest("lyon", within="staff"),
        ):
            with pytest.raises(Unavailable, match="lacks membership of ledger_officer"):
                change(ana)
            assert change(olga).recorded_by == "olga"
        assert keeper.budget("staff", 8).recorded_by == "keeper"
        with pytest.raises(psycopg.errors.InsufficientPrivilege, match="ledger_officer"):
            append_by_sql(url_of("Ana"), {"recorded_by": "Ana"}, columns={"voids": 2})
        sql(url_of("owner"), "DROP ROLE ledger_officer")
        assert ana.budget("staff", 7).recorded_by == "Ana" and ana.verify().ok


def test_plain_sql_cannot_write_under_another_name_unseen(url_of):
    url = url_of("Ana")
    with Ledger(url) as ledger:
        ledger.record(epsilon=1, roster="staff")
        for first in ("SELECT 1", "CREATE TEMP TABLE tokens (hash text)", "SET ROLE ledger_analyst"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege, match="must be the login"):
                append_by_sql(url, {"recorded_by": "olga"}, first=first)
        with pytest.raises(psycopg.Error, match="append-only"):
            append_by_sql(url, {}, columns={"recorded_by": None})
        false_head = "CREATE TEMP TABLE entries AS SELECT 8::bigint AS id, 'x' AS hash"
        with pytest.raises(psycopg.Error, match="append-only"):
            append_by_sql(url, {"id": 9, "previous_hash": "x"}, first=false_head)
        for column in ("epsilon", "delta"):
            with pytest.raises(psycopg.Error, match="cannot be negative"):
                append_by_sql(url, {column: "-3"})
        append_by_sql(url, {"running_epsilon": "2"})
        assert ledger.verify().ok
        append_by_sql(url, {"running_epsilon": "3", "recorded_by": "olga"}, columns={"recorded_by": "Ana"})
        assert ledger.verify().first_bad_entry == 3


def test_verification_notices_a_trigger_that_no_longer_fixes_its_search_path(url_of):
    sql(url_of("keeper"), "ALTER FUNCTION entries_by_login RESET ALL")
    with Ledger(url_of("aud")) as ledger:
        [problem] = ledger.verify().problems
    assert "entries_by_login" in problem


def test_the_server_records_under_a_token_s_name(url_of, monkeypatch):
    monkeypatch.setenv("DP_LEDGER", url_of("srv"))
    with Ledger() as ledger:
        secret = tokens.create(store_of(ledger), "pipeline", "analyst")
        with Server() as server, server.client(secret) as client:
            client.post("/api/records", json={"roster": "staff", "epsilon": 1}).raise_for_status()
        assert ledger.entry(1).recorded_by == ledger.entry(1).analyst == "pipeline"


def test_an_error_names_the_privilege_that_is_missing(url_of):
    def refused(lacks):
        return pytest.raises(Unavailable, match=lacks)

    with Ledger(url_of("Ana")) as ana, Ledger(url_of("aud")) as auditor:
        draft = ana.record(epsilon=1, roster="staff").entry
        with refused("INSERT privilege on the table entries"):
            auditor.record(epsilon=1, roster="staff")
        with refused("SELECT privilege on the table tokens. The ledger's owner can grant it, as config/grants.sql"):
            tokens.create(store_of(ana), "me", "analyst")
        with refused("INSERT privilege on tokens"), store_of(ana).write("a token") as log:
            log.append(draft)
    with refused("only the role that owns"):
        Ledger.upgrade(url_of("Ana"))
    with refused("CREATE privilege on the schema public"):
        Ledger.create(url_of("Ana") + "?options=-csearch_path%3Dpublic")
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        sql(url_of("Ana"), "ALTER TABLE entries DISABLE TRIGGER entries_no_update")
    sql(url_of("owner"), f"REVOKE CONNECT ON DATABASE {url_of('owner').rpartition('/')[2]} FROM PUBLIC")
    with refused("CONNECT privilege"):
        Ledger(url_of("Ana"))


@pytest.mark.skipif(not servers.PgBouncer.program(), reason="PgBouncer is not installed")
@pytest.mark.parametrize("fixed_user", [None, "Ana"])
def test_behind_a_pooler_an_entry_names_the_login_that_the_server_sees(url_of, postgresql, fixed_user):
    with servers.PgBouncer(postgresql, ["Ana", "olga"], fixed_user) as pooler:
        for login in ("Ana", "olga"):
            with Ledger(pooler.url(url_of(login))) as ledger:
                assert ledger.record(epsilon=1, roster="staff").recorded_by == (fixed_user or login)
        with Ledger(pooler.url(url_of("Ana"))) as ledger, pytest.raises(Unavailable, match="ledger_officer"):
            ledger.budget("staff", 9)
