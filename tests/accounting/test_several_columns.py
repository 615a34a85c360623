"""Several columns for one epsilon: the request, the codebook, the scan and the entry."""

import csv
import io
import re
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ledger import Conflict, InvalidOption, Ledger, Refusal
from ledger.accounting.release import request_of
from ledger.model import formats, rules
from ledger.model.fingerprints import fingerprint
from ledger.publish import table_layout
from ledger.render.shared.blocks import block_as_text
from tests.support import jobs
from tests.support.databases import Warehouse, sql
from tests.support.files import write, write_rows
from tests.support.requests import REQUEST, flags
from tests.support.several_columns import CODEBOOK, DATA, HEADER, ROWS, TABLE
from tests.support.sums import sums
from tests.support.workbooks import write_book

SURVEY = {f"q{n}": [3] * 900 for n in range(20)}
TWENTY = REQUEST | {"column": list(SURVEY), "bounds": (1, 5), "epsilon": 2}


def as_rows(codebook):
    header = list({name: None for line in codebook for name in line})
    return [header, *([line.get(name) for name in header] for line in codebook)]


def test_the_designed_survey(file_ledger):
    found = file_ledger.release(SURVEY, **TWENTY).to_json()
    assert (found["noise_dimensions"], found["sensitivity"], found["noise_scale"]) == (20, "4", 2)
    assert found["mean"] is found["column"] is None and len({each["mean"] for each in found["columns"]}) == 20
    for each in found["columns"]:
        half_width = each["interval_95"][1] - each["mean"]
        assert (each["mean_error"], half_width) == pytest.approx((0.023333, 0.048930), abs=1e-6)
    assert file_ledger.report().total_epsilon == 2 and len(file_ledger.entries()) == 1
    plan = Ledger.plan(bounds=(1, 5), epsilon=2, group_size=900, columns=20)
    assert (plan.mean_error, plan.planned_half_width) == pytest.approx((0.023333, 0.048930), abs=1e-6)
    assert Ledger.plan(bounds=(1, 5), epsilon=2, error=0.05, columns=20, ignore_missing=True).group_size == 820


@pytest.mark.parametrize("options", [{}, {"person_column": "id", "per_person": "mean"}, {"where_public": "sex=F"}])
@pytest.mark.parametrize("holder", ["csv", "parquet", "frame", "xlsx", "sqlite", "postgresql", "trino"])
def test_one_scan_gives_each_column_and_band_the_sums_of_its_own_release(request, route, tmp_path, holder, options):
    if holder in ("sqlite", "postgresql", "trino"):
        warehouse, where = Warehouse(holder, request, tmp_path), {"table": "wide"}
        warehouse.execute("DROP TABLE IF EXISTS wide")
        warehouse.execute("CREATE TABLE wide (id int, grade varchar, sex varchar, pay int, mood varchar, years int)")
        warehouse.execute(
            f"INSERT INTO wide VALUES {', '.join(str(tuple(row)) for row in ROWS)}".replace("None", "NULL")
        )
        source = warehouse.url
    else:
        pq.write_table(pa.table(DATA), "a.parquet")
        files = {"csv": write_rows, "xlsx": write_book}
        source = files[holder](tmp_path / f"a.{holder}", [HEADER, *ROWS]) if holder in files else "a.parquet"
        source, where = pd.DataFrame(DATA) if holder == "frame" else source, {}
    alone = options | {"by_public": ["grade", "sex"], "allow_clamping": True}
    narrow, wide = (sums(DATA, column="pay", bounds=bounds, **alone) for bounds in ((10, 30), (20, 50)))
    mood = sums(DATA, column="mood", bounds=(0, 1), ignore_missing=True, code=["Low=0", "High=1"], **alone)
    years = sums(DATA, column="years", bounds=(0, 40), fill_missing=3, code="9=missing", **alone)
    expected = [
        (*(a if a[0][0] == "A" else b), c[2], d[2]) for a, b, c, d in zip(narrow, wide, mood, years, strict=True)
    ]
    assert sums(source, **TABLE | options | where) == expected


@pytest.mark.parametrize("engine", ["sqlite", "postgresql", "trino"])
@pytest.mark.slow
def test_the_most_columns_fit_in_one_query(request, tmp_path, engine):
    warehouse, data = Warehouse(engine, request, tmp_path), {f"q{n}": [n] for n in range(200)}
    warehouse.execute("DROP TABLE IF EXISTS widest")
    warehouse.execute(f"CREATE TABLE widest AS SELECT 1 AS id, {', '.join(f'{n} AS q{n}' for n in range(200))}")
    options = {"column": list(data), "bounds": (0, 200)}
    for people in ({}, {"person_column": "id", "per_person": "sum"}):
        assert sums(warehouse.url, table="widest", **options, **people) == sums(data, **options)
    with pytest.raises(InvalidOption, match="over 200"):
        sums(data, **options | {"column": [*data, "id"]})


