"""The contract of every reader and route: the reference's exact sums or its refusal, and one person's share at most.

The reference is Python alone, on plain lists.
"""

import gzip
import json
import random
import re
from collections import Counter
from decimal import Decimal
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from ledger.privacy.grid import GRID_STEPS
from ledger.scanning.quick.pieces import Quick
from ledger.sources import frame_pieces
from ledger.sources.table import TAIL_ROWS
from tests.support.databases import Warehouse
from tests.support.faults import run_with_fault
from tests.support.files import write, write_rows
from tests.support.routes import shrink, verdict
from tests.support.workbooks import write_book

TEAMS = [["Sales", " sales", "SALES", "Ops"], ["Café", "CAFE\u0301", "Straße", "STRASSE", None], ["7", "7.0", "07"]]
TEAMS += [["18-34", "18–34", "Don’t  know", "don‘t\xa0know"]]
# Some pairs of the last kind have one hash in DuckDB.
IDS = ["E-{}".format, "é{}".format, lambda n: f"Region {n // 10 % 10} Store {n % 10} desk {n // 100}"]
# For each kind of value: a type in Arrow and in SQL, and how to draw one. Quarters add up the same in any order.
KINDS = {
    "double": (pa.float64(), "double precision", lambda draw: draw.randrange(-400, 10**6) / 4),
    "32-bit": (pa.float32(), "real", lambda draw: draw.randrange(-400, 10**6) / 4),
    "whole": (pa.int32(), "bigint", lambda draw: draw.randrange(-100, 250_000)),
    "decimal": (pa.decimal128(12, 2), "decimal(12, 2)", lambda draw: Decimal(draw.randrange(10**6)) / 4),
    "text": (pa.string(), "varchar", lambda draw: draw.choice(["Low", "HIGH ", "52000", "$1,250.25"])),
}
CODES = {"double": 17.583, "32-bit": 99.9, "whole": -99, "decimal": Decimal("99.90"), "text": "Refused"}


class Case:
    """A table with ordinary oddities, and options that mostly fit it."""

    def __init__(self, draw):
        self.kind, self.options = draw.choice(list(KINDS)), {"labels_are_public": True}
        options, count, new_value = self.options, draw.choice([12, 500, 500, 500]), partial(KINDS[self.kind][2], draw)
        teams, id = draw.choice(TEAMS), draw.choice(IDS)
        codes = ["Low=10", "high=90"] if self.kind == "text" else []
        options |= draw.choice([{}, {"fill_missing": 5}, {"ignore_missing": True}])
        self.odd = [None, CODES[self.kind]] if "fill_missing" in options or "ignore_missing" in options else []
        options["code"] = [*codes, f"{CODES[self.kind]}=missing"] if self.odd else codes
        way = draw.choice([None, None, "once", "sum", "mean"])
        options |= {"person_column": "key", "per_person": None if way == "once" else way} if way else {}
        options |= draw.choice([{}, {"by_public": "team"}, {"by_public": "team"}, {"where_public": f"team={teams[1]}"}])
        options |= draw.choice([{}, {}, {"where_public": "month=1"}])
        self.value = lambda: draw.choice(self.odd) if self.odd and draw.random() < 0.2 else new_value()
        people = [(id(n), draw.choice(teams)) for n in range(count)]
        months = [1, 2] if options.get("per_person") else [None]
        self.rows = [[*person, month or draw.choice([1, 1, 2]), self.value()] for person in people for month in months]
        if draw.random() < 0.4:
            no_answer = {"text": "-9.0", "decimal": Decimal(9_999_999)}.get(self.kind, 999_999)
            place, cell = draw.choice([(3, None), (3, no_answer), (0, people[3][0].upper() + " "), (0, None)])
            draw.choice(self.rows)[place] = cell
        footer = draw.choice([0, 0, 0, 0, 1, 45])
        self.footer = [["Total", teams[1], 1, new_value()] for _ in range(footer)]
        options["skip_footer"] = footer or None

    def columns(self):
        cells = zip(*self.rows, *self.footer, strict=True)
        return dict(zip(["key", "team", "month", "salary"], map(list, cells), strict=True))

    def table(self):
        columns = self.columns()
        return pa.table(columns | {"salary": pa.array(columns["salary"], KINDS[self.kind][0])})

    def grid(self):
        """As a sheet holds it."""
        rows = ([float(cell) if isinstance(cell, Decimal) else cell for cell in row] for row in self.rows + self.footer)
        return [list(self.columns()), *rows]

    def check_one_person_s_share(self, draw, before, read):
        for row in self.rows_of_someone(draw):
            row[3] = self.value()
        after = read()
        assert [group[:2] for group in after] == [group[:2] for group in before]
        moved = [abs(ours[2] - theirs[2]) for ours, theirs in zip(before, after, strict=True) if ours != theirs]
        assert len(moved) <= 1 and sum(moved) <= GRID_STEPS

    def rows_of_someone(self, draw):
        person = draw.choice(self.rows)
        return [row for row in self.rows if row is person or (self.options.get("per_person") and row[0] == person[0])]


