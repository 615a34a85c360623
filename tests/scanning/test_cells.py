"""What one cell means."""

import re
from decimal import Decimal

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger import Refusal
from ledger.model.requests import ReleaseRequest
from ledger.scanning.causes import BadCell
from ledger.scanning.cells import CellReader
from ledger.sources import numerals
from tests.support.files import write_rows
from tests.support.requests import REQUEST
from tests.support.routes import both_ways
from tests.support.sums import true_mean

WIDE = {"bounds": (-(2**23), 2**23)}


def reader_for(**options):
    request = ReleaseRequest.parse(REQUEST | options)
    return CellReader(request.measures[0], request)


def column(tmp_path, *cells):
    return write_rows(tmp_path / "pay.csv", [("id", "salary"), *((f"p{n}", cell) for n, cell in enumerate(cells))])


# fmt: off
READ = [
    ("52000", None, 52000), ("5.2e4", None, 52000), ("5,2E+04", None, 52000), ("5.e+04", None, 50000), ("+5", None, 5),
    (".5", None, 0.5), ("5.", None, 5), ("007", None, 7), ("0.583", None, 0.583), ("0,583", None, 0.583),
    ("4,4", None, 4.4), ("1234,567", None, 1234.567), ("1,234,567", None, 1234567), ("1.234.567", None, 1234567),
    ("1,21,520.18", None, 121520.18), ("52 000", None, 52000), ("52\xa0000,5", None, 52000.5),
    ("52\u202f000", None, 52000), ("52'000", None, 52000), ("52’000.25", None, 52000.25),
    ("\xa052000\u200b", None, 52000), ("5e00004", None, 50000), ("\x0b5\t", None, 5), ("-.5", None, -0.5),
    ("５２０００", None, 52000), ("٥٢", None, 52), ("−799.5", None, -799.5), ("1200-", None, -1200),
    ("(1,200.50)", None, -1200.5), ("$52,000.00", None, 52000), ("$52,000.00 ", "USD", 52000), ("-$5", "USD", -5),
    ("$-5", "CAD", -5), ("($5)", "USD", -5), ("$ (5.50)", "USD", -5.5), ("$.50", "USD", 0.5), ("US $5", "USD", 5),
    ("$5 USD", "USD", 5), ("5 usd", "USD", 5), ("R$ 35.462,22", "BRL", 35462.22), ("R$ 35.462,22", None, 35462.22),
    ("1.234,50 €", "EUR", 1234.5), ("EUR 12", "eur", 12), ("£9", "GBP", 9), ("¥1,234,000", "JPY", 1234000),
    ("₹1,21,520", "INR", 121520), ("Rs.500", "INR", 500), ("Fr. 52'000.–", "CHF", 52000), ("120,- Kč", "CZK", 120),
    ("12 zł", "PLN", 12), ("kr. 12", "DKK", 12), ("$25/hour", "USD/hour", 25), ("25 € per hour", "EUR/h", 25),
    ("$25", "USD/hour", 25), ("1.8 m", "cm", 180), ("170 CM", "m", 1.7), ("6 ft", "inch", 72), ("2 lbs", "oz", 32),
    ("68 °F", "degC", 20), ("20C", "degF", 68), ("-40 ℃", "degF", -40), ("36 km/h", "m/s", 10), ("2 m²", "cm^2", 20000),
    ("2 m2", "cm^2", 20000), ("12%", "percent", 12), ("12,5 %", "%", 12.5), ("(12%)", "percent", -12),
    ("12%", "fraction", 0.12), ("250 ML", "mL", 250), ("5 Mg", "mg", 5), ("1.8 M", "m", 1.8), ("2 KG", "g", 2000),
    ("7 grains", "mg", 453.59237), ("2 pints", "pint", 2), ("1900 calories", "cal", 1900), ("4184 kJ", "kcal", 1000),
    ("90 mins", "hour", 1.5), ("2 kilometres", "m", 2000), ("90 mg/dL", "g/L", 0.9), ("5 µg", "mg", 0.005),
]
REFUSED = [
    ("on leave", None), ("inf", None), ("-Infinity", None), ("1e400", None), ("1_000", None), ("+-5", None),
    ("--5", None), ("(5", None), ("-(5)", None), ("0x1F", None), ("true", None), ("10-20", None), ("50+", None),
    ("<5", None), ("~5", None), ("1/2", None), ("5½", None), ("5²", None), ("2024-01-31", None), ("31.01.2024", None),
    ("1/31/24", None), ("12 Jan", None), ("12:30", None), ("1 2", None), ("1,23,4", None), ("1.2.3", None),
    ("12,34.5", None), ("=A1*2", None), ("5'10\"", "inch"), ("52k", "USD"), ("$52k", "USD"), ("1.2M", "USD"),
    ("5M", "cm"), ("52 TEUR", "EUR"), ("€5", "USD"), ("$5", "EUR"), ("$5 EUR", None), ("$5", "kg"), ("5 kg", "USD"),
    ("5 kg", "cm"), ("$25/hour", "USD/year"), ("$25/hour", "USD"), ("12%", "degree"), ("12%", None), ("1.8 m", None),
    ("5 ft", None), ("Top 10", None), ("m 5", "m"), ("1 m 80", "cm"), ("$ -", "USD"),
    ("500 gr", "g"), ("2 MT", "kg"), ("250 ML", "L"), ("5 Mg", "g"), ("2 tons", "kg"), ("5 g", "gr"),
    ("1900 calories", "kcal"), ("1900 kcal", "cal"), ("2 pints", "L"), ("2 gal/day", "L/day"), ("2 cups", "mL"),
    ("2 tbsp", "mL"), ("5 kB", "byte"), ("2 cwt", "kg"), ("5 ds", "s"), ("90 hp", "kW"),
]
MISSING = [
    "", "  ", "NA", "n/a", "N.A.", "NaN", "null", "NULL", "None", "-", "–", ".", "?", r"\N", "<NA>", "#N/A", "#REF!",
    "#DIV/0!", "#VALUE!", "#NAME?", "Err:502",
]
# fmt: on


