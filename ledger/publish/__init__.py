"""The results of the `table` and `compare` commands: finding their entries, and wording, laying out and charting them.

The arithmetic beneath them is in derived/.
"""
