"""Every row counted is one person. A stated size that matches vouches for the rows, and auto vouches for nothing."""

from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ledger import Refusal
from tests.support.files import write, write_rows
from tests.support.payslips import HOLDERS, payslips
from tests.support.requests import REQUEST, flags
from tests.support.sums import sums, true_mean
from tests.support.workbooks import write_book

HEADER = "name,team,salary\n"
MANY = "".join(f"p{n},x,{40_000 + n}\n" for n in range(1500))
MORE = MANY.replace("p", "q")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("Subtotal,x,90000", "a total"),
        (",Sales total,90000", "a total"),
        ("Suma,,90000", "a total"),
        ("Total Sales,,90000", "a total"),
        ("x,Total,60000000", "a total"),
        ("合计,,5", "a total"),
        (",,90000", "one filled cell"),
        ("Engineering,,", "one filled cell"),
        (" ,Page 2, ", "one filled cell"),
        ('a,",1\nb,",2', "quotation marks"),
    ],
)
def test_a_row_that_is_no_person_is_found_deep_in_a_file_unless_a_size_vouches(tmp_path, route, row, cause):
    path = write(tmp_path / "pay.csv", f"{HEADER}{MANY}{row}\n{MORE}")
    with pytest.raises(Refusal, match=f"^[^\n]*line 1502: [^\n]*{cause}[^\n]*group_size=N[^\n]*$"):
        sums(path, fill_missing=0)
    assert sums(path, fill_missing=0, group_size=3001)[0][1] == 3001


@pytest.mark.parametrize("row", ["Li Suma,x,900000", "Suma,x,5", "Anna Summe,x,5", "r,Total Rewards,5", "r,Total,5"])
def test_a_name_or_a_department_is_no_total(tmp_path, route, row):
    assert sums(write(tmp_path / "pay.csv", f"{HEADER}{MANY}{row}\n{MORE}{row}\n"))[0][1] == 3002


@pytest.mark.parametrize(
    ("top", "end", "advice"),
    [
        ("", "Alle,x,60000\n", "line 5: .*skip_footer=1"),
        ("", "Total,,60000\nAverage,,20000\n\nSource: HR\nPrepared by,HR,none\n", "skip_footer=4"),
        ("", "Gesamt 3,x,60000\nAverage,x,20000\n", "skip_footer=2"),
        ("1,2,3\n", "", "line 2: .*skip_after_header=1"),
        ("А,1,2\n", "", "line 2: .*skip_after_header=1"),
        ("Who,Where,\n,,USD\n(1),(2),(3)\n", "", "skip_after_header=3"),
        ("Who,Where,Pay in 2026\n(text),(text),\n", "", "skip_after_header=2"),
    ],
)
def test_the_advice_settles_a_file_in_one_go(tmp_path, top, end, advice):
    path = write(tmp_path / "pay.csv", f"{HEADER}{top}a,x,10000\nb,x,20000\nc,y,30000\n{end}")
    with pytest.raises(Refusal, match=advice) as refusal:
        sums(path)
    assert "fill_missing" not in str(refusal.value)
    option, count = advice.rpartition("*")[2].split("=")
    assert true_mean(path, **{option: int(count)}) == pytest.approx(20_000)


def test_a_subtotal_with_a_weak_label_is_known_by_its_sum(tmp_path):
    with pytest.raises(Refusal, match=r"line 4: .*a total"):
        sums(write(tmp_path / "pay.csv", "name,salary\na,1\nb,2\nTotal Sales,3\nc,4\nd,9\n"))


def test_a_row_with_only_its_person_s_id_is_a_person(tmp_path):
    path = write(tmp_path / "pay.csv", f"{HEADER}a,x,100\nb,,\nc,y,500\n")
    assert true_mean(path, person_column="name", fill_missing=0) == pytest.approx(200)


def test_an_empty_row_between_people_is_settled_by_a_stated_size(tmp_path):
    path = write(tmp_path / "pay.csv", "team,salary\nx,100\n,\n\ny,500\n,\n")
    with pytest.raises(Refusal, match=r"csv, line 3: .*group_size"):
        sums(path, fill_missing=0)
    assert [true_mean(path, fill_missing=0, group_size=size) for size in (2, 3, 4)] == pytest.approx([300, 200, 150])
    assert true_mean(path) == true_mean(write(path, "team,salary\nx,100\n\ny,500\n,\n"), fill_missing=0)


@pytest.mark.parametrize("holder", HOLDERS)
def test_auto_needs_ids_or_the_analyst_s_word_and_offers_the_check_first(tmp_path, holder):
    source = HOLDERS[holder](tmp_path, payslips(5, 2, "idcode"))
    options = {"one_row_per_person": None, "table": "pay" if holder == "sqlite" else None}
    with pytest.raises(Refusal, match=r"(?s)person_column.*group_size=N.*one_row_per_person"):
        sums(source, **options)
    ways = [{"person_column": "idcode", "per_person": "sum"}, {"group_size": 10}, {"one_row_per_person": True}]
    assert [sums(source, **options | way)[0][1] for way in ways] == [5, 10, 10]


