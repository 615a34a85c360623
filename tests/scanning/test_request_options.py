"""Payslips, surveys and cross tables give the same sums by every route."""

import random
from decimal import Decimal
from functools import partial

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from ledger import InvalidOption, Refusal, sources
from ledger.model.fingerprints import fingerprint
from ledger.model.requests import ReleaseRequest
from ledger.scanning import exact_sums
from tests.support.databases import Warehouse
from tests.support.files import write_rows
from tests.support.requests import REQUEST, flags
from tests.support.routes import shrink
from tests.support.sums import sums, true_mean

TYPES = {"id": "varchar", "team": "varchar", "sex": "varchar", "month": "bigint", "salary": "double precision"}


@pytest.fixture(params=["rows", "duckdb", "parquet", "sqlite", "postgresql", "trino"])
def held(request, tmp_path, monkeypatch):
    """Puts columns where one route reads them. Gives a function from options to (labels, size, present, steps)."""

    def hold(columns, **types):
        rows, where = list(zip(*columns.values(), strict=True)), {}
        shrink(monkeypatch, duckdb=request.param != "rows")
        if request.param == "parquet":
            pq.write_table(pa.table(columns), source := tmp_path / "pay.parquet")
        elif request.param in ("rows", "duckdb"):
            source = write_rows(tmp_path / "pay.csv", [list(columns), *rows])
        else:
            warehouse = Warehouse(request.param, request, tmp_path)
            kinds = [(TYPES | types)[name] for name in columns]
            warehouse.execute("DROP TABLE IF EXISTS real_table")
            warehouse.execute(f"CREATE TABLE real_table ({', '.join(map(' '.join, zip(columns, kinds, strict=True)))})")
            spelled = (", ".join("NULL" if cell is None else repr(cell) for cell in row) for row in rows)
            warehouse.execute(f"INSERT INTO real_table VALUES ({'), ('.join(spelled)})")
            source, where = warehouse.url, {"table": "real_table"}

        return partial(groups, source, **where)

    return hold


def groups(source, **options):
    request = ReleaseRequest.parse(REQUEST | options)
    found = exact_sums(sources.Source(source, request.table), request).groups
    return [(group.labels, group.size, group.columns[0].present, group.columns[0].steps) for group in found]


def payslips():
    """Values are quarters, whose float sums do not depend on their order."""
    draw, rows = random.Random(15), []
    for number in range(40):
        id, team, sex = (
            draw.choice(["e{}", "É{}", "{}"]).format(number),
            draw.choice(["Ops", "Café", ""]),
            draw.choice("FM"),
        )
        for month in range(1, draw.randint(2, 12)):
            pay = None if number % 13 == 0 or draw.random() < 0.1 else draw.choice([-99, draw.randrange(120_000) / 4])
            spelled = draw.choice([id, f" {id.lower()}", f"{id}.0" if id.isdigit() else id.upper()])
            rows.append((spelled, draw.choice([team, team.upper()]), sex, month, pay))
    draw.shuffle(rows)
    return dict(zip(TYPES, map(list, zip(*rows, strict=True)), strict=True))


def test_every_option_gives_the_same_sums_by_every_route(held):
    data, people = payslips(), {"person_column": "id", "ignore_missing": True}
    summed, clamp = held(data), {"allow_clamping": True}
    for options in (
        people | {"per_person": "sum"},
        people | {"per_person": "mean", "code": ["-99=missing"], "group_size": 40},
        people | {"per_person": "sum", "by_public": ["team", "sex"], "pool_below": 6, "code": {-99: 7}},
        people | {"per_person": "mean", "where_public": ["month=1", "month=2.0", "sex=f"], "by_public": "team"} | clamp,
        {"person_column": "id", "per_person": "sum", "fill_missing": 5},
        {"person_column": "id", "where_public": "month=1", "ignore_missing": True, "by_public": ["sex", "team"]}
        | clamp,
    ):
        assert summed(**options) == groups(data, **options), options


def test_a_person_s_rows_become_one_value_before_it_is_clamped():
    data = {"id": list("aaabbc"), "salary": [6, 6, None, -3, 4, None]}
    options = {"bounds": (0, 10), "person_column": "id", "fill_missing": 4, "group_size": 3}
    assert true_mean(data, per_person="sum", **options) == pytest.approx((10 + 1 + 4) / 3)
    assert true_mean(data, per_person="mean", allow_clamping=True, **options) == pytest.approx((6 + 0.5 + 4) / 3)


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        (("a", "y", 1.0), {"by_public": "team"}, "two groups"),
        (("a", None, 1.0), {"by_public": "team"}, "two groups"),
        ((" ", "x", 1.0), {}, "blank"),
        (("a", "x", None), {}, r"those who have a value, add ignore_missing=True.*everyone.*fill_missing"),
        (("c", "x", 1.0), {"group_size": 4}, "fewer people"),
    ],
)
def test_what_cannot_be_one_person_s_value_is_refused(held, row, options, message):
    columns = dict(zip(("id", "team", "salary"), zip(("a", "x", 5.0), row, ("b", "y", 7.0), strict=True), strict=True))
    with pytest.raises(Refusal, match=message):
        held(columns)(person_column="id", per_person="sum", **options)


