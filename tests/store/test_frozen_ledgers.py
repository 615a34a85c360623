"""A ledger of each released format opens whole and keeps its meaning."""

import json
import shutil

import pytest

from ledger import Ledger
from tests.support.files import ROOT
from tests.support.requests import REQUEST
from tests.support.several_columns import TABLE

FROZEN = ROOT / "tests/frozen"


@pytest.mark.parametrize("frozen", sorted(FROZEN.glob("*.db")))
def test_a_ledger_of_every_released_format_opens_whole(frozen, tmp_path):
    """These files are never rewritten. A new format adds one."""
    path = shutil.copy(frozen, tmp_path)
    expected = [json.loads(line) for line in frozen.with_suffix(".jsonl").read_text().splitlines()]
    Ledger.upgrade(path)
    with Ledger(path) as ledger:
        assert ledger.verify([entry["receipt"] for entry in expected]).ok
        assert [json.loads(line) for line in ledger.export()] == expected
        totals = [
            (total.roster, str(total.epsilon), total.budget) for total in ledger.report(["staff", "Équipe"]).rosters
        ]
        assert totals == [("staff", "1.75", 3), ("Équipe", "0.3", None)]
        options = {
            "unit": "USD",
            "by_public": "team",
            "fill_missing": 0,
            "where_public": "site=x",
            "source_label": "pay",
        }
        assert ledger.release([], **REQUEST, **options, key="release-1").mean == expected[0]["mean"]
        assert ledger.record(epsilon=0.5, roster="staff", released_at="2026-03-31", key="record-1").replayed
        assert ledger.record(epsilon=1, roster="staff").id == len(expected) + 1 and ledger.verify().ok


def test_the_frozen_ledger_of_format_2_keeps_its_meaning(tmp_path):
    Ledger.upgrade(path := shutil.copy(FROZEN / "format-2.db", tmp_path))
    with Ledger(path) as ledger:
        [survey] = ledger.report("survy").rosters
        assert (survey.roster, survey.releases, survey.exact_releases) == ("survey", 4, 1)
        assert survey.budget_spent == survey.lifetime_epsilon + 1 and ledger.entry(9).superseded_by == 11
        options = {"person_column": "id", "per_person": "mean", "ignore_missing": True, "code": {"Yes": 1, "No": 0}}
        options |= {"column": "answer", "bounds": (0, 1), "epsilon": 0.5, "group_size": 6, "roster": "survey"}
        assert (
            ledger.release([], **options, by_public="team", pool_below=2, source_label="survey", key="format-2").id == 9
        )


def test_the_frozen_ledger_of_format_3_keeps_its_meaning(tmp_path):
    Ledger.upgrade(path := shutil.copy(FROZEN / "format-3.db", tmp_path))
    with Ledger(path) as ledger:
        entry = ledger.release([], **TABLE | {"roster": "shop"}, source_label="shop", key="format-3")
        assert entry.replayed and (entry.format, entry.noise_dimensions, entry.columns[0].bounds_by) == (3, 4, "grade")
        assert [each.purpose for each in ledger.report("shop").purposes] == ["Pay review"]


FORMAT_4 = {
    "codebook": [
        {"column": "q1", "lower": 1, "upper": 5, "theme": "Mood"},
        {"column": "q2", "lower": 1, "upper": 5, "theme": "Mood"},
        {"column": "q1", "name": "q1 favourable", "score": "1..3=0; 4..5=100"},
    ],
    "by_public": "team",
    "by_private": {"carer": ["Yes", "No", "(other)"]},
    "where_public": "site=x",
    "ignore_missing": True,
    "epsilon": 2,
    "group_size": 400,
    "roster": "panel",
    "source_label": "panel",
    "key": "format-4",
}


def test_the_frozen_ledger_of_format_4_keeps_its_meaning(tmp_path):
    Ledger.upgrade(path := shutil.copy(FROZEN / "format-4.db", tmp_path))
    with Ledger(path) as ledger:
        entry = ledger.release([], **FORMAT_4)
        assert entry.replayed and (entry.format, entry.noise_dimensions, entry.filters[0].column) == (4, 6, "site")
        assert entry.columns[2].score["4"] == 100 and {group.public_size for group in entry.columns[0].groups} == {200}
        rows = ledger.table(entry, by="carer", column="Mood").rows
        assert [(row.theme, row.group) for row in rows] == [
            ("Mood", each) for each in ("Yes", "No", "(other)", "(all)")
        ]


FORMAT_5 = {
    "codebook": [
        {"column": "q1", "lower": 1, "upper": 5, "theme": "Mood; Index"},
        {"column": "q2", "lower": 1, "upper": 5, "theme": "Mood; Index"},
        {"column": "q3", "lower": 1, "upper": 5, "theme": "Pay; Index"},
        {"column": "q4", "lower": 1, "upper": 5, "missing": "ignore"},
    ],
    "themes_only": True,
    "by_private": {"carer": ["Yes", "No"]},
    "epsilon": 2,
    "group_size": 400,
    "roster": "panel",
    "source_label": "panel",
    "key": "format-5",
}


def test_the_frozen_ledger_of_format_5_keeps_its_meaning(tmp_path):
    Ledger.upgrade(path := shutil.copy(FROZEN / "format-5.db", tmp_path))
    with Ledger(path) as ledger:
        entry = ledger.release([], **FORMAT_5)
        # Two drawn themes share one count. q4 ignores blanks, so it has its own.
        assert entry.replayed and (entry.format, entry.noise_dimensions) == (5, 5)
        assert [(column.name, column.column) for column in entry.columns] == [
            ("Mood", None),
            ("Pay", None),
            ("q4", "q4"),
        ]
        carers = [
            (row.theme or row.column, str(row.mean), str(row.interval_95_low), str(row.interval_95_high))
            for row in ledger.table(entry).rows
            if row.group == "Yes"
        ]
        assert carers == [
            ("Index", "2.610", "2.549", "2.669"),
            ("Mood", "2.915", "2.842", "2.988"),
            ("Pay", "1.999", "1.913", "2.082"),
            ("q4", "4.004", "3.903", "4.110"),
        ]
        accepted, held = ledger.entry(27), ledger.entry(29)
        assert (accepted.held_against, accepted.accepted_by, accepted.is_held) == (26, 28, False)
        assert (held.held_against, held.is_held) == (27, True)
