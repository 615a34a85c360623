"""Surveys as people have them, beyond the cases in surveys.json."""

import time
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from ledger import Refusal
from tests.support.databases import Warehouse
from tests.support.files import write, write_rows
from tests.support.routes import verdict
from tests.support.sums import sums, true_mean
from tests.support.workbooks import write_book

SCALE = {"bounds": (1, 5)}


def answers(tmp_path, *cells, **dialect):
    return write_rows(tmp_path / "a.csv", [("id", "salary"), *enumerate(cells, 101)], **dialect)


@pytest.mark.parametrize("cell", ["9", "0", "-1", "9.0", " 9 "])
def test_a_whole_number_off_a_short_scale_is_refused_deep_in_a_file(tmp_path, route, cell):
    path = answers(tmp_path, *[3] * 400, cell, *[3] * 399)
    with pytest.raises(Refusal, match=r"line 402: .*code.*questionnaire.*allow_clamping"):
        sums(path, **SCALE)
    assert true_mean(path, **SCALE, code=f"{float(cell):g}=3") == pytest.approx(3)
    assert true_mean(path, **SCALE, allow_clamping=True) == pytest.approx(3 + (2 if "9" in cell else -2) / 800)


@pytest.mark.parametrize(
    "options",
    [
        {"bounds": (1, 12)},
        {"bounds": (0.5, 5)},
        {"bounds": (1, 5), "unit": "hour"},
        {"bounds": (1, 5), "person_column": "id", "per_person": "sum"},
    ],
)
def test_other_bounds_clamp_as_they_always_did(tmp_path, options):
    assert true_mean(answers(tmp_path, 13, 3, 3), **options) == pytest.approx((options["bounds"][1] + 6) / 3)


def test_a_fraction_off_a_short_scale_is_clamped(tmp_path):
    assert true_mean(answers(tmp_path, 5.5, 3), **SCALE) == pytest.approx(4)


@pytest.mark.parametrize("engine", ["sqlite", "postgresql", "trino"])
@pytest.mark.parametrize("kind", ["varchar", "bigint", "double precision", "decimal(4, 1)"])
def test_a_database_holds_to_the_short_scale(request, tmp_path, engine, kind):
    warehouse = Warehouse(engine, request, tmp_path)
    warehouse.execute("DROP TABLE IF EXISTS pay")
    warehouse.execute(f"CREATE TABLE pay (salary {kind})")
    warehouse.execute(f"INSERT INTO pay VALUES (CAST(2 AS {kind})), (CAST(9 AS {kind})), (NULL)")
    options = SCALE | {"table": "pay", "fill_missing": 2}
    with pytest.raises(Refusal, match="short scale"):
        sums(warehouse.url, **options)
    assert true_mean(warehouse.url, **options, code="9=missing") == pytest.approx(2)
    assert true_mean(warehouse.url, **options, allow_clamping=True) == pytest.approx(3)


def test_two_ticks_are_settled_by_a_code_or_by_the_decimal_mark(tmp_path):
    path = answers(tmp_path, "1,2", 3)
    for source in (path, ["1,2", "3"], write(tmp_path / "one.csv", 'salary\n3\n"1,2"\n')):
        with pytest.raises(Refusal, match="two ticked answers"):
            sums(source, **SCALE, code_other="missing", ignore_missing=True, group_size=2)
    assert true_mean(path, **SCALE, code="1,2=missing", fill_missing=5) == pytest.approx(4)
    assert true_mean(path, **SCALE, decimal=",") == true_mean(path, bounds=(1, 5), unit="hour") == pytest.approx(2.1)


@pytest.mark.parametrize("dash", ["-", "–", "—", "‑", "−"])
def test_a_code_matches_whatever_its_dash(tmp_path, dash):
    path = answers(tmp_path, f"Full{dash}time", "Part–time")
    assert true_mean(path, bounds=(0, 1), code=["Full-time=1", f"Part{dash}time=0"]) == pytest.approx(0.5)


