"""SQLite, PostgreSQL and Trino as sources."""
