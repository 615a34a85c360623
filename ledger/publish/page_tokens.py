"""Reads an HTML page as a list of tokens that stay the same when a browser saves the page again.

A browser respells the markup, wraps lines, and adds a comment and a `meta` for the charset. Only such changes are
ignored. Whatever could change what a reader sees changes the tokens, or makes the page unreadable here.
"""

import html
import re
from collections import Counter
from html.parser import HTMLParser
from typing import NamedTuple

# HTML's own white space. Python's \s has more, such as the no-break space, which a browser does not skip.
_SPACE = r"[ \t\n\r\f]"
_RUN_OF_SPACE = re.compile(f"{_SPACE}+")
_NAME = r"[a-zA-Z][a-zA-Z0-9:-]*+"
# Markup that every parser reads alike. Elsewhere they differ: "<!--> 5 -->" is a comment to html.parser, but a browser
# shows the 5. So a comment may hold no angle bracket, and a tag must be written as dp-ledger and browsers write it.
_PLAIN_MARKUP = re.compile(
    rf"""(?:
        [^<]++
        | <(?![a-zA-Z/!?])
        | <!--[^<>]*-->
        | <!(?i:doctype\ html)>
        | <{_NAME} (?:{_SPACE}++ {_NAME} (?:="[^"]*+"|='[^']*+')?)*+ {_SPACE}*+ /?>
        | </{_NAME}>
    )*+""",
    re.VERBOSE,
)
_NUMERIC_REFERENCE = re.compile(r"&#(?:[^;]{1,9};)?")
_UTF_8_DECLARATIONS = (
    [("charset", "utf-8")],
    [("content", "text/html; charset=utf-8"), ("http-equiv", "content-type")],
)


class Token(NamedTuple):
    """A piece of a page. Its `kind` is "doctype", "start", "end" or "text", and `value` is a tag's name or the text."""

    kind: str
    value: str
    # A start tag's (name, value) pairs, sorted by name. A name that stands twice is kept twice.
    attributes: tuple[tuple[str, str], ...] = ()


def tokens_of(page: str) -> list[Token] | None:
    """Return the tokens of a page, or None if it has markup that a browser might read in another way."""
    # html.parser drops a reference to a control character, such as "&#1;", where a browser may draw a box.
    references_are_plain = all(len(html.unescape(reference)) == 1 for reference in _NUMERIC_REFERENCE.findall(page))
    if not (references_are_plain and _PLAIN_MARKUP.fullmatch(page)):
        return None
    parser = _Tokenizer()
    parser.feed(page)
    parser.close()
    return parser.tokens


class _Tokenizer(HTMLParser):
    """Collects the tokens of a page in `tokens`."""

    def __init__(self) -> None:
        super().__init__()
        self.tokens: list[Token] = []
        # The text since the last token. A comment may have cut it into pieces.
        self._text: list[str] = []
        # How many elements of each name are open.
        self._open = Counter[str]()

    def handle_decl(self, decl: str) -> None:
        self._add(Token("doctype", decl.lower()))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = sorted((name, value or "") for name, value in attrs)
        declares_utf_8 = tag == "meta" and [(name, value.lower()) for name, value in attributes] in _UTF_8_DECLARATIONS
        if declares_utf_8 and self._open["head"] and not self._open["title"]:
            return
        self._add(Token("start", tag, tuple(attributes)))
        self._open[tag] += 1

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        """Read a tag such as <line/>. As in a browser, the slash ends an element only in a drawing."""
        self.handle_starttag(tag, attrs)
        if self._open["svg"]:
            self.handle_endtag(tag)

    def handle_endtag(self, tag: str) -> None:
        self._add(Token("end", tag))
        self._open[tag] -= 1

    def handle_data(self, data: str) -> None:
        self._text.append(data)

    def handle_comment(self, data: str) -> None:
        """Ignore a comment, except in the title, where a browser shows it as text."""
        if self._open["title"]:
            self._text.append(f"<!--{data}-->")

    def close(self) -> None:
        super().close()
        self._end_text()

    def _add(self, token: Token) -> None:
        self._end_text()
        self.tokens.append(token)

    def _end_text(self) -> None:
        """Add the text since the last token, with each run of white space as the one space that a browser shows.

        A style sheet is kept as it is, since the page's policy allows it by its hash. Browsers move the white space
        that stands between the tags around <main>, so that is left out.
        """
        if not self._text:
            return
        text, self._text = "".join(self._text), []
        text = text.replace("\r\n", "\n") if self._open["style"] else _RUN_OF_SPACE.sub(" ", text)
        if text and (text != " " or self._open["main"]):
            self.tokens.append(Token("text", text))
