"""CSV, TSV and JSON as people save them."""

import gzip
import json

import pytest

from ledger import Refusal
from ledger.model.requests import ReleaseRequest
from ledger.privacy.grid import Grid
from tests.support.commands import finish, start
from tests.support.files import write, write_rows
from tests.support.requests import REQUEST, flags
from tests.support.routes import shrink
from tests.support.sums import sums, true_mean


def test_the_public_files_give_their_known_means(shared, file_ledger, cli, route):
    cases = json.loads((shared / "data/expected.json").read_text())
    assert len(cases) == 8
    for case in cases:
        options = flags(
            column=case["column"], bounds=tuple(case["bounds"]), group_size=case["group_size"], epsilon=10**6
        )
        entry = cli("release", shared / "data" / case["file"], *options, *case["options"], "--json").json
        assert entry["mean"] == pytest.approx(case["mean"], abs=1e-6 + 30 * entry["mean_error"])


@pytest.mark.parametrize(
    "text",
    [
        "id,salary\ra,100\rb,300\r",
        "id|salary\na|100\nb|300",
        "sep=;\nid;salary\na;100\nb;300\n",
        'id, salary\na, "100"\nb,  "300"\n',
        "id,salary,\na,100,\nb,300,\n,,\n",
        ",salary\n0,100\n1,300\n",
        '"Payroll 2026\nid,salary\na,100\nb,300\n',
        'Payroll "final\n\nid,salary\na,100\nb,300\n',
        "Salary\nid,salary\na,100\nb,300\n",
        "Salary,,\nExported 2026-01-31,,\nid,name,salary\na,x,100\nb,y,300\n",
        "Report,Salary\n\nid,salary\na,100\nb,300\n",
        "Report,Salary\nDate,2026-01-31\nid,name,salary\na,x,100\nb,y,300\n",
        "Report,Salary\nid;name;salary\na;x;100\nb;y;300\n",
        '"Line\nnumber",salary\na,100\nb,300\n',
        'note,salary\n"two\nlines",100\n"say ""hi""",300\n',
        "height,salary\n5'10\",100\n6'1\",300\n",
        "id,basis,salary\na,salary,100\nb,salary,300\n",
        "id,team,salary\na,Ops,100\nb,Total Rewards,300\n",
        "id,salary\n#1,100\nb\0,300\n",
        "salary\n100,0\n300,00\n",
    ],
)
def test_an_untidy_file_gives_the_clean_file_s_result(tmp_path, text):
    assert sums(write(tmp_path / "pay.csv", text)) == sums([100, 300])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("id,salary,Salary \na,1,2\n", {}, "twice"),
        ("id,salry\na,1\n", {}, 'Did you mean "salry"'),
        ("Salaryman,52000\nSmith,61000\n", {}, r'no column "salary"\. Check its name'),
        ("", {}, "empty"),
        ('id,salary\na,1\n"b,2\nc,3\n', {}, "line 3: a quotation mark"),
        ('note,salary\n"x\ny",1\n\nb,oops\nc,2\n', {}, "line 5:"),
        ("id,salary\na,x\nb,1\nc,y\nd,\ne,2\n", {}, r"(?s)line 2.*line 4.*line 5"),
        ("id,salary,note\na,1,x\nb,2\nc,3,y\n", {}, "line 3: the row has fewer"),
        ("id,salary\na,1\nb,2,\nc,3\n", {}, "line 3: the row has more"),
        ("id,salary\n,USD\na,1\n", {}, "line 2.*skip_after_header=1"),
        ("id,height,salary\n,(cm),\na,1,1\n", {"fill_missing": 0}, "line 2.*skip_after_header=1"),
        ("id,height,salary\n,cm,\na,1,1\n", {"fill_missing": 0}, "line 2.*skip_after_header=1"),
        ("Report,Salary\nid,salary\na,1\n", {}, "line 2.*second header"),
        ("id,salary\na,\nid,salary\nb,3\n", {"fill_missing": 0}, "line 3.*second header"),
        ("id,salary\na,1\n\nid,salary\nb,3\n", {}, "line 4.*second header"),
        ("id,salary\na,1\nb,2\nSource: HR\nPage 1\n", {}, "line 4, line 5.*skip_footer=2"),
        ("id,salary\na,1\nb,2\nSource: HR,\n", {"fill_missing": 0}, "line 4.*skip_footer=1"),
        ("id,salary\na,1\nb,2\nGrand Total:,7\n\n", {}, "line 4.*skip_footer=1"),
        ("id;salary\na;1\nb;2\nSumme;3\n", {"group_size": 3}, "line 4.*skip_footer=1"),
        ("id,salary\na,10\nb,20\nTotal payroll,30\n", {}, "line 4.*skip_footer"),
        ("id,salary\na,10\nb,20\nAverage,15\n", {}, "line 4.*skip_footer"),
        ("id,salary\na,10.25\nb,20.5\n,30.75\n", {}, "line 4.*skip_footer"),
        ("age,salary\n1,10\n2,20\n4,40\n7,70\n", {"group_size": 3}, "line 5.*skip_footer"),
        ("salary\n10\n20\n30\n60\n", {}, "line 5.*skip_footer"),
        ("id,salary\na,1\nOps total,1\nb,2\nTotal,3\n", {"skip_footer": 1}, "line 3.*total"),
        ("id,salary\nTotal,3\na,1\nb,2\n", {}, "line 2.*total"),
        ("id,pay\na,salary withheld\n", {}, r'no column "salary"\. Check its name'),
        ("salary\n10\n\n30\n", {"group_size": 3}, "line 3.*fill_missing"),
        ("salary\n10\n  \n30\n", {}, "line 3.*group_size"),
        ("id,salary\nA,1\n a ,2\n", {"person_column": "id"}, "line 3.*line 2"),
        ("id,salary\nÉ,1\né,2\n", {"person_column": "id"}, "line 3.*line 2"),
        ("id,salary\na,1\n,5\n", {"person_column": "id"}, "line 3.*blank"),
        ("id,salary\na,1\n", {"where_public": "id=b"}, 'no rows where "id" is "b"'),
    ],
)
def test_a_doubtful_file_is_refused_with_its_line_and_remedy(tmp_path, text, options, message):
    with pytest.raises(Refusal, match=message):
        sums(write(tmp_path / "pay.csv", text), **options)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("id,salary\n1,100\n2,200\n3,300\n", {}),
        ("salary\n100\n200\n300\n\n", {"group_size": 3}),
        ("salary\n100\n\n300\n\n\n", {"group_size": 3, "fill_missing": 200}),
        ("id,salary\n,USD\na,100\nb,200\nc,300\n\nTotal,600\nsigned\n", {"skip_after_header": 1, "skip_footer": 2}),
        ("site,salary\nA,100\nb,oops\n a,200\nＡ,300\nTotal,600\n", {"where_public": "site=a"}),
        ("site,id,salary\na,1,100\nb,1,5\na,2,200\na,3,300\n", {"where_public": "site=a", "person_column": "id"}),
    ],
)
def test_options_settle_what_the_file_leaves_open(tmp_path, text, options):
    assert sums(write(tmp_path / "pay.csv", text), **options) == sums([100, 200, 300])


