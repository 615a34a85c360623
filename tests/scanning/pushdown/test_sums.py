"""Sums pushed down to SQLite, PostgreSQL and Trino equal the file route's."""

import math
import random
from decimal import Decimal

import pytest
import sqlalchemy as sa

from ledger import Refusal
from ledger.privacy.grid import GRID_STEPS
from ledger.values import names
from tests.support.databases import Warehouse, sql
from tests.support.files import write_rows
from tests.support.requests import REQUEST
from tests.support.sums import sums

_random = random.Random(7)
TEAMS = ["Café", " CAFE\u0301", "Straße", "STRASSE", "Ops\t", "", None, "o'hara%"]
VALUES = {
    "double precision": lambda: _random.choice([_random.uniform(-1e4, 3e5)] * 5 + [math.nan, 1e308, -1e308, 5e-324]),
    "real": lambda: _random.randrange(10**6) / 4,
    "decimal(12, 2)": lambda: Decimal(_random.randrange(-(10**6), 3 * 10**7)).scaleb(-2),
    "decimal(38, 18)": lambda: Decimal(_random.randrange(2 * 10**23)).scaleb(-18),
    "bigint": lambda: _random.choice([_random.randrange(3 * 10**5)] * 5 + [2**63 - 1, 1 - 2**63]),
}


@pytest.mark.parametrize("salary_type", VALUES)
def test_the_integer_sums_equal_the_file_route_s(warehouse, tmp_path, salary_type):
    rows = [(f"p{n}", TEAMS[n % 8], None if n % 37 == 0 else VALUES[salary_type]()) for n in range(400)]
    warehouse.fill(salary_type, rows)
    path = write_rows(tmp_path / "pay.csv", [("id", "team", "salary"), *rows])
    for options in (
        {},
        {"bounds": ("99999.9", "100000.3"), "fill_missing": 100_000},
        {"by_public": "TEAM", "person_column": "id"},
        {"where_public": "team=café", "person_column": "id"},
        {"where_public": "team=strasse"},
        {"where_public": "team=ops"},
        {"where_public": "team=O'Hara%"},
        {"where_public": "team="},
    ):
        options = {"fill_missing": 7.5, "allow_clamping": True, **options}
        found = sums(warehouse.url, table="pay", **options)
        assert found == sums(path, decimal=".", group_size=sum(size for _, size, _ in found), **options), options


@pytest.mark.parametrize("salary_type", ["double precision", "decimal(12, 2)"])
def test_a_long_scale_is_scored_as_in_a_file(warehouse, tmp_path, salary_type):
    """A database may match a long list of numbers by their hashes, where -0.0 could differ from 0."""
    rows = [(f"p{n}", "a", answer) for n, answer in enumerate([-0.0, None, 99.0, *map(float, range(41))])]
    book = [{"column": "salary", "score": "0..6=-100; 7..8=0; 9..40=100", "codes": "99=missing", "missing": "ignore"}]
    options = {"codebook": book, "bounds": None}
    warehouse.fill(salary_type, rows)
    path = write_rows(tmp_path / "pay.csv", [("id", "team", "salary"), *rows])
    assert sums(warehouse.url, table="pay", **options) == sums(path, **options)
    warehouse.fill(salary_type, [*rows, ("last", "a", 7.5)])
    with pytest.raises(Refusal, match="has no score"):
        sums(warehouse.url, table="pay", **options)


@pytest.mark.parametrize("blob", [b"", b" ", b"3", b"NA", b"x", b"\xff"])
@pytest.mark.parametrize("rule", [{}, {"ignore_missing": True}, {"fill_missing": 3}, {"code": "3=-7"}])
def test_bytes_in_sqlite_mean_what_they_do_in_memory(request, tmp_path, blob, rule):
    warehouse, cells = Warehouse("sqlite", request, tmp_path), [-50.0, blob, 20, None if rule else 1]
    warehouse.fill("real", [(f"p{n}", "a", cell) for n, cell in enumerate(cells)])

    def verdict(source, **options):
        try:
            return sums(source, bounds=(-100, 100), **rule, **options)
        except Refusal:
            return "refused"

    assert verdict(warehouse.url, table="pay") == verdict({"salary": cells})


