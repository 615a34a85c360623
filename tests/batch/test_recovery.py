"""A seeded year of mishaps. Every file holds one salary, which tells from the mean whose data it was."""

import json
import random
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from pathlib import Path
from unittest.mock import patch

import pytest

from ledger import Ledger
from ledger.batch import runner
from ledger.values.times import Period
from tests.support.jobs import configure, deliver, payroll, run, status_at

WEEKS = list(Period.named("2020-W01").through(date(2020, 12, 27)))
SIZE = 20
# With these the noise has a scale of 0.1 at most, and two salaries differ by 100 at least.
EPSILONS = [100_000, 200_000, 300_000]


class Killed(BaseException):
    """Nothing in the product handles it. test_runner.py kills a real process at the same point."""


class Office:
    """One batch file with one job. Both offices write the same text for their sources."""

    def __init__(self, place, base, location, monkeypatch):
        self.place, self.base, self.location, self.monkeypatch = place, base, location, monkeypatch
        self.names, self.declared, self.epsilon = [place], True, EPSILONS[0]
        self.files = {}

    def salary(self, week):
        return self.base + 100 * WEEKS.index(Period.named(week))

    def deliver(self, week, fault=None):
        size = {"short": 3, "doubled": 2 * SIZE}.get(fault, SIZE)
        deliver(week, text=payroll(size, 1 if fault == "wrong" else self.salary(week)), folder=self.place)
        self.files[week] = fault

    def file(self):
        self.monkeypatch.setenv("DATA", self.place)
        keys = {"source": "${DATA}/{period}.csv", "every": "week", "start": "2020-W01", "end": WEEKS[-1].label}
        keys |= {"epsilon": self.epsilon, "output": f"out/{self.place}/{{period}}.json"}
        keys |= {"renamed_from": self.names[:-1] if self.declared else None}
        return configure(f"{self.place}.toml", **{self.names[-1]: keys})

    def run(self, day, runners=1, **options):
        file = self.file()

        def one(_):
            with Ledger(self.location) as own:
                return list(run(own, str(day), file, **options).values())

        with ThreadPoolExecutor(runners) as pool:
            return [state for found in pool.map(one, range(runners)) for state in found]

    def correct(self, day, ledger):
        for entry in self.standing(ledger):
            if abs(entry.mean - self.salary(entry.period)) > 10:
                self.deliver(entry.period)
                yield self.run(day, 2, work=runner.redo, job=self.names[-1], period=entry.period, reason="wrong")

    def standing(self, ledger):
        return [each for each in ledger.entries() if each.job in self.names and not each.superseded_by]


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_after_a_year_of_mishaps_each_period_has_one_standing_entry_from_its_own_data(
    ledger, location, monkeypatch, seed
):
    seeded, seen = random.Random(seed), Counter()
    offices = [Office("eu", 10_000, location, monkeypatch), Office("us", 50_000, location, monkeypatch)]
    for office in offices:
        office.deliver("2020-W01")
        office.run("2020-01-07")
    for number, week in enumerate(WEEKS[1:], 2):
        for office in offices:
            day = week.last_day + timedelta(2)
            arrival = seeded.choice([None, None, None, "late", "short", "doubled", "wrong"])
            if arrival != "late":
                office.deliver(week.label, arrival)
            event = seeded.choice(["edit", "rename", "hidden rename", "clock", "race", "kill", "mend", "lose", "rest"])
            seen.update([arrival, event])
            if event == "edit":
                office.epsilon = seeded.choice(EPSILONS)
            elif "rename" in event:
                office.names.append(f"{office.place}-{number}")
                office.declared = event == "rename"
            elif event == "clock":
                day -= timedelta(seeded.choice([10, 100]))
            elif event == "mend":
                for earlier in WEEKS[:number]:
                    if office.files.get(earlier.label, "late") not in (None, "wrong"):
                        office.deliver(earlier.label)
                seen["corrected"] += len(list(office.correct(day, ledger)))
            elif event == "lose" and office.declared:
                shutil.rmtree(f"out/{office.place}")
            if event == "kill":
                with patch("ledger.batch.outputs.write", side_effect=Killed):
                    try:
                        office.run(day)
                    except Killed:
                        seen["killed"] += 1
            elif event != "rest":
                before = ledger.receipt
                found = office.run(day, 3 if event == "race" else 1)
                if not office.declared:
                    assert {each.state for each in found} == {"failed"} and ledger.receipt == before
                    office.declared = True
    assert len(seen) == 16 and min(seen.values()) >= 2, seen

    for office in offices:
        for week in WEEKS:
            office.deliver(week.label)
        assert {state.state for state in office.run("2021-01-05")} <= {"done", "released", "held"}
        for entry in office.standing(ledger):
            assert entry.is_held == (entry.mean < 100) != Path(f"out/{office.place}/{entry.period}.json").exists()
        list(office.correct("2021-01-05", ledger))
        standing = office.standing(ledger)
        assert sorted(entry.period for entry in standing) == [week.label for week in WEEKS]
        for entry in standing:
            assert (entry.group_size, entry.mean) == (SIZE, pytest.approx(office.salary(entry.period), abs=10))
            assert json.loads(Path(f"out/{office.place}/{entry.period}.json").read_text()) == entry.to_json()
        assert not status_at(ledger, "2021-06-01", office.file()).needs_attention
    assert ledger.verify().ok
