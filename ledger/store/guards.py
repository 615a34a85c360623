"""The triggers that keep the ledger append-only, and the `releases` view."""

import re

from sqlalchemy import Connection, text

_REFUSAL = "the ledger is append-only"
_HEAD_HASH = "coalesce((SELECT hash FROM entries ORDER BY id DESC LIMIT 1), (SELECT identity FROM ledger_identity))"
_OFF_CHAIN = f"NEW.id <> 1 + coalesce((SELECT max(id) FROM entries), 0) OR NEW.previous_hash <> {_HEAD_HASH}"
# INSERT OR REPLACE deletes whatever row shares a unique value, and fires no delete trigger.
_REPLACES = " OR ".join(
    f"EXISTS (SELECT 1 FROM entries WHERE {' AND '.join(f'{name} = NEW.{name}' for name in unique)})"
    for unique in (["previous_hash"], ["key"], ["job", "period"], ["import_file", "import_row"], ["voids"])
)
# A ledger takes on another's identity only while it is empty, to receive a copy.
_STARTED = "EXISTS (SELECT 1 FROM entries)"

# Name: table, event, and the condition on which the event is refused.
_TRIGGERS = {
    "entries_no_update": ("entries", "UPDATE", "1 = 1"),
    "entries_no_delete": ("entries", "DELETE", "1 = 1"),
    "entries_in_order": ("entries", "INSERT", _OFF_CHAIN),
    "identity_no_update": ("ledger_identity", "UPDATE", _STARTED),
    "identity_no_delete": ("ledger_identity", "DELETE", "1 = 1"),
    "identity_no_insert": ("ledger_identity", "INSERT", "1 = 1"),
}
_SQLITE_TRIGGERS = _TRIGGERS | {"entries_no_replace": ("entries", "INSERT", _REPLACES)}
_POSTGRESQL_TRIGGERS = _TRIGGERS | {
    "entries_no_truncate": ("entries", "TRUNCATE", "1 = 1"),
    "identity_no_truncate": ("ledger_identity", "TRUNCATE", "1 = 1"),
}


def _view(instant: str, number: str) -> str:
    return (
        f"CREATE VIEW releases AS SELECT id, kind, CAST(released_at AS {instant}) AS released_at, analyst, roster, "
        f"CAST(epsilon AS {number}) AS epsilon, CAST(sensitivity AS {number}) AS sensitivity, "
        "noise_scale, unit, group_size, mean FROM entries "
        "WHERE kind IN ('release', 'record') AND NOT EXISTS (SELECT 1 FROM entries AS v WHERE v.voids = entries.id)"
    )


_SQLITE = {"releases": _view("TEXT", "REAL")} | {
    name: f"CREATE TRIGGER {name} BEFORE {event} ON {table} WHEN {when} BEGIN SELECT RAISE(ABORT, '{_REFUSAL}'); END"
    for name, (table, event, when) in _SQLITE_TRIGGERS.items()
}


def _function_body(when: str) -> str:
    return f"BEGIN IF {when} THEN RAISE EXCEPTION '{_REFUSAL}'; END IF; RETURN NEW; END"


def _postgresql_trigger(name: str, table: str, event: str) -> str:
    each = "STATEMENT" if event == "TRUNCATE" else "ROW"
    return f"CREATE TRIGGER {name} BEFORE {event} ON {table} FOR EACH {each} EXECUTE FUNCTION {name}()"


def remove(connection: Connection) -> None:
    if connection.dialect.name == "sqlite":
        statements = ["DROP VIEW IF EXISTS releases", *(f"DROP TRIGGER IF EXISTS {name}" for name in _SQLITE_TRIGGERS)]
    else:  # The view stays, and its grants with it.
        statements = [f"DROP FUNCTION IF EXISTS {name} CASCADE" for name in _POSTGRESQL_TRIGGERS]
    for statement in statements:
        connection.exec_driver_sql(statement)


def install(connection: Connection) -> None:
    if connection.dialect.name == "sqlite":
        statements = list(_SQLITE.values())
    else:
        statements = [_view("timestamptz", "numeric").replace("CREATE", "CREATE OR REPLACE", 1)]
        for name, (table, event, when) in _POSTGRESQL_TRIGGERS.items():
            body = _function_body(when)
            statements.append(f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $${body}$$")
            statements.append(_postgresql_trigger(name, table, event))
    for statement in statements:
        connection.exec_driver_sql(statement)


def faults(connection: Connection) -> list[str]:
    """The names of the guards that are missing, switched off or altered, and of triggers that are not ours."""
    found: dict[str, object]
    expected: dict[str, object]
    if connection.dialect.name == "sqlite":
        expected = dict(_SQLITE)
        listing = (
            "SELECT name, sql FROM sqlite_master "
            "WHERE name = 'releases' OR type = 'trigger' AND tbl_name IN ('entries', 'ledger_identity')"
        )
        found = {name: sql for name, sql in connection.execute(text(listing))}  # noqa: C416
    else:
        expected = {
            name: (_postgresql_trigger(name, table, event), _function_body(when))
            for name, (table, event, when) in _POSTGRESQL_TRIGGERS.items()
        }
        listing = (
            "SELECT tgname, pg_get_triggerdef(t.oid, true), prosrc FROM pg_trigger t JOIN pg_proc p ON p.oid = tgfoid "
            "WHERE tgrelid IN (to_regclass('entries'), to_regclass('ledger_identity')) AND tgenabled IN ('O', 'A')"
        )
        found = {name: (definition, body) for name, definition, body in connection.execute(text(listing))}
        view = connection.scalar(text("SELECT pg_get_viewdef(to_regclass('releases'))"))
        expected["releases"], found["releases"] = _POSTGRESQL_VIEW, _bare(view or "")
    return sorted(name for name in expected.keys() | found.keys() if expected.get(name) != found.get(name))


def _bare(definition: str) -> str:
    """PostgreSQL rewrites a view's text, and its versions differ in brackets and qualifiers."""
    return " ".join(re.sub(r"entries\.|::text|[();]", "", definition).split())


_POSTGRESQL_VIEW = (
    "SELECT id, kind, released_at::timestamp with time zone AS released_at, analyst, roster, "
    "epsilon::numeric AS epsilon, sensitivity::numeric AS sensitivity, noise_scale, unit, group_size, mean "
    "FROM entries WHERE kind = ANY ARRAY['release', 'record'] AND NOT EXISTS SELECT 1 FROM entries v WHERE v.voids = id"
)
