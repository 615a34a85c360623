"""Alembic's entry point. It runs inside the write transaction that creates, upgrades or copies a ledger."""

from alembic import context

from ledger.store import guards

connection = context.config.attributes["connection"]
context.configure(connection=connection)

# Altering a table in SQLite drops its triggers and trips over its views, so no revision has to deal with either.
guards.remove(connection)
context.run_migrations()
guards.install(connection, context.config.attributes["format"])
