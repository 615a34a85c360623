"""Cells, labels, codes and filters that are hard to tell apart. Quick code must agree with Python, or decline."""

import json
import math
from collections import Counter
from contextlib import suppress
from itertools import product

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import Phase, assume, given, seed, settings
from hypothesis import strategies as st

from ledger import InvalidOption
from ledger.accounting.release import request_of
from ledger.scanning import labels
from ledger.scanning.causes import BadCell
from ledger.scanning.cells import CellReader
from ledger.scanning.quick import cells_sql
from ledger.sources import duck
from ledger.sources.table import Piece
from tests.support.faults import run_with_fault
from tests.support.files import write, write_rows
from tests.support.requests import REQUEST
from tests.support.routes import both_ways, verdict

# fmt: off
# For a unit, what may stand before and after its numbers.
AFFIXES = [
    (None, ["-", "+", "−", "–", "+-", " ", "\t", "\x0b", "\xa0", "."], [".", ".0", "0", " ", "\n", "e1", "_0", ",0"]),
    (None, ["$", "-$", "$ ", "(", "($", "€"], [")", "-", ".-", " €", ".00", "E+1", "e400"]),
    ("INR", ["Rs", "Rs.", "rs", "₹"], [".", ".00", " Rs", "/-"]),
    ("percent", ["-", "%", "("], ["%", " %", "%)", ".", " m"]),
    ("m", ["-", "'", "("], [" cm", " km", " m", ".0 mm", " rods", " (high)", ";yes"]),
]
NUMERALS = [
    "0", "1", "2", "7", "9", "07", "99", "500", "1000", "1.1", "1.10", "2.5", ".5", ".500", "500.00", "1,2", "1,250",
    "17.583", "1.000", "1,234.50", "1.234,50", "1 000", "99.9", "９", "nan", "inf", "NA", "", "Don't", "Don’t", "yes",
    "9999", "99,999",
]
NUMBERS = [0.0, -0.0, 1.0, 1.1, 2.5, 7.0, 9.0, 50.0, 99.9, 99.90000152587891, -99.0, 1e300, math.nan, math.inf, None]
NUMBERS += [-1.0, 9999.0, 9999.5]
# fmt: on
# Some scores are numbers of the scale too, so that to score twice would show.
SCORES = {"a": "-9..-1=4; 0..2=9; 3..9=0; 99=1; 500=2.5; 1000=7", "b": "-9..7=2; 9=7; 50=0; 99=9; 500=1; 1000=1e4"}
# Shrinking would take minutes, and a failure is small enough to read without it.
NO_SHRINKING = [Phase.generate]
# Hypothesis seeds each case. Left to make each choice itself, it keeps to the first few items of a list.
DRAWS = st.randoms(use_true_random=True)


def some(draw, choices, most):
    return draw.sample(choices, min(draw.randint(1, most), len(choices)))


def look_alikes(draw):
    """A unit, and every mix of a few prefixes, numerals and suffixes."""
    unit, prefixes, suffixes = draw.choice(AFFIXES)
    parts = ["", *some(draw, prefixes, 2)], draw.sample(NUMERALS, 12), ["", *some(draw, suffixes, 2)]
    return unit, list(dict.fromkeys(map("".join, product(*parts))))


def options_for(draw, unit, texts, is_survey):
    """Its codes are for some of these texts."""
    coded = draw.sample([text for text in texts if text.strip()], draw.choice([0, 0, 1, 2, 4]))
    options = {
        "bounds": draw.choice([(0, 1000), (-(10**6), 10**6), (1, 5), (0, 40)]),
        "unit": unit,
        "decimal": draw.choice([None, None, ".", ","]),
        "code": [f"{text}={draw.choice(['missing', 3, 4])}" for text in coded],
        "code_other": draw.choice([None, None, "missing", 2]),
    }
    options |= draw.choice([{}, {"ignore_missing": True}, {"fill_missing": 2}])
    if len(coded) == 2:  # These codes take the place of the options'.
        options["codebook"] = [{"column": "salary", "codes": "yes=1; 7=2"}]
    if is_survey:
        options["codebook"] = [{"column": "salary", "name": name, "score": score} for name, score in SCORES.items()]
    try:
        request = request_of(REQUEST | options)
        CellReader(request.measures[0], request)
    except InvalidOption:  # Two of the codes are for one answer.
        assume(False)
    return options


def python_says(request, cell):
    """The value, and the decimal marks that the cell shows; or None for a refusal. No shortcut has a part in it."""
    reader = CellReader(request.measures[0], request, ",")
    with suppress(BadCell):
        value = reader.number(cell, 1)
        if value is not None or reader.measure.allows_missing:
            return value, reader.decimal_marks - {None}
    return None


