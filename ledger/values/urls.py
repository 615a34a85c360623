"""Database URLs, and the part of one that may be stored or shown."""

import json
import os
import re
from typing import TYPE_CHECKING

from ledger import limits
from ledger.errors import LedgerError, raise_alone, require

if TYPE_CHECKING:
    from psycopg.errors import Diagnostic
    from sqlalchemy import URL, Engine


TLS_FAILED = "TLS failed. Check that the server offers it, its certificate"
LOCKED = "another program kept it locked for too long. Try again"
_POSTGRESQL_CAUSES = {
    "55P03": LOCKED,
    "53200": "the server is out of memory",
    "22P05": "the database's encoding lacks a character that this needs. A UTF8 database has them all",
}
# What a role lacks if one of the ledger's triggers refuses its entry, by the trigger's name.
_LACKED_FOR_TRIGGER = {
    "entries_by_login": "the INSERT privilege on tokens, which it needs to record an entry under a token's name",
    "entries_by_officer": "membership of ledger_officer, which it needs for a budget, a void or a roster declaration",
}


def is_url(location: object) -> bool:
    """Return True if the location is text that starts with a scheme, such as "postgresql://", and so is not a path."""
    return isinstance(location, str) and re.match(r"\s*[A-Za-z][\w+.:-]*://", location) is not None


def parse(text: str) -> "URL":
    """Parse a database URL, and return it as SQLAlchemy's URL. An error never quotes it, as it may hold a password."""
    from sqlalchemy import exc, make_url

    # With a bare "@" in the password, its tail would be taken for the host, and then shown.
    if text.count("@") > 1 or "?" in text.rpartition("@")[0]:
        raise LedgerError('The database URL is ambiguous. In a user name or password, write "@" as %40 and "?" as %3F.')
    try:
        url = make_url(text.strip())
    except (exc.ArgumentError, ValueError):
        raise_alone(LedgerError("The database URL is not of the form scheme://user:password@host:port/database."))
    return url.set(drivername="postgresql") if url.drivername == "postgres" else url


# The settings that choose which data a URL reaches, each with the variable that libpq reads if the URL is silent.
_DATA_SETTINGS = {
    "postgresql": {
        "host": "PGHOST",
        "hostaddr": "PGHOSTADDR",
        "port": "PGPORT",
        "dbname": "PGDATABASE",
        "service": "PGSERVICE",
        "options": "PGOPTIONS",
    },
    "trino": dict.fromkeys(("host", "port", "dbname", "roles", "session_properties"), ""),
}
# PostgreSQL's `numeric` has had infinity, which the scan tests for, since this version.
LOWEST_POSTGRESQL = 14
# Each transaction starts with these, since a pooler may give it a connection that has never seen us. Without them,
# floats can lose digits, and row-level security hides rows without a word.
POSTGRESQL_SETTINGS = "SELECT set_config('extra_float_digits', '3', true), set_config('row_security', 'off', true)"


def _settings(url: "URL") -> dict[str, str]:
    """Return the settings that decide which data a URL reaches, such as its host and database, but no credentials.

    For PostgreSQL, as in libpq, the URL's query overrides its other parts, and environment variables fill in what it
    leaves out. For other databases, the URL's host, port and database override its query.
    """
    in_url = {"host": url.host, "port": url.port and str(url.port), "dbname": url.database}
    if url.get_backend_name() == "postgresql":
        in_url |= {name: ",".join(values) for name, values in url.normalized_query.items()}
    else:
        in_url = {name: ",".join(values) for name, values in url.normalized_query.items()} | in_url
    choosing = _DATA_SETTINGS.get(url.get_backend_name(), dict.fromkeys(("host", "dbname"), ""))
    return {name: value for name, variable in choosing.items() if (value := in_url.get(name) or os.getenv(variable))}


def shown(url: "URL") -> str:
    """Return what is safe to show of a URL: its scheme, host and database, but no user, password or other setting."""
    settings = _settings(url)
    return f"{url.get_backend_name()}://{settings.get('host', '')}/{settings.get('dbname', '')}"


