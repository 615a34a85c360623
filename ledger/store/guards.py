"""Installs and checks a ledger's guards: the triggers that say what may be written, and the views for auditors."""

from typing import NamedTuple

from sqlalchemy import Connection, exc, text

from ledger.model.entries import FORMAT
from ledger.store import views

_REFUSAL = "the ledger is append-only"
_HEAD_HASH = "coalesce((SELECT hash FROM entries ORDER BY id DESC LIMIT 1), (SELECT identity FROM ledger_identity))"
_OFF_CHAIN = f"NEW.id <> 1 + coalesce((SELECT max(id) FROM entries), 0) OR NEW.previous_hash <> {_HEAD_HASH}"
# A ledger takes on another's identity only while it is empty, to receive a copy.
_HAS_ENTRIES = "EXISTS (SELECT 1 FROM entries)"
VIEWS = tuple(views.queries("sqlite", FORMAT))

# From format 5, each trigger's function on PostgreSQL looks names up in the catalog, then in the ledger's own schema.
# Otherwise a writer's temporary table could pass for one of ours. The SET clause then restores the writer's path.
_SAFE_PATH = "search_path=pg_catalog, pg_temp"
_USE_OWN_SCHEMA = (
    "PERFORM set_config('search_path', 'pg_catalog, ' || quote_ident(TG_TABLE_SCHEMA) || ', pg_temp', true);"
)
_NOT_NEGATIVE = (
    "IF NEW.epsilon ~ '^ *-' OR NEW.delta ~ '^ *-' THEN RAISE EXCEPTION 'a cost cannot be negative'; END IF;"
)


class _RoleCheck(NamedTuple):
    """A trigger on PostgreSQL that lets only some roles append certain rows. Its first two fields are SQL."""

    applies: str
    is_allowed: str
    message: str


_ROLE_CHECKS = {
    "entries_by_login": _RoleCheck(
        applies="NEW.recorded_by <> session_user",
        is_allowed="has_table_privilege(quote_ident(TG_TABLE_SCHEMA) || '.tokens', 'INSERT')",
        message="recorded_by must be the login, unless the role may INSERT into tokens",
    ),
    "entries_by_officer": _RoleCheck(
        # Totals and views read `voids` and the columns of a merge whatever the row's kind, so those count too.
        applies="NEW.kind IN ('budget', 'void', 'roster') OR NEW.voids IS NOT NULL OR NEW.merges_into IS NOT NULL",
        is_allowed="to_regrole('ledger_officer') IS NULL OR pg_has_role(to_regrole('ledger_officer'), 'MEMBER') "
        "OR pg_has_role((SELECT relowner FROM pg_catalog.pg_class WHERE oid = TG_RELID), 'MEMBER')",
        message="a budget, a void or a roster declaration needs membership of ledger_officer",
    ),
}


class _PostgresqlTrigger(NamedTuple):
    """A trigger's CREATE statement, with the body and the settings of the function that it runs."""

    statement: str
    body: str
    settings: list[str]


def _duplicate_exists(*columns: str, also: str = "") -> str:
    """Return SQL for a trigger, true if a stored entry has the same values in `columns` as the new row.

    `also` is added to the WHERE clause as it is, so it must start with " AND".
    """
    return f"EXISTS (SELECT 1 FROM entries WHERE {' AND '.join(f'{name} = NEW.{name}' for name in columns)}{also})"