def check_cells(connection, options, cells, taught):
    """Gives how many of the cells DuckDB read. `taught` are those that the scan has met before."""
    request, is_text = request_of(REQUEST | options), isinstance(cells[0], str)
    said = [python_says(request, cell) for cell in cells]
    for cell, expected in zip(cells, said, strict=True):
        reader, found = CellReader(request.measures[0], request, ","), None
        with suppress(BadCell):
            found = reader.values([cell], [1])[0], reader.decimal_marks - {None}
        assert found == expected, (cell, options)

    reader = CellReader(request.measures[0], request, ",")
    for cell in taught:
        with suppress(BadCell):
            reader.values([cell], [1])
    piece = Piece(None, *duck.columns(["VARCHAR" if is_text else "DOUBLE"]), None, None, None)
    column = cells_sql.MeasureSql(reader, piece, 0, "read0")
    connection.register("cells", pa.table({"c0": pa.array(cells, pa.string() if is_text else pa.float64())}))
    rows = f"(SELECT *, {column.read()} AS read0 FROM (SELECT {', '.join(['*', *column.look_up()])} FROM cells))"
    found = connection.execute(
        f"SELECT coalesce({column.is_odd(False)}, true), {column.number()} FROM {rows}"
    ).fetchall()
    for cell, expected, (is_odd, value) in zip(cells, said, found, strict=True):
        if not is_odd:
            assert expected is not None and value == expected[0], (cell, value, expected, taught, options)
            assert expected[1] <= reader.decimal_marks or reader.decimal, (cell, taught, options)
    return sum(not is_odd for is_odd, _ in found)


@pytest.mark.parametrize("part", [0, *(pytest.param(part, marks=pytest.mark.slow) for part in (1, 2, 3, "survey"))])
def test_quick_code_reads_each_cell_as_python_does_or_declines(long, part):
    seen = Counter()

    @seed(part)
    @settings(max_examples=3_600 if long else 80, phases=NO_SHRINKING)
    @given(DRAWS)
    def run(draw):
        unit, texts = look_alikes(draw)
        options = options_for(draw, unit, texts, part == "survey")
        for cells in (texts, NUMBERS):
            taught = some(draw, cells, 40)
            seen.update(cells=len(cells), taken=check_cells(connection, options, cells, taught))

    with duck.connect() as connection:
        run()
    print(seen)
    assert seen["cells"] >= (250_000 if long else 4_000) and seen["taken"] >= seen["cells"] / 8, seen


def as_json_lines(rows, folder, tags):
    lines = (
        f'{{{tags}"salary": {json.dumps(value)}, "site": {json.dumps(site)}, "other": 3}}\n' for site, value in rows
    )
    return write(folder / "a.jsonl", "".join(lines))


def as_arrow(rows):
    return pa.table(dict(zip(["site", "salary"], map(list, zip(*rows, strict=True)), strict=True)))


def as_parquet(write_table):
    def hold(rows, folder):
        write_table(as_arrow(rows), folder / "a.parquet")
        return folder / "a.parquet"

    return hold


HOLDERS = {
    "csv": lambda rows, at: write_rows(at / "a.csv", [("site", "salary"), *rows]),
    "json lines": lambda rows, at: as_json_lines(rows, at, ""),
    "json lines with a key twice": lambda rows, at: as_json_lines(rows, at, '"tag": 1, "tag": 2, '),
    "parquet from pyarrow": as_parquet(pq.write_table),
    "parquet from polars": as_parquet(lambda table, path: pl.from_arrow(table).write_parquet(path)),
    "parquet from pandas": as_parquet(lambda table, path: table.to_pandas().to_parquet(path)),
    "arrow from polars": lambda rows, at: pa.table(pl.from_arrow(as_arrow(rows))),
    "polars": lambda rows, at: pl.from_arrow(as_arrow(rows)),
    "pandas": lambda rows, at: as_arrow(rows).to_pandas(),
    "pandas on arrow": lambda rows, at: pa.table(pl.from_arrow(as_arrow(rows))).to_pandas(types_mapper=pd.ArrowDtype),
}
TEXT_SITES = ["7", "007", "7.0", " 7", "0", "-0.0", "1.1", "1.10", "unknown", "Unknown", "", None]
TEXT_SITES += ["18-34", "18–34", "no  site", "no site"]
NUMBER_SITES = [0.0, -0.0, 7.0, 1.1, 3.0, None]