def test_a_code_for_a_thousand_is_no_code_for_one(tmp_path):
    path, options = answers(tmp_path, "1", "1.000", delimiter=";"), {"decimal": ",", "bounds": (0, 2000)}
    assert true_mean(path, **options, code="1.000=5") == pytest.approx(3)
    assert true_mean(path, **options, code="1=6") == pytest.approx(503)


def test_a_label_keeps_its_number_until_a_code_gives_another_label_one(tmp_path):
    labels = {"salary": {1: "Yes", 2: "No", 9: "Declined"}}
    pyreadstat.write_sav(
        pd.DataFrame({"salary": [1, 2, 2, 9]}), path := tmp_path / "a.sav", variable_value_labels=labels
    )
    options = {"bounds": (0, 2), "fill_missing": 1}
    assert true_mean(path, **options, code="Declined=missing") == pytest.approx(6 / 4)
    assert true_mean(path, **options, code=["Yes=1", "No=0", "9=missing"]) == pytest.approx(2 / 4)
    with pytest.raises(Refusal, match=r"row 2, row 3: .*Give every label one"):
        sums(path, **options, code=["Yes=1", "Declined=missing"])


@pytest.mark.parametrize(
    "text",
    [
        "id,salary\nR1,Disagree\nR2,Agree\nR3,Agree\n",
        "name,salary\nAda,Disagree\nBo,Agree\nCy,Disagree\n",
    ],
)
def test_an_answer_with_no_code_in_the_first_row_gets_the_advice_for_a_person(tmp_path, text):
    path, options = write(tmp_path / "a.csv", text), {"bounds": (0, 1), "code": "Agree=1"}
    assert "has no code" in (found := verdict(path, **options)) and "skip_after_header" not in found
    assert sums(path, **options, code_other=0)[0][1] == 3


def test_a_row_of_question_texts_is_still_a_second_header(tmp_path):
    ids = '"{""ImportId"":""_recordId""}","{""ImportId"":""QID1""}"'
    text = f"ResponseId,salary\nResponse ID,Do you agree?\n{ids}\nR_1,Agree\nR_2,No\n"
    options = {"bounds": (0, 1), "code": "Agree=1", "code_other": 0, "person_column": "ResponseId"}
    assert "skip_after_header=2" in verdict(write(tmp_path / "a.csv", text), **options)


def test_a_last_row_far_above_the_bounds_needs_an_id_or_a_stated_size(tmp_path, route):
    rows = [("name", "team", "salary"), *((f"p{n}", "x", 50 + n % 7) for n in range(300))]
    path, options = write_rows(tmp_path / "a.csv", [*rows, ("Big boss", "x", 1001)]), {"bounds": (0, 100)}
    with pytest.raises(Refusal, match=r"line 302: .*group_size=N.*skip_footer=1"):
        sums(path, **options)
    assert sums(path, **options, group_size=301) == sums(path, **options, person_column="name")
    assert sums(write_rows(path, [*rows, ("Big boss", "x", 1000)]), **options)[0][1] == 301


def test_a_total_below_a_short_scale_is_called_a_total(tmp_path):
    found = verdict(write(tmp_path / "a.csv", "name,team,salary\na,x,3\nb,x,4\nc,y,5\nAlle,x,12\n"), **SCALE)
    assert "skip_footer=1" in found and "allow_clamping" not in found


def test_equal_answers_in_a_sheet_s_first_row_are_no_column_numbers(tmp_path):
    path = write_book(tmp_path / "a.xlsx", [["id", "salary", "b", "c"], [1, 2, 2, 3], [2, 4, 1, 1]])
    assert true_mean(path, **SCALE) == pytest.approx(3)


@pytest.mark.parametrize("title", ["id", "respondent"])
@pytest.mark.parametrize(
    "options",
    [
        {"one_row_per_person": None},
        {"group_size": 3},
        {"person_column": True},
        {"person_column": True, "per_person": "mean", "by_public": "question"},
    ],
)
def test_a_row_for_each_answer_gets_advice_that_leads_to_a_right_release(tmp_path, title, options):
    rows = [(person, question, base + person) for question, base in (("q1", 0), ("q2", 2)) for person in (1, 2, 3)]
    path = write_rows(tmp_path / "a.csv", [(title, "question", "salary"), *rows])
    options = options | ({"person_column": title} if "person_column" in options else {})
    with pytest.raises(Refusal, match="one question at a time with where_public"):
        sums(path, **SCALE, **options)
    assert true_mean(path, **SCALE, person_column=title, where_public="question=q2") == pytest.approx(4)


