"""Made-up cases and random tables get the right verdict, from a file and from standard input."""

import csv
import io
import json
import random
import sys
from collections import Counter

import pytest

from ledger import LedgerError, Refusal
from tests.support.files import ROOT, write, write_rows
from tests.support.requests import flags
from tests.support.routes import both_ways, shrink, verdict
from tests.support.sums import sums

CASES = ROOT / "tests/cases"


@pytest.mark.parametrize(
    "case",
    [case for file in sorted(CASES.glob("*.json")) for case in json.loads(file.read_text())],
    ids=lambda case: case["name"],
)
def test_every_case_holds_by_every_route_and_a_dry_run_agrees(file_ledger, cli, monkeypatch, tmp_path, case):
    if "path" in case:
        sources = [path := CASES / case["path"]]
    else:
        path = write(tmp_path / case.get("file", "pay.csv"), case["text"], case.get("encoding", "utf-8"))
        sources = [path, "-"]
    bounds = tuple(case.get("bounds", (0, 200_000)))
    options = flags(column=case.get("column", "salary"), bounds=bounds, group_size=case["group_size"], epsilon=10**6)
    options = [word for word in options if not (case.get("unvouched") and word == "--one-row-per-person")]
    if "--person-column" in case.get("options", []) or case["group_size"] != "auto":
        options = [word for word in options if word != "--one-row-per-person"]
    options += case.get("options", [])
    options += ["--codebook", write(tmp_path / "codebook.csv", case["codebook"])] if "codebook" in case else []
    messages = set()

    def release(source, last):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
        return cli("release", source, *options, last)

    for source in sources:
        before, rehearsal = file_ledger.receipt, release(source, "--dry-run")
        assert file_ledger.receipt == before
        result = release(source, "--json")
        assert (rehearsal.code, rehearsal.err) == (result.code, result.err)
        message = result.err.replace(str(path), "FILE").replace("standard input", "FILE")
        messages.add(message if result.code else "")
        if "mean" in case and not (case.get("may_refuse") and result.code):
            assert result.json["mean"] == pytest.approx(case["mean"], abs=30 * result.json["mean_error"])
            assert result.json["group_size"] == case.get("people", result.json["group_size"])
        else:
            assert result.code in (1, 2) and file_ledger.receipt == before
            assert all(word.lower() in message.lower() for word in case.get("refused", []))
            assert not any(secret in message for secret in case.get("secrets", []))
    assert len(messages) == 1


@pytest.mark.parametrize(
    "case",
    [case for case in json.loads((CASES / "exports.json").read_text()) if "text" in case],
    ids=lambda case: case["name"],
)
def test_a_case_among_ordinary_rows_gets_the_same_verdict_from_duckdb(file_ledger, cli, monkeypatch, tmp_path, case):
    header, *rows = csv.reader(io.StringIO(case["text"]))
    ordinary = next((row for row in rows if row[-1].isdigit() and int(row[-1]) <= case["bounds"][1]), rows[0])
    rows = [*[ordinary] * 300, *rows, *[ordinary] * 300]
    path = write_rows(tmp_path / "pay.csv", [header, *([f"p{n}", *row[1:]] for n, row in enumerate(rows))])
    options = flags(column=case["column"], bounds=tuple(case["bounds"]), epsilon=10**6) + case["options"]
    options += ["--codebook", write(tmp_path / "codebook.csv", case["codebook"])] if "codebook" in case else []
    results = []
    for duckdb in (False, True):
        with monkeypatch.context() as patch:
            taken = shrink(patch, duckdb=duckdb)
            results.append(cli("release", path, *options, "--json"))
    alone, with_duckdb = results
    assert taken and alone.code == with_duckdb.code
    if alone.code:
        assert alone.err == with_duckdb.err and ("refused" in case or case["may_refuse"])
    else:
        assert with_duckdb.json["mean"] == pytest.approx(alone.json["mean"], abs=60 * alone.json["mean_error"])


