"""Direct SQL on ledgers, and databases that serve as sources."""

import sqlite3
from contextlib import closing
from decimal import Decimal

import psycopg
import pytest

from ledger import Ledger


def sql(location, statement):
    """Run SQL on a ledger or a source as its owner, behind the product's back."""
    if str(location).startswith("postgresql"):
        with psycopg.connect(location, autocommit=True, client_encoding="utf8") as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []
    with closing(sqlite3.connect(location, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def drop_trigger(location, name):
    sql(location, f"DROP TRIGGER {name}" + " ON entries" * str(location).startswith("postgresql"))


class Warehouse:
    def __init__(self, kind, request, tmp_path):
        self.kind = kind
        if kind == "sqlite":
            self.url, self.execute = f"sqlite:///{tmp_path}/hr.db", lambda text: sql(tmp_path / "hr.db", text)
        elif kind == "postgresql":
            self.url = request.getfixturevalue("postgresql").new_database()
            self.execute = lambda text: sql(self.url, text)
        else:
            server = request.getfixturevalue("trino")
            self.url, self.execute = server.url(), server.execute

    def fill(self, salary_type, rows, table="pay"):
        """Rows are (id, team, salary)."""
        self.execute(f"DROP TABLE IF EXISTS {table}")
        self.execute(f"CREATE TABLE {table} (id varchar, team varchar, salary {salary_type})")
        if self.kind == "sqlite":
            with closing(sqlite3.connect(self.url.removeprefix("sqlite:///"))) as connection, connection:
                exact = [(*row[:2], float(row[2]) if isinstance(row[2], Decimal) else row[2]) for row in rows]
                connection.executemany(f"INSERT INTO {table} VALUES (?, ?, ?)", exact)
            return

        def text(value):
            return "NULL" if value is None else "'{}'".format(str(value).replace("'", "''"))

        def number(value):
            spelled = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}.get(str(value), value)
            return f"CAST({text(spelled)} AS {salary_type})"

        values = ", ".join(f"({text(id)}, {text(team)}, {number(salary)})" for id, team, salary in rows)
        self.execute(f"INSERT INTO {table} VALUES {values}")


@pytest.fixture(params=["sqlite", "postgresql", "trino"])
def warehouse(request, tmp_path):
    return Warehouse(request.param, request, tmp_path)


def behind_the_triggers(location, statement):
    for name in ("entries_no_update", "entries_no_delete"):
        drop_trigger(location, name)
    sql(location, statement)
    Ledger.upgrade(location)