def test_each_bad_column_is_named_with_its_line(tmp_path, route):
    rows = [HEADER, *ROWS[:300], [1, "A", "F", "", "Low", "many"], *ROWS[300:]]
    with pytest.raises(Refusal, match=r'(?s)line 302: "pay" is blank.*line 302: "years" is not a number'):
        sums(write_rows(tmp_path / "a.csv", rows), **TABLE)


def test_too_many_figures_are_refused():
    data = {"team": list(range(501)), **{f"q{n}": [1] * 501 for n in range(200)}}
    with pytest.raises(Refusal, match="over 100,000 figures"):
        sums(data, column=list(data)[1:], by_public="team", labels_are_public=True)


def test_a_codebook_means_the_same_in_every_form_and_order_and_under_any_titles(tmp_path):
    semicolons = write_rows(
        tmp_path / "b.csv", [[title.title() for title in as_rows(CODEBOOK)[0]], *as_rows(CODEBOOK)[1:]], delimiter=";"
    )
    forms = [pd.DataFrame(CODEBOOK), write_book(tmp_path / "a.xlsx", as_rows(CODEBOOK)), semicolons, CODEBOOK[::-1]]
    forms += [[line | {"title": "Other", "notes": "x"} for line in CODEBOOK]]
    forms += [[*CODEBOOK[:2], CODEBOOK[2] | {"codes": {"Low": 0, "High": 1}}, CODEBOOK[3]]]
    assert {fingerprint(request_of(TABLE | {"codebook": each})) for each in forms} == {fingerprint(request_of(TABLE))}
    changes = [{"upper": 31}, {"group": "grade=b"}, {"unit": "USD"}, {"missing": "ignore"}, {"codes": "x=1"}]
    changed = [[CODEBOOK[0] | change, *CODEBOOK[1:]] for change in [{}, *changes]]
    assert len({fingerprint(request_of(TABLE | {"codebook": each})) for each in changed}) == len(changed)


