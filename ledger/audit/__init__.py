"""Reads entries and proves them: search, verification and export."""