@pytest.fixture
def in_tokyo(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Asia/Tokyo")
        time.tzset()
        yield
    time.tzset()


def frames_and_a_file(tmp_path, labels):
    table = pa.table({"shift": labels * 100, "salary": [5] * len(labels) * 100})
    pq.write_table(table, tmp_path / "a.parquet")
    return [table.to_pydict(), table, table.to_pandas(), pl.from_arrow(table), tmp_path / "a.parquet"]


@pytest.mark.parametrize(
    ("zone", "expected"),
    [
        (None, ["2026-03-01", "2026-03-01 09:00:00", "2026-03-01 09:00:00.5"]),
        (UTC, ["2026-03-01 00:00:00+00", "2026-03-01 09:00:00+00", "2026-03-01 09:00:00.5+00"]),
        (
            timezone(timedelta(hours=1)),
            ["2026-02-28 23:00:00+00", "2026-03-01 08:00:00+00", "2026-03-01 08:00:00.5+00"],
        ),
    ],
)
def test_a_label_that_is_a_time_keeps_its_hour_in_any_machine_s_zone(tmp_path, route, in_tokyo, zone, expected):
    labels = [datetime(2026, 3, 1, hour, 0, 0, part, zone) for hour, part in ((0, 0), (9, 0), (9, 500_000))]
    sources = frames_and_a_file(tmp_path, labels)
    sources += [] if zone else [{"shift": np.array(labels, "datetime64[ns]"), "salary": np.ones(3)}]
    for source in sources:
        assert [label for label, _, _ in sums(source, by_public="shift")] == expected


def test_a_label_of_bytes_is_its_text_or_is_refused(tmp_path, route):
    for source in frames_and_a_file(tmp_path, ["Café".encode(), b"Ops"]):
        assert [label for label, _, _ in sums(source, by_public="shift")] == ["Café", "Ops"]
        assert sums(source, where_public="shift=café")[0][1] == 100
    for source in frames_and_a_file(tmp_path, [b"Caf\xe9", b"Ops"]):
        assert "not UTF-8" in verdict(source, by_public="shift") and sums(source)[0][1] == 200


@pytest.mark.parametrize("column", ["Satisfied?", "Which do you use?"])
def test_a_second_header_of_tick_boxes_is_no_person(tmp_path, column):
    text = "Start,Satisfied?,Which do you use?,\n,Response,Email,Phone\n1/2/26,Yes,Email,\n1/3/26,No,Email,Phone\n"
    options = {"column": column, "bounds": (0, 1), "code": "Yes=1", "code_other": 0}
    path = write(tmp_path / "a.csv", text + "1/4/26,Yes,Yes,\n")
    assert "skip_after_header=1" in verdict(path, **options)


def test_labels_that_are_other_values_numbers_are_coded_all_or_refused(tmp_path):
    labels = {"salary": {value: str(value - 1) for value in range(1, 7)}}
    pyreadstat.write_sav(
        pd.DataFrame({"salary": range(1, 7)}), path := tmp_path / "a.sav", variable_value_labels=labels
    )
    assert true_mean(path, bounds=(0, 5), code=[f"{n}={n}" for n in range(6)]) == pytest.approx(2.5)
    assert "row 5: " in verdict(path, bounds=(1, 6), code="5=missing", fill_missing=1)


def test_a_code_whose_number_was_forgotten_does_not_swallow_the_next(tmp_path):
    codebook = [{"column": "salary", "codes": "Yes=1; No; Maybe=2"}]
    found = verdict(answers(tmp_path, "Yes", "No", "Maybe"), bounds=(0, 2), codebook=codebook, code_other=0)
    assert "line 3, line 4: " in found and "forgotten" in found