def test_one_column_of_a_codebook_is_the_release_of_its_options(file_ledger):
    shared = {"key": "k", "source_label": "staff", "by_public": "sex"}
    options = {"column": "years", "bounds": (0, 40), "fill_missing": 3, "code": "9=missing"}
    first = file_ledger.release(DATA, **REQUEST | options | shared)
    assert file_ledger.release(DATA, **TABLE | {"column": "Years"} | shared).replayed
    assert '"columns"' not in next(file_ledger.export()) and first.columns[0].groups[0].mean == first.groups[0].mean


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("column,lower,upper\npay,5,5", {}, r'line 2: the bounds must have "lower" below "upper"'),
        ("column,lower\npay,5", {}, "line 2.*lacks a bound"),
        ("column,lower,upper\npay,0,lots", {}, 'line 2: "upper"'),
        ('column,lower,upper\npay,0,"20,000"', {}, "line 2.*two readings"),
        ("column,lower,uper\npay,0,9", {"bounds": (0, 5)}, '"uper" is not known. Did you mean "upper"'),
        (
            "column,min,max\npay,0,9",
            {"bounds": (0, 5)},
            '"min" is not known.*are column, .*lower, upper, .*clamp and note',
        ),
        ("column,lower,upper,reverse\npay,0,9,yes", {}, 'rename it to "note reverse"'),
        ("column,lower,upper,reverse\npay,0,9,", {}, '"reverse" is not known'),
        ("column,lower,upper,\npay,0,9,reverse", {}, "line 2: a cell has no header"),
        ("column,lower,upper,Upper\npay,0,9,8", {}, "upper"),
        ("column,lower,upper,clamp\npay,0,9,maybe", {}, 'line 2: "clamp" must be "yes", "no" or blank'),
        ("column,lower,upper,codes\npay,0,9,1=Low; 5=High", {}, 'line 2: "codes" has the number first.*"Low=1"'),
        ("column,lower,upper,codes\npay,0,9,Yes=1; No", {}, 'line 2: "codes" must be TEXT=NUMBER'),
        ("column,lower,upper\npay,0,9\nPay,0,8", {}, "line 3.*earlier row"),
        ("column,lower,upper\n,0,9", {}, 'line 2: "column" is required'),
        ("column,lower,upper,missing\npay,0,9,skip", {}, 'line 2: "missing" must be "ignore"'),
        ("column,lower,upper,codes\npay,0,9,Yes", {}, 'line 2: "codes"'),
        ("column,lower,upper,codes\npay,0,9,Yes=1,No=0", {}, "line 2.*more or fewer fields"),
        ("column,lower,upper,group\npay,0,9,site=a", {}, 'line 2.*--by-public "site"'),
        ("column,lower,upper,group\npay,0,9,grade=a\npay,0,9,sex=F", {}, 'line 3: "group" differs'),
        ("column,lower,upper,group,unit\npay,0,9,grade=a,EUR\npay,0,9,grade=b,USD", {}, 'line 3: "unit" differs'),
        ("column,lower,upper,group\npay,0,9,grade=a", {"pool_below": 5}, "line 2.*--pool-below"),
        ("column,lower,upper,group\npay,0,90,\npay,5,90,grade=a", {"fill_missing": 0}, "line 3.*stand-in"),
        ("column,lower,upper,group\npay,0,90,grade=a", {}, "no bounds for grade=B"),
        ("column,lower,upper\npay,0,90", {"column": "pays"}, 'codebook lacks. Did you mean "pay"'),
        ("column,lower,upper\npay,1,5\nyears,0,40", {"code": "9=missing"}, 'may be a real value of "years"'),
        ("column,lower,upper\npay,0,90\nsex,0,1", {}, "must not name the value column"),
        ("column,lower,upper\npay,0,90\nid,0,1", {"person_column": "id"}, "must not name the value column"),
        ("column,lower,upper,group\npay,100,200,grade=a\npay,70,99,", {}, "nearly all values"),
        ("name,lower,upper\npay,0,9", {}, 'no column "column"'),
        ("column,lower,upper", {}, "no rows"),
    ],
)
def test_a_bad_codebook_gets_its_line_and_its_cause_and_spends_nothing(file_ledger, cli, text, options, message):
    source, codebook = write_rows(Path("a.csv"), [HEADER, *ROWS]), write(Path("codebook.csv"), f"{text}\n")
    result = cli("release", source, *flags(**TABLE | {"codebook": codebook} | options))
    assert result.code and re.search(message, result.err) and file_ledger.entries() == []


def test_the_entry_shows_in_every_form_and_verifies(ledger, location, cli):
    entry = ledger.release(DATA, **TABLE)
    ledger.release(DATA, **REQUEST | {"column": "years", "bounds": (0, 40)}, ignore_missing=True)
    pay, mood, _ = entry.columns
    assert (pay.lower, pay.upper, pay.sensitivity, entry.sensitivity, entry.noise_dimensions) == (10, 50, 30, None, 4)
    assert [(group.sensitivity, group.noise_scale) for group in pay.groups] == [(20, 20)] * 2 + [(30, 30)] * 2
    assert ledger.entry(1).to_json().items() <= entry.to_json().items() and len(entry.to_frame()) == 12
    assert sql(location, "SELECT sum(epsilon), sum(noise_dimensions) FROM releases") == [(2, 6)]
    listing = 'SELECT "column", title, sensitivity, mean FROM release_columns WHERE id = 1 ORDER BY sensitivity'
    assert sql(location, listing)[:2] == [("mood", None, 1, mood.mean), ("pay", "Hourly pay", 30, pay.mean)]
    assert sql(location, "SELECT count(*), sum(noise_scale) FROM release_groups") == [(12, 100 + 4 + 160)]
    assert sql(location, 'SELECT "column", noise_scale FROM release_columns WHERE id = 2') == [("years", 40)]
    for wanted in ({"search": "hourly"}, {"search": "MOOD"}, {"figure": f"{mood.groups[1].mean:.12f}"}):
        assert [each.id for each in ledger.entries(**wanted)] == [1]
    assert "mood, A / M: " in cli("audit", "list", "--figure", f"{mood.groups[1].mean:.12f}").out
    shown = " ".join(cli("audit", "show", 1).out.split())
    assert all(words in shown for words in ("3 columns share that epsilon", "bands are public", "pay (grade A) 20 EUR"))
    assert ledger.verify().ok and Ledger.verify_export(write(Path("export.jsonl"), cli("audit", "export").out)).ok
    with pytest.raises(Refusal, match='Entry 1 protected "mood"'):
        ledger.release(DATA, **REQUEST | {"column": "years", "bounds": (0, 40)}, by_public="mood")


