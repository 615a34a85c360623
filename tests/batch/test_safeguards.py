"""Wrong data is stopped, and a wrong figure can be corrected."""

import json
import re
import time
from decimal import Decimal
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from ledger import Refusal
from ledger.batch import runner
from tests.support.jobs import MONTHS, configure, deliver, payroll, run, states, status_at
from tests.support.requests import REQUEST

OUTPUTS = [f"out/{{period}}.{suffix}" for suffix in ("json", "csv", "md", "html")]
REDO = ("batch", "redo", "jobs.toml", "--job", "pay", "--period", "2020-01", "--reason")


def test_a_month_in_pence_is_corrected_once_in_every_output(ledger, cli):
    configure(pay={"end": "2020-01", "epsilon": 10, "output": OUTPUTS})
    deliver("2020-01", text=payroll(600, 150_000))
    assert "released as entry 1, 600 people" in cli("batch", "run", "jobs.toml").out
    deliver("2020-01", text=payroll(600, 1_500))
    assert "would spend epsilon 10" in cli(*REDO, "pence", "--dry-run").out
    assert "released as entry 2" in cli(*REDO, "pence").out and "already corrected" in cli(*REDO, "pence").out
    wrong, right = ledger.entries()
    assert (wrong.superseded_by, right.corrects, right.period, ledger.report().total_epsilon) == (2, 1, "2020-01", 20)
    assert right.mean == pytest.approx(1_500, abs=1_000)
    for path in Path("out").iterdir():
        assert right.receipt in path.read_text() and cli("audit", "verify", "--published", path).code == 0
    assert cli("batch", "run", "jobs.toml") == (0, "", "") and cli("batch", "status", "jobs.toml").code == 0
    assert "released as entry 3" in cli(*REDO, "one leaver too many").out and ledger.entry(3).corrects == 2


def test_a_correction_by_hand_is_no_retry_of_one_with_the_same_reason(file_ledger, cli):
    configure(pay={"end": "2020-01"})
    deliver("2020-01")
    cli("batch", "run", "jobs.toml")
    for id, upper in ((1, 10), (2, 20)):
        options = REQUEST | {"bounds": (0, upper), "corrects": id, "reason": "Wrong bounds"}
        made = file_ledger.release("pay/2020-01.csv", **options)
        assert (made.id, made.upper, made.period, made.replayed) == (id + 1, upper, "2020-01", False)


def test_a_period_that_was_not_released_cannot_be_redone(file_ledger):
    configure()
    deliver("2020-01")
    with pytest.raises(Refusal, match="nothing to correct"):
        run(file_ledger, "2020-02-02", work=runner.redo, job="pay", period="2020-01", reason="wrong")


def test_a_withdrawn_figure_leaves_the_outputs_at_the_next_run(file_ledger, cli):
    configure(pay={"end": "2020-01", "epsilon": 10, "output": OUTPUTS})
    deliver("2020-01", text=payroll(600, 50_000))
    cli("batch", "run", "jobs.toml")
    file_ledger.withdraw(1, "wrong file")
    status = cli("batch", "status", "jobs.toml")
    assert status.code == 3 and "no longer matches" not in status.out
    assert " ".join(status.out.split()).count("was written before its figures were withdrawn") == len(OUTPUTS)
    assert "rebuilt" in cli("batch", "run", "jobs.toml").out and cli("batch", "status", "jobs.toml").code == 0
    assert "withdrawn" in Path("out/2020-01.md").read_text() and len(file_ledger.entries(kind="release")) == 1


def test_status_tells_an_edited_output_from_one_that_predates_a_correction(file_ledger, cli):
    configure(pay={"end": "2020-01", "output": OUTPUTS[:2]})
    deliver("2020-01")
    cli("batch", "run", "jobs.toml")
    file_ledger.release("pay/2020-01.csv", **REQUEST, corrects=1, reason="Wrong bounds")
    Path("out/2020-01.json").write_text("{}")
    [job] = cli("batch", "status", "jobs.toml", "--json").json["jobs"]
    assert sorted(job["changed_outputs"]) == ["out/2020-01.csv", "out/2020-01.json"]
    assert job["outdated_outputs"] == ["out/2020-01.csv"]
    cli("batch", "run", "jobs.toml")
    [job] = cli("batch", "status", "jobs.toml", "--json").json["jobs"]
    assert (job["changed_outputs"], job["outdated_outputs"]) == (["out/2020-01.json"], [])


def test_published_tables_hold_no_path_and_no_login(file_ledger, tmp_path):
    configure(pay={"output": OUTPUTS[2:], "analyst": "team-a"})
    deliver("2020-01", text=payroll(600))
    run(file_ledger, "2020-02-02")
    texts = [path.read_text() for path in Path("out").iterdir()]
    assert len(texts) == 2 and all("Mean of salary" in text for text in texts)
    assert not any(words in text for text in texts for words in (str(tmp_path), "pay/", "team-a"))


@pytest.mark.parametrize(("size", "state"), [(40, "failed"), (299, "failed"), (720, "released"), (1_200, "failed")])
def test_a_short_or_doubled_file_fails_until_its_size_is_given(file_ledger, size, state):
    configure()
    deliver("2020-01", text=payroll(600))
    deliver("2020-02", text=payroll(size))
    assert states(run(file_ledger, "2020-03-02", backfill=True, dry_run=True))[1] == state.replace("released", "due")
    found = run(file_ledger, "2020-03-02", backfill=True)["pay", "2020-02"]
    assert found.state == state
    if state == "failed":
        one = {"job": "pay", "period": "2020-02"}
        assert f"--group-size {size}" in found.error and "2020-01 had 600" in found.error
        assert states(run(file_ledger, "2020-03-02", group_size=size + 1, **one)) != ["released"]
        assert states(run(file_ledger, "2020-03-02", group_size=size, **one)) == ["released"]


