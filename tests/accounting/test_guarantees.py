"""Whatever a release made elsewhere guarantees, it counts as an epsilon and a delta under replace-one."""

from decimal import Decimal

import pytest

from ledger import InvalidOption, Refusal
from tests.support.databases import sql
from tests.support.files import write

FIGURES = {"bounds": (0, 10), "group_size": 100, "mean": 4}


@pytest.mark.parametrize(
    ("stated", "epsilon", "delta"),
    [
        ({"rho": 0.02}, "1.163288", "1e-9"),
        ({"rho": 0.02, "delta": 1e-6}, "0.899936", "1e-6"),
        ({"rho": 0.005, "adjacency": "add-remove"}, "1.163288", "1e-9"),
        ({"epsilon": 1, "delta": 0.01, "adjacency": "add-remove"}, "2", "0.037183"),
        ({"epsilon": 1, "delta": 1e-5, "mechanism": "gaussian"}, "1", "1e-5"),
        ({"epsilon": 1, "adjacency": "add-remove", "mechanism": "laplace"}, "2", "0"),
        ({"epsilon": 900, "delta": 0.5, "adjacency": "add-remove"}, "1800", "1"),
        ({"epsilon": 1, "statistic": "median"}, "2", "0"),
    ],
)
def test_a_guarantee_is_converted_and_gets_no_invented_interval(ledger, location, stated, epsilon, delta):
    entry = ledger.entry(ledger.record(roster="staff", **FIGURES, **stated).id)
    assert (entry.epsilon, entry.delta) == (Decimal(epsilon), Decimal(delta))
    assert (entry.sensitivity, entry.noise_scale, entry.mean_error, entry.interval_95) == (None,) * 4
    assert entry.statistic or entry.guarantee.epsilon == stated.get("epsilon")
    assert ledger.report().worst_case[:2] == (entry.epsilon, entry.delta) and ledger.verify().ok
    [row] = sql(location, "SELECT epsilon, delta FROM releases")
    assert tuple(map(float, row)) == (float(epsilon), float(delta))
    assert ("delta" in ledger.report().worst_case.meaning) == (delta != "0")


def test_a_laplace_mean_s_figures_are_called_derived(file_ledger, cli):
    entry = file_ledger.record(roster="staff", epsilon=1, delta=0, **FIGURES)
    assert (
        entry.mean_error == 0.1
        and "derived" in entry.assumptions[-1]
        and "as the analyst" not in str(entry.assumptions)
    )
    assert "derived" in cli("audit", "show", 1).out


def test_a_figure_with_no_noise_is_in_every_statement_of_meaning_until_it_is_voided(ledger, location, cli, tmp_path):
    ledger.record(roster="engineering", epsilon=1)
    assert cli("record", "--roster", "staff", "--exact", "--mean", 5, "--json").json["epsilon"] is None
    report = cli("report", "--json").json
    assert [each["exact_releases"] for each in report["rosters"]] == [0, 1] and report["total_epsilon"] == "1"
    assert all("no epsilon covers" in each["meaning"] for each in (report, *report["rosters"]))
    assert "no epsilon covers" in " ".join(cli("report", "--roster", "engineering", "--until", 2020).out.split())
    assert sql(location, "SELECT id FROM releases WHERE exact") == [(2,)] and "no noise" in cli("audit", "list").out
    ledger.void(2, "it had noise")
    assert "no epsilon" not in cli("report").out and ledger.verify().ok


@pytest.mark.parametrize(
    "stated",
    [{}, {"epsilon": 1, "rho": 1}, {"epsilon": 1, "exact": True}, {"exact": True, "delta": 0.1}, {"rho": 1e9}]
    + [{"epsilon": 1, **more} for more in ({"mechanism": "gaussian"}, {"delta": 1}, {"delta": -1}, {"adjacency": "x"})],
)
def test_options_that_do_not_fit_together_are_refused(file_ledger, stated):
    with pytest.raises(InvalidOption):
        file_ledger.record(roster="staff", **stated)


def test_an_import_keeps_each_row_s_guarantee(file_ledger, tmp_path):
    text = "roster,epsilon,Delta,rho,exact,mechanism,adjacency\n"
    text += "a,1,0.01,,,,add-remove\na,,,0.02,no,Gaussian,\na,,,,yes,,\n"
    assert file_ledger.record_from(write(tmp_path / "a.csv", text)).epsilon == Decimal("3.163288")
    assert file_ledger.report().worst_case == (Decimal("3.163288"), Decimal("0.037183001"), 1)
    assert file_ledger.record_from(write(tmp_path / "b.csv", "roster,rho\na,0.02\n")).added == 1


@pytest.mark.parametrize("title", ["δ", "DP delta", "sigma", "Noise type", "neighbouring", "zCDP rho", "total epsilon"])
def test_a_column_that_may_state_a_guarantee_is_never_passed_over(file_ledger, tmp_path, title):
    with pytest.raises(Refusal, match="may state a guarantee"):
        file_ledger.record_from(write(tmp_path / "a.csv", f"roster,epsilon,{title}\nstaff,1,x\n"))


def test_a_row_that_gains_its_guarantee_is_not_counted_twice(file_ledger, tmp_path):
    file_ledger.record_from(path := write(tmp_path / "a.csv", "roster,epsilon,released_at\nstaff,1,2026-01-01\n"))
    write(path, "roster,epsilon,released_at,delta\nstaff,1,2026-01-01,1e-6\n")
    with pytest.raises(Refusal, match="entry 1 recorded this row with only its epsilon"):
        file_ledger.record_from(path)
    file_ledger.void(1, "its delta was dropped")
    assert [file_ledger.record_from(path).added for _ in range(2)] == [1, 0]


def test_a_moved_file_of_dated_rows_is_refused_unless_it_is_to_count_again(ledger, cli, tmp_path):
    text = "roster,epsilon,released_at\nstaff,1,2026-01-01\nstaff,2,2026-02-01\n"
    ledger.record_from(write(tmp_path / "first.csv", text))
    refused = cli("record", "--from", moved := write(tmp_path / "moved.csv", text))
    assert refused.code == 1 and "first.csv" in refused.err and "--count-again" in refused.err
    assert cli("record", "--from", moved, "--count-again", "--json").json["counted_again"] == 2
    assert ledger.record_from(moved).added == 0 and ledger.report().total_epsilon == 6


def test_another_statistic_than_a_mean_counts_as_add_remove_unless_stated(file_ledger, cli):
    asked = ["record", "--roster", "staff", "--epsilon", 1, "--statistic"]
    assert "--adjacency replace-one" in " ".join(cli(*asked, "histogram").out.split())
    cli(*asked, "histogram", "--adjacency", "replace-one")
    cli(*asked, "Mean")
    assert [entry.epsilon for entry in file_ledger.entries()] == [2, 1, 1]
    assert "Replace-one" not in " ".join(file_ledger.entry(1).assumptions)


def test_a_rho_takes_no_delta_of_0(file_ledger, cli):
    assert cli("record", "--roster", "staff", "--rho", 0.1, "--delta", 0).code == 2
    assert file_ledger.record(roster="staff", epsilon=1, delta=0).guarantee is None
