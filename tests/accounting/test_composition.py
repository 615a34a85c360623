import math
from decimal import Decimal

import numpy as np
import pytest
from scipy import stats

from ledger.accounting.composition import anytime, summed, tight
from ledger.model.guarantee import Cost, Guarantee

DELTA = Decimal("1e-6")


def spends(counts, is_laplace=True):
    return {Cost(Decimal(str(epsilon)), is_laplace=is_laplace): count for epsilon, count in counts.items()}


def exact_delta(epsilon, count, total):
    """Return the delta of `count` randomised responses at a `total` epsilon, by the binomial sum."""
    truths = np.arange(count + 1)
    chances, losses = stats.binom.pmf(truths, count, 1 / (1 + math.exp(-epsilon))), (2 * truths - count) * epsilon
    return (chances * np.maximum(0, -np.expm1(total - losses))).sum()


def tight_epsilon(costs, delta):
    return tight(costs, delta).epsilon


@pytest.mark.parametrize(
    ("counts", "expected"),
    [({0.1: 10}, 0.99898), ({0.1: 100}, 4.69267), ({0.01: 1000}, 1.36292), ({0.1: 365, 0.5: 12, 1: 2}, 15.13896)],
)
def test_the_tight_bound_matches_the_reference_figures(counts, expected):
    assert float(tight_epsilon(spends(counts), DELTA)) == pytest.approx(expected, abs=3e-5)


@pytest.mark.parametrize("epsilon", [1e-9, 1e-3, 0.5, 7, 50, 1e6])
def test_one_release_is_bounded_from_above_by_its_closed_form(epsilon):
    """One Laplace release is (epsilon + 2 ln(1 - delta), delta)-private, and no more."""
    assert (
        epsilon + 2 * math.log(1 - 1e-3) - 1e-12
        <= tight_epsilon(spends({epsilon: 1}), Decimal("1e-3"))
        <= Decimal(str(epsilon))
    )


@pytest.mark.parametrize(
    "counts", [{1e-6: 1000, 0.01: 1000, 50: 3}, {1e-9: 10**6}, {10: 10**4}, {0.1: 10**6}, {1e-9: 5, 19: 5}, {}]
)
def test_any_mix_gives_a_bound_between_its_parts_and_its_sum(counts):
    bound = tight_epsilon(spends(counts), DELTA)
    mean_loss = sum(count * (epsilon + math.expm1(-epsilon)) for epsilon, count in counts.items())
    assert mean_loss - 1e-5 <= bound <= summed(spends(counts)).epsilon


def test_rounding_many_epsilons_only_raises_the_bound(monkeypatch):
    many = spends({round(0.01 + n / 10_000, 4): 1 for n in range(300)})
    rounded = tight_epsilon(many, DELTA)
    monkeypatch.setattr("ledger.accounting.composition._MAX_EPSILONS", 1000)
    assert 1 < rounded / tight_epsilon(many, DELTA) < 1.01


def test_the_report_labels_the_bound_and_keeps_it_from_the_budget(file_ledger, cli):
    for _ in range(100):
        file_ledger.record(epsilon=0.1, roster="staff")
    file_ledger.budget("staff", 5)
    [staff] = cli("report", "--delta", "1e-6", "--json").json["rosters"]
    assert (
        staff["tight_epsilon"].startswith("4.774") and staff["anytime_epsilon"] == "6.165877" and staff["over_budget"]
    )
    assert "fixed in advance" in " ".join(cli("report", "--delta", "1e-6").out.split())
    assert [cli("report", "--delta", bad).code for bad in (0, 1, "nan")] == [2, 2, 2]


@pytest.mark.parametrize(
    ("bound", "costs", "expected"),
    [
        (tight, spends({0.1: 100}), 4.692668),
        (tight, spends({0.1: 100}, False), 4.774568),
        (tight, spends({1: 50}, False), 47.649402),
        (anytime, spends({0.1: 100}), 6.165877),
        (anytime, spends({0.01: 1000}, False), 1.994906),
    ],
)
def test_the_designed_figures(bound, costs, expected):
    assert float(bound(costs, DELTA).epsilon) == pytest.approx(expected, abs=2e-6)


