"""Means by a private label: what is drawn, what is recorded, and that nothing exact depends on the label."""

import json
import re
from pathlib import Path

import pyreadstat
import pytest
from pandas import DataFrame

from ledger import InvalidOption, Refusal
from ledger.accounting.release import request_of
from ledger.model.fingerprints import fingerprint
from ledger.store import tokens
from tests.support import jobs
from tests.support.databases import sql
from tests.support.files import write, write_rows
from tests.support.ledgers import store_of
from tests.support.requests import REQUEST, flags
from tests.support.web_server import Server
from tests.support.workbooks import Merged, write_book

LISTED = ["sex=M", "sex=F", "sex=X", "sex=(other)"]
EXACT = REQUEST | {"column": "q", "bounds": (1, 5), "epsilon": 1e6, "by_private": LISTED}
HEADER = ["site", "sex", "q"]
ROWS = [["Leeds", "f", 5], ["Leeds", " F", 4], ["Leeds", "M", 1], ["Leeds", "", 2], ["York", "Zed", 4], ["Ayr", "M", 3]]
NOISY = {"mean", "mean_error", "interval_95", "present", "centred_sum", "interval_95_low", "interval_95_high"}
OF_THE_MOMENT = {"id", "hash", "previous_hash", "receipt", "released_at", "recorded_at", "repeats"}
OF_THE_MOMENT |= {"running_epsilon", "roster_epsilon", "new_roster"}


def survey(rows=ROWS):
    return write_rows(Path("a.csv"), [HEADER, *rows])


def found(column):
    """Each group's count and mean, if anyone is in it."""
    return {each.group: (round(each.present), round(each.mean, 2)) for each in column.groups if each.present > 0.5}


def test_each_listed_label_has_a_mean_and_no_exact_size(ledger, location):
    entry = ledger.release(survey(), **EXACT)
    assert found(entry) == {"M": (2, 2), "F": (2, 4.5), "(other)": (2, 3)}
    assert [(each.labels, each.group_size) for each in entry.groups] == [({"sex": each[4:]}, None) for each in LISTED]
    assert entry.groups[1].centred_sum == pytest.approx(0.75, abs=0.001)
    assert (entry.group_size, round(entry.mean, 2), entry.present) == (6, 3.17, None)
    assert (entry.sensitivity, entry.noise_scale, entry.noise_dimensions, entry.by_public) == (4, 4e-6, 2, None)
    assert entry.to_json()["by_private"] == {"column": "sex", "labels": ["M", "F", "X", "(other)"]}
    assert any("list of labels is public" in each for each in entry.assumptions)
    assert ledger.entry(1) == entry and ledger.verify().ok and "Zed" not in "".join(ledger.export())
    assert sql(location, "SELECT by_private, noise_dimensions, group_size FROM releases") == [("sex", 2, 6)]
    groups = sql(location, 'SELECT "group", group_size, by_private, name FROM release_groups')
    assert groups == [(each[4:], None, "sex", "q") for each in LISTED]


def test_each_public_group_and_the_pool_have_every_label(file_ledger, cli):
    entry = file_ledger.release(survey(), **EXACT, by_public="site", pool_below=2)
    assert [each.group for each in entry.groups] == [f"{a} / {b[4:]}" for a in ("Leeds", "(other)") for b in LISTED]
    leeds = {"Leeds / M": (1, 1), "Leeds / F": (2, 4.5), "Leeds / (other)": (1, 2)}
    assert found(entry) == leeds | {"(other) / M": (1, 3), "(other) / (other)": (1, 4)} and entry.group_size == 6
    margins = {row["group"]: row["mean"] for row in cli("table", 1, "--by", "sex", "--json").json["rows"]}
    assert [margins[label] for label in ("M", "F", "(other)")] == pytest.approx([2, 4.5, 3], abs=0.01)


