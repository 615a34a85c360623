"""A period whose figures jump is recorded, but is not published until someone settles it."""

import json
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ledger import Ledger
from ledger.batch import config, runner
from ledger.model.formats import canonical, digest
from tests.support.databases import sql
from tests.support.files import write
from tests.support.jobs import MONTHS, configure, deliver, payroll, run, states
from tests.support.ledgers import Clock, store_of
from tests.support.web_server import Server

# With 50 people, the noise in a mean has a scale of 4.
PRECISE = {"epsilon": 1_000, "end": "2020-03", "unit": "EUR"}
RUN = ("batch", "run", "jobs.toml")
ACCEPT = (*RUN, "--period", "2020-02", "--accept-figures")
LATER = "2021-01-01"


def salaries(*amounts, **keys):
    """Configure the job, and deliver a month for each amount."""
    configure(pay=PRECISE | {"end": f"2020-{len(amounts):02}"} | keys)
    for month, amount in enumerate(amounts, 1):
        deliver(f"2020-{month:02}", text=payroll(50, amount))


def published():
    return sorted(path.stem for path in Path("out/pay").iterdir())


@pytest.fixture
def held(file_ledger):
    """A ledger whose entry 2, for February, is held between two good months."""
    salaries(4_200, 420, 4_300)
    assert states(run(file_ledger, LATER, backfill=True)) == ["released", "held", "released"]
    return file_ledger


def test_a_jump_is_held_until_the_command_in_its_message_accepts_it(ledger, location, cli):
    salaries(4_200, 420, 4_300)
    first = cli(*RUN, "--backfill", "--json")
    assert (first.code, first.json["epsilon"], published()) == (1, "3000", ["2020-01", "2020-03"])
    assert [entry.held_against for entry in ledger.entries()] == [None, 1, None]
    now, before = re.findall(r"([\d,.]+) EUR \(95% interval", first.err)
    assert float(now) == pytest.approx(420, abs=100) and before == ledger.table(1).rows[0].mean
    for again in ([], ["--dry-run"], ["--period", "2020-02"]):
        result = cli(*RUN, *again)
        assert (result.code, result.err) == (1, first.err)
    assert cli(*RUN, "--period", "2020-03").code == 0
    status = cli("batch", "status", "jobs.toml")
    assert status.code == 3 and first.err in status.out
    assert cli("batch", "status", "jobs.toml", "--json").json["jobs"][0]["held"] == ["2020-02"]
    assert sql(location, "SELECT id FROM releases WHERE held UNION SELECT id FROM release_columns WHERE held") == [(2,)]

    _redo, accept = re.findall(r"`dp-ledger (.*?)`", first.err)
    assert "entry 2 are accepted" in cli(*shlex.split(accept)).out and published() == MONTHS
    assert cli(*ACCEPT) == cli(*RUN) == (0, "", "") and cli("batch", "status", "jobs.toml").code == 0
    assert [entry.accepts for entry in ledger.entries(kind="accept")] == [2] and ledger.entry(2).accepted_by == 4
    assert ledger.report().total_epsilon == 3_000 and ledger.verify().ok
    assert not sql(location, "SELECT id FROM releases WHERE held")


def test_a_held_figure_is_left_out_of_tables_and_is_marked_elsewhere(held, cli):
    table = ("table", "--job", "pay", "--average")
    january, february, march, average = cli(*table, "--json").json["rows"]
    assert (february["held"], february["mean"], january["held"], march["held"]) == (True, None, False, False)
    assert average["mean"] == pytest.approx(4_250, abs=100)
    text = " ".join(cli(*table).out.split())
    assert re.search(r"2020-02.{1,20}held", text) and "leaves out those that are held" in text
    for refused in (("table", 2), ("table", "pay@2020-02"), ("compare", 2, 1), ("compare", 3, 2)):
        assert "Entry 2 is held" in cli(*refused).err
    assert "Held: a figure jumped from that of entry 1" in cli("audit", "show", 2).out
    assert cli("audit", "list").out.count("held") == 1
    cli(*ACCEPT)
    assert cli(*table, "--json").json["rows"][-1]["mean"] == pytest.approx(2_973, abs=100)
    assert cli("compare", 2, 1).code == 0 and "Accepted by entry 4" in cli("audit", "show", 2).out


