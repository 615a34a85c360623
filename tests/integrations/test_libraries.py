"""Against the real OpenDP and diffprivlib."""

import copy
import pickle
import warnings
from decimal import Decimal

import diffprivlib
import numpy as np
import opendp.prelude as dp
import pytest
from sklearn.model_selection import cross_val_score

from ledger import InvalidOption, LedgerError, Refusal, Unavailable
from ledger.integrations.diffprivlib import LedgerAccountant
from ledger.integrations.opendp import run
from tests.support.databases import sql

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
        (lambda: total() >> dp.m.then_laplace(10.0), {"rows_per_person": 3}, 6, 0),
        (lambda: total(3) >> dp.m.then_laplace(10.0), {"rows_per_person": 2}, 2, 0),
    ],
)
def test_opendp_s_guarantee_is_read_from_the_measurement(file_ledger, measurement, options, epsilon, delta):
    options = {"rows_per_person": 1, "purpose": "a sum"} | options
    assert isinstance(run(file_ledger, measurement(), DATA, roster="staff", **options), int)
    [entry] = file_ledger.entries()
    assert (float(entry.epsilon), float(entry.delta)) == pytest.approx((epsilon, delta), rel=1e-5)


def test_no_adjacency_is_guessed_and_no_answer_is_given_without_its_entry(file_ledger):
    scalar = dp.m.make_laplace(dp.atom_domain(T=int), dp.absolute_distance(T=int), 1.0)
    for measurement, data, options in (
        (scalar, 5, {}),
        (scalar, 5, {"d_in": 1}),
        (profile(), DATA, {"rows_per_person": 1}),
    ):
        with pytest.raises(LedgerError, match="was not run"):
            run(file_ledger, measurement, data, roster="staff", **options)
    sql(file_ledger.location, "CREATE TRIGGER broken BEFORE INSERT ON entries BEGIN SELECT RAISE(ABORT, 'no'); END")
    with pytest.raises(Unavailable):
        run(file_ledger, scalar, 5, roster="staff", d_in=1, adjacency="replace-one")
    assert file_ledger.entries() == []


def test_each_of_diffprivlib_s_spends_is_written(file_ledger):
    accountant = LedgerAccountant(file_ledger, roster="staff", adjacency="replace-one")
    diffprivlib.tools.mean(DATA, epsilon=0.5, bounds=(0, 10), accountant=copy.deepcopy(accountant))
    counting = LedgerAccountant(file_ledger, roster="staff", adjacency="add-remove")
    diffprivlib.tools.histogram(DATA, epsilon=0.25, range=(0, 10), accountant=counting)
    accountant.spend(float("inf"), 0).spend(0.1, 1e-6)
    assert [entry.epsilon for entry in file_ledger.entries()] == [Decimal("0.5"), Decimal("0.5"), None, Decimal("0.1")]
    with pytest.raises(InvalidOption, match="adjacency"):
        LedgerAccountant(file_ledger, roster="staff", adjacency=None)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "rows_per_person"),
        ({"d_in": 1, "adjacency": "add-remove"}, "rows_per_person"),
        ({"rows_per_person": 1, "d_in": 1}, "neither d_in"),
        ({"rows_per_person": 1, "epsilon": 0.01}, "epsilon cannot be given"),
        ({"rows_per_person": 1, "exact": False}, "exact cannot be given"),
        ({"rows_per_person": 1, "delta": 0.5}, "delta cannot be given"),
    ],
)
def test_nothing_may_restate_a_measurement_s_guarantee(file_ledger, options, cause):
    with pytest.raises(LedgerError, match=cause):
        run(file_ledger, total(3) >> dp.m.then_laplace(10.0), DATA, roster="staff", **options)
    assert file_ledger.entries() == []


def test_what_cannot_be_recorded_is_refused_by_name_with_the_way_to_record_it(file_ledger):
    context = dp.Context.compositor(DATA, dp.unit_of(contributions=5), dp.loss_of(epsilon=1.0), split_evenly_over=1)
    scalar = dp.m.make_laplace(dp.atom_domain(T=int), dp.absolute_distance(T=int), 1.0)
    for thing, options, name in (
        (context.query().count().laplace(), {}, "Query"),
        (context, {}, "Context"),
        (total(), {}, "Transformation"),
        (total() >> dp.m.then_laplace(0.0), {"rows_per_person": 1}, "epsilon"),
        (scalar, {"d_in": "one", "adjacency": "replace-one"}, "AbsoluteDistance"),
    ):
        with pytest.raises(LedgerError, match=rf"{name}.*Ledger\.record"):
            run(file_ledger, thing, DATA, roster="staff", **options)


@pytest.fixture
def accountant(file_ledger):
    return LedgerAccountant(file_ledger, roster="staff", adjacency="replace-one")


