"""Entries, plans and reports as text for a terminal."""
