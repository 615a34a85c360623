"""A table whose ordinary rows go to DuckDB gets the verdict, and the lines, that Python alone gives it."""

import csv
import io
import random
from collections import Counter
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support import routes
from tests.support.files import write


@pytest.fixture
def both_ways(monkeypatch):
    return partial(routes.both_ways, monkeypatch)


VALUES = [
    lambda draw: str(draw.randrange(20_000, 230_000)),
    lambda draw: f"{draw.uniform(1, 5_000):.2f}",
    lambda draw: f"{draw.uniform(1, 900):.3f}",
    lambda draw: f"${draw.uniform(1, 190_000):,.2f}",
    lambda draw: f"{draw.uniform(1, 190_000):.2f}".replace(".", ","),
]
ODD_VALUES = [
    "",
    "NA",
    "on leave",
    "17.583",
    "1,250",
    "4,4",
    "5.5",
    "€5",
    "$5",
    "1_0",
    "inf",
    " 7 ",
    "(7)",
    "?",
    "5\udce9",
]
ODD_LINES = [
    "",
    "  ",
    ",,,",
    "Subtotal,,,9",
    "Page 2,,,",
    "a,b",
    "1,2,3,4,5",
    'x,5" tall,y,1',
    'x,"open,y,1',
    'x,"a" ,y,1',
]
OPTIONS = [
    {"fill_missing": 1},
    {"ignore_missing": True},
    {"by_public": "team"},
    {"where_public": "team=Ops"},
    {"person_column": "id"},
    {"person_column": "id"},
    {"skip_footer": 2},
    {"skip_after_header": 1},
    {"code": "7=missing", "fill_missing": 2},
]


def untidy_table(draw):
    value, notes = draw.choice(VALUES), draw.choice([["ok"], ["ok", "Zoë"], ["ok"] * 30 + ["two\nlines", 'a "b"']])
    id = draw.choice(["{}", "E-{}", "é{}", "p{}@example.org"]).format
    rows = [[id(n), draw.choice(["Sales", "Ops"]), draw.choice(notes), value(draw)] for n in range(2_500)]
    spoiled = draw.choice(["values", "ids", "lines", "end", None, None, None])
    for _ in range(draw.choice([1, 1, 3, 40]) if spoiled == "values" else draw.choice([0, 0, 0, 1])):
        draw.choice(rows)[3] = draw.choice(ODD_VALUES)
    for _ in range(draw.choice([1, 9]) if spoiled == "ids" else 0):
        draw.choice(rows)[0] = draw.choice([draw.choice(rows)[0].upper() + " ", draw.choice(rows)[0], "7.0", ""])
    end, lines = draw.choice(["\n", "\n", "\r\n", "\r"]), []
    for row in [["id", "team", "note", "salary"], *rows]:
        csv.writer(line := io.StringIO(), lineterminator="\r\n").writerow(row)
        lines.append(line.getvalue().removesuffix("\r\n"))
    for _ in range(draw.choice([1, 2]) if spoiled == "lines" else 0):
        lines.insert(draw.randrange(1, len(lines)), draw.choice(ODD_LINES))
    lines += draw.choice([["Total,,,999999"], [",,,"] * 900]) if spoiled == "end" else []
    return end.join(lines) + draw.choice([end, ""])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_untidy_text_gets_one_verdict(both_ways, tmp_path, seed):
    draw, seen = random.Random(seed), Counter()
    for _ in range(40):
        text = untidy_table(draw)
        options = {name: value for each in draw.sample(OPTIONS, draw.randint(0, 3)) for name, value in each.items()}
        if "fill_missing" in options:
            options.pop("ignore_missing", None)
        options |= draw.choice([{}, {}, {"group_size": 2_500}]) | draw.choice([{}, {"encoding": "cp1252"}])
        content = text.encode(draw.choice([options.get("encoding", "utf-8"), "cp1252"]), "surrogateescape")
        (path := tmp_path / "pay.csv").write_bytes(content)
        alone, with_pieces, taken = both_ways(draw.choice(["-", path]), content, **options)
        assert alone == with_pieces, options
        seen["refused" if isinstance(alone, str) else "accepted"] += bool(taken)
    assert seen["accepted"] >= 10 and seen["refused"] >= 10, seen


