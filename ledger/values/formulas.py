"""Keeps a spreadsheet from running text as a formula, by putting an apostrophe before it."""

import unicodedata


def _needs_guard(text: str) -> bool:
    """Return True if a spreadsheet might run the text as a formula, because it starts with =, +, - or @.

    Leading apostrophes are skipped, so "'=1" gets a second one, and `unguarded` never removes one of the text's own.
    """
    return unicodedata.normalize("NFKC", text.lstrip("'").lstrip()[:1]) in ("=", "+", "-", "@")


def guarded(text: str) -> str:
    """Return the text, with an apostrophe in front if a spreadsheet might run it as a formula."""
    return f"'{text}" if _needs_guard(text) else text


def unguarded(text: str) -> str:
    """Return the text without the apostrophe that `guarded` put in front, if it put one."""
    return text.removeprefix("'") if _needs_guard(text) else text