def _triggers(dialect: str, format: int) -> dict[str, tuple[str, str, str]]:
    """Return each trigger's table, its event, and the SQL condition on which it refuses the event, by its name.

    `format` is the version of the ledger's layout. The triggers of an earlier format must stay as they are, because
    verification compares them with those that a ledger holds.
    """
    # An older program that is still running after an upgrade would leave the new columns empty.
    new_column = {2: "released_day", 3: "purpose_key", 4: "uses_key", 5: "recorded_by"}.get(format)
    out_of_order = f"{_OFF_CHAIN} OR NEW.{new_column} IS NULL" if new_column else _OFF_CHAIN
    triggers = {
        "entries_no_update": ("entries", "UPDATE", "1 = 1"),
        "entries_no_delete": ("entries", "DELETE", "1 = 1"),
        "entries_in_order": ("entries", "INSERT", out_of_order),
        "identity_no_update": ("ledger_identity", "UPDATE", _HAS_ENTRIES),
        "identity_no_delete": ("ledger_identity", "DELETE", "1 = 1"),
        "identity_no_insert": ("ledger_identity", "INSERT", "1 = 1"),
    }
    if dialect != "sqlite":
        return triggers | {
            "entries_no_truncate": ("entries", "TRUNCATE", "1 = 1"),
            "identity_no_truncate": ("ledger_identity", "TRUNCATE", "1 = 1"),
        }
    # INSERT OR REPLACE deletes whatever row shares a unique value, and fires no delete trigger.
    if format == 1:
        format_1_checks, same_period, later_checks = (
            [_duplicate_exists("previous_hash")],
            _duplicate_exists("job", "period"),
            [],
        )
    else:
        same_period = _duplicate_exists("job", "period", also=" AND corrects IS NULL AND NEW.corrects IS NULL")
        format_1_checks, later_checks = [], [_duplicate_exists("withdraws"), _duplicate_exists("corrects")]
    if format >= 5:
        later_checks.append(_duplicate_exists("accepts"))
    replaces = [
        *format_1_checks,
        _duplicate_exists("key"),
        same_period,
        _duplicate_exists("import_file", "import_row"),
        _duplicate_exists("voids"),
        *later_checks,
    ]
    return triggers | {"entries_no_replace": ("entries", "INSERT", " OR ".join(replaces))}


def _sqlite_statements(format: int) -> dict[str, str]:
    """Return the CREATE statement of each view and trigger of a SQLite ledger of this format, by its name."""
    return {name: f"CREATE VIEW {name} AS {query}" for name, query in views.queries("sqlite", format).items()} | {
        name: f"CREATE TRIGGER {name} BEFORE {event} ON {table} WHEN {when} "
        f"BEGIN SELECT RAISE(ABORT, '{_REFUSAL}'); END"
        for name, (table, event, when) in _triggers("sqlite", format).items()
    }


def _postgresql_triggers(format: int) -> dict[str, _PostgresqlTrigger]:
    """Return each trigger of a PostgreSQL ledger of this format, by its name."""

    def trigger(name: str, table: str, event: str, check: str) -> _PostgresqlTrigger:
        """Return a trigger that runs `check`, which is PL/pgSQL, before the event."""
        statement = (
            f"CREATE TRIGGER {name} BEFORE {event} ON {table} "
            f"FOR EACH {'STATEMENT' if event == 'TRUNCATE' else 'ROW'} EXECUTE FUNCTION {name}()"
        )
        return _PostgresqlTrigger(statement, f"BEGIN {check} RETURN NEW; END", [_SAFE_PATH] if format >= 5 else [])

    triggers = {}
    for name, (table, event, when) in _triggers("postgresql", format).items():
        check = f"IF {when} THEN RAISE EXCEPTION '{_REFUSAL}'; END IF;"
        triggers[name] = trigger(name, table, event, f"{_USE_OWN_SCHEMA} {check}" if format >= 5 else check)
    if format >= 5:
        for name, (applies, is_allowed, message) in _ROLE_CHECKS.items():
            refusal = f"RAISE EXCEPTION '{message}' USING ERRCODE = 'insufficient_privilege', CONSTRAINT = '{name}';"
            # Two nested tests keep the lookups in the catalog away from ordinary rows.
            check = f"IF {applies} THEN IF NOT ({is_allowed}) THEN {refusal} END IF; END IF;"
            triggers[name] = trigger(name, "entries", "INSERT", check)
        triggers["entries_not_negative"] = trigger("entries_not_negative", "entries", "INSERT", _NOT_NEGATIVE)
    return triggers


def remove(connection: Connection) -> None:
    """Drop the ledger's triggers and, on SQLite, its views, so that a migration can alter the tables."""
    if connection.dialect.name == "sqlite":
        statements = [f"DROP VIEW IF EXISTS {name}" for name in VIEWS]
        statements += [f"DROP TRIGGER IF EXISTS {name}" for name in _triggers("sqlite", FORMAT)]
    else:  # The views stay, and their grants with them.
        statements = [f"DROP FUNCTION IF EXISTS {name} CASCADE" for name in _postgresql_triggers(FORMAT)]
    for statement in statements:
        connection.exec_driver_sql(statement)