def payslips(draw):
    """The values are quarters, so that a person's sum is the same in any order."""
    people, id = draw.choice([40, 600, 2_400]), draw.choice(["{}", "E-{}", "é{}"]).format
    order = draw.choice([list, sorted])(n % people for n in range(2_500))
    rows = [[id(n), ["Sales", "Ops", "ops "][n % 3], draw.choice("12"), draw.randrange(9_000) / 4] for n in order]
    for place, cells in [(0, ["", "e-7 ", "7.0"]), (1, ["Ops", "OPS", "Sales", ""]), (3, ["", "NA", "(7)", "leave"])]:
        for _ in range(draw.choice([0, 0, 0, 0, 1, 2, 45])):
            draw.choice(rows)[place] = draw.choice(cells)
    lines = ["id,team,month,salary", *(",".join(map(str, row)) for row in rows)]
    if draw.random() < 0.2:
        lines.insert(draw.randrange(1, len(lines)), "")
    return "\n".join(lines + draw.choice([[], [], [], [], ["Total,,,999999"]])), people


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_payslips_get_one_verdict(both_ways, seed):
    draw, seen = random.Random(seed), Counter()
    for _ in range(40):
        text, people = payslips(draw)
        options = {"person_column": "id", "per_person": draw.choice(["sum", "mean"])}
        options |= draw.choice([{}, {"fill_missing": 1}, {"ignore_missing": True}])
        options |= draw.choice([{}, {"by_public": "team"}, {"by_public": "team", "where_public": "month=1"}])
        options |= draw.choice([{}, {}, {"group_size": people}, {"skip_footer": 1}])
        alone, with_pieces, taken = both_ways("-", text.encode(), **options)
        assert alone == with_pieces, options
        seen["accepted" if not isinstance(alone, str) else "split" if "two groups" in alone else "other"] += bool(taken)
    assert seen["accepted"] >= 5 and seen["split"] >= 2 and seen["other"] >= 5, seen


def test_a_person_in_two_groups_is_named_by_the_true_line(both_ways):
    rows = [f"p{n % 3_000},Ops,5\n" + ("" if n % 100 else "\n") for n in range(9_000)]
    rows[4_050] = rows[7_050] = "P1050 ,Sales,5\n"
    options = {"person_column": "id", "per_person": "sum", "by_public": "team"}
    alone, message, taken = both_ways("-", ("id,team,salary\n" + "".join(rows)).encode(), **options)
    assert taken and alone == message and message.startswith('FILE, line 4093: "id" has rows in two groups')


def test_parquet_gets_one_verdict(both_ways, tmp_path):
    draw, seen = random.Random(1), Counter()
    for _ in range(16):
        ids, values = list(range(3_000)), [draw.uniform(0, 9) for _ in range(3_000)]
        for _ in range(draw.choice([0, 2])):
            values[draw.randrange(3_000)] = draw.choice([None, float("nan"), float("inf")])
        for _ in range(draw.choice([0, 2])):
            ids[draw.randrange(3_000)] = draw.choice([None, draw.randrange(3_000), draw.randrange(3_000)])
        ids = draw.choice([ids, [None if id is None else f"E{id}" for id in ids]])
        pq.write_table(pa.table({"id": ids, "salary": values}), path := tmp_path / "pay.parquet", row_group_size=700)
        options = draw.choice([{}, {"person_column": "id"}, {"person_column": "id", "per_person": "sum"}])
        alone, with_pieces, taken = both_ways(path, **options)
        assert alone == with_pieces and taken
        seen[isinstance(alone, str)] += 1
    assert min(seen[True], seen[False]) >= 3