@pytest.mark.parametrize("view", ["numbers UNION ALL SELECT * FROM texts", "texts UNION ALL SELECT * FROM numbers"])
def test_sqlite_never_takes_one_label_for_another(tmp_path, view):
    for statement in (
        "CREATE TABLE numbers (team integer, salary integer)",
        "CREATE TABLE texts (team text, salary integer)",
        "INSERT INTO numbers VALUES (1, 10), (1, 20), (2, 40)",
        "INSERT INTO texts VALUES ('1', 80), ('01', 160)",
        f"CREATE VIEW pay AS SELECT * FROM {view}",
    ):
        sql(tmp_path / "hr.db", statement)
    data = {"team": [1, 1, 2, "1", "01"], "salary": [10, 20, 40, 80, 160]}
    for options in ({"by_private": {"team": [1, 2, "(other)"]}}, {"where_public": "team=01"}, {"by_public": "team"}):
        assert sums(f"sqlite:///{tmp_path}/hr.db", table="pay", **options) == sums(data, **options), options


def test_a_row_that_is_left_out_still_shows_the_decimal_mark(warehouse):
    options = {"table": "pay", "where_public": "team=a", "bounds": (0, 2_000)}
    warehouse.fill("varchar", [("p", "a", "1,250"), ("q", "b", b"2,5" if warehouse.kind == "sqlite" else "2,5")])
    with pytest.raises(Refusal, match="has two readings"):
        sums(warehouse.url, **options)
    warehouse.fill("varchar", [("p", "a", "17.583"), ("q", "b", "2.5")])
    assert sums(warehouse.url, **options) == sums([17.583], bounds=(0, 2_000))


def test_every_letter_is_one_id_with_its_folded_form(warehouse):
    known = (chr(code) for code in range(0x80, 0x2C00) if code != 0x1C89)  # That one is newer than these servers.
    letters = [each for each in known if each.isalpha() and names.fold(each) != each]
    rows = [(f"x{text}y", "a", 1) for letter in letters for text in (letter, names.fold(letter))]
    warehouse.fill("integer", rows)
    [(_, people, _)] = sums(warehouse.url, table="pay", person_column="id", per_person="sum", one_row_per_person=None)
    assert people == len({names.id_key(id) for id, _, _ in rows})


def test_values_halfway_between_steps_round_as_in_python(warehouse):
    halves = [n + 0.5 for n in range(6)] + [0.49999999999999994, GRID_STEPS - 0.5]
    warehouse.fill("double precision", [("p", str(n), value) for n, value in enumerate(halves)])
    options = {"bounds": (0, GRID_STEPS), "by_public": "team"}
    assert sums(warehouse.url, table="pay", **options) == sums({"team": range(8), "salary": halves}, **options)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([("a", "x", None)], {}, "fill_missing"),
        ([("a", "x", math.nan)], {}, "fill_missing"),
        ([("a", "x", math.inf), ("b", "x", None)], {"fill_missing": 0}, "infinite"),
        ([("a", "x", -math.inf)], {"fill_missing": 0}, "infinite"),
        ([("É", "x", 1), (" é", "y", 2)], {"person_column": "id", "by_public": "team"}, "repeats"),
        ([(None, "x", 1)], {"person_column": "id"}, "blank"),
        ([("a", "x", 1)], {"group_size": 2}, "group_size"),
        ([("a", "x", 1)], {"column": "salry"}, 'Did you mean "salary"'),
        ([("a", "x", 1)], {"column": "team"}, "not supported|not a number"),
        ([("a", "x", 1)], {"where_public": "team=x' OR '1'='1"}, "no rows"),
        ([("a", "x", 1)], {"table": 'pay"; DROP TABLE pay; --'}, "no such table"),
    ],
)
def test_the_file_rules_hold_in_the_engine(warehouse, rows, options, message):
    warehouse.fill("double precision", rows)
    with pytest.raises(Refusal, match=message):
        sums(warehouse.url, **{"table": "pay"} | options)


