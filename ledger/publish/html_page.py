"""Writes a table or a comparison as an HTML page that can be checked against the ledger.

The recipe and the checksum are attributes of a hidden element in the body. When a browser saves the page again it keeps
those, whereas it may drop a comment, and may wrap a line of text.
"""

import html
import json
import re

from ledger.publish.checksums import short_digest
from ledger.publish.content import Content
from ledger.publish.page_tokens import Token, tokens_of
from ledger.publish.recipes import MARK

_RECIPE = re.compile(rf'\sdata-recipe="({MARK}[^"]*)"')
_CHECKSUM = "data-checksum"


def as_html(result: Content) -> str:
    """Return a whole HTML page, with a chart if one suits the figures, and with its recipe and its checksum."""
    from ledger.render.shared.templating import page

    before, end_of_main, after = page("table.html", result=result).rpartition("</main>")
    before += f'<div hidden data-recipe="{html.escape(str(result.recipe))}"'
    after = f"></div>\n{end_of_main}{after}"
    tokens = tokens_of(before + after)
    assert tokens is not None, "The template must write plain markup."
    return f'{before} {_CHECKSUM}="{checksum_of(tokens)}"{after}'


def recipe_in(page: str) -> str | None:
    """Return the recipe in the body of a page, or None if it has none there."""
    recipes = _RECIPE.findall(page)
    return recipes[-1].replace("&amp;", "&") if recipes else None


def checksum_of(tokens: list[Token]) -> str:
    """Return the checksum of a page's tokens. It covers everything but the attribute that holds it."""
    covered = [
        (token.kind, token.value, [(name, value) for name, value in token.attributes if name != _CHECKSUM])
        for token in tokens
    ]
    return short_digest(json.dumps(covered))


def is_broken(tokens: list[Token]) -> bool:
    """Return True unless a page has one checksum, which matches the rest of it."""
    stated = [value for token in tokens for name, value in token.attributes if name == _CHECKSUM]
    return stated != [checksum_of(tokens)]