@pytest.mark.slow
def test_the_dashboard_marks_a_held_entry_until_it_is_accepted(held, cli):
    token = cli("token", "create", "aud", "--role", "auditor").out.strip()
    with Server() as server, server.client(token) as client:
        assert "Held: a figure jumped" in client.get("/entries/2").text
        assert ">held<" in client.get("/roster?roster=staff").text
        cli(*ACCEPT)
        assert ">held<" not in client.get("/roster?roster=staff").text
        assert "accepts the figures of entry 2" in client.get("/entries/4").text


def test_files_from_before_and_after_an_acceptance_are_genuine(held, cli):
    cli("table", "--job", "pay", "--average", "--html", "before.html")
    write(Path("entry.json"), cli("audit", "show", 2, "--json").out)
    assert "Genuine, but it is held" in cli("audit", "verify", "entry.json").out and "Held" in repr(held.entry(2))
    assert "It shows entry 2 as held" in " ".join(cli("audit", "verify", "before.html").out.split())
    configure(pay=PRECISE | {"output": ["out/{period}.json", "out/{period}.csv", "out/{period}.md"]})
    cli(*ACCEPT)
    result = cli("audit", "verify", "before.html", "entry.json", *Path("out").glob("2020-02.*"))
    assert result.code == 0 and result.out.count("Genuine:") == 5 and "Held" not in result.out


def test_the_redo_in_the_message_settles_it_and_is_never_held(held, cli):
    redo, _accept = re.findall(r"`dp-ledger (.*?)`", cli(*RUN).err)
    deliver("2020-02", text=payroll(50, 4_250))
    assert cli(*shlex.split(redo)).code == 0 and held.entry(4).held_against is None
    assert json.loads(Path("out/pay/2020-02.json").read_text())["id"] == 4 and cli(*ACCEPT) == (0, "", "")


def test_a_withdrawal_settles_it_and_skipping_the_period_does_not(held, cli):
    configure(pay=PRECISE | {"skip": ["2020-02"]})
    assert cli(*RUN).code == 1
    configure(pay=PRECISE)
    held.withdraw(2, "The data is lost")
    assert cli(*ACCEPT).code == 0 and not held.entries(kind="accept")
    assert cli(*RUN).code == 0 and published() == ["2020-01", "2020-03"]


def test_a_redo_from_data_that_is_still_wrong_is_not_held_but_fails_with_both_figures(held, cli):
    redo, _accept = re.findall(r"`dp-ledger (.*?)`", cli(*RUN).err)
    result = cli(*shlex.split(redo))
    assert result.code == 1 and result.err.count("EUR (95% interval") == 2 and not held.entry(4).is_held
    held.budget("staff", 1)
    again = cli(*shlex.split(redo.replace("REASON", "Again")))
    assert again.code == 1 and "over budget" in again.err and held.entry(6).corrects == 4


def test_accepting_passes_over_a_job_that_has_not_released_the_period(held, cli):
    configure(pay=PRECISE, later=PRECISE | {"start": "2020-03"})
    assert cli(*ACCEPT).code == 0 and held.entry(2).accepted_by


def test_a_month_of_dashes_does_not_hide_the_month_before_it(file_ledger):
    for month, epsilon in enumerate((1_000, 0.001, 1_000), 2):
        salaries(4_200, 4_200, 42, epsilon=epsilon)
        run(file_ledger, f"2020-{month:02}-02")
    assert file_ledger.table(2).rows[0].too_noisy and file_ledger.entry(3).held_against == 1


