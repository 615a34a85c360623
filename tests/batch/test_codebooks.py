"""A codebook that cannot be used fails its own job, and no other."""

from pathlib import Path

import pytest

from ledger import LedgerError
from ledger.batch import config, runner, status
from tests.support.files import write
from tests.support.jobs import MONTHS, configure, deliver, run, states, status_at
from tests.support.ledgers import store_of

GOOD, BAD = "column\nsalary\n", "column,reverse\nsalary,yes\n"


@pytest.fixture
def codebook(file_ledger):
    deliver(*MONTHS)
    configure(survey={"codebook": "codebook.csv", "end": "2020-03"}, pay={"end": "2020-03"})
    return write(Path("codebook.csv"), GOOD)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (BAD, '"reverse" is not known'),
        ("column,upper\nsalary,lots\n", 'line 2: "upper"'),
        ("column\nbonus\n", "which the codebook lacks"),
        (None, '"codebook" cannot be used'),
    ],
)
def test_the_other_jobs_go_on(file_ledger, codebook, cli, text, cause):
    if text:
        write(codebook, text)
    else:
        codebook.unlink()
    for more, state in ((["--dry-run"], "due"), ([], "released")):
        result = cli("batch", "run", "jobs.toml", "--backfill", "--json", *more)
        assert [each["state"] for each in result.json["periods"]] == ["failed"] * 3 + [state] * 3
        assert (result.code, result.json["epsilon"]) == (1, "0.75") and cause in result.err
    assert {entry.job for entry in file_ledger.entries()} == {"pay"}
    assert cli("batch", "run", "jobs.toml", "--job", "pay").code == 0
    shown = cli("batch", "status", "jobs.toml")
    assert shown.code == 3 and cause in " ".join(shown.out.split())


def test_recorded_periods_stay_done_and_are_not_repeated_once_it_is_mended(file_ledger, codebook):
    redo = {"work": runner.redo, "job": "survey", "period": "2020-01"}
    run(file_ledger, "2020-02-02")
    run(file_ledger, "2020-02-02", **redo, reason="In pence")
    write(codebook, BAD)
    (output := Path("out/survey/2020-01.json")).unlink()

    assert states(run(file_ledger, "2020-02-03")) == ["done", "done"] and output.exists()
    assert states(run(file_ledger, "2020-02-03", **redo, reason="In pence")) == ["done"]
    assert states(run(file_ledger, "2020-02-03", **redo, reason="Another")) == ["failed"]
    assert states(run(file_ledger, "2020-03-02")) == ["done", "failed", "done", "released"]
    write(codebook, BAD.replace("reverse", "note reverse"))
    assert states(run(file_ledger, "2020-03-02")) == ["done", "released", "done", "done"]
    assert len(file_ledger.entries()) == 5


def test_a_dry_run_and_the_status_tell_of_it_before_a_period_is_due(file_ledger, codebook):
    write(codebook, BAD)
    assert run(file_ledger, "2020-01-15") == {}
    [state] = run(file_ledger, "2020-01-15", dry_run=True).values()
    assert (state.job, state.period, state.state) == ("survey", "2020-01", "failed") and "reverse" in state.error
    shown = status_at(file_ledger, "2020-01-15")
    assert shown.needs_attention and [job.codebook_error for job in shown.jobs] == [state.error, None]


def test_a_forecast_still_counts_the_job(file_ledger, codebook):
    write(codebook, BAD)
    [forecast] = status.status(store_of(file_ledger), config.load("jobs.toml"), until="2100").forecast
    assert (forecast.scheduled_releases, forecast.total_epsilon) == (6, 1.5)


def test_a_path_from_the_environment_is_not_printed(file_ledger, cli, monkeypatch):
    monkeypatch.setenv("BOOKS", str(write(Path("hidden/codebook.csv").absolute(), BAD).parent))
    configure(survey={"codebook": "${BOOKS}/codebook.csv"}, absent={"codebook": "${BOOKS}/absent.csv"})
    said = cli("batch", "run", "jobs.toml").err
    assert "${BOOKS}/codebook.csv" in said and "${BOOKS}/absent.csv" in said and "hidden" not in said


def test_a_fault_in_the_batch_file_itself_still_stops_every_job(codebook):
    write(codebook, BAD)
    configure(survey={"codebook": "codebook.csv", "epsilon": 0}, pay={})
    with pytest.raises(LedgerError, match=r'job "survey": "epsilon".*Nothing was run'):
        config.load("jobs.toml")
