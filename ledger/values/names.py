"""How names match, and how users' text is checked."""

import functools
import re
import unicodedata
from collections.abc import Collection, Iterable

from ledger import limits
from ledger.errors import InvalidOption

# Zero-width space, word joiner and byte-order mark: they come along when text is pasted.
INVISIBLE = "\u200b\u2060\ufeff"
# The texts 1.1 and 1.10 may be two grades, and 007 and 7 two codes, so only zeros after a whole number are dropped.
WHOLE_NUMBER = r"^(-?[0-9]+)\.0+$"
_WITHOUT_INVISIBLE = str.maketrans("", "", INVISIBLE)
# Word processors and survey tools swap these for each other as people type.
_ONE_SPELLING = str.maketrans(
    dict.fromkeys("‐‑‒–—―−", "-") | dict.fromkeys("‘’‚‛ʼʻ`´′", "'") | dict.fromkeys("“”„‟″", '"')
)


@functools.lru_cache(maxsize=4096)
def roster_key(name: str) -> str:
    """Return the form in which a name is compared, ignoring case, outer spaces and Unicode form.

    This is `fold` with a cache. Use it for the names of rosters and analysts, never for what a source holds.
    """
    return fold(name)


def fold(name: str) -> str:
    """Return the form in which names are compared, ignoring case, outer spaces, invisible marks and Unicode form."""
    if name.isascii():
        return name.strip().lower()
    visible = name.translate(_WITHOUT_INVISIBLE)
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", visible).casefold()).strip()


def label(text: str) -> str:
    """Return a label as it is shown. A whole number loses its decimal zeros, so "7.0" and "7.00" become "7"."""
    return re.sub(WHOLE_NUMBER, r"\1", text) if text.endswith("0") and "." in text else text


def id_key(text: str) -> str:
    """Return a key that is equal for texts that are one person's id.

    Stored fingerprints spell codes and labels this way too, so this rule must never change.
    """
    return fold(label(text.strip()))


def text_key(text: str) -> str:
    """Return a key that is equal for texts that say the same thing. Codes, filters and labels all match by it.

    It ignores what `fold` ignores. Also, a run of spaces of any kind is one space, all dashes are alike, and so are all
    apostrophes and all quotation marks. So "Don’t  know" matches "don't know", and "18–34" matches "18-34".
    """
    return " ".join(fold(text.translate(_ONE_SPELLING)).translate(_ONE_SPELLING).split())


def label_key(text: str) -> str:
    """Return a key that is equal for all spellings of one label. It is `text_key`, except that 7.0 also matches 7."""
    return label(text_key(text))


def column_key(name: str) -> str:
    """Return a key that is equal for all spellings of a column's name. Any run of spaces or line breaks is a space."""
    return " ".join(fold(name).split())


def similar(name: str, candidates: Iterable[str], cutoff: float = 0.7) -> list[str]:
    """Return up to three of the candidates that the user may have meant by `name`.

    Those that are spelled nearly the same come first, and then somewhat longer ones that contain the name.
    """
    import difflib

    wanted = fold(name)
    by_key = {fold(other): other for other in candidates}
    close = difflib.get_close_matches(wanted, by_key, cutoff=cutoff)
    longer = [key for key in by_key if len(wanted) > 2 and wanted in key and len(key) <= len(wanted) + 20]
    return [by_key[key] for key in dict.fromkeys(close + longer)][:3]


def similar_rosters(name: str, rosters: Collection[str]) -> list[str]:
    """Return up to three existing rosters that a new one may be another name for.

    Those that the new name contains come first, as "lyon" does for "Lyon staff", and then those that `similar` gives.
    A name of one or two letters must stand as a word of its own.
    """
    new_key = fold(name)
    words = re.findall(r"[^\W_]+", new_key)
    contained = [other for other in rosters if fold(other) in (new_key if len(fold(other)) > 2 else words)]
    return list(dict.fromkeys([*sorted(contained, key=len, reverse=True), *similar(name, rosters)]))[:3]


def suggestion(name: str, candidates: Iterable[str]) -> str:
    """Return a sentence such as ' Did you mean "salary"?' to append to an error, or "" if no candidate is close."""
    close = " or ".join(f'"{other}"' for other in similar(name, candidates))
    return f" Did you mean {close}?" if close else ""


def is_unicode(text: str) -> bool:
    """Return False if the text holds surrogates, which stand for bytes that could not be decoded."""
    return text.isascii() or not any("\ud800" <= char <= "\udfff" for char in text)


def text(option: str, raw_value: object, most: int = limits.MAX_TEXT_CHARS) -> str:
    """Validate an option's text, which must not be blank or over `most` characters. Return it without outer spaces."""
    if not isinstance(raw_value, str):
        raise InvalidOption(option, "must be text.")
    if len(raw_value) > most:
        raise InvalidOption(option, f"must have at most {most:,} characters.")
    if "\0" in raw_value or not is_unicode(raw_value):
        raise InvalidOption(option, "holds bytes that are not text. Type it again, in a UTF-8 locale.")
    if not fold(raw_value):
        raise InvalidOption(option, "must not be blank.")
    return raw_value.strip()


def name(option: str, raw_value: object) -> str:
    """Validate a short text, such as a roster's name, and return it without outer spaces."""
    return text(option, raw_value, limits.MAX_NAME_CHARS)
