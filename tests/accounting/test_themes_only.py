"""--themes-only draws themes in place of their questions, and private labels share one count."""

import json
import random
from dataclasses import replace
from pathlib import Path

import pytest

from ledger import Conflict, InvalidOption, Ledger, Refusal
from ledger.model.drawing import what_is_drawn
from ledger.render.shared import titles, words
from tests.support.requests import REQUEST

SURVEY = REQUEST | {"column": None, "bounds": (1, 5), "epsilon": 10**6}


def answers(chance, questions, size=240, blanks=()):
    columns = {name: chance.choices([1, 2, 3, 4, 5, 5, *blanks], k=size) for name in questions}
    return {"team": chance.choices("abc", k=size), "carer": chance.choices("YN", k=size), **columns}


def theme_means(table):
    return {(row["theme"], row["group"]): row["mean"] for row in table.to_json()["rows"] if row["theme"]}


@pytest.mark.parametrize(
    ("themes", "drawn"),
    [
        (["a;all", "a;all", "b;all", ""], {"a": ("all",), "b": ("all",), None: ()}),
        # The themes within the index overlap, or leave a gap, so it is drawn too.
        (["a;all", "a;b;all", "b;all"], {"a": (), "b": (), "all": ()}),
        (["a;all", "a;all", "all"], {"a": (), "all": ()}),
        (["z;Y", "z;Y"], {"Y": ("z",)}),
    ],
)
def test_a_theme_is_derived_if_the_drawn_themes_within_it_cover_it_once(themes, drawn):
    by_measure = [list(filter(None, text.split(";"))) for text in themes]
    assert {each.theme: each.counts_in for each in what_is_drawn(by_measure, themes_only=True)} == drawn


@pytest.mark.parametrize("seed", range(12))
def test_at_a_huge_epsilon_it_gives_the_themes_of_a_release_without_it(file_ledger, seed):
    chance = random.Random(seed)
    missing, score = chance.choice([None, "ignore", 2]), chance.choice([None, "1..3=0; 4..5=100"])
    names = [f"q{number}" for number in range(7)]
    themes = ["small; index", "small; index", *["large; index"] * 3, chance.choice(["large; index", "index"]), None]
    themes[0] += chance.choice(["", "; across"])
    themes[2] += "; across" * ("across" in themes[0])
    codebook = [
        {"column": name, "theme": theme, "missing": missing, "score": score}
        for name, theme in zip(names, themes, strict=True)
    ]
    data = answers(chance, names, blanks=[None] if missing else [])
    options = {"by_public": chance.choice([None, "team"]), "by_private": chance.choice([None, {"carer": ["Y", "N"]}])}
    whole, only = (
        file_ledger.release(data, **SURVEY, **options, codebook=codebook, themes_only=on) for on in (False, True)
    )

    tolerance = 0.01 if score else 0.001
    assert theme_means(file_ledger.table(only)) == pytest.approx(theme_means(file_ledger.table(whole)), abs=tolerance)
    assert only.noise_dimensions < whole.noise_dimensions
    rows = file_ledger.compare(only, whole).to_json()["rows"]
    assert {row["theme"] or row["column"] for row in rows} >= {"small", "large", "index", "q6"}
    assert all(row["differs_in"] == [] and abs(row["difference"]) < tolerance for row in rows)
    averaged = [row for row in file_ledger.table(only, whole, average=True).rows if row.period == "average"]
    assert {row.theme for row in averaged} >= {"small", "large", "index"}
    assert file_ledger.verify().ok


CODEBOOK = [
    {"column": "x", "theme": "x", "codes": {"Yes": 5}},
    {"column": "y", "name": "why", "theme": "x"},
    {"column": "z"},
]
DATA = {"team": ["a", "b"] * 50, "x": ["Yes"] * 100, "y": [2] * 100, "z": [1] * 100}


