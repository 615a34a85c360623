"""The DuckDB route, which adds up a large table's ordinary rows. It has no rule of its own."""
