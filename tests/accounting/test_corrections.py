import csv
import io

import pytest

from ledger import Conflict, InvalidOption, Ledger, NotFound
from tests.support.databases import sql
from tests.support.requests import CHECKED_SALARIES, REQUEST, flags


def test_a_wrong_figure_is_withdrawn_and_corrected_and_both_stay_spent(ledger, location, cli):
    ledger.release([1], **REQUEST)
    before = list(ledger.export())
    assert cli("withdraw", 1, "--reason", "it was in pence").code == 0
    retry = ["release", *CHECKED_SALARIES, *flags(corrects=1, reason="in pounds", key="k"), "--json"]
    assert [cli(*retry).json["id"] for _ in range(2)] == [3, 3]
    shown = cli("audit", "show", 1, "--json").json
    assert (shown["withdrawn_by"], shown["superseded_by"], shown["voided_by"]) == (2, 3, None)
    assert ledger.report().total_epsilon == 2 and list(ledger.export())[:1] == before and ledger.verify().ok
    assert "Corrected by entry 3" in cli("audit", "show", 1).out and "corrected" in cli("audit", "list").out
    for command in (["list"], ["show", 1]):
        row = next(csv.DictReader(io.StringIO(cli("audit", *command, "--csv").out)))
        assert (row["withdrawn_by"], row["superseded_by"]) == ("2", "3")
    assert sql(location, "SELECT withdrawn_by, superseded_by FROM releases WHERE id = 1") == [(2, 3)]


def test_corrects_takes_an_entry_or_an_outcome_but_not_one_of_another_ledger(file_ledger):
    second = file_ledger.release([1], **REQUEST, corrects=file_ledger.release([1], **REQUEST), reason="r")
    assert (second.corrects, file_ledger.release([1], **REQUEST, corrects=second.entry, reason="r").corrects) == (1, 2)
    with Ledger.create("other.db") as other:
        foreign = [other.release([1], **REQUEST) for _ in range(3)][-1]
    with pytest.raises(NotFound, match="from another ledger"):
        file_ledger.release([1], **REQUEST, corrects=foreign, reason="r")
    with pytest.raises(InvalidOption, match="corrects"):
        file_ledger.release([1], **REQUEST, corrects=file_ledger.release([1], **REQUEST, dry_run=True), reason="r")
    assert len(file_ledger.entries()) == 3


def test_only_a_standing_figure_on_the_same_roster_can_be_corrected_and_no_source_is_read_to_find_out(ledger):
    ledger.release([1], **REQUEST)
    ledger.release([1], **REQUEST, corrects=1, reason="r")
    ledger.budget("staff", 1)
    ledger.void(ledger.record(roster="staff", epsilon=1).id, "never made")
    ledger.record(roster="patients", epsilon=1)
    for id, cause in ((1, "already corrected"), (3, "no figure"), (4, "voided"), (6, "Check the id")):
        with pytest.raises(Conflict, match=cause):
            ledger.release("absent.csv", **REQUEST, corrects=id, reason="r")
    ledger.withdraw(2, "wrong too")
    with pytest.raises(Conflict, match="already withdrawn"):
        ledger.withdraw(2, "twice")
    with pytest.raises(InvalidOption, match="reason and corrects"):
        ledger.release([1], **REQUEST, corrects=2)


def test_a_record_whose_figure_was_taken_back_stays_spent(ledger):
    for _ in range(2):
        ledger.record(roster="staff", epsilon=1)
    ledger.release([1], **REQUEST, corrects=1, reason="r")
    ledger.withdraw(2, "wrong")
    for id in (1, 2):
        with pytest.raises(Conflict, match="stays spent"):
            ledger.void(id, "never made")
    assert ledger.report().total_epsilon == 3
