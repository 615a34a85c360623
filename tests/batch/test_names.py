"""A job is known by its name alone, and a rename is declared."""

import json
from pathlib import Path

import pytest

from tests.support.databases import sql
from tests.support.jobs import MONTHS, configure, deliver, payroll, run, states, status_at


def published(job, period="2020-01"):
    return json.loads(Path(f"out/{job}/{period}.json").read_text())["mean"]


def test_two_files_whose_variable_names_other_data_each_publish_their_own(ledger, monkeypatch):
    for job, salary in (("eu", 40_000), ("us", 90_000)):
        monkeypatch.setenv("DATA", f"secret-{job}")
        deliver("2020-01", text=payroll(50, salary), folder=f"secret-{job}")
        configure(f"{job}.toml", **{job: {"source": "${DATA}/{period}.csv", "epsilon": 1000}})
        assert states(run(ledger, "2020-02-02", f"{job}.toml")) == ["released"]
        assert published(job) == pytest.approx(salary, abs=200)
    assert "secret" not in "".join(ledger.export())


def test_urls_that_differ_in_their_query_are_two_sources(file_ledger, postgresql):
    database = postgresql.new_database()
    for job, salary in (("eu", 40_000), ("us", 90_000)):
        sql(database, f"CREATE SCHEMA {job}; CREATE TABLE {job}.pay AS SELECT {salary} AS salary")
        keys = {"source": f"{database}?options=-csearch_path%3D{job}", "table": "pay", "epsilon": 100_000}
        configure(f"{job}.toml", **{job: keys})
        assert states(run(file_ledger, "2020-02-02", f"{job}.toml")) == ["released"]
        assert published(job) == pytest.approx(salary, abs=200)


@pytest.mark.parametrize(
    ("answer", "state", "entries"), [("renamed_from", "done", 1), ("distinct_from", "released", 2)]
)
def test_an_undeclared_rename_stops_and_asks(ledger, answer, state, entries):
    deliver("2020-01")
    configure(old={})
    run(ledger, "2020-02-02")
    configure(new={})
    [asked] = run(ledger, "2020-02-02", backfill=True).values()
    assert asked.state == "failed" and f'{answer} = "old"' in asked.error and not Path("out/new").exists()
    configure(new={answer: "old"})
    assert states(run(ledger, "2020-02-02")) == [state] and len(ledger.entries()) == entries
    assert published("new") == ledger.entry(entries).mean and not status_at(ledger, "2020-02-20").jobs[0].open


def test_edits_and_declared_renames_release_nothing_again(ledger):
    deliver(*MONTHS, "2020-04")
    for month, jobs in (
        ("02", {"a": {}}),
        ("02", {"a": {"epsilon": 0.5}}),
        ("03", {"b": {"epsilon": 1, "renamed_from": "a"}}),
        ("04", {"b": {}}),  # Its entry has stored the rename.
        ("05", {"c": {"renamed_from": "b"}}),
    ):
        configure(**jobs)
        assert set(states(run(ledger, f"2020-{month}-02"))) <= {"released", "done"}
    assert [entry.period for entry in ledger.entries()] == [*MONTHS, "2020-04"]
    assert [entry.id for entry in ledger.table(job="c").entries] == [1, 2, 3, 4]


def test_a_misspelt_former_name_spends_nothing(file_ledger):
    deliver("2020-01")
    configure(monthly={})
    run(file_ledger, "2020-02-02")
    configure(new={"renamed_from": "montly", "epsilon": 1})
    assert 'Did you mean "monthly"' in run(file_ledger, "2020-02-02")["new", "2020-01"].error


def test_two_jobs_with_one_request_each_have_their_entries_and_outputs(ledger):
    deliver(*MONTHS)
    configure(a={}, b={})
    assert states(run(ledger, "2020-02-02")) == ["released"] * 2
    assert states(run(ledger, "2020-03-02")) == ["done", "released"] * 2
    assert [published(each.job, each.period) for each in ledger.entries()] == [each.mean for each in ledger.entries()]
