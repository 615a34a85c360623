"""Writes a table or a comparison as an HTML page that can be checked against the ledger."""

from ledger.publish.checksums import sealed
from ledger.publish.content import Content


def as_html(result: Content) -> str:
    """Return a whole HTML page, with a chart if one suits the figures. It ends with its recipe and its checksum."""
    from ledger.render.shared.templating import page

    return "\n".join(sealed([page("table.html", result=result)], result.recipe))