NAMES = ["Li Suma", "Suma", "Anna Summe", "O'Hara", "Zoë", "Sum, Ka", "Bo", "Totaro", "Mean", "Al"]
TEAMS = ["Sales", " sales", "Total Rewards", "Ops", "", "7", "7.0"]
NOTES = ["", "", "ok", "moved to Leeds\nin March", "1 High St, Leeds\nYorks, UK", 'said "hi"']
VALUES = {
    "pay": lambda draw: str(draw.randrange(20_000, 230_000)),
    "dollars": lambda draw: f"${draw.uniform(20_000, 190_000):,.2f}",
    "score": lambda draw: str(draw.randint(1, 5)),
    "flag": lambda draw: str(int(draw.random() < 0.3)),
}


def real_people(draw):
    """A table in which each row is a person, and options that fit it."""
    size, value = draw.choice([5, 12, 40, 40, 150, 500]), VALUES[draw.choice(list(VALUES))]
    cells = {
        "id": lambda n: str(n + 101),
        "name": lambda n: (
            f"{chr(65 + n % 26)}{chr(65 + n // 26)} {draw.choice(NAMES)}" if n % 20 else draw.choice(NAMES)
        ),
        "team": lambda n: draw.choice(TEAMS),
        "note": lambda n: draw.choice(NOTES),
    }
    header = [draw.choice(["id", "name"]), *draw.sample(["team", "note"], draw.randint(0, 2))]
    options = {"fill_missing": 1} if draw.random() < 0.3 else {}
    people = [[cells[title](n) for title in header] + [value(draw)] for n in range(size)]
    if options and draw.random() < 0.5:
        draw.choice(people)[-1] = "NA"
    if "team" in header:
        options |= draw.choice([{}, {"by_public": "team"}, {"where_public": f"team={people[0][header.index('team')]}"}])
    return [*header, "salary"], people, options


def spoil(draw, header, people):
    """Add something that is no person."""
    blank, anywhere = [""] * (len(header) - 2), draw.randrange(1, len(people))
    total = sum(float(row[-1].strip("$").replace(",", "").replace("NA", "0")) for row in people)
    place, row = draw.choice(
        [
            (len(people), ["Alle", *blank, f"{total:.2f}"]),
            (len(people), ["Source: HR"]),
            (anywhere, [draw.choice(["Subtotal", "Ops total", "Итого", "Suma"]), *blank, "17"]),
            (anywhere, ["Total Sales", *blank, "900000"]),
            (anywhere, ["Page 2", *blank, ""]),
            (anywhere, ["", *blank, ""]),
            (anywhere, ["x", *blank, "on leave"]),
            (anywhere, header),
            (0, [f"({n + 1})" for n in range(len(header))]),
            (0, ["", *blank, "USD"]),
            (anywhere, None),
        ]
    )
    return people * 3 if row is None else [*people[:place], row, *people[place:]]


@pytest.mark.slow
def test_every_route_gives_one_verdict_and_real_people_are_rarely_refused(monkeypatch, tmp_path):
    draw, seen = random.Random(13), Counter()
    for _ in range(300):
        header, people, options = real_people(draw)
        is_spoiled = draw.random() < 0.4
        table = [header, *(spoil(draw, header, people) if is_spoiled else people)]
        path = write_rows(tmp_path / "pay.csv", table, delimiter=draw.choice(",;\t"), lineterminator="\n")
        alone, with_pieces, taken = both_ways(monkeypatch, path, **options)
        assert alone == with_pieces, path.read_text()
        seen["DuckDB"] += bool(taken)
        if len(people) > 150:  # Among so many, some have a total's name and little else in their row.
            continue
        first = verdict(path, **options)
        seen["spoiled" if is_spoiled else "real", "refused" if isinstance(first, str) else "accepted"] += 1
        if not is_spoiled and "where_public" not in options:  # A size that matches settles any doubt about real people.
            assert sum(size for _, size, _ in sums(path, **options, group_size=len(people))) == len(people)
    print(seen)
    assert seen["DuckDB"] >= 45 and seen["spoiled", "refused"] >= 60
    assert seen["real", "accepted"] >= 130 and seen["real", "refused"] <= 0.05 * seen["real", "accepted"]


