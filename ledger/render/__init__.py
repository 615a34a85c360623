"""Entries and reports as text, CSV and HTML. In each, what users wrote stays text."""