def test_the_accountant_cannot_be_the_default(accountant):
    with pytest.raises(LedgerError, match="accountant="), accountant:
        pass
    with pytest.raises(LedgerError, match="accountant="):
        accountant.set_default()


FEATURES, CLASSES = [[n / 20] for n in range(20)], [0, 1] * 10


@pytest.mark.parametrize("action", ["ignore", "always"])
def test_a_result_that_leaks_is_neither_given_nor_recorded(file_ledger, accountant, action):
    with warnings.catch_warnings(action=action):
        for leaky in (
            lambda: diffprivlib.tools.mean(DATA, accountant=accountant),
            lambda: diffprivlib.tools.histogram(DATA, accountant=accountant),
            lambda: diffprivlib.models.GaussianNB(accountant=accountant).fit(FEATURES, CLASSES),
        ):
            with pytest.raises(Refusal, match="No epsilon would cover"):
                leaky()
    with pytest.warns(diffprivlib.utils.PrivacyLeakWarning, match="Bounds"):
        diffprivlib.tools.mean(DATA)
    assert file_ledger.entries() == []


POINTS = [[0.1, 0.2], [0.3, 0.4]]
SQUARE = [(0, 1), (0, 1)]


@pytest.mark.parametrize(
    ("tool", "data", "options", "breaking"),
    [
        ("histogram", [DATA], {"range": (0, 10)}, {"weights": [1, 1, 500]}),
        ("histogram", [DATA], {"range": (0, 10), "bins": [0, 5, 10]}, {"bins": "auto"}),
        ("histogram", [DATA], {"range": (0, 10)}, {"random_state": 0}),
        ("histogram2d", POINTS, {"range": SQUARE}, {"weights": [1, 500]}),
        ("histogram2d", POINTS, {"range": SQUARE}, {"random_state": 0}),
        ("histogramdd", [POINTS], {"range": SQUARE}, {"weights": [1, 500]}),
        ("histogramdd", [POINTS], {"range": tuple(SQUARE)}, {"range": ((0, 1), None)}),
        ("count_nonzero", [DATA], {}, {"random_state": 0}),
        ("mean", [POINTS], {"bounds": (0, 1), "axis": 0}, {"random_state": np.random.RandomState(1)}),
        ("quantile", [DATA, [0.25, 0.75]], {"bounds": (0, 10)}, {"random_state": 0}),
        *((tool, [DATA], {"bounds": (0, 10)}, {"random_state": 0}) for tool in ("nanmean", "std", "sum", "median")),
    ],
)
def test_a_tool_is_refused_an_argument_that_breaks_its_guarantee(
    file_ledger, accountant, tool, data, options, breaking
):
    call, [name] = getattr(diffprivlib.tools, tool), breaking
    with pytest.raises(Refusal, match=f"No epsilon would cover.*{name}"):
        call(*data, **options | breaking, accountant=accountant)
    assert file_ledger.entries() == []
    call(*data, **options, accountant=accountant)
    assert file_ledger.report().total_epsilon == 1


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("GaussianNB", {"bounds": (0, 1)}),
        ("KMeans", {"bounds": (0, 1), "n_clusters": 2}),
        ("StandardScaler", {"bounds": (0, 1)}),
        ("LinearRegression", {"bounds_X": (0, 1), "bounds_y": (0, 1)}),
        ("PCA", {"bounds": (0, 1), "data_norm": 1}),
        ("DecisionTreeClassifier", {"bounds": (0, 1), "classes": [0, 1]}),
        ("RandomForestClassifier", {"bounds": (0, 1), "classes": [0, 1]}),
    ],
)
def test_a_model_with_a_seed_is_not_fitted(file_ledger, accountant, model, options):
    make = getattr(diffprivlib.models, model)
    with pytest.raises(Refusal, match="random_state"):
        make(**options, random_state=0, accountant=accountant).fit(FEATURES, CLASSES)
    assert file_ledger.entries() == []
    make(**options, accountant=accountant).fit(FEATURES, CLASSES)
    assert file_ledger.report().total_epsilon == 1


@pytest.mark.slow
def test_a_forest_spends_once_can_be_pickled_and_records_from_workers(file_ledger, accountant):
    forest = diffprivlib.models.RandomForestClassifier(epsilon=1, bounds=(0, 1), classes=[0, 1], accountant=accountant)
    loaded = pickle.loads(pickle.dumps(forest.fit(FEATURES, CLASSES)))
    assert len(loaded.predict(FEATURES)) == 20 and file_ledger.report().total_epsilon == 1
    cross_val_score(loaded, FEATURES, CLASSES, cv=2, n_jobs=2, error_score="raise")
    assert file_ledger.report().total_epsilon == 3