@pytest.mark.parametrize("suffix", ["json", "csv", "md", "html"])
def test_a_job_writes_a_table_for_each_period_which_is_genuine_until_it_is_edited(file_ledger, cli, suffix):
    Path("in").mkdir()
    write_rows(Path("in/codebook.csv"), as_rows(CODEBOOK))
    write_rows(Path("in/2020.csv"), [HEADER, *ROWS])
    own = TABLE | {"codebook": "codebook.csv", "source": "{period}.csv", "every": "year", "start": "2020"}
    jobs.configure("in/jobs.toml", survey=own | {"output": f"{{period}}-out.{suffix}"})
    assert jobs.states(jobs.run(file_ledger, "2021-02-01", "in/jobs.toml")) == ["released"]
    path = Path(f"in/2020-out.{suffix}")
    assert "Hourly pay" in (text := path.read_text()) and cli("audit", "verify", "--published", path).code == 0
    assert suffix != "csv" or len(list(csv.DictReader(io.StringIO(text)))) == 12
    figure = repr(file_ledger.entry(1).columns[2].groups[0].mean) if suffix in ("json", "csv") else "200 people"
    assert figure in text and cli("audit", "verify", "--published", write(path, text.replace(figure, "7", 1))).code == 3


def test_a_dry_run_gives_the_interval_to_expect_for_every_figure(file_ledger, cli):
    source = write_rows(Path("a.csv"), [HEADER, *ROWS])
    options = flags(**TABLE | {"codebook": write_rows(Path("codebook.csv"), as_rows(CODEBOOK))})
    assert cli("release", source, *options, "--dry-run").out.partition("95% interval of")[2].count("+/-") == 3 * 5
    planned, drawn = (cli("release", source, *options, *more, "--json").json for more in (["--dry-run"], []))
    for before, after in zip(planned["columns"][::2], drawn["columns"][::2], strict=True):
        assert before["planned_half_width"] == pytest.approx(after["interval_95"][1] - after["mean"])
    assert (
        "Expect a 95% interval of +/- 0.200."
        in cli("release", source, *flags(column="years", bounds=(0, 40), dry_run=True)).out
    )


def test_the_tight_bound_takes_several_columns_for_any_pure_epsilon(file_ledger):
    for _ in range(30):
        options = REQUEST | {"epsilon": 0.2, "bounds": (0, 99)}
        file_ledger.release({"a": [1], "b": [2]}, **options | {"column": ["a", "b"], "roster": "several"})
        file_ledger.release({"a": [1]}, **options | {"column": "a", "roster": "one"})
        file_ledger.record(roster="any", epsilon=0.2, mechanism="other")
    tight = {
        each["roster"]: Decimal(each["tight_epsilon"]) for each in file_ledger.report(delta=1e-6).to_json()["rosters"]
    }
    assert tight["one"] < tight["several"] == tight["any"]


@pytest.mark.parametrize("forged", ["column", "band"])
def test_a_scale_that_does_not_follow_from_its_bounds_is_not_admitted(file_ledger, forged):
    entry = file_ledger.release(DATA, **TABLE).entry
    pay, *others = entry.stored_columns
    changes = {
        "column": {"stored_columns": (replace(pay, noise_scale=1.0), *others)},
        "band": {
            "stored_columns": (
                replace(pay, groups=(replace(pay.groups[0], upper=Decimal(31)), *pay.groups[1:])),
                *others,
            )
        },
    }
    rules.check_fields(entry)
    with pytest.raises(Conflict):
        rules.check_fields(replace(entry, **changes[forged]))
    with pytest.raises(ValueError, match="not spelled"):
        formats.entry_from(formats.content_of(entry) | {"mean": 5.0})


@pytest.mark.parametrize("width", [40, 80, 200])
def test_a_grid_fits_the_terminal_and_loses_no_figure(file_ledger, monkeypatch, width):
    teams = [f"team {n % 7}" for n in range(900)]
    entry = file_ledger.release(SURVEY | {"team": teams}, **TWENTY, by_public="team")
    monkeypatch.setenv("COLUMNS", str(width))
    lines = [line for block in table_layout.of_entry(entry.entry) for line in block_as_text(block)]
    parts = {40: 7, 80: 2, 200: 1}[width]  # Each part repeats everyone's column.
    assert max(map(len, lines)) <= width and "".join(lines).count(" to ") == 20 * (7 + parts)
    assert sum(line.startswith("q19") for line in lines) == parts