def test_odd_names_are_quoted_and_one_statement_reads_the_rows(warehouse, file_ledger):
    warehouse.execute('DROP TABLE IF EXISTS "odd ""pay"" %s"')
    warehouse.execute('CREATE TABLE "odd ""pay"" %s" AS SELECT 5 AS "a"" :b %", 7 AS "select", 1 AS id')
    statements = []

    def note(connection, cursor, statement, *rest):
        statements.append(statement)

    schema = {"sqlite": "main", "postgresql": "public", "trino": "default"}[warehouse.kind]
    options = {"column": 'a" :b %', "by_public": "select", "person_column": "id", "table": f'{schema}.odd "pay" %s'}
    sa.event.listen(sa.Engine, "before_cursor_execute", note)
    try:
        entry = file_ledger.release(warehouse.url, **REQUEST | options | {"epsilon": 1e6, "bounds": (0, 10)})
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", note)
    assert (entry.groups[0].group, round(entry.mean, 2)) == ("7", 5)
    assert sum("odd" in each for each in statements) == (2 if warehouse.kind == "sqlite" else 1)  # It may hold text.
    assert "@" not in entry.source and entry.source.endswith('odd "pay" %s')


@pytest.mark.slow
def test_the_sum_does_not_overflow_past_64_bits(warehouse):
    """Nine million rows at the upper bound pass 2^63. 10^12 rows need 2^80; each engine's sum holds 2^83."""
    warehouse.fill("bigint", [("p", "x", 10**6)] * 210)
    warehouse.execute("DROP VIEW IF EXISTS many")
    warehouse.execute("CREATE VIEW many AS SELECT a.salary FROM pay a, pay b, pay c")
    assert sums(warehouse.url, table="many", allow_clamping=True) == [("", 210**3, 210**3 * GRID_STEPS)]


@pytest.mark.parametrize("encoding", ["UTF8", "LATIN1", "SQL_ASCII"])
def test_labels_fold_on_a_database_without_icu_or_utf8(postgresql, encoding):
    url = postgresql.new_database(encoding)
    sql(url, """DELETE FROM pg_collation WHERE collprovider = 'i'""")
    sql(url, "CREATE TABLE pay (id text, team text, salary int)")
    rows = [
        ("É", "Café", 1),
        ("b", " CAFÉ", 2),
        ("é", "Straße", 4),
        ("d", "STRASSE", 8),
        ("e", "µ", 16),
        ("f", None, 32),
    ]
    sql(url, "INSERT INTO pay VALUES " + str(rows)[1:-1].replace("None", "NULL"))
    frame = dict(zip(("id", "team", "salary"), zip(*rows, strict=True), strict=True))
    for wanted in ("café", "strasse", "µ", ""):
        options = {"where_public": f"team={wanted}", "person_column": "id", "by_public": "team"}
        assert sums(url, table="pay", **options) == sums(frame, **options)
    for options, message in (({"person_column": "id"}, "repeats"), ({"where_public": "team=Łódź"}, "no rows")):
        with pytest.raises(Refusal, match=message):
            sums(url, table="pay", **options)