def test_a_subtotal_amid_the_rows_is_refused_unless_the_group_size_vouches_for_it(tmp_path):
    path = write(tmp_path / "pay.csv", "firm,salary\n" + "a,1\n" * 300 + "Total,1\n" + "b,1\n" * 300)
    assert sums(path, group_size=601) == sums([1] * 601)
    with pytest.raises(Refusal, match=r"line 302.*group_size"):
        sums(path)


def test_labels_match_as_rosters_do_and_a_blank_one_is_a_group(tmp_path):
    path = write(tmp_path / "pay.csv", 'team,salary\nCafé,1\n cafe\u0301 ,2\nCAFÉ,3\n,4\nOps,5\n  "Ops",6\n')
    assert [group[:2] for group in sums(path, by_public="Team")] == [("", 1), ("CAFÉ", 3), ("Ops", 2)]


def test_other_encodings_are_read_when_named_and_refused_when_not(tmp_path):
    for encoding, text in (("utf-16", "team\tsalary\nZoë\t100\n"), ("cp1252", "team,salary\nZoë,100\n")):
        path = write(tmp_path / "pay.txt", text, encoding)
        assert sums(path, encoding=encoding, by_public="team")[0][0] == "Zoë"
        with pytest.raises(Refusal, match="encoding"):
            sums(path, by_public="team")


def test_a_gzip_file_with_a_bad_checksum_or_no_end_is_refused(tmp_path, route):
    packed = gzip.compress(b"id,salary\n" + b"a,100\n" * 50_000)
    for damaged in (packed[:-8] + b"\0\0\0\0" + packed[-4:], packed[:-20]):
        (tmp_path / "pay.csv.gz").write_bytes(damaged)
        with pytest.raises(Refusal, match="damaged"):
            sums(tmp_path / "pay.csv.gz")