def test_answers_are_read_by_their_codes_and_no_other_text_is(held):
    answers = ["Yes", " yes", "NO", "None", "", "1", "Prefer not to say"]
    summed = held({"sex": ["F"] * 7, "salary": answers}, salary="varchar")
    options = {"bounds": (0, 1), "ignore_missing": True, "group_size": 7}
    codes = {"Yes": 1, "No": 0, "None": 0, "prefer not to say": None}
    assert summed(code=codes, **options) == groups([1, 1, 0, 0, None, 1, None], **options)
    del codes["None"]
    with pytest.raises(Refusal, match="has no code"):
        summed(code=codes, **options)


def test_true_and_false_take_codes(held, request):
    if "sqlite" not in request.node.name:  # It stores them as 1 and 0.
        summed = held({"sex": list("FFM"), "salary": [True, False, True]}, salary="boolean")
        assert summed(code=["true=1", "FALSE=0"], bounds=(0, 1)) == groups([1, 0, 1], bounds=(0, 1))
    assert true_mean([True, False, False, False], code={True: 1, False: 0}, bounds=(0, 1)) == 0.25


def test_spss_s_answers_are_coded_by_their_labels(tmp_path):
    labels = {"salary": {1: "Yes", 2: "No"}}
    pyreadstat.write_sav(
        pd.DataFrame({"salary": [1, 2, 2, 2]}), path := tmp_path / "a.sav", variable_value_labels=labels
    )
    assert true_mean(path, code=["Yes=1", "No=0"], bounds=(0, 1)) == true_mean(path, code="2=0", bounds=(0, 1)) == 0.25


def test_the_slid_wages_are_the_mean_of_those_who_have_one(shared, file_ledger, cli, route):
    options = flags(column="wages", bounds=(0, 100), epsilon=10**6, ignore_missing=True)
    result = cli("release", shared / "data/slid_wages_nullable.parquet", *options)
    entry = file_ledger.entry(1)
    assert (entry.mean, entry.present) == pytest.approx((15.5531, 4147), abs=1e-4) and "about 4,147" in result.out


def test_many_groups_of_one_are_refused_before_pooling_unless_the_labels_are_public(file_ledger, cli, tmp_path):
    path = write_rows(tmp_path / "pay.csv", [("bonus", "salary"), *((7300 + n, 5) for n in [*range(10), 0, 1, 1])])
    for options in ({}, {"pool_below": 3}, {"dry_run": True}):
        refused = cli("release", path, *flags(by_public="bonus", **options))
        assert refused.code == 1 and "published exactly" in refused.err and "--labels-are-public" in refused.err
    assert cli("release", path, *flags(by_public="bonus", pool_below=3, labels_are_public=True)).code == 0
    [entry] = file_ledger.entries()
    assert [(each.group, each.labels, each.group_size) for each in entry.groups] == [
        ("7301", {"bonus": "7301"}, 3),
        ("(other)", None, 10),
    ]
    assert len(sums({"team": range(9), "salary": [1] * 9}, by_public="team")) == 9


def test_a_request_with_no_new_option_keeps_its_fingerprint_and_the_order_of_filters_makes_none():
    def of(**options):
        return fingerprint(ReleaseRequest.parse(REQUEST | options), "pay")

    assert of(by_public="team", where_public="site=x") == of(
        by_public=["Team"], where_public={"site": "X"}, ignore_missing=False
    )
    assert of(where_public=["a=1", "b=2"]) == of(where_public={"b": 2, "a": [1]}) != of(where_public="a=1")
    assert (
        len(
            {
                of(),
                of(code="a=1"),
                of(code="a=2"),
                of(ignore_missing=True),
                of(by_public="t", pool_below=2),
                of(by_public="t"),
            }
        )
        == 6
    )


@pytest.mark.parametrize(
    "options",
    [
        {"per_person": "sum"},
        {"pool_below": 5},
        {"ignore_missing": True, "fill_missing": Decimal(0)},
        {"by_public": ["a", "Salary"]},
    ]
    + [{"code": code} for code in ("Yes", "=1", "Yes=maybe", ["Yes=1", "yes=2"])],
)
def test_options_that_do_not_fit_together_are_refused(options):
    with pytest.raises(InvalidOption):
        ReleaseRequest.parse(REQUEST | options)


@pytest.mark.parametrize(("other", "meant"), [("missing", None), (0, 0)])
def test_all_other_text_takes_one_meaning(held, other, meant):
    summed = held({"sex": ["F"] * 5, "salary": ["Yes", "Only if Bo leaves", "Nobody", "", "50+"]}, salary="varchar")
    options = {"bounds": (0, 1), "ignore_missing": True, "group_size": 5}
    assert summed(code="Yes=1", code_other=other, **options) == groups([1, meant, meant, None, meant], **options)
    # The option would also drop an answer whose code is misspelled, so the advice puts that first.
    with pytest.raises(Refusal, match=r'correct the spelling of its code.*code_other="missing".*only once every real'):
        summed(code="Yes=1", **options)


def test_other_text_is_not_stored_and_hides_no_second_header_or_currency(file_ledger, tmp_path):
    options = REQUEST | {"code_other": "missing", "ignore_missing": True}
    entry = file_ledger.release([1, "Only if Bo leaves"], **options)
    assert "leaves" not in next(file_ledger.export()) and "any other text is missing" in " ".join(entry.assumptions)
    for cells, cause in ((["Your pay?", 5, 6], "skip_after_header=1"), ([5, "Salary", 6], "second header")):
        with pytest.raises(Refusal, match=cause):
            sums(write_rows(tmp_path / "a.csv", [("id", "salary"), *(("p", cell) for cell in cells)]), **options)
    with pytest.raises(Refusal, match="currency"):
        sums([1, "€5"], **options, unit="USD")