@pytest.mark.parametrize(("cell", "unit", "value"), READ)
def test_a_cell_with_one_reading_is_read(tmp_path, cell, unit, value):
    assert true_mean(column(tmp_path, cell, cell), unit=unit, **WIDE) == pytest.approx(value, abs=1e-4)


@pytest.mark.parametrize(("cell", "unit"), REFUSED)
def test_anything_else_is_refused_by_line_even_with_a_stand_in(tmp_path, cell, unit):
    with pytest.raises(Refusal, match="line 3") as refusal:
        true_mean(column(tmp_path, "7", cell, "8"), unit=unit, fill_missing=0)
    assert not re.search(rf"(?<!\w){re.escape(cell)}(?!\w)", str(refusal.value).replace(str(tmp_path), ""))


@pytest.mark.parametrize(
    ("cell", "unit"), [*(each[:2] for each in READ), *REFUSED, *((each, None) for each in MISSING), ("0" * 500, None)]
)
def test_duckdb_reads_a_cell_as_python_does_the_first_time_and_once_it_is_usual(tmp_path, monkeypatch, cell, unit):
    for top in (["7.5"] * 200, ["7", cell, "7", "7", "7"] * 25):
        rows = [("name", "salary"), *(("a person of no note", each) for each in [*top, *["8"] * 99, cell, *["9"] * 99])]
        options = WIDE | {"unit": unit, "fill_missing": 3, "group_size": len(rows) - 1}
        alone, with_duckdb, taken = both_ways(monkeypatch, write_rows(tmp_path / "pay.csv", rows), **options)
        assert alone == with_duckdb and taken


@pytest.mark.parametrize("cell", MISSING)
def test_a_missing_value_takes_only_a_declared_stand_in(tmp_path, cell):
    path = column(tmp_path, "100", cell, "500")
    assert true_mean(path, fill_missing=30) == pytest.approx(210)
    with pytest.raises(Refusal, match=r"line 3.*fill_missing"):
        true_mean(path)


@pytest.mark.parametrize(
    ("cells", "upper", "decimal", "mean"),
    [
        (["17.583", "18.417"], 100, None, 18),
        (["17.583", "18.417"], 1000, None, None),
        (["17.583", "2.5"], 50_000, None, 10.0415),
        (["17.583", "2,5"], 100, None, None),
        (["17.583", "1.000.000"], 100, None, None),
        (["1,250", "2,750"], 50_000, None, 2000),
        (["1,250", "2,750"], 100, None, None),
        (["1,250", "2.5"], 100, None, 51.25),
        (["1,250", "980,5"], 50_000, None, None),
        (["1,250", "2,750"], 100, ",", 2),
        (["17.583", "18.417"], 50_000, ",", 18_000),
        (["17.583", "18.417"], 50_000, ".", 18),
        (["4,4", "4.6"], 100, None, 4.5),
        (["4,4", "4.6"], 100, ".", None),
    ],
)
def test_two_readings_are_settled_by_the_file_the_bounds_or_the_option(tmp_path, cells, upper, decimal, mean):
    options = {"bounds": (0, upper), "decimal": decimal}
    if mean is None:
        with pytest.raises(Refusal, match=r"line 2.*decimal"):
            true_mean(column(tmp_path, *cells), **options)
    else:
        assert true_mean(column(tmp_path, *cells), **options) == pytest.approx(mean)


def test_the_bounds_are_judged_in_the_cell_s_own_unit(tmp_path):
    with pytest.raises(Refusal, match="decimal"):
        true_mean(column(tmp_path, "1,750 m"), unit="mm", bounds=(0, 2500))