def test_7_and_7_point_0_are_one_label_and_one_person(warehouse):
    warehouse.fill(
        "decimal(12, 2)", [("7", "7.0", Decimal(7)), ("7.00", "7", Decimal("1.1")), ("007", "1.10", Decimal(7))]
    )
    warehouse.execute("DROP VIEW IF EXISTS graded")
    warehouse.execute("CREATE VIEW graded AS SELECT id, team, salary AS grade, 5 AS salary FROM pay")
    for column, labels in (("team", [("1.10", 1), ("7", 2)]), ("grade", [("1.1", 1), ("7", 2)])):
        assert [group[:2] for group in sums(warehouse.url, table="graded", by_public=column)] == labels
        assert [sums(warehouse.url, table="graded", where_public=f"{column}={x}")[0][1] for x in ("7.0", "1.10")] == [
            2,
            1,
        ]
    with pytest.raises(Refusal, match="repeats"):
        sums(warehouse.url, table="graded", person_column="id")


@pytest.mark.parametrize("beyond", [10**7, -1])
@pytest.mark.parametrize(("kind", "gap"), [("double precision", math.nan), ("integer", None), ("decimal(12, 2)", None)])
def test_values_nearly_all_beyond_one_bound_are_refused_in_the_engine_too(warehouse, kind, gap, beyond):
    warehouse.fill(kind, [("a", "x", 5), ("b", "x", gap), *[("c", "x", beyond)] * 19])
    with pytest.raises(Refusal, match="allow_clamping"):
        sums(warehouse.url, table="pay", fill_missing=0)
    assert sums(warehouse.url, table="pay", fill_missing=0, allow_clamping=True)[0][1] == 21


def test_a_filter_in_sqlite_keeps_a_label_in_each_of_its_types():
    sql("hr.db", "CREATE TABLE pay (grade, salary)")
    sql("hr.db", "INSERT INTO pay VALUES (7.0, 1), ('7', 2), (7, 3), ('7.0', 4), (8, 5)")
    assert sums("sqlite:///hr.db", table="pay", where_public="grade=7") == sums([1, 2, 3, 4])


@pytest.mark.parametrize("code", [None, "-99=missing"])
def test_text_is_read_as_in_a_file_whatever_codes_there_are(warehouse, code):
    cells = ["NA", "5", "$1,234.50", "", None]
    warehouse.fill("varchar", [("p", "x", cell) for cell in cells])
    assert sums(warehouse.url, table="pay", fill_missing=1, code=code) == sums(cells, fill_missing=1)


@pytest.mark.parametrize("space", ["\f", "\x1f", "\x85", "\u2028", "\u3000"])
def test_ids_that_a_file_merges_are_merged(warehouse, space):
    warehouse.fill("bigint", [("a", "x", 1), (f"a{space}", "x", 2)])
    assert sums(warehouse.url, table="pay", person_column="id", per_person="sum") == sums([3])


def test_in_postgresql_a_nan_is_no_id_and_a_real_takes_its_code(postgresql):
    url = postgresql.new_database()
    sql(url, "CREATE TABLE pay AS SELECT * FROM (VALUES (1::numeric, 99.9::real), ('NaN', 10)) AS t(id, salary)")
    assert sums(url, table="pay", code="99.9=30") == sums([30, 10])
    for per_person in (None, "sum"):
        with pytest.raises(Refusal, match="blank"):
            sums(url, table="pay", person_column="id", per_person=per_person)


@pytest.mark.parametrize(
    ("teams", "is_one_label"),
    [
        (["18–34", "18-34"], True),
        (["Don’t  know", "don't know", "DON'T\u00a0KNOW"], True),
        ([None, "", " "], True),
        (["18–34", "18-35", "18-34"], False),
        (["18-34", None], False),
        (["a", "b"], False),
        (["a", "18-34"], False),
    ],
)
def test_a_person_s_labels_are_one_where_a_file_takes_them_for_one(warehouse, teams, is_one_label):
    rows = [*(("p", team, 1) for team in teams), ("q", "18—34", 2), ("r", "18—34", 4), ("s", "z", 8), ("t", "z", 8)]
    warehouse.fill("bigint", rows)
    options = {"person_column": "id", "per_person": "sum", "by_public": "team", "labels_are_public": True}
    if is_one_label:
        data = dict(zip(("id", "team", "salary"), zip(*rows, strict=True), strict=True))
        assert sums(warehouse.url, table="pay", **options) == sums(data, **options)
    else:
        with pytest.raises(Refusal, match="rows in two groups"):
            sums(warehouse.url, table="pay", **options)