def test_a_size_is_compared_with_the_earlier_period_as_corrected(file_ledger):
    configure(pay={"max_size_change": 0.1})
    deliver("2020-01", text=payroll(40))
    run(file_ledger, "2020-02-02")
    deliver(*MONTHS, text=payroll(600))
    assert states(run(file_ledger, "2020-03-02")) == ["done", "failed"]
    run(file_ledger, "2020-03-02", work=runner.redo, job="pay", period="2020-01", reason="short")
    assert states(run(file_ledger, "2020-03-02")) == ["done", "released"]


def test_a_file_that_has_not_changed_waits(file_ledger):
    configure(pay={"source": "pay/current.csv"})
    deliver("current", changed="2020-02-20")
    assert "since this period began" in run(file_ledger, "2020-12-05")["pay", "2020-11"].error
    deliver("current", changed="2020-12-03")
    assert states(run(file_ledger, "2020-12-05")) == ["released"]
    assert "since the job's last release" in run(file_ledger, "2021-01-05")["pay", "2020-12"].error
    configure(pay={"source": "pay/current.csv", "allow_unchanged": True})
    assert states(run(file_ledger, "2021-01-05")) == ["done", "released"]


def test_a_clock_that_jumps_back_does_not_charge_today_s_data_to_an_old_period(ledger):
    configure(pay={"source": "pay/current.csv", "allow_unchanged": True})
    deliver("current")
    run(ledger, "2020-09-02")
    assert run(ledger, "2020-04-02") == {} and states(run(ledger, "2020-04-02", period="2020-03")) == ["failed"]
    assert ledger.report().total_epsilon == Decimal("0.25")


def test_a_job_without_a_period_becomes_overdue_when_its_scheduler_dies(file_ledger):
    configure(pay={"source": "pay/current.csv"})
    deliver("current")
    run(file_ledger, "2020-02-02")
    assert not status_at(file_ledger, "2020-03-02").needs_attention
    [job] = status_at(file_ledger, "2022-02-02").jobs
    assert (job.overdue, len(job.missed)) == (("2022-01",), 23)
    run(file_ledger, "2022-02-02")
    assert not status_at(file_ledger, "2022-02-02").needs_attention


def test_status_gives_the_latest_period_and_finds_an_edited_output(file_ledger, cli):
    configure(pay={"end": "2020-03"})
    deliver("2020-03")
    run(file_ledger, "2020-04-02", backfill=True)
    assert "--dry-run" in cli("batch", "status", "jobs.toml").out
    deliver(*MONTHS)
    run(file_ledger, "2020-04-02")
    shown = cli("batch", "status", "jobs.toml")
    assert shown.code == 0 and "2020-03 (entry 1)" in shown.out
    output = Path("out/pay/2020-02.json")
    output.write_text(json.dumps(json.loads(output.read_text()) | {"mean": 1.0}))
    shown = cli("batch", "status", "jobs.toml")
    assert shown.code == 3 and "out/pay/2020-02.json no longer matches" in shown.out


def test_metrics_give_the_last_release_and_the_open_periods(file_ledger, cli):
    configure(pay={"end": "2020-03"})
    deliver("2020-01")
    run(file_ledger, "2020-02-02")
    shown = cli("batch", "status", "jobs.toml", "--metrics")
    samples = [each for family in text_string_to_metric_families(shown.out) for each in family.samples]
    assert shown.code == 0 and all(each.labels == {"batch_job": "pay"} for each in samples)
    values = {sample.name.removeprefix("dp_ledger_job_"): sample.value for sample in samples}
    assert values.pop("last_check_timestamp_seconds") == pytest.approx(time.time(), abs=600)
    assert values == {
        "ledger_readable": 1,
        "held_periods": 0,
        "last_release_timestamp_seconds": file_ledger.entry(1).released_at.timestamp(),
        "open_periods": 2,
        "overdue_periods": 2,
        "changed_outputs": 0,
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (payroll(30) + "x,\n", "line 32.*blank"),
        (payroll(30) + "x,on leave\nz,1\n", "line 32.*not a number"),
        (payroll(30) + 'x,"1\n', "line 32.*quotation"),
        (payroll(30, salary=-5.5), "beyond one bound"),
    ],
    ids=["blank", "text", "quote", "clamping"],
)
def test_a_log_has_one_cause_for_every_check_on_cells_and_a_dry_run_has_the_detail(file_ledger, text, cause):
    configure()
    deliver("2020-01", text=text)
    [logged], [rehearsed] = (run(file_ledger, "2020-02-02", dry_run=dry).values() for dry in (False, True))
    assert logged.error == "The source failed a check on its contents. Nothing was recorded. --dry-run gives the cause."
    assert re.search(cause, rehearsed.error)


def test_a_job_that_does_not_say_what_a_row_is_fails_only_its_own_due_period(file_ledger):
    configure(pay={}, bonus={})
    deliver("2020-01", "2020-02")
    run(file_ledger, "2020-02-02")
    configure(pay={"one_row_per_person": None}, bonus={})
    found = run(file_ledger, "2020-03-02")
    assert states(found) == ["done", "failed", "done", "released"]
    assert "person_column" in found["pay", "2020-02"].error