@pytest.mark.parametrize(
    ("amounts", "keys", "state"),
    [
        ((4_000, 11_500), {}, "released"),
        ((4_000, 12_500), {}, "held"),
        ((4_000, 0), {}, "held"),
        ((4_000, 7_000), {"max_figure_change": 1.5}, "held"),
        ((4_000, 40), {"max_figure_change": False}, "released"),
        ((4_000, 40), {"bounds": [-1, 200_000]}, "released"),
        ((150_000, 40), {"epsilon": 0.001}, "released"),
    ],
)
def test_what_counts_as_a_jump(file_ledger, amounts, keys, state):
    salaries(*amounts, **{"epsilon": 10_000} | keys)
    assert states(run(file_ledger, LATER, backfill=True)) == ["released", state]


@pytest.mark.parametrize("value", [True, 0.2, "often"])
def test_a_limit_that_is_no_factor_is_refused(file_ledger, cli, value):
    salaries(1, max_figure_change=value)
    result = cli(*RUN)
    assert result.code == 1 and "max_figure_change" in result.err and not file_ledger.entries()


def test_accepting_needs_a_period_and_never_covers_figures_that_nobody_saw(file_ledger, cli):
    salaries(4_200, 42)
    cli(*RUN, "--period", "2020-01")
    assert "--period" in cli(*RUN, "--accept-figures").err and "--dry-run" in cli(*ACCEPT, "--dry-run").err
    entries_before, result = file_ledger.entries(), cli(*ACCEPT)
    assert result.code == 1 and "nothing to accept" in result.err and file_ledger.entries() == entries_before


def test_a_new_level_is_held_until_one_of_its_periods_is_accepted(ledger):
    salaries(4_200, 42_000, 42_000, 42_000)
    run(ledger, "2020-04-02", backfill=True)
    run(ledger, "2020-04-02", period="2020-02", accept_figures=True)
    assert states(run(ledger, LATER)) == ["done", "done", "held", "released"]
    assert [entry.held_against for entry in ledger.entries(kind="release")] == [None, 1, 1, None]


def test_a_renamed_job_is_compared_with_its_corrected_history(file_ledger):
    salaries(42, 42)
    run(file_ledger, "2020-02-02")
    deliver("2020-01", text=payroll(50, 4_200))
    run(file_ledger, "2020-02-02", work=runner.redo, job="pay", period="2020-01", reason="In hundreds")
    configure(wages=PRECISE | {"renamed_from": "pay"})
    assert states(run(file_ledger, "2020-03-02")) == ["done", "held"]
    assert file_ledger.entry(3).held_against == 2 and file_ledger.verify().ok


@pytest.mark.parametrize("change", [{"bounds": [0, 100_000]}, {"unit": "USD"}, {"fill_missing": 0}])
def test_a_period_is_compared_only_with_one_on_the_same_terms(file_ledger, change):
    salaries(4_200, 42, 42)
    run(file_ledger, "2020-02-02")
    configure(pay=PRECISE | change)
    assert states(run(file_ledger, "2020-03-02")) == ["done", "released"]
    configure(pay=PRECISE)
    assert run(file_ledger, LATER)["pay", "2020-03"].state == "held" and file_ledger.entry(3).held_against == 1


def test_filters_that_name_the_period_are_the_same_terms(file_ledger):
    rows = (f"p{number},2020-{month}-01,{pay}\n" for month, pay in (("01", 4_200), ("02", 42)) for number in range(50))
    write(Path("all.csv"), "id,paid,salary\n" + "".join(rows))
    configure(pay=PRECISE | {"source": "all.csv", "where_public": "paid={year}-{month}-01"})
    assert states(run(file_ledger, "2020-03-02", backfill=True)) == ["released", "held"]


def test_drawn_themes_are_compared_and_themes_only_is_a_change_of_terms(file_ledger):
    write(Path("codebook.csv"), "column,theme\nq1,Mood\nq2,Mood\n")
    months = [(False, 90), (True, 9), (True, 90), (False, 90), (False, 9)]
    for month, (themes_only, answer) in enumerate(months, 1):
        keys = {"codebook": "codebook.csv", "column": None, "bounds": [0, 100], "epsilon": 100}
        configure(pay=keys | {"themes_only": themes_only})
        deliver(f"2020-{month:02}", text="id,q1,q2\n" + "".join(f"p{n},{answer},{answer}\n" for n in range(50)))
        results = run(file_ledger, f"2020-{month + 1:02}-02")
    entries = file_ledger.entries()
    assert [bool(entry.columns[0].measures) for entry in entries] == [themes_only for themes_only, _ in months]
    assert [entry.held_against for entry in entries] == [None, None, 2, None, 4]
    assert 'The mean of "Mood"' in results["pay", "2020-03"].error


