"""The floor: a plain average, with no privacy and no checks."""

import sys

import duckdb

print(duckdb.sql(f"SELECT avg(salary) FROM '{sys.argv[1]}'").fetchall()[0][0])