@pytest.mark.parametrize("name", ["a[1].csv", "a*.csv", "a?.csv", "salary=9/a.csv", "it's.csv", "b\\[1].csv"])
def test_a_path_is_never_a_pattern(tmp_path, route, name):
    write(tmp_path / "a1.csv", "id,salary\n" + "x,999\n" * 2_000)
    assert true_mean(write(tmp_path / name, "id,salary\n" + "a,100\nb,300\n" * 1_000)) == pytest.approx(200)


@pytest.mark.parametrize("source", ["-", "/dev/stdin"])
def test_standard_input_is_read_once_and_whole(file_ledger, source):
    process = start("release", source, *flags(epsilon=10**6, group_size=200_000), "--json", stdin=-1)
    assert finish(process, "id,salary\n" + "a,100\nb,300\n" * 100_000).json["mean"] == pytest.approx(200, abs=0.01)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[\n{"salary": 1},\n{"salary": true}\n]', "line 3.*not a number"),
        ('{"salary": 1}\n\n{"id": 2}\n', "line 3.*fill_missing"),
        ('{"id": 2}\n{"salary": 1}\n', "line 1.*fill_missing"),
        ('{"salary": 1}\n{"salary": Infinity}\n', "line 2.*infinite"),
        ('{"salary": 1}\n{"salary": [1]}\n', "line 2.*not a number"),
        ('{"salary": 1, "Salary": 2}\n', "twice"),
        ('{"salary": 1, "salary": 2}\n', "twice"),
        ('{"salry": 1}\n', 'Did you mean "salry"'),
        ('{"rows": [{"salary": 1}]}', "top level"),
        ('[{"salary": 1},\n{"salary": 2}', "cut short"),
        ('{"salary": 1}\n{"salary": 2', "line 2.*not valid JSON"),
        ('[{"salary": 1}] [{"salary": 2}]', "follows the end"),
        ("[1, 2]", "expected an object"),
        ("[]", "no rows"),
    ],
)
def test_doubtful_json_is_refused_with_its_line(tmp_path, text, message):
    with pytest.raises(Refusal, match=message):
        sums(write(tmp_path / "pay.json", text))


def test_json_keys_match_in_any_case_and_records_may_span_the_buffer(tmp_path):
    records = [{"Salary ": 100, "note": "x" * 900_000}, {"SALARY": "$300"}] * 6
    assert true_mean(write(tmp_path / "pay.json", "\ufeff" + json.dumps(records, indent=1))) == pytest.approx(200)


@pytest.mark.parametrize(
    ("usual", "late"), [("100", "52.000"), ("1.5", "1_000"), ("1.5", "+-5"), ("1.5", "nan(1)"), ("1", "1e400")]
)
def test_a_trap_far_below_the_sample_is_still_refused(tmp_path, route, usual, late):
    path = write(tmp_path / "pay.csv", "id,salary\n" + f"a,{usual}\n" * 3000 + f"b,{late}\n" + f"a,{usual}\n" * 300)
    with pytest.raises(Refusal, match="line 3002"):
        sums(path, fill_missing=0)


@pytest.mark.parametrize(("between", "after"), [(0, 1), (1000, 1), (1000, 1000)])
def test_a_late_decimal_comma_puts_an_earlier_point_in_doubt(tmp_path, route, between, after):
    rows = ["a;1.5\n" * 3000, "b;17.583\n", "a;1.5\n" * between, "c;4,4\n", "d;1\n" * after]
    with pytest.raises(Refusal, match=r"line 3002.*decimal"):
        sums(write(tmp_path / "pay.csv", "id;salary\n" + "".join(rows)))


def test_points_that_are_all_doubtful_settle_nothing(tmp_path, route):
    rows = ["a;100\n" * 50, "b;17.583\n", "a;100\n" * 3000, "b;17.583\n", "a;100\n" * 3000]
    with pytest.raises(Refusal, match=r"line 52, line 3053.*decimal"):
        sums(write(tmp_path / "pay.csv", "id;salary\n" + "".join(rows)))


def test_a_large_file_stays_in_duckdb_when_its_forms_change_late(tmp_path, monkeypatch):
    taken = shrink(monkeypatch)
    values = [n / 4 for n in range(4_000)] + [1000 + n / 4 for n in range(100_000)]
    cells = [f"{value}" if value < 1000 else f"${value:,.2f}" for value in values]
    path = write_rows(tmp_path / "pay.csv", [("id", "salary"), *enumerate([*cells, "N/A"])])
    grid = Grid(ReleaseRequest.parse(REQUEST).bounds)
    assert sums(path, fill_missing=9) == [("", len(values) + 1, sum(map(grid.step, [*values, 9])))]
    assert sum(len(piece.span()) for piece in taken) > 0.99 * len(values)