@pytest.mark.slow
def test_whatever_duckdb_accepts_of_odd_quoting_it_reads_as_python_does(monkeypatch, tmp_path):
    draw, by_duckdb = random.Random(1), 0
    pieces = ['"', " ", "a", "1", "2.5", ",", "\n", "\r\n", '""', "$", "-"]
    for _ in range(250):
        body = [
            [draw.choice(["a", '"b"', '"c,d"']), draw.choice(["7", '"4,4"', '"$1,234.50"', "1e3"])] for _ in range(3)
        ]
        cell, noise = draw.randrange(2), "".join(draw.choices(pieces, k=draw.randint(1, 3)))
        body[draw.randrange(3)][cell] = draw.choice([noise, '"{}"'.format(noise.replace('"', '""'))]) + "5" * cell
        usual = 'z,9\n"y","$2.5"\n' * 200
        text = "team,salary\n" + usual + "".join(",".join(row) + "\n" for row in body) + usual
        path = write(tmp_path / "pay.csv", text)
        slow, quick, taken = both_ways(monkeypatch, path, by_public="team", fill_missing=3)
        assert slow == quick, body
        by_duckdb += any(403 in piece.span() for piece in taken)
    assert by_duckdb >= 80


def test_a_value_depends_only_on_its_own_cell(tmp_path):
    """The law. In an accepted file, one person's steps are what their cell gives on its own."""
    draw, compared = random.Random(2), 0
    styles = {
        ".": ["52000", "5.5", "1,250", "17.583", "$1,234.50", "", "NA", "(7.5)", "1 000", "1e3"],
        ",": ["52000", "4,4", "1,250", "17.583", "1.234,50", "", "NA", "17-", "1 000"],
    }
    for _ in range(300):
        mark = draw.choice(".,")
        own, *others = draw.choices(styles[mark], k=draw.randint(2, 6))
        body = [("other", "".join(draw.choices('ab ,;"\n\t|1é', k=3)), cell) for cell in others]
        path = write_rows(tmp_path / "pay.csv", [("who", "note", "salary"), *body[:2], ("me", "", own), *body[2:]])
        decimal = draw.choice([mark, None])
        found = verdict(path, by_public="who", fill_missing=3, decimal=decimal, group_size=len(body) + 1)
        if not isinstance(found, str):
            alone = sums([own], fill_missing=3, decimal=decimal or ("," if own in ("4,4", "1.234,50") else "."))
            assert found[0] == ("me", *alone[0][1:])
            compared += 1
    assert compared >= 240


def test_under_any_titles_the_result_is_right_or_refused(tmp_path):
    draw, right = random.Random(3), 0
    words = ["Salary", "Report", "Payroll", "", "2026", 'a "b', '"', "x;y"]
    for _ in range(500):
        separator, end, table = draw.choice(",;\t|"), draw.choice(["\n", "\r\n"]), io.StringIO()
        values = [draw.randint(1, 99) for _ in range(draw.randint(1, 4))]
        body = [("p", draw.choice(["salary", "a, b;", "x\ny", ""]), value) for value in values]
        csv.writer(table, delimiter=separator).writerows([("id", "note", "salary"), *body])
        titles = "".join(
            separator.join(draw.choices(words, k=draw.randint(0, 3))) + end for _ in range(draw.randint(0, 3))
        )
        found = verdict(write(tmp_path / "pay.csv", titles + table.getvalue()))
        if not isinstance(found, str):
            assert found == sums(values)
            right += 1
    assert right >= 450


def test_a_title_that_ends_differently_hides_no_rows(route, tmp_path):
    path = write(tmp_path / "pay.csv", "Payroll\nteam,salary\r\n" + "a,100\r\n" * 3000)
    assert sums(path) == sums([100] * 3000)


def test_a_failure_in_duckdb_is_told_and_a_fault_of_ours_is_not_blamed_on_the_file(tmp_path, monkeypatch, caplog):
    shrink(monkeypatch)
    monkeypatch.setattr("ledger.scanning.quick.pieces.LEAST_TO_WARN_OF", 1_000)
    path = write(tmp_path / "pay.csv", "team,salary\n" + "b,100\r\nc,100\n" * 1500)
    assert sums(path) == sums([100] * 3000) and "row by row" in caplog.text
    for broken in (lambda grid, value: "no_such_function(1)", lambda grid, value: None + 1):
        monkeypatch.setattr("ledger.scanning.quick.cells_sql.step", broken)
        with pytest.raises(LedgerError, match="stopped on") as raised:
            sums(write(path, "team,salary\n" + "a,100\n" * 3000))
        assert not isinstance(raised.value, Refusal)
