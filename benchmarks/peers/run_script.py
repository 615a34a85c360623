"""The fastest rival: a clamped sum in DuckDB, and one draw from python-dp. It checks and records nothing."""

import sys

import duckdb
from pydp.algorithms.numerical_mechanisms import LaplaceMechanism

query = f"SELECT sum(least(greatest(salary, 0), 200000)), count(*) FROM '{sys.argv[1]}'"
[(total, count)] = duckdb.sql(query).fetchall()
print(LaplaceMechanism(epsilon=1.0, sensitivity=200_000).add_noise(float(total)) / count)
