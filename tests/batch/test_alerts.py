"""promtool runs the rules of config/alerts.yml on metrics that the server and `batch status` really wrote."""

import json
import shutil
import subprocess
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.files import ROOT
from tests.support.jobs import configure, deliver, payroll
from tests.support.web_server import Server

pytestmark = pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not installed")


def assert_alerts(metrics, expected, minutes=10, gone_after=None):
    """Assert which alerts, each a name and a label, fire once these metrics have been scraped for some minutes.

    With `gone_after`, the metrics disappear after that many minutes.
    """
    repeats = f"+0x{minutes}" if gone_after is None else f"+0x{gone_after} stale"
    samples = [line.rpartition(" ") for line in metrics.splitlines() if not line.startswith("#")]
    series = [{"series": name, "values": f"{float(value)}{repeats}"} for name, _, value in samples]
    firing = {
        "expr": 'count by (alertname, roster, batch_job) (ALERTS{alertstate="firing"})',
        "eval_time": f"{minutes}m",
        "exp_samples": [{"labels": f'{{alertname="DpLedger{name}", {label}}}', "value": 1} for name, label in expected],
    }
    test = {"interval": "1m", "input_series": series, "promql_expr_test": [firing]}
    Path("rules-test.yml").write_text(json.dumps({"rule_files": [str(ROOT / "config/alerts.yml")], "tests": [test]}))
    result = subprocess.run(["promtool", "test", "rules", "rules-test.yml"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture
def batch_metrics(cli, monkeypatch):
    """Runs `batch status --metrics` at the start of 1970, where promtool's clock starts."""

    def write_metrics():
        with monkeypatch.context() as patch:
            patch.setattr("ledger.cli.batch.times", SimpleNamespace(now=lambda: datetime.fromtimestamp(0, UTC)))
            return cli("batch", "status", "jobs.toml", "--metrics")

    return write_metrics


def scrape(client):
    """Return the server's metrics, with the `up` that Prometheus adds: 1 if the answer was 200."""
    response = client.get("/metrics")
    return f'up{{job="dp-ledger"}} {int(response.is_success)}\n' + (response.text if response.is_success else "")


@pytest.mark.slow
def test_budgets_and_a_lost_ledger_alert_from_the_server(file_ledger, cli):
    for roster, epsilon in {"low": "2.39", "near": "2.4", "full": "3", "over": "3.01"}.items():
        file_ledger.record(epsilon=epsilon, roster=roster)
        file_ledger.budget(roster, 3)
    file_ledger.record(epsilon=9, roster="no budget")
    token = cli("token", "create", "prometheus", "--role", "auditor").out.strip()
    with Server() as server, server.client(token) as client:
        nearly = [("BudgetNearlyUsed", 'roster="near"'), ("BudgetNearlyUsed", 'roster="full"')]
        assert_alerts(scrape(client), [*nearly, ("BudgetExceeded", 'roster="over"')])
        Path(file_ledger.location).unlink()
        assert client.get("/metrics").status_code == 503
        assert_alerts(scrape(client), [("ServerCannotBeScraped", "")])


@pytest.mark.slow
def test_each_fault_of_a_job_raises_its_own_alert(file_ledger, cli, batch_metrics):
    job = {"end": "2020-02", "epsilon": 1_000}
    configure(fine=job, edited=job, late=job | {"source": "x/{period}.csv"}, jumpy=job | {"source": "j/{period}.csv"})
    deliver("2020-01", "2020-02", text=payroll(50, 4_200))
    deliver("2020-01", text=payroll(50, 4_200), folder="j")
    deliver("2020-02", text=payroll(50, 42), folder="j")
    cli("batch", "run", "jobs.toml", "--backfill")
    Path("out/edited/2020-01.json").write_text("{}")
    overdue, held = ("PeriodOverdue", 'batch_job="late"'), ("PeriodHeld", 'batch_job="jumpy"')
    changed = ("OutputChanged", 'batch_job="edited"')
    assert_alerts(batch_metrics().out, [overdue, held, changed])
    cli("batch", "run", "jobs.toml", "--period", "2020-02", "--accept-figures")
    file_ledger.withdraw(1, "The wrong file")
    assert_alerts(batch_metrics().out, [overdue, changed, ("OutputChanged", 'batch_job="fine"')])


@pytest.mark.slow
@pytest.mark.parametrize(
    "mishap", [Path.unlink, lambda path: path.write_text("not a ledger" * 99)], ids=["gone", "junk"]
)
def test_an_unreadable_ledger_and_an_old_file_alert_from_a_batch(file_ledger, batch_metrics, mishap):
    configure(pay={"start": "2999-01"})
    assert_alerts(batch_metrics().out, [], minutes=120)
    assert_alerts(batch_metrics().out, [("BatchMetricsStale", 'batch_job="pay"')], minutes=121)
    mishap(Path(file_ledger.location))
    result = batch_metrics()
    assert result.code == 1 and "${DP_LEDGER}" in result.err
    assert_alerts(result.out, [("Unreadable", 'batch_job="pay"')])


@pytest.mark.slow
def test_a_metrics_file_that_never_appears_or_disappears_alerts(file_ledger, batch_metrics):
    missing = [("BatchMetricsMissing", "")]
    assert_alerts("", [], minutes=29)
    assert_alerts("", missing, minutes=30)
    configure(pay={"start": "2999-01"})
    assert_alerts(batch_metrics().out, [], minutes=90, gone_after=60)
    assert_alerts(batch_metrics().out, missing, minutes=91, gone_after=60)
