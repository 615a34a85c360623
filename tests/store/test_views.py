"""The views show users' text as it was typed, even where it holds a phrase that is stored as a mark."""

import pytest

from ledger.store import shorthand
from tests.support.databases import sql
from tests.support.requests import REQUEST

# The last is what a mark looks like.
TEXTS = ["Pay, one row a person", "Bounded values: A positive epsilon (", "The source's row count is public.", "a\x7fB"]


@pytest.mark.parametrize("text", TEXTS)
def test_every_text_in_every_view_is_as_it_was_typed(ledger, location, text):
    column, name, title, public, private, site = (f"{field} {text}" for field in "abcdef")
    ledger.release(
        {column: [1], public: [text], private: ["x"], site: [text]},
        **REQUEST | {"column": None},
        codebook=[{"column": column, "name": name, "title": title}],
        purpose=text,
        by_public=public,
        by_private={private: ["x", "y"]},
        where_public={site: text},
    )
    shared = "purpose, by_public, by_private, where_public"
    expected = (text, public, private, f"{site}={text}")
    assert sql(location, f"SELECT {shared} FROM releases") == [expected]
    for view in ("release_columns", "release_groups"):
        rows = sql(location, f'SELECT DISTINCT {shared}, "column", name, title FROM {view}')
        assert rows == [(*expected, column, name, title)]
    assert sorted(sql(location, 'SELECT "group" FROM release_groups')) == [(f"{text} / x",), (f"{text} / y",)]


def test_every_phrase_is_spelled_out_in_a_record(ledger, location):
    text = " ".join(shorthand._PHRASES)
    ledger.record(roster="staff", epsilon=1, purpose=text, column=TEXTS[0])
    assert sql(location, 'SELECT purpose, "column" FROM releases') == [(text, TEXTS[0])]
    assert ledger.verify().ok
