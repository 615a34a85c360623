"""The floor for --per-person: DuckDB's own grouped query, with no privacy and no checks."""

import sys

import duckdb

print(duckdb.sql(f"SELECT avg(total) FROM (SELECT sum(salary) AS total FROM '{sys.argv[1]}' GROUP BY id)").fetchall())
