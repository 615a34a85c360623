"""Checksums for published tables. A table ends with its recipe (how it was made) and a checksum of all the rest.

The checksum tells an edited table from one that another version wrote. Anyone can work out a new checksum, so a match
never proves that a table is genuine.
"""

import json
import re
from contextlib import suppress

from ledger.model import formats
from ledger.model.entries import Json
from ledger.publish.recipes import MARK, Recipe

_SEAL = re.compile(r"(?:<!-- )?dp-ledger table [0-9a-f]{16}(?: -->)?")
_RECIPE = re.compile(rf'{MARK}[^\s"]*')


def seal_of(content: str | Json) -> str:
    """Return a table's checksum: "dp-ledger table" and 16 hex digits. Spacing and JSON layout are ignored."""
    text = " ".join(content.split()) if isinstance(content, str) else essence(content)
    return f"dp-ledger table {short_digest(text)}"


def short_digest(text: str) -> str:
    """Return the 16 hex digits that serve as the checksum of a text."""
    return formats.digest(text)[:16]


def sealed(lines: list[str], recipe: Recipe) -> list[str]:
    """Return the lines followed by two HTML comments: the recipe to remake them, and a checksum of all before it."""
    lines = [*lines, f"<!-- {recipe} -->"]
    seal = seal_of("\n".join(lines))
    return [*lines, f"<!-- {seal} -->"]


def content_of(text: str) -> str | Json:
    """Return a file's parsed fields if it is JSON, which programs lay out in many ways, and otherwise its text."""
    with suppress(*formats.UNREADABLE):
        return formats.parse(text)
    return text


def essence(content: str | Json) -> str:
    """Return a table's text or JSON in a normal form, so that two copies can be compared.

    Text loses only the space around it and at the ends of its lines, since any other space can change what a reader
    sees. JSON gets one layout and sorted keys, and its integers become floats, so that 1 equals 1.0.
    """
    if isinstance(content, str):
        return "\n".join(line.rstrip(" \t\r") for line in content.strip().split("\n"))
    return json.dumps(json.loads(json.dumps(content), parse_int=float), sort_keys=True)


def recipe_in(content: str | Json) -> str | None:
    """Return the recipe (the text that says how a table was made) in a table's JSON or text, or None.

    If the text has several, the last one counts.
    """
    if isinstance(content, str):
        recipes = _RECIPE.findall(content)
        return recipes[-1] if recipes else None
    recipe = content.get("recipe")
    return recipe if isinstance(recipe, str) else None


def is_broken(content: str | Json) -> bool:
    """Return True if a table has a checksum that does not match the rest of it. In text, the last checksum counts."""
    if not isinstance(content, str):
        rest = {name: value for name, value in content.items() if name != "checksum"}
        return "checksum" in content and content["checksum"] != seal_of(rest)
    seals = list(_SEAL.finditer(content))
    if not seals:
        return False
    seal = seals[-1]
    return seal_of(content[: seal.start()] + content[seal.end() :]) not in seal[0]
