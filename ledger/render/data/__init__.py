"""Entries and reports as data for programs: JSON, CSV and Prometheus metrics."""
