import gc
import os
import shutil
import signal

import pytest
from hypothesis import HealthCheck, settings

from ledger import Ledger
from ledger.cli import run
from tests.support import routes, servers
from tests.support.commands import Result
from tests.support.files import SHARED

pytest_plugins = ["tests.support.browser", "tests.support.databases"]

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="run the audit, the fuzzing and the kill test in full")


def pytest_configure():
    """A shell's background job ignores Ctrl-C, and so would the processes that the tests interrupt."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark as slow the tests that need Trino, which takes most of a minute to start, or a browser."""
    for item in items:
        given = item.callspec.params.values() if hasattr(item, "callspec") else ()
        if {"trino", "browser"} & {*item.fixturenames, *(value for value in given if isinstance(value, str))}:
            item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    """Or each full collection would go through all of pandas and SciPy."""
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"A skip fails in CI: {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session")
def long(request):
    return request.config.getoption("--long")


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """No test can reach the ledger of whoever runs it."""
    monkeypatch.delenv("DP_LEDGER", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "data-home"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data-home"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def no_terminal_width(monkeypatch):
    """Tables are split to fit $COLUMNS, which is set in pytest's parallel workers but not in a plain run."""
    monkeypatch.delenv("COLUMNS", raising=False)


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("the folder of public sample files, ../shared, is absent")
    return SHARED


@pytest.fixture(scope="session")
def postgresql_server():
    if not servers.PostgreSQL.programs():
        pytest.skip("PostgreSQL is not installed")
    # The tests that kill a server start their own.
    with servers.PostgreSQL("synchronous_commit=off", "fsync=off", "full_page_writes=off", "autovacuum=off") as server:
        yield server


@pytest.fixture
def postgresql(postgresql_server):
    """The shared server. A test's databases are dropped at once, before their files are written to the disk."""
    yield postgresql_server
    postgresql_server.drop_new_databases()


@pytest.fixture(scope="session")
def trino_server():
    if not servers.Trino.prefix():
        pytest.skip("trino-server is not installed: put it on PATH, or set TRINO_PREFIX")
    with servers.Trino() as server:
        yield server


@pytest.fixture
def trino(trino_server):
    """The Trino server that all tests share, with no tables in it."""
    trino_server.empty()
    return trino_server


@pytest.fixture(params=["sqlite", "postgresql"])
def nowhere(request, tmp_path):
    """A place for a ledger, on each database."""
    if request.param == "sqlite":
        return str(tmp_path / "ledger.db")
    return request.getfixturevalue("postgresql").new_database()


@pytest.fixture(scope="session")
def empty_file(tmp_path_factory):
    """To copy an empty ledger is several times quicker than to make one."""
    with Ledger.create(tmp_path_factory.mktemp("empty") / "ledger.db") as made:
        return made.location


@pytest.fixture(scope="session")
def empty_database(postgresql_server):
    postgresql_server.execute("postgres", "CREATE DATABASE empty_ledger TEMPLATE template0")
    Ledger.create(postgresql_server.url("empty_ledger")).close()
    return "empty_ledger"


@pytest.fixture(params=["sqlite", "postgresql"])
def location(request, tmp_path, monkeypatch):
    """An empty ledger, on each database."""
    if request.param == "sqlite":
        place = str(shutil.copy(request.getfixturevalue("empty_file"), tmp_path))
    else:
        place = request.getfixturevalue("postgresql").new_database(template=request.getfixturevalue("empty_database"))
    monkeypatch.setenv("DP_LEDGER", place)
    return place


@pytest.fixture
def ledger(location):
    with Ledger(location) as opened:
        yield opened


@pytest.fixture
def file_ledger(empty_file, tmp_path, monkeypatch):
    """For tests in which the kind of database plays no part."""
    monkeypatch.setenv("DP_LEDGER", str(shutil.copy(empty_file, tmp_path)))
    with Ledger() as opened:
        yield opened


@pytest.fixture
def cli(capfd):
    def call(*arguments):
        capfd.readouterr()
        code = run([str(each) for each in arguments])
        return Result(code, *capfd.readouterr())

    return call


@pytest.fixture(params=["python", "duckdb"])
def route(request, monkeypatch):
    """Python reads every row, or DuckDB adds up the ordinary ones of any table with over a hundred or so."""
    routes.shrink(monkeypatch, duckdb=request.param == "duckdb")