@pytest.mark.parametrize(
    ("options", "labels", "everyone"),
    [
        ({"ignore_missing": True}, {"M": (1, 2), "F": (1, 4)}, 3),
        ({"fill_missing": 1}, {"M": (1, 2), "F": (2, 2.5)}, 2.33),
        ({"ignore_missing": True, "where_public": "site=a"}, {"F": (1, 4)}, 4),
    ],
)
def test_blanks_and_filters_apply_within_each_label(file_ledger, options, labels, everyone):
    rows = [["a", "F", 4], ["a", "F", ""], ["b", "M", 2]]
    entry = file_ledger.release(survey(rows), **EXACT | options)
    assert found(entry) == labels and round(entry.mean, 2) == everyone


def test_bounds_by_a_public_group_hold_for_each_of_its_labels(file_ledger):
    book = [{"column": "q", "upper": 4, "group": "site=Leeds", "clamp": "yes"}, {"column": "q"}]
    entry = file_ledger.release(survey(), **EXACT, codebook=book, by_public="site")
    assert found(entry)["Leeds / F"] == (2, 4) and round(entry.mean, 2) == 3 and file_ledger.verify().ok


@pytest.mark.parametrize(
    ("cells", "listed"),
    [([True, False], [True, False]), ([1.0, 2], ["1.0", 2]), ([1.1, None], ["1.10", ""]), (["a=b", "É"], ["a=b", "é"])],
)
def test_labels_match_as_those_of_a_filter_do(file_ledger, cells, listed):
    entry = file_ledger.release({"sex": cells, "q": [1, 5]}, **EXACT | {"by_private": {"sex": listed}})
    assert list(found(entry).values()) == [(1, 1), (1, 5)]


@pytest.mark.parametrize(
    "written", [{"variable_value_labels": {"sex": {1: "F", 2: "M"}}}, {"variable_format": {"sex": "PCT4.0"}}]
)
def test_a_statistics_file_s_label_is_found_by_its_number_too(file_ledger, written):
    pyreadstat.write_sav(DataFrame({"sex": [1, 2], "q": [1, 5]}), "a.sav", **written)
    listed = ["1", "m" if "variable_value_labels" in written else "2", "(other)"]
    entry = file_ledger.release("a.sav", **EXACT | {"by_private": {"sex": listed}})
    assert found(entry) == {"1": (1, 1), listed[1]: (1, 5)}


def test_a_label_that_is_not_listed_is_refused_with_its_line_and_never_shown(file_ledger):
    with pytest.raises(Refusal, match=r'line 5, line 6: "sex" is blank, or .* Add the label \(other\)') as refusal:
        file_ledger.release(survey(), **EXACT | {"by_private": LISTED[:3]})
    assert "Zed" not in str(refusal.value) and not file_ledger.entries()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"by_private": "sex=F"}, "at least two"),
        ({"by_private": ["sex=F", "site=M"]}, "one column"),
        ({"by_private": ["sex=F", "sex=M", "SEX= f"]}, "twice"),
        ({"by_private": "sex"}, "COLUMN=VALUE"),
        ({"by_private": ["Q=1", "Q=2"]}, "value column"),
        *(({name: "Sex"}, "hidden") for name in ("by_public", "person_column")),
        ({"where_public": "Sex=F"}, "hidden"),
    ],
)
def test_a_bad_list_and_a_public_use_of_its_column_are_refused(options, cause):
    with pytest.raises(InvalidOption, match=cause):
        request_of(EXACT | options)


def test_the_fingerprint_has_the_labels_in_any_order_and_form():
    same = [LISTED, LISTED[::-1], {"SEX": ["m", "f", "x", "(Other)"]}]
    each = [fingerprint(request_of(EXACT | {"by_private": listed})) for listed in (*same, LISTED[1:], None)]
    assert len(set(each[:3])) == 1 and len(set(each)) == 3


