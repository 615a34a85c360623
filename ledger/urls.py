"""Database URLs, and the part of one that may be stored or shown."""

import re
from typing import TYPE_CHECKING

from ledger import limits
from ledger.errors import LedgerError, raise_alone, require

if TYPE_CHECKING:
    from sqlalchemy import URL, Engine


def is_url(location: object) -> bool:
    return isinstance(location, str) and re.match(r"\s*[A-Za-z][\w+.:-]*://", location) is not None


def parse(text: str) -> "URL":
    from sqlalchemy import exc, make_url

    # With a bare "@" in the password, its tail would be taken for the host, and then shown.
    if text.count("@") > 1 or "?" in text.rpartition("@")[0]:
        raise LedgerError('The database URL is ambiguous. In a user name or password, write "@" as %40 and "?" as %3F.')
    try:
        url = make_url(text.strip())
    except (exc.ArgumentError, ValueError):
        raise_alone(LedgerError("The database URL is not of the form scheme://user:password@host:port/database."))
    return url.set(drivername="postgresql") if url.drivername == "postgres" else url


def shown(url: "URL") -> str:
    """Scheme, host and database: never the user, the password or the query."""
    return f"{url.get_backend_name()}://{url.host or ''}/{url.database or ''}"


def postgresql_engine(url: "URL") -> "Engine":
    """An engine on psycopg 3 that gives up on a silent server."""
    from sqlalchemy import create_engine

    require("psycopg", "postgres", "PostgreSQL")
    defaults = {
        "connect_timeout": limits.CONNECT_SECONDS,
        "keepalives_idle": limits.CONNECT_SECONDS,
        "tcp_user_timeout": 3_000 * limits.CONNECT_SECONDS,
        "application_name": "dp-ledger",
        "client_encoding": "utf8",
    }
    return create_engine(
        url.set(drivername="postgresql+psycopg"),
        connect_args={key: value for key, value in defaults.items() if key not in url.query},
        isolation_level="READ COMMITTED",
        hide_parameters=True,
        pool_pre_ping=True,
        pool_size=10,
        max_overflow=-1,
    )


def postgresql_cause(error: BaseException) -> str:
    """Why PostgreSQL failed, in our words: its own may quote a row or a password."""
    state = getattr(error, "sqlstate", None)
    if state == "42501":
        return "this role lacks a privilege that it needs"
    if state:
        return f"the server reported {type(error).__name__} (SQLSTATE {state})"
    for pattern, cause in (
        ("authentication failed|no password supplied|pg_hba|role .* does not exist", "the server refused the login"),
        ("database .* does not exist", "the server has no such database"),
        ("timeout expired", f"the server did not answer within {limits.CONNECT_SECONDS} s"),
        ("invalid .*(option|value)", "the URL has an option that is not valid"),
    ):
        if re.search(pattern, str(error)):
            return cause
    return "the server cannot be reached, or the connection dropped"
