"""What was published about Legal? Is this figure ours? Is this file genuine?"""

import csv
import io
import json
from pathlib import Path

import pytest

from tests.support.databases import sql
from tests.support.files import write
from tests.support.jobs import configure, deliver, run
from tests.support.payslips import PAY
from tests.support.requests import REQUEST, flags

SHARP = REQUEST | {"epsilon": 1_000_000}


@pytest.fixture
def published(ledger):
    path = write(Path("pay.csv"), PAY)
    ledger.release(path, **SHARP, where_public="department=Legal")
    ledger.release(path, **SHARP, where_public="department=Sales", purpose="100% for the board")
    ledger.release(path, **SHARP, by_public="department")
    deliver("2020-01", "2020-02", text=PAY)
    configure(pay={"epsilon": 1_000_000})
    run(ledger, "2020-03-02", backfill=True)
    return ledger


def test_entries_are_found_by_text_figure_and_period(published, cli):
    for option, value, ids in (
        ("--search", "LEGAL", [1, 3]),
        ("--search", "CAFÉ", [3]),
        ("--search", "%", [2]),
        ("--search", "2020-02.csv", [5]),
        ("--figure", "67740", [1, 3]),
        ("--figure", "67,740", [1, 3]),
        ("--figure", "68000", [1, 3]),
        ("--figure", "67741", []),
        ("--figure", "67740.0", []),
        ("--figure", "49581", [3, 4, 5]),
        ("--period", "2020-01", [4]),
    ):
        assert [each["id"] for each in cli("audit", "list", option, value, "--json").json] == ids, value


def test_a_list_shows_filter_grouping_period_and_the_group_that_was_found(published, cli):
    shown = " ".join(cli("audit", "list").out.split())
    assert all(words in shown for words in ("department=Legal", "department=Sales", "by department", "for 2020-02"))
    found = cli("audit", "list", "--figure", "30000").out
    assert "Café" in found and "Sales" not in found
    [row] = csv.DictReader(io.StringIO(cli("audit", "list", "--search", "café", "--csv").out))
    assert "Legal: 6774" in row["groups"]


def test_sql_sees_filters_periods_and_groups(published, location):
    assert sql(
        location, 'SELECT "column", purpose, where_public, job, period FROM releases WHERE id IN (2, 5) ORDER BY id'
    ) == [
        ("salary", "100% for the board", "department=Sales", None, None),
        ("salary", None, None, "pay", "2020-02"),
    ]
    groups = sql(location, 'SELECT id, "group", group_size, mean, mean_error FROM release_groups ORDER BY mean')
    expected = sorted(published.entry(3).groups, key=lambda group: group.mean)
    assert groups == [(3, each.group, 20, each.mean, each.mean_error) for each in expected]


@pytest.mark.parametrize("form", ["json", "csv"])
def test_a_published_file_is_genuine_until_it_is_edited(ledger, cli, form):
    write(Path("pay.csv"), PAY)
    text = cli("release", "pay.csv", *flags(by_public="department", epsilon=5), f"--{form}").out
    group = ledger.entry(1).groups[1]

    def verdict(text):
        return cli("audit", "verify", "--published", write(Path(f"published.{form}"), text))

    assert verdict(text).code == verdict("\ufeff" + text.replace("\n", "\r\n")).code == 0
    assert "--published" in cli("audit", "verify", "--file", f"published.{form}").err
    for old, new in ((repr(group.mean), repr(group.mean + 1)), ("Legal", "Board"), ("salary", "bonus")):
        edited = verdict(text.replace(old, new))
        assert edited.code == 3 and "It was edited" in edited.out
    assert verdict(text.replace(ledger.receipt, "1:" + "0" * 64)).code == 3

    ledger.release("pay.csv", **REQUEST, corrects=1, reason="wrong month")
    corrected = verdict(text)
    assert corrected.code == 0 and "no longer stands" in corrected.out and "entry 2" in corrected.out


def test_a_figure_cannot_be_left_out_or_added(file_ledger, cli):
    content = file_ledger.release(write(Path("pay.csv"), PAY), **REQUEST, by_public="department").entry.to_json()
    for changed in (
        content | {"groups": content["groups"][1:]},
        content | {"median": 5},
        *({name: value for name, value in content.items() if name != gone} for gone in ("lower", "assumptions")),
        content | {"groups": [{"group": each["group"], "mean": each["mean"]} for each in content["groups"]]},
    ):
        assert cli("audit", "verify", "--published", write(Path("changed.json"), json.dumps(changed))).code == 3


def published_verdict(cli, text):
    result = cli("audit", "verify", "--published", write(Path("published"), text))
    return result.code, " ".join(result.out.split())


def test_a_name_that_stands_twice_is_an_edit(file_ledger, cli):
    as_json = cli("release", write(Path("pay.csv"), PAY), *flags(), "--json").out
    header, row = cli("audit", "show", 1, "--csv").out.splitlines()
    for text in (as_json.replace("{", '{"mean": 5,', 1), f"{header.replace('group,', 'group,mean,', 1)}\n,5{row[2:]}"):
        code, said = published_verdict(cli, text)
        assert code == 3 and '"mean" twice' in said
    export = cli("audit", "export").out.replace("{", '{"epsilon":"0.01",', 1)
    assert cli("audit", "verify", "--file", write(Path("export"), export)).code == 3


def test_a_field_that_no_hash_covers_is_named_as_not_checked(file_ledger, cli):
    content = cli("release", write(Path("pay.csv"), PAY), *flags(), "--json").json
    code, said = published_verdict(cli, json.dumps(content | {"over_budget": True, "roster_epsilon": "0"}))
    assert code == 0 and all(
        name in said.partition("Not checked")[2] for name in ("over_budget", "roster_epsilon", "warning")
    )


def test_an_untouched_table_is_never_called_edited(file_ledger, cli):
    for _ in range(2):
        file_ledger.release(write(Path("pay.csv"), PAY), **REQUEST, by_public="department")
    forms = [["table", *ids, *form] for ids in ([1], [1, 2]) for form in ([], ["--csv"], ["--json"], ["--markdown"])]
    for command in [*forms, ["audit", "show", 1], ["audit", "list", "--json"], ["report", "--json"]]:
        code, said = published_verdict(cli, cli(*command).out)
        if command[0] == "table" and str(command[-1]).startswith("--"):
            assert code == 0
        else:
            assert code == 1 and said.startswith("Not checked") and "run: dp-ledger" in said, command
    cli("table", 1, 2, "--html", "both.html")
    both = Path("both.html").read_text()
    assert [published_verdict(cli, text)[0] for text in (both, both.replace("Legal", "Board"))] == [0, 3]
