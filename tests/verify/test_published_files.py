"""`audit verify` calls a published file genuine until it is edited."""

import json
from pathlib import Path

import pytest

from tests.support.files import write
from tests.support.payslips import PAY
from tests.support.requests import REQUEST, flags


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
