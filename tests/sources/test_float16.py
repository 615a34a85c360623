"""A 16-bit float is the number that was typed, in every library."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from ledger.sources.float16 import as_typed
from tests.support.sums import sums

TYPED = {"grade": [0.1, 99.9, 0.1, 7.0] * 75, "salary": [1.5, 2.2, 99.9, 4.0] * 75}
HALVES = {title: np.array(values, dtype="float16") for title, values in TYPED.items()}


def parquet():
    pd.DataFrame(HALVES).to_parquet("a.parquet")
    return Path("a.parquet")


HOLDERS = {
    "numpy": lambda: HALVES,
    "scalars": lambda: {title: list(values) for title, values in HALVES.items()},
    "pandas": lambda: pd.DataFrame(HALVES),
    "pandas with arrow": lambda: pd.DataFrame(HALVES).astype("halffloat[pyarrow]"),
    "arrow": lambda: pa.table(HALVES),
    "arrow dictionary": lambda: pa.table({title: pa.array(x).dictionary_encode() for title, x in HALVES.items()}),
    "polars": lambda: pl.DataFrame(HALVES),
    "parquet": parquet,
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_it_matches_as_a_label_a_filter_a_private_label_and_a_code(holder, route):
    data = HOLDERS[holder]()
    for options in (
        {"by_public": "grade"},
        {"where_public": "grade=99.9"},
        {"by_private": {"grade": ["0.1", "99.9", "(other)"]}},
        {"code": {"99.9": 0}},
    ):
        assert sums(data, bounds=(0, 50), **options) == sums(TYPED, bounds=(0, 50), **options)
    assert [group[:2] for group in sums(data, by_public="grade")] == [("0.1", 150), ("7", 75), ("99.9", 75)]


def test_a_wider_float_is_not_rounded():
    data = {"grade": np.array([99.875, 99.9], dtype="float32"), "salary": [1, 2]}
    assert [group[0] for group in sums(data, by_public="grade")] == ["99.875", "99.9"]


def test_fractions_are_read_as_numpy_prints_them():
    halves = np.arange(0x6400, dtype="uint16").view("float16")  # From 0 up to 1024, past which all are whole.
    halves = halves[halves != 0.015625]  # This one stays as it is, where NumPy rounds the tie up to 0.01563.
    assert [as_typed(float(half)) for half in halves] == [float(str(half)) for half in halves]
    assert [str(as_typed(cell)) for cell in (None, np.nan, np.inf, 10008.0)] == ["None", "nan", "inf", "10008.0"]
