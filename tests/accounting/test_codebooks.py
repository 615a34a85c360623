"""A codebook's notes, clamps and codes, and columns that are named by a whole question."""

import random
import string
from pathlib import Path

import pytest

from ledger import InvalidOption
from ledger.accounting.release import request_of
from ledger.model.fingerprints import fingerprint
from tests.support.databases import sql
from tests.support.files import write, write_rows
from tests.support.requests import REQUEST, flags
from tests.support.sums import true_mean
from tests.support.workbooks import write_book

SCALE = REQUEST | {"column": "q", "bounds": (0, 5)}


def measure(**line):
    return request_of(SCALE | {"codebook": [{"column": "q", **line}]}).measures[0]


def test_notes_and_clamps_are_not_stored_and_do_not_make_another_request(file_ledger):
    source = write(Path("a.csv"), "id,q\n1,1\n2,3\n")
    noted = write(Path("codebook.csv"), "column,clamp,Note on wording,notes,notes,\nq,yes,unread,unread,unread,\n")
    file_ledger.release(source, **SCALE, codebook=noted, key="k")
    assert file_ledger.release(source, **SCALE, key="k").replayed
    [line] = file_ledger.export()
    assert "unread" not in line and '"clamp"' not in line


@pytest.mark.parametrize(
    ("cell", "clamp"),
    [
        *((cell, True) for cell in ("yes", "Y", "TRUE", True, 1, 1.0)),
        *((cell, False) for cell in ("No", "n", "false", False, 0, None)),
    ],
)
def test_clamp_is_read_as_spreadsheets_spell_it(tmp_path, cell, clamp):
    book = write_book(tmp_path / "a.xlsx", [["column", "clamp"], ["q", cell]])
    assert measure(clamp=cell).clamp is request_of(SCALE | {"codebook": book}).measures[0].clamp is clamp


def test_the_option_clamps_every_measure_and_a_row_only_its_own():
    options = SCALE | {"column": None, "codebook": [{"column": "a", "clamp": "yes"}, {"column": "b", "clamp": "no"}]}
    assert [each.clamp for each in request_of(options).measures] == [True, False]
    assert [each.clamp for each in request_of(options | {"allow_clamping": True}).measures] == [True, True]


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("Yes; weekly=1; No=0", {"Yes; weekly": 1, "No": 0}),
        ("No=0;Yes;daily; or more=2", {"No": 0, "Yes;daily; or more": 2}),
        ("; Yes=1;; No=missing;", {"Yes": 1, "No": None}),
        ("Yes; weekly=1\r\n\r\n>=5=2", {"Yes; weekly": 1, ">=5": 2}),
    ],
)
def test_a_semicolon_ends_a_code_only_after_its_number(text, codes):
    assert measure(codes=text).codes == codes


def test_an_answer_with_a_semicolon_gets_its_number():
    codebook = [{"column": "q", "codes": "Yes; weekly=1; No=0"}]
    assert true_mean({"q": ["Yes; weekly", "No"]}, **SCALE, codebook=codebook) == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("code", "advice"),
    [("1=Low", '"Low=1"'), ("-9 = Refused", '"-9=missing"'), ("2=<=5 years", '"<=5 years=2"'), ("Low=one", "number")],
)
def test_a_code_with_its_number_first_is_shown_the_right_way_round(cli, code, advice):
    result = cli("release", "a.csv", *flags(), f"--code={code}")
    assert result.code == 2 and advice in result.err and ("number first" in result.err) == (code != "Low=one")


@pytest.mark.parametrize("spellings", [("Don't", "Don’t"), ("1-2 days", "1–2 Days"), ("Yes", "yes")])
def test_one_answer_cannot_have_two_meanings_however_it_is_typed(spellings):
    with pytest.raises(InvalidOption, match=f'two meanings: "{spellings[0]}" is the same answer'):
        true_mean({"salary": [1]}, bounds=(1, 5), code=dict(zip(spellings, (1, 2), strict=True)))


def test_both_spellings_of_an_answer_stay_in_the_fingerprint():
    both = request_of(SCALE | {"code": ["Don't=1", "Don’t=1", "1.1=2", "1.10=3"]})
    assert both.code == {"Don't": 1, "Don’t": 1, "1.1": 2, "1.10": 3}
    assert fingerprint(both) == "9502a5f53f281af4fde624f9493cc187800c2e107b0c97f0fe4a256111380e65"


def question(seed):
    """Random letters of several bytes each, which PostgreSQL could not compress to fit an index."""
    letters = string.ascii_lowercase + "".join(map(chr, range(0x4E00, 0x5E00)))
    return "".join(random.Random(seed).choices(letters, k=2000))


def test_a_column_s_name_may_have_2000_characters_wherever_one_is_named(ledger, location, cli):
    person, first, second, team, site = header = [question(seed) for seed in range(5)]
    source = write_rows(Path("a.csv"), [header, *([n, 2, 4, "ab"[n % 2], "x"] for n in range(40))])
    lines = [["column", "upper", "group"], [first, 5, f"{team}=a"], [first, 6, ""], [second, 5, ""]]
    options = {
        "bounds": (0, 5),
        "epsilon": 1e6,
        "person_column": person,
        "by_public": team,
        "where_public": f"{site}=x",
    }
    release = ["release", source, "--json"]
    several = cli(*release, *flags(**options, column=None, codebook=write_rows(Path("codebook.csv"), lines))).json
    one = cli(*release, *flags(**options, column=first, public_column=team)).json
    assert {each["column"]: round(each["mean"]) for each in several["columns"]} == {first: 2, second: 4}
    assert (one["column"], round(one["mean"])) == (first, 2)

    assert cli("record", "--roster", "staff", "--epsilon", 1, "--column", second).code == 0
    listed = write_rows(Path("earlier.csv"), [["roster", "epsilon", "column"], ["staff", 1, second]])
    assert cli("record", "--from", listed, "--json").json["added"] == 1
    assert sorted(each.id for each in ledger.entries(search=second)) == [1, 3, 4]
    assert sql(location, 'SELECT "column" FROM release_columns WHERE id = 2') == [(first,)]
    assert first in cli("compare", f"1/{team}=a", f"1/{team}=b", "--column", first, "--csv").out
    assert first in cli("table", 2, "--by", team, "--csv").out
    for command in ("report", "report --html report.html", "table 1", "audit show 1", "audit list", "audit verify"):
        assert cli(*command.split()).code == 0, command
    assert "at most 2,000 characters" in cli(*release, *flags(column=f"{first}?")).err
