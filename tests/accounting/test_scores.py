"""A codebook's names, scores and themes."""

import csv
import io
from pathlib import Path

import pyreadstat
import pytest
from pandas import DataFrame

from ledger import InvalidOption, Refusal
from ledger.accounting.release import request_of
from ledger.model.fingerprints import fingerprint
from tests.support.databases import sql
from tests.support.files import write, write_rows
from tests.support.requests import REQUEST, flags

EXACT = REQUEST | {"column": None, "bounds": None, "epsilon": 1e6}
FAVOURABLE = "1..3=0; 4..5=100"
SURVEY = {"a": [1, 4, 5, 5], "b": [1, 1, 2, 2], "c": [3, 3, 3, 3]}
BOOK = [
    {"column": "a", "lower": 1, "upper": 5, "theme": "Pay; Index"},
    {"column": "a", "name": "a good", "score": FAVOURABLE},
    {"column": "b", "name": "b reversed", "score": "1=5; 2=4; 3=3; 4=2; 5=1", "theme": "pay;Index"},
    {"column": "b", "name": "b good", "score": FAVOURABLE},
    {"column": "c", "lower": 1, "upper": 5, "theme": "Index"},
]


def request(codebook=BOOK, **options):
    return request_of(EXACT | {"codebook": codebook} | options)


def means(entry):
    return {column.name: round(column.mean, 2) for column in entry.columns}


@pytest.mark.parametrize(
    ("line", "options", "cells", "expected"),
    [
        ({}, {"bounds": (1, 5)}, [1, "4", 5.0, "5.0"], (0, 100, 75)),
        ({"score": "0..6=−100; 7..8=0\n9..10=100"}, {}, [0, 7, 9, 10], (-100, 100, 25)),
        ({"score": {-1: 0.5, "0..1": 2}, "upper": 4}, {}, [-1, "(1)", 0, 1], (0.5, 4, 1.25)),
        ({"score": ["1=2", "2=1"]}, {}, [1, 1, 1, 2], (1, 2, 1.75)),
        ({"codes": "Agree=4; 6=1; 9=missing", "missing": "ignore"}, {}, ["agree", 6, 9, None], (0, 100, 50)),
        ({"score": "1=5; 2=4; 3=3; 4=2; 5=1", "codes": "1=2"}, {}, [1, 1, 2, 2], (1, 5, 4)),
        ({"missing": 4}, {}, [1, None, "", 2], (0, 100, 50)),
        ({}, {"fill_missing": 5, "code_other": 4}, [1, None, "maybe", 2], (0, 100, 50)),
        ({}, {"per_person": "mean"}, [3, 4, 4, 4], (0, 100, 75)),
        ({"lower": 0, "upper": 150}, {"per_person": "sum"}, [3, 4, 4, 4], (0, 150, 125)),
    ],
)
def test_scores_are_averaged_within_their_own_bounds(file_ledger, line, options, cells, expected):
    options = EXACT | options | {"person_column": "who", "codebook": [{"column": "q", "score": FAVOURABLE} | line]}
    entry = file_ledger.release({"who": list("aabb" if "per_person" in options else "abcd"), "q": cells}, **options)
    assert (entry.lower, entry.upper, round(entry.mean, 2)) == expected


@pytest.mark.parametrize("cell", ["6", "0", "3.5", "100"])
def test_a_number_with_no_score_is_refused_with_its_lines_even_if_clamping_is_allowed(file_ledger, cell):
    source = write(Path("a.csv"), "site,q\nx,1\n" + f"x,{cell}\n" * 4 + "x,2\n")
    twice = [{"column": "q", "name": name, "score": FAVOURABLE} for name in "ab"]
    with pytest.raises(Refusal, match='line 3, line 4, line 5, line 6: "q" is a number that has no score'):
        file_ledger.release(source, **EXACT, codebook=twice, allow_clamping=True)


