"""What is made from recorded answers alone: comparisons, tables, and what a notebook shows."""

import csv
import io
import re
from pathlib import Path

import pytest

from ledger import Conflict, Ledger, NotFound, WeakEpsilonWarning
from tests.support.files import write_rows
from tests.support.requests import BY_EMPLOYEE, CHECKED_SALARIES, REQUEST, SALARIES, flags

HOSTILE = "=A1|<script>[x](y)"


def test_the_designed_comparison(file_ledger, cli):
    for mean, size in ((60_000, 400), (75_000, 600)):
        before = file_ledger.record(roster="staff", epsilon=1, bounds=(0, 200_000), mean=mean, group_size=size).receipt
    found = cli("compare", 1, 2, "--json").json
    assert (found["difference"], *found["interval_95"]) == (-15_000, -16_750, -13_250)
    assert (found["ratio"], *found["ratio_interval_95"]) == (0.8, 0.778, 0.8222)
    assert "-15,000 (95% interval -16,750 to -13,250)" in cli("compare", 1, 2).out and file_ledger.receipt == before


def test_groups_are_compared_by_label_and_what_cannot_be_compared_is_refused(file_ledger):
    file_ledger.release(SALARIES, **BY_EMPLOYEE, by_public=["department", "site"], unit="USD")
    file_ledger.record(roster="staff", epsilon=1, bounds=(0, 9), mean=0.1, group_size=9, unit="USD")
    file_ledger.record(roster="staff", epsilon=1, bounds=(0, 9), mean=5, group_size=9, unit="EUR")
    file_ledger.record(roster="staff", rho=1, mean=5, unit="USD")
    file_ledger.record(roster="staff", exact=True, mean=90_000, unit="USD")
    for a, b in (("1/support/porto", "1/Support / Lyon"), (1, 5), (1, "1/Support/Lyon"), ("1/site=lyon", 1)):
        assert file_ledger.compare(a, b).is_exact
    assert file_ledger.compare(1, 2).ratio_interval_95 is file_ledger.compare(5, 2).ratio_interval_95 is None
    for a, b, cause in (
        (2, 2, "the same figure"),
        (2, 3, "units"),
        (2, 4, "not known"),
    ):
        with pytest.raises(Conflict, match=cause):
            file_ledger.compare(a, b)
    with pytest.raises(NotFound, match='Did you mean "Support / Lyon"'):
        file_ledger.compare("1/Suport/Lyon", 2)
    file_ledger.withdraw(2, "wrong")
    for use in (lambda: file_ledger.compare(1, 2), lambda: file_ledger.table(2)):
        with pytest.raises(Conflict, match="withdrawn"):
            use()


@pytest.fixture
def fine(tmp_path):
    return write_rows(tmp_path / "pay.csv", [("team", "salary"), *[(HOSTILE, 61_234)] * 500, ("tiny", 5), ("tiny", 6)])


def test_a_table_is_rounded_and_has_no_path_no_login_and_no_figure_that_is_too_noisy(file_ledger, cli, fine):
    entry = file_ledger.release(fine, **REQUEST, by_public="team", unit="USD", analyst="team-a")
    cli("table", 1, "--html", "table.html")
    forms = [cli("table", 1, *form).out for form in ([], ["--csv"], ["--markdown"])] + [Path("table.html").read_text()]
    for text in forms:
        assert (
            entry.receipt in text
            and "noise" in text
            and f"{round(entry.groups[0].mean, -1):.0f}" in text.replace(",", "")
        )
        assert not any(each in text for each in ("pay.csv", "team-a", "ledger.db", f"{entry.groups[0].mean:.1f}"))
    assert re.search(r"tiny +2 +–\n", forms[0]) and r"=A1\|\<script\>\[x\](y)" in forms[2] and "<script" not in forms[3]
    large, tiny, everyone = csv.DictReader(io.StringIO(forms[1]))
    assert (large["group"][0], tiny["mean"], tiny["too_noisy"], everyone["group_size"]) == ("'", "", "true", "502")


def test_a_dry_run_and_a_release_say_which_groups_are_too_noisy(file_ledger, cli, fine):
    rehearsal = cli("release", fine, *flags(by_public="team", dry_run=True), "--json").json
    assert [group["too_noisy"] for group in rehearsal["groups"]] == [False, True]
    for options in ({"dry_run": True}, {}):
        assert re.search(r"tiny +2 +– +too noisy", cli("release", fine, *flags(by_public="team", **options)).out)


def test_a_stand_in_is_in_the_first_line_and_in_lists_and_each_option_states_its_assumption(file_ledger, cli):
    assert "with 0 for a missing value" in cli("release", *CHECKED_SALARIES, *flags(fill_missing=0)).out.splitlines()[0]
    assert "with 0 for a missing value" in cli("audit", "list").out
    options = {"person_column": "employee", "per_person": "sum", "ignore_missing": True, "code": "-99=missing"}
    entry = file_ledger.release(
        SALARIES, **REQUEST, **options, by_public="site", pool_below=5, where_public="site=Lyon"
    )
    for words in (
        "sum of their rows",
        "Who has a value is hidden",
        '"-99" is missing',
        "fewer than 5",
        "such a row is public",
    ):
        assert words in " ".join(entry.assumptions)
    assert file_ledger.entry(2).to_json().items() <= entry.to_json().items() and file_ledger.verify().ok


def test_a_notebook_gets_tables_frames_a_plan_and_a_warning(file_ledger, fine):
    outcome = file_ledger.release(fine, **REQUEST, by_public="team")
    for shown in (outcome, file_ledger.entry(1), file_ledger.table(1)):
        assert list(shown.to_frame()["group"])[:2] == [HOSTILE, "tiny"]
        assert "<td>tiny</td>" in shown._repr_html_() and "<script" not in shown._repr_html_()
    assert (
        list(file_ledger.report().to_frame()["roster"]) == ["staff"] and "<table>" in file_ledger.report()._repr_html_()
    )
    assert Ledger.plan(bounds=(0, 200_000), epsilon=1, error=500).group_size == 400
    with pytest.warns(WeakEpsilonWarning, match="next to nothing") as caught:
        file_ledger.release([1], **REQUEST | {"epsilon": 50})
    assert caught[0].filename == __file__