def check_that_dashes_are_no_ids(execute, url, marks):
    execute("DROP TABLE IF EXISTS staff")
    execute("CREATE TABLE staff (employee_id varchar, salary integer)")
    ids = ["é", *marks, *marks]
    execute("INSERT INTO staff VALUES " + ", ".join(f"('{id}', 1)" for id in ids))
    options = {"group_size": len(ids), "one_row_per_person": None}
    assert sums(url, table="staff", **options) == sums({"employee_id": ids, "salary": [1] * len(ids)}, **options)
    execute("INSERT INTO staff VALUES ('É', 1)")
    with pytest.raises(Refusal, match="titled as people's ids"):
        sums(url, table="staff", **options | {"group_size": len(ids) + 1})


def test_a_dash_is_not_taken_for_a_repeated_id(warehouse):
    check_that_dashes_are_no_ids(warehouse.execute, warehouse.url, ["—", " – ", "-", "N/A"])


@pytest.mark.parametrize(("encoding", "marks"), [("WIN1252", "—–"), ("SQL_ASCII", "—–"), ("LATIN1", "-")])
def test_a_dash_is_no_id_whatever_the_server_s_encoding(postgresql, encoding, marks):
    url = postgresql.new_database(encoding)
    check_that_dashes_are_no_ids(lambda text: sql(url, text), url, marks)


@pytest.mark.parametrize("kind", ["integer", "double precision", "decimal(12, 2)", "varchar"])
def test_a_usual_code_for_no_answer_is_refused_as_in_a_file(warehouse, kind):
    options = {"table": "pay", "bounds": (0, 60)}
    for code in (-1, 999):
        warehouse.fill(kind, [("p", "a", hours) for hours in (40, 99, 1000, -10, code)])
        for more in ({}, {"person_column": "id", "per_person": "mean"}, {"code": "40=38"}):
            with pytest.raises(Refusal, match="surveys often use for no answer"):
                sums(warehouse.url, **options, **more)
    for more in ({"code": "999=7"}, {"allow_clamping": True}):
        assert sums(warehouse.url, **options, **more) == sums([40, 99, 1000, -10, 999], bounds=(0, 60), **more)


@pytest.mark.parametrize("count", [9, 10])
def test_combining_rows_is_advised_only_with_ten_different_ids(warehouse, count):
    warehouse.fill("integer", [*((f"p{n % count}", "a", 1) for n in range(30)), (None, "a", 1)])
    warehouse.execute("DROP VIEW IF EXISTS titled")
    warehouse.execute("CREATE VIEW titled AS SELECT coalesce(id, 'N/A') AS employee_id, salary FROM pay")
    for options in ({"table": "pay", "person_column": "id"}, {"table": "titled", "group_size": 31}):
        with pytest.raises(Refusal) as refusal:
            sums(warehouse.url, one_row_per_person=None, **options)
        assert ("under 10 different values" in str(refusal.value)) == (count == 9)
        assert ('per_person="sum"' in str(refusal.value)) == (count == 10)


@pytest.mark.parametrize("kind", ["integer", "varchar"])
def test_advice_names_the_codebook_where_its_codes_replace_the_option(warehouse, kind):
    warehouse.fill(kind, [("p", "a", 1), ("q", "a", 9)])
    options = {"table": "pay", "bounds": (1, 5), "codebook": [{"column": "salary", "codes": "8=2"}]}
    with pytest.raises(Refusal, match='codes go under "codes" in the codebook'):
        sums(warehouse.url, **options)
    with pytest.raises(Refusal, match='Add that code to its "codes"'):
        sums(warehouse.url, **options, code="9=2")
