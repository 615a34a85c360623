-- The roles and privileges for a ledger in PostgreSQL, which docs/reference/postgresql.md explains.
-- Run this as the ledger's owner, in the ledger's database, after "dp-ledger init" or "dp-ledger copy":
--
--     psql -v ON_ERROR_STOP=1 -d DATABASE -f config/grants.sql
--
-- It is safe to run again. The first run on a server needs the CREATEROLE privilege.

-- Roles belong to the whole server, so they may exist already.
DO $$
BEGIN
    IF to_regrole('ledger_auditor') IS NULL THEN CREATE ROLE ledger_auditor; END IF;
    IF to_regrole('ledger_analyst') IS NULL THEN CREATE ROLE ledger_analyst IN ROLE ledger_auditor; END IF;
    IF to_regrole('ledger_officer') IS NULL THEN CREATE ROLE ledger_officer IN ROLE ledger_analyst; END IF;
    IF to_regrole('ledger_server') IS NULL THEN CREATE ROLE ledger_server IN ROLE ledger_analyst; END IF;
END
$$;

-- Privileges belong to one ledger's tables. The officer needs none of its own: a trigger checks for the role by name.
GRANT SELECT ON entries, releases, release_columns, release_groups, ledger_identity, alembic_version TO ledger_auditor;
GRANT INSERT ON entries TO ledger_analyst;
GRANT SELECT, INSERT, UPDATE (revoked_at) ON tokens TO ledger_server;