@pytest.mark.parametrize(("epsilon", "count"), [(0.123457, 300), (1 / 3, 40), (0.00017, 5000)])
def test_unknown_noise_is_bounded_as_randomised_response_exactly_is(epsilon, count):
    bound = float(tight_epsilon(spends({epsilon: count}, False), DELTA))
    assert exact_delta(epsilon, count, bound) <= 1e-6 < exact_delta(epsilon, count, bound * 0.999 - 2e-6)


@pytest.mark.parametrize(
    ("epsilon", "count", "delta"),
    [(0.005, 30_000, 1e-12), (0.01, 3_000, 1e-12), (0.01, 3_000, 4e-11), (0.1, 90, 1e-12), (0.005, 30_000, 1e-9)],
)
def test_the_bound_holds_at_a_delta_as_small_as_the_accountants_rounding(epsilon, count, delta):
    costs = spends({epsilon: count}, False)
    bound = tight(costs, Decimal(str(delta)))
    assert float(bound.delta) == delta and bound.epsilon < anytime(costs, bound.delta).epsilon
    total = float(bound.epsilon)
    assert exact_delta(epsilon, count, total) <= delta < exact_delta(epsilon, count, total * 0.94)


def test_deltas_add_on_top_and_the_sum_caps_only_where_its_delta_is_no_larger():
    mixed = spends({0.1: 100}) | {Cost(Decimal(1), Decimal("0.001")): 2}
    assert anytime(mixed, DELTA) == (Decimal("8.165877"), Decimal("0.002001"))
    assert tight(mixed, DELTA).delta == Decimal("0.002001") and 6 < tight(mixed, DELTA).epsilon < Decimal("6.7")
    loose = {Guarantee(rho=Decimal("0.02"), delta=Decimal("0.01")).cost: 1}
    assert anytime(loose, DELTA).epsilon > summed(loose).epsilon and anytime(spends({1: 1}), DELTA).epsilon == 1


def chance_of_crossing(bound, epsilon=0.1, steps=20_000):
    """That randomised response's loss ever passes `bound(steps so far)`, from the exact law of its walk."""
    up, alive, crossed = 1 / (1 + math.exp(-epsilon)), np.ones(1), 0.0
    for step in range(1, steps + 1):
        alive = np.convolve(alive, [1 - up, up])  # By the number of steps up.
        most_ups = math.floor((bound(step) / epsilon + step) / 2 + 1e-9)
        crossed, alive = crossed + alive[most_ups + 1 :].sum(), alive[: most_ups + 1]
        alive[alive < 1e-200] = 0
    return crossed


def test_the_anytime_bound_is_crossed_less_often_than_delta_and_the_textbook_one_is_not():
    ours = chance_of_crossing(lambda steps: float(anytime(spends({0.1: steps}), DELTA).epsilon))
    textbook = chance_of_crossing(lambda steps: (rho := steps * 0.005) + 2 * math.sqrt(rho * math.log(1e6)))
    print(ours, textbook)
    assert 1e-7 < ours < 3e-7 and 3e-6 < textbook < 5e-6


def test_no_record_s_noise_is_taken_for_continuous(file_ledger):
    """The true figures are those of whole-number noise: 52 counts, and one Gaussian draw of variance 4."""
    for _ in range(52):
        file_ledger.record(roster="counts", epsilon=1, mechanism="laplace")
    file_ledger.record(roster="gaussian", rho=0.125, mechanism="gaussian")
    counts, gaussian = (each.tight_epsilon for each in file_ledger.report(delta=1e-6).rosters)
    assert float(counts) == pytest.approx(49.15, abs=0.01) and 2.2758 < gaussian < 2.5


def test_rhos_and_epsilons_together_cost_more_than_either_and_less_than_their_sum():
    rhos, epsilons = {Guarantee(rho=Decimal("0.01")).cost: 20}, spends({0.1: 40}, False)
    alone = [tight_epsilon(costs, DELTA) for costs in (rhos, epsilons)]
    assert max(alone) < tight_epsilon(rhos | epsilons, DELTA) < sum(alone)