def test_the_column_counts_as_protected(file_ledger, cli):
    file_ledger.release(survey(), **EXACT, by_public="site")
    assert cli("report", "--json").json["rosters"][0]["public_labels"] == ["site"]
    with pytest.raises(Refusal, match='Entry 1 protected "sex"'):
        file_ledger.release(survey(), **EXACT | {"by_private": None, "by_public": "sex"})
    later = file_ledger.release(survey(), **EXACT | {"by_private": ["site=Leeds", "site=(other)"]})
    assert 'counts by "site": entry 1 already published' in later.excludes[-1]


def test_checks_of_groups_and_limits_go_by_the_public_groups(file_ledger):
    many = {"sex": list(range(12)), "q": [3] * 12}
    assert len(file_ledger.release(many, **EXACT | {"by_private": {"sex": many["sex"]}}).groups) == 12
    listed = {"by_private": {"sex": list(range(1001))}, "by_public": "site"}
    with pytest.raises(Refusal, match="over 100,000 figures"):
        file_ledger.release({"site": list(range(100)) * 2, "sex": [0] * 200, "q": [3] * 200}, **EXACT | listed)


def test_a_row_that_blanks_would_empty_needs_a_stated_size(file_ledger):
    options = EXACT | {"ignore_missing": True}
    for row in ("F,4", "F,", ",4", ","):
        source = write(Path("a.csv"), f"sex,q\nM,1\n{row}\nM,2\n")
        with pytest.raises(Refusal, match="group_size"):
            file_ledger.release(source, **options)
        assert file_ledger.release(source, **options | {"group_size": 3}).group_size == 3
    with pytest.raises(Refusal, match=r'line 3: "sex" is blank'):
        file_ledger.release(source, **options | {"group_size": 3, "by_private": LISTED[:3]})


@pytest.mark.parametrize("label", ["", "Total", "Mean", "(none)"])
@pytest.mark.parametrize("place", [0, 2, 4])
def test_no_label_makes_its_row_look_like_a_header_or_a_total(file_ledger, label, place):
    rows = [["F", "a", "b", 2]] * 4
    rows.insert(place, [label, "a", "b", ""])
    source = write_rows(Path("a.csv"), [["sex", "site", "team", "q"], *rows])
    assert file_ledger.release(source, **EXACT, ignore_missing=True, dry_run=True).group_size == 5


def test_a_merged_label_is_refused_as_a_merged_value_is(file_ledger, tmp_path):
    book = write_book(tmp_path / "a.xlsx", [HEADER, ["a", Merged("F", 2), 1], ["a", None, 2]])
    with pytest.raises(Refusal, match='row 3: "sex" is merged'):
        file_ledger.release(book, **EXACT)


def without_noise(value):
    if isinstance(value, dict):
        return {name: without_noise(each) for name, each in value.items() if name not in NOISY | OF_THE_MOMENT}
    return list(map(without_noise, value)) if isinstance(value, list) else value


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"by_public": "site", "pool_below": 2, "ignore_missing": True, "epsilon": 20},
        {"by_public": "site", "codebook": "book.csv", "column": None},
    ],
)
def test_nothing_without_noise_depends_on_a_person_s_label(ledger, location, cli, options):
    """York's one person takes a label that others have, one that nobody has, none, and one that is not listed."""
    write(Path("book.csv"), "column,name,score,theme\nq,,,All\nq,good,1..3=0;4..5=100,\n")
    release, rehearsed, printed = ["release", "a.csv", *flags(**EXACT | {"epsilon": 1} | options)], set(), set()
    labels = ["F", "X", "", "Zed"]
    for label in labels:
        survey([[site, label if site == "York" else sex, q] for site, sex, q in ROWS])
        as_json = cli(*release, "--dry-run", "--json").json
        rehearsed.add((cli(*release, "--dry-run"), re.sub(r'"\w+_at": "[^"]+"', "", json.dumps(as_json))))
    for label in labels:
        survey([[site, label if site == "York" else sex, q] for site, sex, q in ROWS])
        result = cli(*release, "--json")
        printed.add(json.dumps(without_noise(result.json)))
    assert len(rehearsed) == len(printed) == 1
    assert len({json.dumps(without_noise(json.loads(line))) for line in ledger.export()}) == 1
    for view in ("releases", "release_columns", "release_groups"):
        listing = "SELECT name FROM pragma_table_info('{}')"
        if location.startswith("postgresql"):
            listing = "SELECT column_name FROM information_schema.columns WHERE table_name = '{}'"
        exact = ", ".join(f'"{n}"' for (n,) in sql(location, listing.format(view)) if n not in NOISY | OF_THE_MOMENT)
        first, *others = (sql(location, f"SELECT {exact} FROM {view} WHERE id = {id}") for id in (1, 2, 3, 4))
        assert first and others == [first] * 3


