"""CSV, TSV and JSON."""