def test_a_labelled_number_is_scored(file_ledger):
    labels = {"q": {1: "Never", 5: "Always", 9: "Refused"}}
    pyreadstat.write_sav(DataFrame({"q": [1, 4, 5, 5, 9]}), "a.sav", variable_value_labels=labels)
    line = {"column": "q", "score": FAVOURABLE, "missing": "ignore"}
    assert means(file_ledger.release("a.sav", **EXACT, codebook=[line | {"codes": "Refused=missing"}])) == {"q": 75}
    with pytest.raises(Refusal, match="no score"):
        file_ledger.release("a.sav", **EXACT, codebook=[line])


def test_several_measures_read_one_column_and_are_stored_by_name(ledger, location, cli):
    entry = ledger.release(SURVEY, **EXACT, codebook=BOOK)
    expected = {"a": 3.75, "a good": 75, "b reversed": 4.5, "b good": 0, "c": 3}
    assert means(entry) == expected and ledger.entry(1) == entry and ledger.verify().ok
    plain, scored, *_ = cli("audit", "show", 1, "--json").json["columns"]
    assert [plain[field] for field in ("name", "score", "themes")] == ["a", None, ["Pay", "Index"]]
    assert (scored["column"], scored["score"]["4"], scored["themes"]) == ("a", "100", None)
    assert sorted(sql(location, 'SELECT name, "column" FROM release_columns')) == sorted((n, n[0]) for n in expected)
    assert any(FAVOURABLE in each for each in entry.assumptions)
    assert [[each.id for each in ledger.entries(search=word)] for word in ("reversed", "index")] == [[1], [1]]
    rows = cli("table", 1, "--json").json["rows"]
    assert {row["theme"]: row["mean"] for row in rows if row["theme"]} == pytest.approx(
        {"Pay": 4.125, "Index": 3.75}, abs=0.01
    )


@pytest.mark.parametrize(
    ("wanted", "picked"),
    [
        ("A", {"a": ()}),
        ("b", {"b reversed": (), "b good": ()}),
        ("PAY", {"a": ("Pay",), "b reversed": ("pay",)}),
        (["c", "pay", "a"], {"c": ("Index",), "a": ("Pay", "Index"), "b reversed": ("pay", "Index")}),
    ],
)
def test_column_picks_a_name_else_a_column_else_a_theme_and_only_whole_themes_are_kept(wanted, picked):
    assert {each.called: each.themes for each in request(column=wanted).measures} == picked


def test_a_name_and_a_column_come_before_a_theme_that_is_spelled_like_them():
    book = [line | {"theme": "b; c"} if line is BOOK[0] else line for line in BOOK]
    assert [each.called for each in request(book, column=["b", "c"]).measures] == ["b reversed", "b good", "c"]


def test_a_score_and_a_name_of_its_own_make_another_request_and_a_theme_does_not():
    def of(**line):
        return fingerprint(request([{"column": "q", "lower": 0, "upper": 100} | line]))

    assert of() == of(name=" Q", theme="Pay") == fingerprint(request(None, column="q", bounds=(0, 100)))
    assert of(score=FAVOURABLE) == of(score="5=100.0;4=1e2;1..3=0") and of(name="x") == of(name="X")
    assert len({of(), of(name="x"), of(name="y"), of(score=FAVOURABLE), of(score="1..4=0; 5=100")}) == 5
    assert fingerprint(request(BOOK)) == fingerprint(request(BOOK[::-1]))


def test_what_is_protected_goes_by_column_and_never_by_name(file_ledger):
    file_ledger.release(SURVEY, **EXACT, codebook=[{"column": "a", "name": "b", "score": FAVOURABLE}])
    other = EXACT | {"column": "c", "bounds": (1, 5)}
    file_ledger.release(SURVEY, **other, by_public="b")
    with pytest.raises(Refusal, match='Entry 1 protected "a"'):
        file_ledger.release(SURVEY, **other, by_public="a")
    with pytest.raises(InvalidOption, match="value column"):
        request(column="b good", by_public="b")


