"""Against the real OpenDP and diffprivlib."""

import copy
from decimal import Decimal

import diffprivlib
import opendp.prelude as dp
import pytest

from ledger import InvalidOption, LedgerError, Unavailable
from ledger.integrations.diffprivlib import LedgerAccountant
from ledger.integrations.opendp import run
from tests.support import sql

dp.enable_features("contrib")
DATA = [1, 2, 3]


def total(size=None):
    space = dp.vector_domain(dp.atom_domain(T=int), size=size), dp.symmetric_distance()
    return space >> dp.t.then_clamp((0, 10)) >> dp.t.then_sum()


def profile():
    return dp.c.make_zCDP_to_approxDP(total(3) >> dp.m.then_gaussian(50.0))


@pytest.mark.parametrize(
    ("measurement", "options", "epsilon", "delta"),
    [
        (lambda: total() >> dp.m.then_laplace(10.0), {}, 2, 0),
        (lambda: total(3) >> dp.m.then_laplace(10.0), {}, 1, 0),
        (lambda: total(3) >> dp.m.then_gaussian(50.0), {}, 1.163288, 1e-9),
        (profile, {"delta": 1e-6}, 0.899936, 1e-6),
        (lambda: dp.c.make_fix_delta(profile(), 1e-6), {}, 0.899936, 1e-6),
        (lambda: total() >> dp.m.then_laplace(10.0), {"d_in": 3, "adjacency": "add-remove"}, 6, 0),
    ],
)
def test_opendp_s_guarantee_is_read_from_the_measurement(file_ledger, measurement, options, epsilon, delta):
    assert isinstance(run(file_ledger, measurement(), DATA, roster="staff", purpose="a sum", **options), int)
    [entry] = file_ledger.entries()
    assert (float(entry.epsilon), float(entry.delta)) == pytest.approx((epsilon, delta), rel=1e-5)


def test_no_adjacency_is_guessed_and_no_answer_is_given_without_its_entry(file_ledger):
    scalar = dp.m.make_laplace(dp.atom_domain(T=int), dp.absolute_distance(T=int), 1.0)
    for measurement, data, options in ((scalar, 5, {}), (scalar, 5, {"d_in": 1}), (profile(), DATA, {})):
        with pytest.raises(LedgerError, match="was not run"):
            run(file_ledger, measurement, data, roster="staff", **options)
    sql(file_ledger.location, "CREATE TRIGGER broken BEFORE INSERT ON entries BEGIN SELECT RAISE(ABORT, 'no'); END")
    with pytest.raises(Unavailable):
        run(file_ledger, scalar, 5, roster="staff", d_in=1, adjacency="replace-one")
    assert file_ledger.entries() == []


def test_each_of_diffprivlib_s_spends_is_written(file_ledger):
    accountant = LedgerAccountant(file_ledger, roster="staff", adjacency="replace-one")
    diffprivlib.tools.mean(DATA, epsilon=0.5, bounds=(0, 10), accountant=copy.deepcopy(accountant))
    with LedgerAccountant(file_ledger, roster="staff", adjacency="add-remove"):
        diffprivlib.tools.histogram(DATA, epsilon=0.25, range=(0, 10))
    accountant.spend(float("inf"), 0).spend(0.1, 1e-6)
    assert [entry.epsilon for entry in file_ledger.entries()] == [Decimal("0.5"), Decimal("0.5"), None, Decimal("0.1")]
    with pytest.raises(InvalidOption, match="adjacency"):
        LedgerAccountant(file_ledger, roster="staff", adjacency=None)