def test_the_entry_lists_what_a_drawn_theme_pools_and_protects_those_columns(ledger):
    entry = ledger.release(DATA, **SURVEY, codebook=CODEBOOK, themes_only=True)
    theme, measure = ledger.entry(entry.id).to_json()["columns"]
    assert (theme["column"], theme["name"], theme["mean"]) == (None, "x", pytest.approx(3.5, abs=0.001))
    assert theme["measures"] == [
        {"name": "x", "column": "x", "title": None, "codes": {"Yes": "5"}, "score": None},
        {"name": "why", "column": "y", "title": None, "codes": None, "score": None},
    ]
    assert (measure["column"], measure["measures"], entry.noise_dimensions) == ("z", None, 2)
    assert 'in place of their questions: "x"' in " ".join(entry.assumptions)
    with pytest.raises(Refusal, match='protected "y"'):
        ledger.release(DATA, **REQUEST | {"column": "z"}, by_public="y")
    Path("export.jsonl").write_text("\n".join(ledger.export()))
    Path("entry.json").write_text(json.dumps(entry.to_json()))
    assert Ledger.verify_export("export.jsonl").ok and ledger.verify_files("entry.json").ok


def test_a_theme_and_a_measure_with_one_name_stay_two_things(file_ledger):
    codebook = [{"column": "x", "theme": "z", "codes": {"Yes": 5}}, {"column": "y", "theme": "z"}, {"column": "z"}]
    entry = file_ledger.release(DATA, **SURVEY, codebook=codebook, themes_only=True)
    rows = {(row["theme"], row["column"]): row["mean"] for row in file_ledger.table(entry).to_json()["rows"]}
    assert rows == pytest.approx({("z", None): 3.5, (None, "z"): 1}, abs=0.001)


def test_a_drawn_theme_of_other_measures_or_codes_is_unlike(file_ledger):
    first = file_ledger.release(DATA, **SURVEY, codebook=CODEBOOK, themes_only=True)
    for change, term in (
        ([*CODEBOOK[:2], {"column": "z", "theme": "x"}], "measures"),
        ([CODEBOOK[0] | {"codes": {"Yes": 4}}, *CODEBOOK[1:]], "codes"),
    ):
        second = file_ledger.release(DATA, **SURVEY, codebook=change, themes_only=True)
        assert file_ledger.compare(first, second, column="x").differs_in == (term,)


def test_the_fingerprint_takes_in_the_option_and_with_it_the_themes(file_ledger):
    request = SURVEY | {"key": "survey", "source_label": "survey", "themes_only": True}
    entry = file_ledger.release(DATA, **request, codebook=CODEBOOK)
    assert file_ledger.release(DATA, **request, codebook=CODEBOOK[::-1]) == entry
    for other in (
        {"codebook": CODEBOOK, "themes_only": False},
        {"codebook": [*CODEBOOK[:2], {"column": "z", "theme": "x"}]},
    ):
        with pytest.raises(Conflict, match="another request"):
            file_ledger.release(DATA, **request | other)


def test_it_needs_a_whole_theme(file_ledger):
    for options in ({"column": "z"}, {"codebook": CODEBOOK, "column": "why"}):
        with pytest.raises(InvalidOption, match="themes_only needs a codebook"):
            file_ledger.release(DATA, **SURVEY | options, themes_only=True)


def test_private_labels_share_one_count_but_earlier_entries_keep_their_layout(file_ledger):
    codebook = [
        {"column": "y"},
        {"column": "x", "missing": "ignore", "codes": {"Yes": 5}},
        {"column": "z", "missing": 3},
    ]
    entry = file_ledger.release(DATA, **SURVEY | {"epsilon": 1}, codebook=codebook, by_private={"team": ["a", "b"]})
    first, ignoring, last = (column.groups[0].present for column in entry.columns)
    assert first == last != ignoring
    assert entry.layout == (5, ((0, 1), (2, 3), (4, 1)))
    assert replace(entry.entry, format=4).layout == (6, ((0, 1), (2, 3), (4, 5)))