def table(draw, holder, is_survey):
    """Rows that repeat, with a few unlike them at the top, in the middle or at the end; and options."""
    sites = draw.choice([TEXT_SITES, NUMBER_SITES, *([[7, "007", "7", 7.0, 8, "unknown"]] if "json" in holder else [])])
    unit, texts = look_alikes(draw)
    numbers = [each for each in NUMBERS if "json" not in holder or math.isfinite(each or 0)]
    values = draw.choice([numbers, ["2", "2.5", *texts, None]])
    options = options_for(draw, unit, [str(value) for value in values if value is not None], is_survey)
    request = request_of(REQUEST | options)
    readable = [value for value in values if python_says(request, value)] or values
    usual = [(draw.choice(sites), draw.choice(readable)) for _ in range(draw.choice([1, 3, 9]))]
    unusual = some(draw, list(product(sites, draw.choice([readable, values, [None]]))), 3) * draw.choice([1, 1, 20])
    rows, place = usual * (450 // len(usual)), draw.choice([0, 250, 250, 250, 450])
    wanted = [f"site={draw.choice(usual + unusual)[0] or 0}", *draw.choice([[], [], [f"site={draw.choice(sites)}"]])]
    if is_survey:
        listed = {labels.key(str(site)): site for site in some(draw, sites, 6) if site is not None}
        options["by_private"] = {"site": ["nobody", *listed.values(), draw.choice(["(other)"] * 5 + ["none"])]}
        options["group_size"] = len(rows) + len(unusual)
    else:
        options |= draw.choice([{}, {"by_public": "site"}, {"where_public": wanted}])
    return rows[:place] + unusual + rows[place:], options


def check_tables(tmp_path, monkeypatch, long, holder, count, is_survey):
    seen = Counter()

    @seed(f"{holder} {count}")
    @settings(max_examples=10 * count if long else count, phases=NO_SHRINKING)
    @given(DRAWS)
    def run(draw):
        rows, options = table(draw, holder, is_survey)
        source = HOLDERS[holder](rows, tmp_path)
        alone, with_duckdb, taken = both_ways(monkeypatch, source, **options)
        assert alone == with_duckdb, (list(dict.fromkeys(rows)), options)
        if holder != "csv":  # There a number is text, which may be refused for its spelling.
            columns = dict(zip(["site", "salary"], map(list, zip(*reversed(rows), strict=True)), strict=True))
            in_another_order = verdict(columns, **options)
            assert in_another_order == alone or (isinstance(alone, str) and isinstance(in_another_order, str))
        seen.update(tables=1, refused=isinstance(alone, str), duckdb=bool(taken))

    run()
    print(seen)
    if count >= 12:  # Among fewer tables, these shares are a matter of luck.
        assert seen["duckdb"] >= seen["tables"] / 4 and seen["refused"] <= 0.85 * seen["tables"], seen


@pytest.mark.parametrize("count", [12, pytest.param(120, marks=pytest.mark.slow)])
@pytest.mark.parametrize("holder", HOLDERS)
def test_a_table_gets_one_verdict_on_every_route(tmp_path, monkeypatch, long, holder, count):
    check_tables(tmp_path, monkeypatch, long, holder, count, is_survey=False)


@pytest.mark.parametrize("count", [2, pytest.param(30, marks=pytest.mark.slow)])
@pytest.mark.parametrize("holder", HOLDERS)
def test_scores_by_a_private_label_get_one_verdict_on_every_route(tmp_path, monkeypatch, long, holder, count):
    check_tables(tmp_path, monkeypatch, long, holder, count, is_survey=True)


# For each fault: the test that must find it, and the changes to the source that put it in.
FAULTS = {
    "a file's statistics hide NaN": (
        "parquet from pyarrow-120",
        ("sources/duck.py", '"statistics_propagation"', '""'),
        ("sources/parquet.py", ", can_have_nan=true", ""),
    ),
    "-0.0 is a label of its own": (
        "polars-120",
        ("sources/table.py", "cell != cell or not cell", "cell != cell"),
        ("scanning/labels.py", '"0" if label == "-0" else label', "label"),
    ),
    "a repeated key shifts the columns": (
        "json lines with a key twice-120",
        (
            "sources/text/json_records.py",
            "cells_of(_decode(text)[0])",
            "[[*json.loads(text).values(), 1][at or 0] for at in found]",
        ),
    ),
    "Rs.500 is a half": ("", ("sources/numerals.py", 'sure = f"[0-9]+{point}', 'sure = f"[0-9]*{point}')),
    "DuckDB clamps a code for no answer": (
        "",
        ("scanning/quick/cells_sql.py", "ELSE {is_suspect} END", "ELSE false END"),
    ),
    "DuckDB converts a code for no answer": (
        "",
        ("scanning/quick/cells_sql.py", "if form.meaning.converts}", "if False}"),
    ),
    "a cast reads a coded text": ("", ("scanning/codes.py", "self.numbers.add(float(text))", "pass")),
    "a row that the filter keeps is taken for one that it leaves out": (
        "json lines-120",
        ("scanning/quick/pieces.py", "(kind.is_odd_if_left_out or self._is_kept(kind))", "kind.is_odd_if_left_out"),
    ),
    "Arrow cannot pick from a string_view": (
        "arrow from polars-120",
        ("sources/frames.py", "(column[place].as_py() for place in places)", "column.take(places).to_pylist()"),
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_the_fuzzing_finds_a_fault_that_is_put_back(tmp_path, fault):
    holder, *changes = FAULTS[fault]
    test = f"test_a_table_gets_one_verdict_on_every_route[{holder}]"
    test = test if holder else "test_quick_code_reads_each_cell_as_python_does_or_declines"
    output = run_with_fault(f"{__file__}::{test}", changes, tmp_path)
    assert "1 failed" in output and "Counter(" not in output
