"""Entries and reports as pages: the report's document, the public statement, and what a notebook shows."""