@pytest.mark.parametrize(
    ("line", "options", "cause"),
    [
        ({"score": "1..2=0; 4..5=100"}, {}, "gives 3 no score"),
        ({"score": "1..3=0; 3..5=100"}, {}, "gives 3 two scores"),
        ({"score": FAVOURABLE, "codes": "Often=6"}, {}, "gives 6 no score"),
        ({"score": FAVOURABLE, "missing": "100"}, {}, "gives 100 no score"),
        ({"score": FAVOURABLE}, {"code_other": "2.5"}, "gives 2.5 no score"),
        *(({"score": text}, {}, "Write whole numbers") for text in ("5..1=0", "1.5=2", "Agree=1", "1-3=0", ";")),
        ({"score": "1=0; 2=high"}, {}, "number"),
        ({"score": "0..100=0; 101..999999999=1"}, {}, "101 numbers at most"),
        ({"score": "1..5=1"}, {}, "the bounds"),
        ({"score": FAVOURABLE, "lower": 1, "upper": 5}, {}, "a score lies outside"),
        ({"score": FAVOURABLE}, {"per_person": "sum", "person_column": "who"}, "lacks a bound"),
        ({"name": "A"}, {}, 'has the name "a" too'),
        ({"column": "a", "score": FAVOURABLE}, {}, "a name of its own"),
        ({"theme": "pay", "upper": 7}, {}, "differ in their bounds"),
        ({"theme": "pay", "unit": "cm"}, {}, "differ in their unit"),
        ({"theme": "pay", "missing": "ignore"}, {}, "differ in their rule for blanks"),
        ({"theme": "pay", "group": "site=x"}, {"by_public": "site"}, "bounds by group"),
        ({"group": "sex=F"}, {"by_private": ["sex=F", "sex=M"]}, "which is private"),
    ],
)
def test_a_bad_codebook_is_refused_with_its_row_before_the_source_is_read(cli, line, options, cause):
    DataFrame([{"column": "a", "theme": "Pay"}, {"column": "b"} | line]).to_csv("book.csv", index=False)
    result = cli("release", "absent.csv", *flags(column=None, bounds=(1, 5), codebook="book.csv", **options))
    said = " ".join(result.err.split())
    assert result.code == 2 and "book.csv, line 3" in said and cause in said


def test_a_shared_code_is_held_against_a_score_s_scale_and_not_its_bounds():
    book = [{"column": "a", "score": FAVOURABLE}, {"column": "b", "lower": 1, "upper": 7}]
    assert request(book, code="9=missing").measures
    with pytest.raises(InvalidOption, match='real value of "a"'):
        request(book, code="5=missing")


def test_a_printed_codebook_can_be_filled_in_and_released(file_ledger, cli):
    DataFrame(SURVEY).to_csv("a.csv", index=False)
    printed = {row["column"]: row for row in csv.DictReader(io.StringIO(cli("codebook", "a.csv").out))}
    write_rows(Path("book.csv"), [printed["a"], *((printed[line["column"]] | line).values() for line in BOOK)])
    assert cli("release", "a.csv", *flags(**EXACT, codebook="book.csv", key="k")).code == 0
    entry = file_ledger.release("a.csv", **EXACT, codebook=BOOK, key="k")
    assert entry.replayed and entry.columns[0].themes == ("Pay", "Index") and means(entry)["a good"] == 75


def test_one_measure_with_a_theme_is_shown_everywhere(file_ledger, cli):
    entry = file_ledger.release(SURVEY, **EXACT, codebook=BOOK[:1], ignore_missing=True)
    assert "mean a 3.7" in repr(entry) and "mean a 3.7" in cli("audit", "list").out
    assert "Index" in cli("audit", "show", 1).out and cli("report", "--html", "report.html").code == 0


def test_a_theme_is_unlike_if_any_one_of_its_measures_is_scored_in_another_way(file_ledger):
    for reversed_ in ("a", "ab"):
        scores = {name: "1=5; 2=4; 3=3; 4=2; 5=1" if name in reversed_ else "1=1; 2=2; 3=3; 4=4; 5=5" for name in "abc"}
        book = [{"column": name, "score": score, "theme": "All"} for name, score in scores.items()]
        file_ledger.release(SURVEY, **EXACT, codebook=book)
    result = file_ledger.compare(2, 1)
    assert [(row["differs_in"], row["excludes_zero"]) for row in result.rows[::2]] == [(["codes"], False)] * 2
    assert [note.partition(":")[0] for note in result.notes[:2]] == [
        'Key for "a" and "b" (entry 2)',
        'Key for "b" (entry 1) and "c"',
    ]
