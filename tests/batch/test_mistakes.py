"""A mistake in a job fails at once, and only data that is late waits."""

import sqlite3
from contextlib import closing
from datetime import date
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

from tests.support.files import write
from tests.support.jobs import MONTHS, configure, deliver, payroll, run, states, status_at


@pytest.mark.parametrize(("size", "state"), [(9, "failed"), (12, "released"), (18, "released"), (19, "failed")])
def test_by_default_a_size_may_change_by_a_fifth(file_ledger, size, state):
    configure()
    deliver("2020-01", text=payroll(15))
    deliver("2020-02", text=payroll(size))
    assert states(run(file_ledger, "2020-03-02", backfill=True)) == ["released", state]


def test_a_period_that_was_asked_for_exits_1_until_it_is_released(file_ledger, cli):
    configure(pay={"end": "2020-01"})
    asked = ("batch", "run", "jobs.toml", "--period", "2020-01")
    assert [cli(*asked).code, cli(*asked, "--json").code, cli("batch", "run", "jobs.toml").code] == [1, 1, 0]
    deliver("2020-01")
    assert [cli(*asked).code, cli(*asked).code] == [0, 0]


@pytest.mark.parametrize(
    ("source", "state"),
    [
        ("pay/month={period}/*.parquet", "failed"),
        ("p?y/{period}.csv", "failed"),
        ("[op]ay/{period}.csv", "failed"),
        ("pay/[final] {period}.csv", "waiting"),
        ("odd*/{period}.csv", "released"),
        ("odd*/late-{period}.csv", "waiting"),
    ],
)
def test_a_pattern_is_refused_unless_it_is_a_real_name(file_ledger, source, state):
    deliver("2020-01")
    deliver("2020-01", folder="odd*")
    configure(pay={"source": source})
    [result] = run(file_ledger, "2020-02-02").values()
    [shown] = status_at(file_ledger, "2020-02-02").periods
    assert result.state == state
    assert ("name the folder" in str(result.error)) == ("name the folder" in str(shown.error)) == (state == "failed")


def test_a_recorded_period_stays_done_whatever_the_job_becomes(file_ledger):
    deliver("2020-01")
    for job, state in (({}, "released"), ({"source": "{period}/*.parquet"}, "done"), ({"unit": "bananas"}, "done")):
        configure(pay=job)
        assert states(run(file_ledger, "2020-02-02", period="2020-01")) == [state]


def in_csv(labels):
    write(Path("pay.csv"), "id,paid,salary\n" + "".join(f"p{n},{label},1\n" for n, label in enumerate(labels)))
    return {"source": "pay.csv"}


def in_parquet(labels):
    pyarrow.parquet.write_table(pyarrow.table({"paid": labels, "salary": [1] * len(labels)}), "pay.parquet")
    return {"source": "pay.parquet"}


def in_sqlite(labels):
    with closing(sqlite3.connect("pay.db")) as database, database:
        database.execute("CREATE TABLE pay (paid TEXT, salary REAL)")
        database.executemany("INSERT INTO pay VALUES (?, 1)", [(str(label),) for label in labels])
    return {"source": "sqlite:///pay.db", "table": "pay"}


def filtered(ledger, source, template):
    configure(pay=source | {"where_public": f"paid={template}", "start": "2020-02", "allow_unchanged": True})
    [result] = run(ledger, "2020-03-02").values()
    return result


@pytest.mark.parametrize("holder", [in_csv, in_parquet, in_sqlite])
def test_a_month_on_a_column_of_dates_is_refused_and_the_advice_works(file_ledger, holder):
    source = holder([date(2020, 1, 25), date(2020, 2, 25), date(2020, 2, 25)])
    refused = filtered(file_ledger, source, "{period}")
    assert refused.state == "failed" and 'where_public = "paid={year}-{month}-25"' in refused.error
    assert filtered(file_ledger, source, "{year}-{month}-26").state == "waiting"
    assert filtered(file_ledger, source, "{year}-{month}-25").group_size == 2


@pytest.mark.parametrize("holder", [in_csv, in_sqlite])
@pytest.mark.parametrize(
    ("labels", "template", "words"),
    [
        ([], "{period}", None),
        (["", ""], "{period}", None),
        (["2020-01"], "{period}", None),
        (["2020-01-01", "2019-12"], "{period}", None),
        (["2020-01-01", "unknown"], "{period}", None),
        (["2020-01-01"], "none {period}", None),
        (["31/12/2019"], "{day}/{month}/{year}", None),
        (["12", "01"], "{month}", None),
        (["12"], "{month}", None),
        (["12", "1"], "{month}", 'though "2" would'),
        (["20200101", ""], "{period}", "paid={year}{month}01"),
        (["2020-01-01 00:00:00+00"], "{year}-{month}-01", "paid={year}-{month}-01 00:00:00+00"),
        (["2020-01-01", "2020-01-02"], "{period}", "a column that holds the period's name"),
        (["2020-01-31"], "{period}", "a column that holds the period's name"),
        (["2020-01-01 09:30:00"], "{period}", "a column that holds the period's name"),
        (["01/02/2020"], "{year}-{month}-01", 'such as "01/02/2020"'),
    ],
)
def test_a_filter_waits_unless_the_spelling_rules_it_out(file_ledger, holder, labels, template, words):
    result = filtered(file_ledger, holder(labels), template)
    assert result.state == ("failed" if words else "waiting") and (words or "no rows") in result.error


@pytest.mark.parametrize("fault", [{"unit": "bananas"}, {"code": ["Yes"]}, {"code": ["Yes=lots"]}])
def test_a_bad_unit_or_code_fails_only_its_own_job(file_ledger, fault):
    deliver(*MONTHS)
    configure(bad=fault, pay={})
    bad, good = run(file_ledger, "2020-02-02").values()
    assert (bad.state, good.state) == ("failed", "released") and f'"{next(iter(fault))}"' in bad.error
    assert status_at(file_ledger, "2020-02-02").needs_attention


def test_the_ledger_may_be_given_outside_the_file_but_is_never_the_default(file_ledger, cli, monkeypatch):
    deliver(*MONTHS)
    path = configure()
    write(path, path.read_text().partition("\n")[2])
    command = ("batch", "run", "jobs.toml", "--period")
    assert cli(*command, "2020-01").code == 0
    monkeypatch.delenv("DP_LEDGER")
    assert cli("--ledger", file_ledger.location, *command, "2020-02").code == 0
    refused = cli(*command, "2020-03")
    assert refused.code == 1 and "names no ledger" in refused.err and len(file_ledger.entries()) == 2