class Survey(Case):
    """Two named scores of one column, by "team" as a private label. Some have one row that must be refused."""

    def __init__(self, draw):
        self.kind, self.teams, self.footer = draw.choice(list(KINDS)), draw.choice(TEAMS), []
        way, missing = draw.choice([None, None, "sum", "mean"]), draw.choice([None, 4, "ignore"])
        answers = [1, 2, 3, 4, 5, *([9, None] if missing else []), *(["Agree", "5.0"] if self.kind == "text" else [])]
        line = {"column": "salary", "missing": missing, "codes": "Agree=4; 9=missing", "lower": 0, "upper": 150}
        book = [line | {"name": "a", "score": "1..3=0; 4..5=100"}, line | {"name": "b", "score": "1=5; 2..6=1"}]
        listed = ["nobody", draw.choice(self.teams[:4]), "(other)"]
        self.options = {"column": None, "codebook": book, "by_private": {"team": listed}}
        self.options |= {"person_column": "key", "per_person": way} if way else {}
        self.options |= draw.choice([{}, {"by_public": "month"}, {"by_public": "month", "pool_below": 200}])
        self.options |= draw.choice([{}, {}, {"where_public": "month=1"}])
        spell = {"text": str, "decimal": Decimal}.get(self.kind, int)
        self.value = lambda: (answer := draw.choice(answers)) and spell(answer)
        people = [
            (f"E-{n}", draw.choice(self.teams), draw.choice([1, 1, 2])) for n in range(draw.choice([12, 400, 400]))
        ]
        self.rows = [[*person, self.value()] for person in people for _ in range(2 if way else 1)]
        if draw.random() < 0.5:
            self.options["by_private"]["team"] = draw.choice([listed, ["nobody", "Ops", "Sales"]])
            place, cell = draw.choice([(3, spell(6)), (1, "nobody")])
            draw.choice(self.rows)[place] = cell

    def check_one_person_s_share(self, draw, before, read):
        team = draw.choice(self.options["by_private"]["team"])
        for row in self.rows_of_someone(draw):
            row[1], row[3] = team, self.value()
        moved = 0
        for ours, theirs in zip(before, read(), strict=True):
            assert ours[:2] == theirs[:2]
            a, b, *counts = (x - y for x, y in zip(ours[2:], theirs[2:], strict=True))
            halves = [count * GRID_STEPS // 2 for count in counts]
            moved += max(map(abs, [a - halves[0], b - halves[1], *halves]))
        assert moved <= GRID_STEPS


def with_dictionaries(table):
    return pa.table({name: table[name].dictionary_encode() for name in table.column_names})


def in_parquet(table, path):
    pq.write_table(table, path, row_group_size=170)
    return path


def in_gzip(case, folder):
    (folder / "a.csv.gz").write_bytes(gzip.compress(write_rows(folder / "a.csv", case.grid()).read_bytes()))
    return folder / "a.csv.gz"


def in_statistics(writer, name, case, folder):
    header, *rows = case.grid()
    writer(pd.DataFrame(rows, columns=header).fillna({"key": "", "team": ""}), folder / name)
    return folder / name


def records(case):
    header, *rows = case.grid()
    return [dict(zip(header, row, strict=True)) for row in rows]


# Of these, DuckDB reads a large one.
QUICK_HOLDERS = {
    "csv": lambda case, at: write_rows(at / "a.csv", case.grid()),
    "quoted tsv": lambda case, at: write_rows(at / "a.tsv", case.grid(), delimiter="\t", quoting=1),
    "gzip": in_gzip,
    "jsonl": lambda case, at: write(at / "a.jsonl", "\n".join(map(json.dumps, records(case)))),
    "parquet": lambda case, at: in_parquet(case.table(), at / "a.parquet"),
    "parquet dictionary": lambda case, at: in_parquet(with_dictionaries(case.table()), at / "a.parquet"),
    "arrow": lambda case, at: case.table(),
    "pandas": lambda case, at: case.table().to_pandas(),
    "pandas category": lambda case, at: case.table().to_pandas().astype({"team": "category"}),
    "pandas arrow": lambda case, at: case.table().to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda case, at: pl.from_arrow(case.table()),
}
HOLDERS = QUICK_HOLDERS | {
    "arrow dictionary": lambda case, at: with_dictionaries(case.table()),
    "numpy": lambda case, at: {name: column.to_numpy() for name, column in case.table().to_pandas().items()},
    "json": lambda case, at: write(at / "a.json", json.dumps(records(case))),
    "xlsx": lambda case, at: write_book(at / "a.xlsx", case.grid()),
    "xls": lambda case, at: write_book(at / "a.xls", case.grid()),
    "ods": lambda case, at: write_book(at / "a.ods", case.grid()),
    "spss": partial(in_statistics, pyreadstat.write_sav, "a.sav"),
    "stata": partial(in_statistics, pyreadstat.write_dta, "a.dta"),
    "sas": partial(in_statistics, pyreadstat.write_xport, "a.xpt"),
}


def gist(found):
    """A refusal's causes, without the places, which differ with the format."""
    return set(re.findall(r'"\w+" \w+ \w+', found)) or "refused" if isinstance(found, str) else found


def check(hold, monkeypatch, seed, count, *, in_database=False, kind=Case):
    """Gives how many cases were accepted, how many refused, and in how many DuckDB took part."""
    draw, seen = random.Random(seed), Counter()
    for _ in range(count):
        case = kind(draw)
        if in_database:
            case.footer, case.options["skip_footer"] = [], None
        expected = verdict(case.columns(), **case.options)
        draw.shuffle(case.rows)
        with monkeypatch.context() as patch:
            taken = shrink(patch) if draw.random() < 0.8 else []
            read = partial(verdict, **case.options, table="pay" if in_database else None)
            found = read(hold(case))
            assert isinstance(found, str) == isinstance(expected, str), (found, expected, case.options)
            has_own_words = isinstance(found, str) and (in_database or "a total or a note" in found)
            assert has_own_words or gist(found) == gist(expected), case.options
            seen.update({"refused" if isinstance(found, str) else "accepted": 1, "duckdb": bool(taken)})
            if not isinstance(found, str):
                case.check_one_person_s_share(draw, found, lambda: read(hold(case)))
    return seen


@pytest.mark.parametrize("count", [8, pytest.param(50, marks=pytest.mark.slow)])
@pytest.mark.parametrize("holder", HOLDERS)
def test_every_format_and_frame_keeps_the_contract(tmp_path, monkeypatch, holder, count):
    seen = check(lambda case: HOLDERS[holder](case, tmp_path), monkeypatch, f"{holder} {count}", count)
    assert seen["accepted"] >= count // 2 and seen["refused"] >= count // 16, seen
    assert seen["duckdb"] >= count // 4 or holder not in QUICK_HOLDERS, seen


@pytest.mark.parametrize("count", [1, pytest.param(16, marks=pytest.mark.slow)])
@pytest.mark.parametrize("holder", HOLDERS)
def test_scores_and_private_labels_keep_the_contract(tmp_path, monkeypatch, holder, count):
    seen = check(lambda case: HOLDERS[holder](case, tmp_path), monkeypatch, f"{holder} {count}", count, kind=Survey)
    assert seen["accepted"] >= count // 3 and seen["refused"] >= count // 16, seen
    assert seen["duckdb"] >= count // 8 or holder not in QUICK_HOLDERS, seen


@pytest.mark.parametrize(
    ("engine", "count", "kind"),
    [
        *(("sqlite", 30, Case), ("postgresql", 30, Case), ("trino", 12, Case)),
        *(("sqlite", 8, Survey), ("postgresql", 8, Survey), ("trino", 8, Survey)),
    ],
)
def test_every_database_keeps_the_contract(request, tmp_path, monkeypatch, engine, count, kind):
    warehouse = Warehouse(engine, request, tmp_path)

    def hold(case):
        sql_type = KINDS[case.kind][1]
        spelled = (", ".join("NULL" if cell is None else f"'{cell}'" for cell in row) for row in case.rows)
        warehouse.execute("DROP TABLE IF EXISTS pay")
        warehouse.execute(f'CREATE TABLE pay ("key" varchar, team varchar, "month" bigint, salary {sql_type})')
        rows = f"VALUES ({'), ('.join(spelled)})"
        typed = f"SELECT a, b, CAST(c AS bigint), CAST(d AS {sql_type}) FROM ({rows}) AS given (a, b, c, d)"
        warehouse.execute(f"INSERT INTO pay {rows if engine == 'sqlite' else typed}")
        return warehouse.url

    seen = check(hold, monkeypatch, engine, count, in_database=True, kind=kind)
    assert seen["accepted"] >= count // 2 and seen["refused"] >= 1, seen


@pytest.mark.parametrize("holder", ["csv", "json", "sqlite", "postgresql"])
@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (("p7", " f", 1), None),
        (("p8", None, 1), None),
        (("p7", "M", 1), "has rows in two groups"),
        (("p7", None, 1), "has rows in two groups"),
        (("p7", "F", 6), "has no score"),
        (("p7", "F", 2), "is blank"),
    ],
)
def test_one_row_among_many_is_held_to_its_person_s_label_and_to_each_score(
    request, tmp_path, monkeypatch, holder, row, cause
):
    """The last two rows suit the second measure of their column, and not the first."""
    rows = [(f"p{n}", "F" if n % 2 else "X", 1) for n in range(500)]
    rows.insert(300, row)
    book = [{"name": "a", "score": "1..5=1; 0=0", "codes": "2=missing"}, {"name": "b", "score": "1..6=1; 0=0"}]
    options = {"codebook": [each | {"column": "salary"} for each in book], "person_column": "id", "per_person": "mean"}
    options["by_private"] = {"team": ["F", "M", "(other)"]}
    if holder in HOLDERS:
        case = SimpleNamespace(grid=lambda: [["id", "team", "salary"], *rows])
        source, taken = HOLDERS[holder](case, tmp_path), shrink(monkeypatch)
    else:
        (warehouse := Warehouse(holder, request, tmp_path)).fill("bigint", rows)
        source, options["table"] = warehouse.url, "pay"
    found = verdict(source, **options)
    assert cause in found if cause else [group[-1] for group in found] == [250, 0, 250]
    assert holder not in QUICK_HOLDERS or taken


