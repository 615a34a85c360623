"""{year}, {month} and {day} work wherever {period} does."""

from pathlib import Path

import pytest

from ledger import LedgerError
from ledger.batch import config
from tests.support.files import write
from tests.support.jobs import MONTHS, configure, deliver, payroll, run, states


def test_they_expand_from_the_first_day_with_two_digits(file_ledger, monkeypatch):
    monkeypatch.setenv("month", "drop")
    job = {"source": "${month}/{year}/{month}/{day}.csv", "output": "out/{year}/{month}{day}.json"}
    configure(pay=job | {"every": "week", "start": "2020-W01", "purpose": "From {day}.{month}.{year}"})
    for day in ("2019/12/30", "2020/01/06"):
        write(Path(f"drop/{day}.csv"), payroll(2))
    assert states(run(file_ledger, "2020-01-14", backfill=True)) == ["released"] * 2
    entry = file_ledger.entry(1)
    assert (entry.purpose, entry.source) == ("From 30.12.2019", "${month}/2019/12/30.csv")
    Path("out/2020/0106.json").unlink()
    assert [state.output_written for state in run(file_ledger, "2020-01-14").values()] == [False, True]


@pytest.mark.parametrize(
    ("job", "names_it"),
    [
        ({"source": "{year}.csv"}, False),
        ({"source": "{month}.csv"}, False),
        ({"source": "{month}.csv", "end": "2020-12"}, True),
        ({"source": "{month}.csv", "end": "2021-01"}, False),
        ({"source": "pay.csv", "end": "2020-01"}, False),
        ({"source": "{year}.csv", "where_public": "month={month}"}, True),
        ({"source": "{year}.csv", "every": "year", "start": "2020"}, True),
        ({"source": "{year}{month}.csv", "every": "quarter", "start": "2020-Q1"}, True),
        ({"source": "{year}{month}.csv", "every": "week", "start": "2020-W01"}, False),
    ],
)
def test_they_name_the_period_only_if_together_they_tell_the_periods_apart(file_ledger, job, names_it):
    assert config.load(configure(pay=job)).job("pay").depends_on_period is names_it


def test_no_two_periods_or_jobs_share_an_output(file_ledger):
    with pytest.raises(LedgerError, match="tell the job's periods apart"):
        config.load(configure(pay={"output": "{month}.json"}))
    quarterly = {"every": "quarter", "start": "2020-Q1", "output": "{year}-{month}.json"}
    with pytest.raises(LedgerError, match='also that of the job "pay"'):
        config.load(configure(pay={"output": "{period}.json"}, quarterly=quarterly))


@pytest.mark.parametrize(
    ("templates", "differs_in"),
    [
        (["{year}-{month}-{day}"] * 3, ()),
        (["01/{month}/{year} Site 02"] * 3, ()),
        (["{month}{day} A", "{month}{day} A", "{month}{day} B"], ("filters",)),
        (["{year}-{month}-01", "{year}-{month}-01", "{year}-{month}-15"], ("filters",)),
    ],
)
def test_filters_that_differ_only_by_the_date_are_the_same_terms(file_ledger, templates, differs_in):
    for month, template in zip(MONTHS, templates, strict=True):
        label = template.format(year="2020", month=month[-2:], day="01")
        deliver(month, text=f"id,paid,salary\na,{label},1\nb,{label},1\n")
        configure(pay={"where_public": f"paid={template}"})
        assert states(run(file_ledger, "2020-04-02", period=month)) == ["released"]
    assert file_ledger.compare("pay@2020-02", "pay@2020-01").differs_in == ()
    assert file_ledger.compare("pay@2020-03", "pay@2020-01").differs_in == differs_in
    if not differs_in:
        file_ledger.table(job="pay", average=True)
