"""A table ends with its recipe, and a checksum of all the rest. That tells an edited table from another version's.

Anyone can work out a checksum anew, so a match never makes a table genuine.
"""

import json
import re
from contextlib import suppress

from ledger.model import formats
from ledger.model.entries import Json
from ledger.publish.recipes import MARK

_SEAL = re.compile(r"(?:<!-- )?dp-ledger table [0-9a-f]{16}(?: -->)?")
_RECIPE = re.compile(rf'{MARK}[^\s"]*')


def seal_of(content: str | Json) -> str:
    text = " ".join(content.split()) if isinstance(content, str) else essence(content)
    return f"dp-ledger table {formats.digest(text)[:16]}"


def content_of(text: str) -> str | Json:
    """JSON as its fields, since programs lay it out in many ways. Any other form as its text."""
    with suppress(*formats.UNREADABLE):
        return formats.parse(text)
    return text


def essence(content: str | Json) -> str:
    """Text but for the ends of its lines, or JSON but for its layout. Any other space can change what a reader sees."""
    if isinstance(content, str):
        return "\n".join(line.rstrip(" \t\r") for line in content.strip().split("\n"))
    return json.dumps(json.loads(json.dumps(content), parse_int=float), sort_keys=True)


def recipe_in(content: str | Json) -> str | None:
    if isinstance(content, str):
        recipes = _RECIPE.findall(content)
        return recipes[-1] if recipes else None
    recipe = content.get("recipe")
    return recipe if isinstance(recipe, str) else None


def is_broken(content: str | Json) -> bool:
    if not isinstance(content, str):
        rest = {name: value for name, value in content.items() if name != "checksum"}
        return "checksum" in content and content["checksum"] != seal_of(rest)
    seals = list(_SEAL.finditer(content))
    if not seals:
        return False
    seal = seals[-1]
    return seal_of(content[: seal.start()] + content[seal.end() :]) not in seal[0]