def dictionaries_through_numpy(patch):
    real = frame_pieces.described

    def described(columns, named):
        return real([pa.array(np.asarray(each)) if at in named else each for at, each in enumerate(columns)], named)

    patch.setattr(frame_pieces, "described", described)


def pieces_that_forget_the_footer(patch):
    real = Quick.take
    patch.setattr(Quick, "take", lambda quick, offer: real(quick, lambda share, spare: offer(share, TAIL_ROWS)))


@pytest.mark.parametrize(
    ("plant", "holder"),
    [
        (dictionaries_through_numpy, "arrow dictionary"),
        (pieces_that_forget_the_footer, "parquet"),
    ],
)
def test_the_contract_catches_a_planted_fault(tmp_path, monkeypatch, plant, holder):
    plant(monkeypatch)
    with pytest.raises(AssertionError):
        check(lambda case: HOLDERS[holder](case, tmp_path), monkeypatch, f"{holder} 50", 50)


@pytest.mark.slow
def test_the_contract_catches_people_who_are_told_apart_by_a_hash(tmp_path):
    right = "self._insert(known)"
    wrong = f"{right}; self._connection.execute('UPDATE people0 SET id = hash(id)')"
    test = f"{__file__}::test_every_format_and_frame_keeps_the_contract[parquet-50]"
    output = run_with_fault(test, [("scanning/quick/people_sql.py", right, wrong)], tmp_path)
    assert "1 failed" in output and "AssertionError" in output and "Counter(" not in output