def install(connection: Connection, format: int) -> None:
    """Create the triggers and views for a ledger of this format. The triggers must not exist yet.

    On PostgreSQL, existing views are replaced, and every role that was granted SELECT on `releases` is granted it on
    all the views.
    """
    if connection.dialect.name == "sqlite":
        for statement in _sqlite_statements(format).values():
            connection.exec_driver_sql(statement)
        return
    for name, trigger in _postgresql_triggers(format).items():
        settings = "".join(f" SET {setting}" for setting in trigger.settings)
        connection.exec_driver_sql(
            f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql{settings} AS $${trigger.body}$$"
        )
        connection.exec_driver_sql(trigger.statement)
    readers = "SELECT a.grantee::regrole::text FROM pg_class, aclexplode(relacl) a WHERE oid = to_regclass('releases')"
    roles = set(connection.scalars(text(f"{readers} AND a.privilege_type = 'SELECT' AND a.grantee <> 0")))
    for name, query in views.queries("postgresql", format).items():
        if not _succeeds(connection, f"CREATE OR REPLACE VIEW {name} AS {query}"):  # Someone changed its columns.
            connection.exec_driver_sql(f"DROP VIEW {name}")
            connection.exec_driver_sql(f"CREATE VIEW {name} AS {query}")
        for role in roles:  # Whoever may read one view may read them all.
            connection.exec_driver_sql(f"GRANT SELECT ON {name} TO {role.replace('%', '%%')}")


def _succeeds(connection: Connection, statement: str) -> bool:
    """Run a statement in a savepoint, and return False if it was refused. The outer transaction stays usable."""
    try:
        with connection.begin_nested():
            connection.exec_driver_sql(statement)
    except exc.ProgrammingError:
        return False
    return True


def faults(connection: Connection, format: int) -> list[str]:
    """Return the names of the triggers and views that are missing, switched off or altered, and of foreign triggers.

    What the database holds is compared with what `install` would create for this format. A foreign trigger is one on
    the table `entries` or `ledger_identity` that `install` does not create.
    """
    actual: dict[str, object]
    expected: dict[str, object]
    if connection.dialect.name == "sqlite":
        expected = dict(_sqlite_statements(format))
        listing = (
            f"SELECT name, sql FROM sqlite_master WHERE name IN {VIEWS} "
            "OR type = 'trigger' AND tbl_name IN ('entries', 'ledger_identity')"
        )
        actual = {name: sql for name, sql in connection.execute(text(listing))}  # noqa: C416
    else:
        expected = dict(_postgresql_triggers(format))
        listing = (
            "SELECT tgname, pg_get_triggerdef(t.oid, true), prosrc, proconfig "
            "FROM pg_trigger t JOIN pg_proc p ON p.oid = tgfoid "
            "WHERE tgrelid IN (to_regclass('entries'), to_regclass('ledger_identity')) AND tgenabled IN ('O', 'A')"
        )
        actual = {
            name: _PostgresqlTrigger(statement, body, settings or [])
            for name, statement, body, settings in connection.execute(text(listing))
        }
        for name, query in views.queries("postgresql", format).items():
            stored = connection.scalar(text("SELECT pg_get_viewdef(to_regclass(:name))"), {"name": name})
            expected[name], actual[name] = _plan(connection, query), stored and _plan(connection, stored)
    return sorted(name for name in expected.keys() | actual.keys() if expected.get(name) != actual.get(name))


def _plan(connection: Connection, query: str) -> list[str]:
    """Return the lines of PostgreSQL's plan for a query, by which two views can be compared.

    Their text cannot be compared, because each version of PostgreSQL rewrites it in its own way. Equal queries still
    have equal plans.
    """
    plan = connection.exec_driver_sql(f"EXPLAIN (VERBOSE, COSTS OFF) {query.replace('%', '%%')}").scalars()
    return [line for line in plan if not line.startswith("Query Identifier")]