def test_a_job_with_themes_only_and_no_usable_codebook_fails_alone(file_ledger):
    deliver("2020-01")
    configure(survey={"codebook": "absent.csv", "column": None, "themes_only": True}, pay={})
    assert states(run(file_ledger, "2020-02-02")) == ["failed", "released"]


def test_runners_at_once_hold_once_and_accept_once(ledger, location):
    salaries(4_200, 42)

    def in_three_runners(**options):
        def one_run(_):
            with Ledger(location) as opened:
                return run(opened, LATER, **options)["pay", "2020-02"].state

        with ThreadPoolExecutor(3) as pool:
            return sorted(pool.map(one_run, range(3)))

    assert in_three_runners(backfill=True) == ["held"] * 3 and published() == ["2020-01"]
    assert in_three_runners(period="2020-02", accept_figures=True) == ["accepted", "done", "done"]
    assert [entry.kind for entry in ledger.entries()] == ["release", "release", "accept"]


def test_a_run_that_began_before_a_correction_does_not_publish_the_held_figure(held):
    store_of(held).clock = Clock(LATER)
    slow_run = runner.run(store_of(held), config.load("jobs.toml"))
    run(held, LATER, work=runner.redo, job="pay", period="2020-02", reason="In tens")
    Path("out/pay/2020-02.json").unlink()
    list(slow_run)
    assert json.loads(Path("out/pay/2020-02.json").read_text())["id"] == 4


@pytest.mark.slow
def test_a_kill_between_the_acceptance_and_the_output_loses_nothing(held, cli):
    dying = "import os, ledger.cli; os.replace = lambda *_: os.kill(os.getpid(), 9); ledger.cli.main()"
    assert subprocess.run([sys.executable, "-B", "-c", dying, *ACCEPT]).returncode == -9
    assert held.entry(2).accepted_by == 4 and not Path("out/pay/2020-02.json").exists()
    assert "rebuilt" in cli(*RUN).out and len(held.entries()) == 4 and Path("out/pay/2020-02.json").exists()


@pytest.mark.parametrize(
    ("id", "changes", "cause"),
    [
        (4, {}, None),
        (4, {"accepts": 3}, "never held"),
        (4, {"accepts": 9}, "no entry 9"),
        (4, {"format": 4}, ""),
        (5, {"id": 5}, "has the same accepts"),
        (3, {"held_against": 2}, "Entry 2 is held"),
        (3, {"held_against": 3}, "earlier period of its own job"),
        (2, {"period": "2019-12"}, "earlier period of its own job"),
        (2, {"job": "bonus"}, "earlier period of its own job"),
        (2, {"corrects": 1, "period": "2020-01", "reason": "Wrong"}, "first release of a period"),
    ],
)
def test_an_export_is_held_to_the_rules_for_holds_and_acceptances(held, cli, id, changes, cause):
    run(held, LATER, period="2020-02", accept_figures=True)
    contents = [json.loads(line) for line in held.export()]
    *earlier, last = [*contents, contents[-1]][:id]
    last = last | changes | {"previous_hash": earlier[-1]["receipt"].partition(":")[2]}
    del last["receipt"]
    last["receipt"] = f"{id}:{digest(canonical(last))}"
    write(Path("export.jsonl"), "".join(f"{canonical(content)}\n" for content in [*earlier, last]))
    result = cli("audit", "verify", "export.jsonl")
    text = " ".join((result.out + result.err).split())
    assert result.code == 0 if cause is None else f"Entry {id} is bad" in text and cause in text