def test_a_batch_releases_each_period_once_and_the_api_gives_its_answers(file_ledger, cli):
    jobs.deliver("2020-01", "2020-02", text=survey().read_text())
    write(Path("book.csv"), "column,name,score,theme\nq,good,1..3=0;4..5=100,All\n")
    outputs = [f"out/{{period}}.{suffix}" for suffix in ("json", "csv", "md", "html")]
    file = jobs.configure(pay={"codebook": "book.csv", "column": "All", "epsilon": 1e6, "output": outputs})
    file.write_text(file.read_text() + 'by_private = { sex = ["M", "F", "X", "(other)"] }\n')
    for now, states in (("2020-02-02", ["released"]), ("2020-03-02", ["done", "released"])):
        assert [(each.state, each.error) for each in jobs.run(file_ledger, now).values()] == [(s, None) for s in states]
    assert found(file_ledger.entry(2)) == {"M": (2, 0), "F": (2, 100), "(other)": (2, 50)}
    assert not jobs.status_at(file_ledger, "2020-03-02").jobs[0].changed_outputs
    assert [cli("audit", "verify", "--published", path).code for path in Path("out").glob("*01.*")] == [0] * 4
    with Server() as server, server.client(tokens.create(store_of(file_ledger), "t", "analyst")) as client:
        answer = client.get("/api/entries/1").json()
        assert answer == json.loads(Path("out/2020-01.json").read_text()) == file_ledger.entry(1).to_json()
        assert answer["by_private"]["column"] == "sex" and answer["columns"][0]["themes"] == ["All"]
        assert client.get("/api/entries?search=sex").json()["entries"][0] == answer


def test_an_empty_row_does_not_change_the_size_when_every_column_is_private(file_ledger):
    path = write(Path("a.csv"), "sex,q\n" + "M,3\n" * 20 + ",\n" + "F,2\n" * 20)
    with pytest.raises(Refusal, match="line 22: an empty row may be a person"):
        file_ledger.release(path, **EXACT)


def test_a_blank_label_is_listed_as_empty_text_and_not_as_none(file_ledger):
    with pytest.raises(InvalidOption, match="has None among its labels"):
        file_ledger.release(survey(), **EXACT | {"by_private": {"sex": ["F", None]}})
    entry = file_ledger.release(survey(), **EXACT | {"by_private": {"sex": ["", "(other)"]}})
    assert [round(group.present) for group in entry.groups] == [1, 5]


def test_other_is_matched_only_between_entries_that_list_the_same_labels(file_ledger):
    for listed in (LISTED, LISTED[::-1], LISTED[1:]):
        file_ledger.release(survey(), **EXACT | {"by_private": listed})
    same, unlike = ([row["group"] for row in file_ledger.compare(1, id, by="sex").rows] for id in (2, 3))
    assert "(other)" in same and unlike == ["F", "X", "(all)"]
    assert [file_ledger.compare("1/(other)", f"{id}/sex=(other)").differs_in for id in (2, 3)] == [(), ("labels",)]