def test_a_decimal_comma_in_a_row_that_is_left_out_still_raises_the_doubt(tmp_path):
    path = write_rows(tmp_path / "pay.csv", [("site", "salary"), ("a", "1,250"), ("b", "980,5")])
    with pytest.raises(Refusal, match="decimal"):
        true_mean(path, where_public="site=a")


def test_a_second_currency_is_refused_without_a_unit_too(tmp_path):
    with pytest.raises(Refusal, match=r"line 4.*second currency"):
        true_mean(column(tmp_path, "$5", "5 USD", "5 CAD", "6"))
    with pytest.raises(Refusal, match=r"line 3.*second currency"):
        true_mean(column(tmp_path, "€5", "$\uff19"), code_other=2)


@given(
    st.decimals(-(10**9), 10**9, places=2)
    | st.decimals(-2000, 2000, places=3)
    | st.integers(-(10**7), 10**7).map(Decimal),
    st.sampled_from([(".", ","), (".", ""), (".", "'"), (".", " "), (",", "."), (",", ""), (",", "\xa0")]),
    st.sampled_from(["{}", "${}", "{} USD", " $ {} "]),
    st.sampled_from(["-{}", "({})", "−{}"]),
    st.booleans(),
)
def test_a_written_number_gives_itself_or_a_doubt(number, marks, currency, negative, stated):
    digits = f"{abs(number):,f}".translate({ord("."): marks[0], ord(","): marks[1]})
    text = (negative if number < 0 else "{}").format(currency.format(digits))
    bounds = (-999, 999) if abs(number) < 999 else (-(10**9), 10**9)
    options = {"unit": "USD", "bounds": bounds, "decimal": marks[0] if stated else None}
    reader = reader_for(**options)
    value = reader.number(text, 2)
    assert (reader.doubtful_lines and not stated) or value == float(number)


@given(st.text("0123456789.,' -+()$€eEkm%\xa0", max_size=9) | st.text(max_size=6), st.sampled_from([None, "USD", "m"]))
def test_any_text_gives_a_number_made_of_its_digits_or_a_clean_refusal(text, unit):
    try:
        value = reader_for(unit=unit).number(text, 2)
    except BadCell:
        return
    if value and text.isascii() and not re.search("[eEkm]", text):
        assert re.sub(r"\D", "", f"{Decimal(repr(value)):f}").strip("0") == re.sub(r"\D", "", text).strip("0")


@given(st.from_regex(r"[0-9]{0,4}([.,' ][0-9]{1,4}){0,3}(e1)?", fullmatch=True), st.sampled_from([None, ".", ","]))
def test_no_numeral_fits_two_styles(numeral, decimal):
    assert sum(bool(style.regex.fullmatch(numeral)) for style in numerals.STYLES[decimal]) <= 1


def test_a_whole_number_in_brackets_is_negative_only_where_a_value_may_be(tmp_path):
    path = column(tmp_path, "(2)", "4")
    with pytest.raises(Refusal, match=r"line 2.*brackets.*code"):
        true_mean(path, bounds=(1, 5))
    assert true_mean(path, bounds=(1, 5), code="(2)=2") == pytest.approx(3)
    assert true_mean(path, bounds=(-5, 5)) == pytest.approx(1)


@pytest.mark.parametrize(
    "cell",
    ["0 Not at all likely", "10 Extremely likely", "10\nVery good", "Agree - 4", "5/5", "4;5", "3 (50%)", "1 - <5"],
)
def test_other_text_does_not_take_a_point_of_the_scale_in_another_spelling(cell):
    with pytest.raises(Refusal, match="number with a label"):
        true_mean({"salary": ["7", cell]}, bounds=(0, 10), code_other="missing", fill_missing=5)


@pytest.mark.parametrize("cell", ["3 times a week", "room 4", "2026: a bad year", "covid-19"])
def test_other_text_may_hold_a_number(cell):
    assert true_mean({"salary": ["8", cell]}, bounds=(0, 8), code_other="missing", fill_missing=4) == 6


@pytest.mark.parametrize("code", [None, "99999999=missing"])
def test_a_code_that_32_bits_have_rounded_is_not_clamped(code):
    hours, options = {"salary": numpy.array([2, 99999999], dtype="float32")}, {"bounds": (0, 64), "fill_missing": 4}
    with pytest.raises(Refusal, match="99999999 is 100000000"):
        true_mean(hours, **options, code=code)
    assert true_mean(hours, **options, code="100000000=missing") == 3


def test_units_that_differ_only_in_case_are_one_unit_only_if_nothing_else_is_meant():
    assert true_mean({"salary": ["500 KG"]}, bounds=(0, 1024), unit="kg") == 500
    assert true_mean({"salary": ["5 M"]}, bounds=(0, 1024), unit="m") == 5
    for cell, unit in (("500 mW", "MW"), ("500 ml", "ML")):
        with pytest.raises(Refusal, match="not converted"):
            true_mean({"salary": [cell]}, bounds=(0, 1024), unit=unit)
