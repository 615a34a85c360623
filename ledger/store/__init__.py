"""The ledger's database, in SQLite or PostgreSQL, and all the SQL that is run on it.

Start at `store.Store`, which gives a `Log` to read entries and an `Appender` to add them.
"""