def identity(url: "URL") -> str:
    """Return a text that is equal for URLs of one database and schema. It has no password, and is stored as a hash."""
    settings = _settings(url)
    if "dbname" not in settings:  # PostgreSQL then opens the database that has the user's name.
        settings["user"] = str(url.query.get("user") or url.username or os.getenv("PGUSER"))
    return json.dumps([url.get_backend_name(), settings], sort_keys=True)


def postgresql_engine(url: "URL") -> "Engine":
    """Return an SQLAlchemy engine on psycopg 3, with timeouts so that it gives up on a silent server."""
    from sqlalchemy import create_engine

    require("psycopg", "postgres", "PostgreSQL")
    defaults: dict[str, object] = {
        "connect_timeout": limits.CONNECT_SECONDS,
        "keepalives_idle": limits.CONNECT_SECONDS,
        "tcp_user_timeout": 3_000 * limits.CONNECT_SECONDS,
        "application_name": "dp-ledger",
        "client_encoding": "utf8",
    }
    return create_engine(
        url.set(drivername="postgresql+psycopg"),
        # A prepared statement belongs to one server connection, and a pooler hands out a different one each time.
        connect_args={key: value for key, value in defaults.items() if key not in url.query}
        | {"prepare_threshold": None},
        isolation_level="READ COMMITTED",
        hide_parameters=True,
        pool_pre_ping=True,
        pool_size=10,
        max_overflow=-1,
    )


def postgresql_cause(error: BaseException, statement: str = "") -> str:
    """Return why PostgreSQL failed, in dp-ledger's words, since the server's message may quote a row or a password.

    `statement` is the SQL that failed. It may be left out for a query that only reads.
    """
    state = getattr(error, "sqlstate", None)
    if state == "42501" and hasattr(error, "diag"):
        return _missing_privilege(error.diag, statement)
    if state in _POSTGRESQL_CAUSES:
        return _POSTGRESQL_CAUSES[state]
    if state:
        return f"the server reported {type(error).__name__} (SQLSTATE {state})"
    for pattern, cause in (  # libpq has no codes for a failure to connect.
        ("authentication failed|no password supplied|pg_hba|role .* does not exist", "the server refused the login"),
        ("permission denied for database", "this role lacks the CONNECT privilege on the database"),
        ("database .* does not exist", "the server has no such database"),
        ("timeout expired", f"the server did not answer within {limits.CONNECT_SECONDS} s"),
        ("invalid .*(option|value)", "the URL has an option that is not valid"),
        ("SSL(?! connection has been closed| SYSCALL)|certificate", f"{TLS_FAILED}, and sslmode and sslrootcert"),
    ):
        if re.search(pattern, str(error)):
            return cause
    return "the server cannot be reached, or the connection dropped"


def _missing_privilege(report: "Diagnostic", statement: str) -> str:
    """Return which privilege a role lacks, given the server's report on the statement that it refused.

    The server names the object but not the privilege, which follows from the statement's first word. Its message is
    read only if it comes from the server's own check of privileges, and is in English.
    """
    if report.source_function == "check_enable_rls":
        return "row-level security may hide rows from this role. Use a role with BYPASSRLS, or a table without it"
    if report.constraint_name in _LACKED_FOR_TRIGGER:
        return f"this role lacks {_LACKED_FOR_TRIGGER[report.constraint_name]}"
    message = report.message_primary or "" if report.source_function == "aclcheck_error" else ""
    if message.startswith("must be owner of"):
        return "only the role that owns the ledger's tables has the privilege to do this"
    denied = re.fullmatch(r"permission denied for (.*?(?:table|view|schema|function)) (.+)", message)
    if not denied:
        return "this role lacks a privilege that it needs"
    kind, name = denied.groups()
    verb = statement.lstrip().partition(" ")[0]
    if kind == "schema":
        privilege = "CREATE" if verb == "CREATE" else "USAGE"
    elif kind == "function":
        privilege = "EXECUTE"
    else:
        privilege = verb if verb in ("INSERT", "UPDATE") else "SELECT"
    return f"this role lacks the {privilege} privilege on the {kind} {name}"