@pytest.mark.parametrize("themes_only", [False, True])
@pytest.mark.parametrize("ignore_missing", [False, True])
@pytest.mark.parametrize("by_private", [None, {"carer": ["Y", "N"]}])
def test_plan_gives_the_interval_of_a_theme_that_a_dry_run_gives(file_ledger, themes_only, ignore_missing, by_private):
    names = [f"q{number}" for number in range(6)]
    codebook = [{"column": name, "theme": f"t{index // 3}"} for index, name in enumerate(names)]
    design = {"epsilon": 2, "themes_only": themes_only, "ignore_missing": ignore_missing, "by_private": by_private}
    dry_run = file_ledger.release(answers(random.Random(0), names), **SURVEY | design, codebook=codebook, dry_run=True)
    plan = Ledger.plan(bounds=(1, 5), group_size=240, columns=6, theme_size=3, **design)
    assert plan.noise_dimensions == dry_run.noise_dimensions
    assert plan.theme_half_width == pytest.approx(dry_run.advice.prospect.theme.planned_half_width)


def test_drawn_themes_of_unequal_size_have_one_interval_and_are_counted_as_themes(file_ledger):
    themes = {"q0": "a", "q1": "a", "q2": "b", "q3": "b", "q4": "b", "q5": None}
    codebook = [{"column": name, "theme": theme} for name, theme in themes.items()]
    data = answers(random.Random(0), list(themes))
    dry_run = file_ledger.release(data, **SURVEY, codebook=codebook, themes_only=True, dry_run=True)
    assert [alike.names for alike in dry_run.advice.intervals if alike.is_theme] == [("a", "b")]
    assert titles.title(dry_run.entry) == "Means of 2 themes and 1 other measure"


def test_a_drawn_theme_names_its_questions_and_is_unlike_one_of_them(file_ledger):
    codebook = [{"column": name, "title": f"Wording of {name}", "theme": "Mood"} for name in ("q0", "q1")]
    data = answers(random.Random(0), ["q0", "q1"])
    question = file_ledger.release(data, **SURVEY | {"column": "q0"})
    theme = file_ledger.release(data, **SURVEY, codebook=codebook, themes_only=True)
    assert '"Mood" counts "Wording of q0" and "Wording of q1".' in file_ledger.table(theme).footnote
    assert [entry.id for entry in file_ledger.entries(search="wording of q1")] == [theme.id]
    assert file_ledger.compare(question, theme).differs_in == file_ledger.compare(theme, question).differs_in


def test_themes_only_is_not_advised_where_it_widens_a_theme_and_single_measures_are_then_dropped(file_ledger):
    names = [f"q{number}" for number in range(20)]
    codebook = [{"column": name, "theme": "Half" if index < 10 else None} for index, name in enumerate(names)]
    request = SURVEY | {"epsilon": 20, "codebook": codebook, "ignore_missing": True, "dry_run": True}
    data = answers(random.Random(0), names)
    plain, drawn = (file_ledger.release(data, **request, themes_only=choice).advice for choice in (False, True))
    assert drawn.prospect.theme > plain.prospect.theme
    assert [alternative.change for alternative in plain.alternatives] == ["stand_in"]
    only_the_theme = drawn.alternatives[0]
    followed = file_ledger.release(data, **request | {"column": only_the_theme.value}, themes_only=True)
    assert only_the_theme.value == ("Half",) and followed.advice.prospect == only_the_theme.prospect


def test_a_drawn_theme_gives_no_count_of_people(file_ledger):
    codebook = [{"column": name, "theme": "Mood"} for name in ("q0", "q1")]
    data = answers(random.Random(0), ["q0", "q1"])
    theme = file_ledger.release(data, **SURVEY, codebook=codebook, ignore_missing=True, themes_only=True)
    question = file_ledger.release(data, **SURVEY | {"column": "q0"}, ignore_missing=True)
    assert [words.scenario_of(entry.entry).get("with a value") for entry in (theme, question)] == [None, "about 240"]
