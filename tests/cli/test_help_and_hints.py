"""What a newcomer types, and the way on that they are shown."""

import pickle
import re
from pathlib import Path

import pytest

from ledger import LedgerError
from tests.support.files import write
from tests.support.requests import REQUEST, SALARIES, flags


def test_help_puts_the_everyday_things_first_and_leaves_nothing_over(cli):
    everything, release = cli("--help").out, cli("release", "--help").out
    assert re.search(r"Publish figures:\n  release ", everything) and re.search(
        r"What to release:\n  --column ", release
    )
    assert re.findall(r"(?m)^  (\S+)", everything.partition("\nOptions:")[2]) == ["--version", "--ledger", "-h,"]
    assert re.findall(r"(?m)^  (\S+)", release.partition("\nOptions:")[2]) == ["--analyst", "--json", "--csv", "-h,"]


@pytest.mark.parametrize(
    ("typed", "way_on"),
    [
        (
            ["release", SALARIES],
            "--column is required.*--bounds LOW HIGH, --epsilon NUMBER, --group-size N|auto, --roster",
        ),
        (["release", SALARIES, "--bounds", "0,250000", *flags(bounds=None)], "--bounds 0 250000"),
        (["plan", "--bounds", "-5..5"], "--bounds -5 5"),
        (["release", SALARIES, *flags(), "--by", "site"], "--by-public site"),
        (["release", SALARIES, *flags(column="salary,site")], "repeat --column"),
        (["table"], "table 7, or table --job"),
        (["table", "2-21"], r"\{2..21\}"),
    ],
)
def test_a_usual_slip_is_shown_its_right_form(file_ledger, cli, typed, way_on):
    result = cli(*typed)
    assert result.code and re.search(way_on.replace("N|", r"N\|"), result.err)


@pytest.mark.parametrize(
    ("data", "options", "said"),
    [
        ([1, None], {}, "add ignore_missing=True.*with fill_missing=VALUE"),
        ([1], {"one_row_per_person": False}, "person_column"),
        ([1], {"epsilon": -1}, "^epsilon must"),
        ([1], {"ignore_missing": True, "fill_missing": 0}, "^ignore_missing cannot go with fill_missing"),
    ],
)
def test_a_refusal_in_python_names_keywords(file_ledger, data, options, said):
    with pytest.raises(LedgerError, match=said) as raised:
        file_ledger.release(data, **REQUEST | options)
    assert "--" not in str(raised.value) == str(pickle.loads(pickle.dumps(raised.value)))


def test_a_limit_is_named(file_ledger, cli, monkeypatch):
    deep = write(Path("deep.csv"), "A note\n" * 120 + "id,salary\na,1\n")
    assert "within the first 100 rows" in cli("release", deep, *flags()).err
    monkeypatch.setattr("ledger.limits.MAX_IMPORT_ROWS", 9)
    assert "over 9 rows" in cli("record", "--from", write(Path("old.csv"), "roster,epsilon\n" + "a,bad\n" * 10)).err
