"""Finds where a published file ends, so that what follows it is not taken for an edit."""

import json
import re

from ledger.model import formats
from ledger.publish.recipes import MARK

_STARTS_AS_A_PAGE = re.compile(r"<[!a-zA-Z]")
# Version 0.4.0 put a page's recipe and checksum in comments after it, and a browser may add a comment too.
_END_OF_A_PAGE = re.compile(r"</html>(?:\s*+<!--[^<>]*-->)*+")
_END_OF_MARKDOWN = re.compile(rf"<!-- {MARK}\S*+ -->\s*+<!-- dp-ledger table \w+ -->")
_END_OF_A_TABLES_CSV = re.compile(rf',"?{MARK}[^\s",]*+"?,"?dp-ledger table \w++"?')
_CSV_CELL = r'(?:"(?:[^"]|"")*+"|[^,\n]*+)'


def of_document(text: str) -> int | None:
    """Return where the page, Markdown table or JSON that starts a text ends, or None if no whole one starts it."""
    if _STARTS_AS_A_PAGE.match(text):
        return _end_of(_END_OF_A_PAGE.search(text))
    if text.startswith("**"):
        return _end_of(_END_OF_MARKDOWN.search(text))
    try:
        return json.JSONDecoder().raw_decode(text)[1] if text.startswith("{") else None
    except formats.UNREADABLE:
        return None


def of_csv(text: str) -> int | None:
    """Return where the CSV that starts a text ends, or None if no whole one starts it.

    A table's CSV ends with its checksum. One release's has none, and ends with the last row as wide as its headings.
    """
    headings = text.partition("\n")[0]
    if "checksum" in headings or not re.match(r'"?group"?,', headings):
        return _end_of(_END_OF_A_TABLES_CSV.search(text))
    row = rf"(?>{_CSV_CELL},){{{headings.count(',')}}}(?>{_CSV_CELL})(?!,)"
    return _end_of(re.match(rf"{row}(?:\n++{row})++", text))


def _end_of(match: re.Match[str] | None) -> int | None:
    return match.end() if match else None