def test_a_repeat_is_named_by_its_true_lines_after_blank_and_long_rows(both_ways):
    rows = [f'p{n},"two\nlines",5\n\n' if n % 100 == 0 else f"p{n},ok,5\n" for n in range(9_000)]
    rows[8_050] = "P4050 ,ok,5\n"
    _, message, taken = both_ways("-", ("id,note,salary\n" + "".join(rows)).encode(), person_column="id")
    assert taken and 'line 8214: "id" is the same as on line 4134' in message


def test_where_memory_has_no_files_a_pipe_carries_the_pieces(both_ways, monkeypatch):
    monkeypatch.delattr("os.memfd_create", raising=False)
    for late, found in [("7", list), ("on leave", str), ("7,8", str)]:
        rows = ["a,5\n"] * 9_000 + [f"b,{late}\n"] + ["c,6\n"] * 9_000
        alone, with_pieces, taken = both_ways("-", ("team,salary\n" + "".join(rows)).encode())
        assert taken and alone == with_pieces and isinstance(alone, found)


@pytest.mark.parametrize("top", ["", "\ufeff", "Payroll\n\n", 'A 5" title\r\n', '"Two\nlines"\n', "sep=,\n"])
@pytest.mark.parametrize("early", ["", "\n", '"a\nb",5\n', "a,5\r"])
@pytest.mark.parametrize("end", ["z,9", "z,9\n\n\n", "z,oops\n"])
def test_a_file_that_is_read_in_place_loses_no_row_and_no_line(both_ways, tmp_path, top, early, end):
    rows = "".join(f"p{n},{n}\n" for n in range(2_000))
    alone, with_pieces, taken = both_ways(write(tmp_path / "pay.csv", f"{top}name,salary\n{early}{rows}{end}"))
    assert alone == with_pieces and isinstance(alone, str) == ("oops" in end)
    assert taken[0].overrun or '"' in top + early or "\r" in top + early


JSON_VALUES = [
    "-0",
    "-0.0",
    "1e2",
    "1E400",
    "12345678901234567890",
    "0.1",
    "true",
    "null",
    "NaN",
    "[1]",
    '{"salary": 1}',
]
JSON_VALUES += [
    '"7"',
    '""',
    '"\\ud83d\\ude00"',
    '"\\ud83d"',
    '"\\u0000"',
    '"a\\nb\\u00e9"',
    '"\t"',
    '"\\ufffd"',
    "07",
    '"\udce9"',
]
JSON_LINES = [
    *(f'{{"a/~b": 1, "team": "x", "salary": {value}}}' for value in JSON_VALUES),
    *(f'{{"a/~b": {value}, "team": "x", "salary": 1}}' for value in JSON_VALUES),
    *(f'{{"a/~b": 1, "team": {value}, "salary": 1}}' for value in JSON_VALUES),
    '{"a/~b": 1, "team": "x", "salary": 1, "salary": 2}',
    '{"a/~b": 1, "team": "x", "salary": 1, "employee": 2}',
    '{"a/~b": 1, "team": "x", "salary": 1}{"salary": 2}',
    '{"a/~b": 1, "team": "x",\n"salary": 1}',
    '{"a/~b": 1, "team": "x", "salary": 1}\x1f',
    "",
]


@pytest.mark.slow
def test_json_lines_get_one_verdict(both_ways, tmp_path):
    usual = '{"a/~b": 1, "team": "x", "salary": 5.5}\n' * 200
    for line in JSON_LINES:
        (path := tmp_path / "pay.jsonl").write_bytes(f"{usual}{line}\n{usual}".encode(errors="surrogateescape"))
        alone, with_pieces, taken = both_ways(path, by_public=["team", "a/~b"], fill_missing=1)
        assert alone == with_pieces and (taken or isinstance(alone, str)), line
