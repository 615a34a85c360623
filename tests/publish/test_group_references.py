"""A group can be named as a table shows it, and a name that is not found gets a useful hint."""

import re

import pytest

from ledger import NotFound

SIZES = {"Finance": 20, "Finance ": 5, "": 21, "A/B": 22, "A / B": 23, 'x=7; "y"': 24, "007": 26, "Legal": 2, "Tax": 3}
TEAMS = [team for team, size in SIZES.items() for _ in range(size)]
STAFF = {"Department": TEAMS, "site": ["Lyon"] * len(TEAMS), "carer": ["Yes"] * len(TEAMS), "mood": [3] * len(TEAMS)}
OPTIONS = {"column": "mood", "bounds": (1, 5), "epsilon": 2, "roster": "staff", "group_size": len(TEAMS)}
POOLED = OPTIONS | {"by_public": "Department", "pool_below": 10}
CARERS = {"by_private": {"carer": ["Yes", "No"]}}


@pytest.mark.parametrize("more", [{}, {"by_public": ["site", "Department"]}, CARERS])
def test_each_group_that_a_table_shows_is_a_reference(file_ledger, more):
    file_ledger.release(STAFF, **POOLED | more)
    rows = file_ledger.table(1).rows
    assert len(rows) >= 8
    for row in rows[:-1]:  # The last row is everyone's.
        [picked] = file_ledger.table(f"1/{row.group}").rows
        assert (picked.group, picked.group_size, picked.mean) == (row.group, row.group_size, row.mean)


def test_a_missing_group_may_be_in_the_pool_and_only_similar_labels_are_suggested(file_ledger):
    def refusal(reference):
        with pytest.raises(NotFound) as error:
            file_ledger.table(reference)
        return str(error.value)

    for more in ({}, {"pool_below": None}, CARERS):
        file_ledger.release(STAFF, **POOLED | more)
    for reference in ("1/Legal", "1/Department=Legal"):
        assert 'were pooled as "(other)"' in refusal(reference) and "Did you mean" not in refusal(reference)
    assert refusal("2/Department=Finanse").endswith('Did you mean "Finance"?')
    assert 'were pooled as "(other)"' in refusal("3/Department=Legal")
    assert "pooled" not in refusal("2/Department=Maybe")
    assert "no group named" in refusal(
        "2/(all)"
    )  # It must not bring in every group, beside the one that was asked for.


def test_a_blank_label_has_a_name_as_a_side_of_a_comparison(file_ledger, cli):
    file_ledger.release(STAFF, **POOLED)
    assert 'is "(blank)" minus "Finance"' in cli("compare", "1/Department=", "1/Department=Finance").out
    assert 'is "Department (blank)" minus everyone' in cli("compare", "1/Department=(blank)", "1").out


@pytest.mark.parametrize(("label", "in_data"), [("Finance", "Department=Finance"), ("(blank)", "Department=")])
def test_a_list_does_not_repeat_its_heading_in_a_label(file_ledger, cli, label, in_data):
    file_ledger.release(STAFF, **POOLED)
    table = file_ledger.table(f"1/Department={label}")
    assert re.search(rf"(?m)^{re.escape(label)} +2[15] ", cli("table", f"1/Department={label}").out)
    assert table.rows[0].group == in_data
