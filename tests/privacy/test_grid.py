import itertools
from decimal import Decimal

import duckdb
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from ledger import InvalidOption
from ledger.model.scenario import Bounds
from ledger.privacy.grid import GRID_STEPS, Grid
from ledger.scanning.quick import cells_sql
from tests.support.sums import sums, true_mean

finite = st.floats(allow_nan=False, allow_infinity=False)
moderate = st.floats(-1e100, 1e100) | st.floats(-1000, 1000)


@st.composite
def bounds(draw):
    try:
        return Bounds.parse("bounds", sorted([draw(moderate), draw(moderate)]))
    except InvalidOption:
        assume(False)


@given(bounds(), st.lists(finite, min_size=1, max_size=8), finite)
def test_replacing_one_value_moves_the_sum_by_at_most_the_grid(limits, values, other):
    [(_, _, before)] = sums(values, bounds=limits, allow_clamping=True)
    [(_, _, after)] = sums([other, *values[1:]], bounds=limits, allow_clamping=True)
    assert abs(after - before) <= GRID_STEPS


@given(bounds(), st.floats(allow_nan=False))
def test_every_step_is_on_the_grid(limits, value):
    assert 0 <= Grid(limits).step(value) <= GRID_STEPS


@given(bounds(), st.floats(-0.2, 1.2))
def test_duckdb_gives_the_same_step_as_python(limits, share):
    grid, value = Grid(limits), float(limits.lower + Decimal(share) * limits.range)
    query = "SELECT " + cells_sql.step(grid, f"'{value!r}'::DOUBLE")
    assert duckdb.execute(str(query)).fetchone() == (grid.step(value),)


def test_row_order_never_moves_the_sum(route):
    orders = itertools.permutations([2.0**53, 1.0, 1.0])
    assert len({sums(np.array(order * 200), bounds=(0, 2**53))[0] for order in orders}) == 1


def test_values_are_clamped_to_both_bounds():
    assert true_mean([-1e308, 5, 1e308], bounds=(-10, 20)) == pytest.approx(5)