@pytest.mark.parametrize("holder", HOLDERS)
def test_a_word_is_not_enough_where_a_title_names_people(tmp_path, holder):
    source = HOLDERS[holder](tmp_path, payslips(5, 1, "staff_no"))
    options = {"table": "pay" if holder == "sqlite" else None}
    with pytest.raises(Refusal, match=r'(?s)person_column="staff_no".*group_size=N') as refusal:
        sums(source, **options)
    assert "one_row_per_person" not in str(refusal.value)
    assert sums(source, **options, person_column="staff_no") == sums(source, **options, group_size=5)


def test_a_title_counts_in_whichever_json_record_it_first_stands(tmp_path):
    with pytest.raises(Refusal, match='"employee"'):
        sums(write(tmp_path / "a.jsonl", '{"salary": 1}\n' * 2_000 + '{"salary": 1, "employee": 7}'))


@pytest.mark.parametrize("title", ["id", "name", "manager_id", "employee_type", "first name", "household id"])
def test_a_title_that_may_not_name_people_leaves_it_to_the_word(title):
    assert sums(payslips(5, 4, title))[0][1] == 20


def test_the_entry_says_which_of_the_three_it_rests_on(file_ledger):
    data = {"id": [1, 2], "salary": [1, 2]}
    ways = [{}, {"person_column": "id"}, {"group_size": 2}]
    word, ids, size = (file_ledger.release(data, **REQUEST | way) for way in ways)
    assert "the analyst's word" in word.assumptions[0] and word.reading == {"one_row_per_person": True}
    assert '(checked by "id")' in ids.assumptions[0] and ids.reading == {"person_column": "id"}
    assert "the stated size" in size.assumptions[0] and size.reading is None


def test_a_stored_key_replays_without_the_word(file_ledger, cli, tmp_path):
    path = write(tmp_path / "pay.csv", "id,salary\na,1\n")
    first = cli("release", path, *flags(key="k"), "--json").json
    again = cli("release", path, *flags(key="k", one_row_per_person=None), "--json").json
    assert (again["replayed"], again["mean"]) == (True, first["mean"])
    assert cli("release", path, *flags(key="new", one_row_per_person=None)).code == 1


@pytest.mark.parametrize("far", [10**7, -50])
def test_values_nearly_all_beyond_one_bound_are_refused_until_clamping_is_allowed(file_ledger, cli, tmp_path, far):
    path = write_rows(tmp_path / "pay.csv", [("site", "salary"), ("a", 5), *[("a", far)] * 19])
    refused = cli("release", path, *flags(group_size=20, unit="GBP"))
    assert refused.code == 1 and "in GBP?" in refused.err and str(far) not in refused.err.replace(str(path), "")
    assert cli("release", path, *flags(group_size=20), "--allow-clamping").code == 0
    assert sums([far] * 19) and sums([5, 5, *[far] * 18]) and sums([10**7, -50] * 10)


def test_a_typed_label_is_its_number(tmp_path):
    grades = pa.array([Decimal("7.00"), Decimal("1.10"), Decimal("70.00")])
    pq.write_table(pa.table({"grade": grades, "salary": [1, 2, 4]}), path := tmp_path / "a.parquet")
    assert [label for label, _, _ in sums(path, by_public="grade")] == ["1.1", "7", "70"]
    assert [true_mean(path, where_public=f"grade={label}") for label in ("7.0", "1.10")] == pytest.approx([1, 2])
    texts = write(tmp_path / "a.csv", "grade,salary\n7,1\n7.0,1\n007,1\n1.1,1\n1.10,1\n")
    assert [group[:2] for group in sums(texts, by_public="grade")] == [("007", 1), ("1.1", 1), ("1.10", 1), ("7", 2)]
    with pytest.raises(Refusal, match=r"line 3.*line 2"):
        sums(texts, person_column="grade")


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
@pytest.mark.parametrize("others", [["team"], ["team", "site"], []])
@pytest.mark.parametrize("place", [0, 99])
@pytest.mark.parametrize("blanks", [{"ignore_missing": True}, {"fill_missing": 0}])
def test_the_size_does_not_show_whether_a_first_or_last_person_has_a_value(tmp_path, name, others, place, blanks):
    rows = [[n % 5, *["x"] * len(others)] for n in range(99)]
    rows.insert(place, [4, *[None] * len(others)])
    path = (write_rows if name == "a.csv" else write_book)(tmp_path / name, [["salary", *others], *rows])
    with pytest.raises(Refusal, match="group_size=N"):
        sums(path, **blanks)
    assert sums(path, **blanks, group_size=100)[0][1] == 100


def test_the_ledger_does_not_show_that_clamping_was_allowed(file_ledger):
    file_ledger.release([10**7] * 20, **REQUEST, allow_clamping=True)
    assert "clamping" not in next(file_ledger.export())
