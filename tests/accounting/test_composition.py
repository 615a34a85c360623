import math
from decimal import Decimal

import pytest

from ledger.accounting.composition import summed, tight_epsilon

DELTA = Decimal("1e-6")


def spends(counts):
    return {Decimal(str(epsilon)): count for epsilon, count in counts.items()}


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
    assert mean_loss - 1e-5 <= bound <= summed(spends(counts))


def test_rounding_many_epsilons_only_raises_the_bound(monkeypatch):
    many = spends({round(0.01 + n / 10_000, 4): 1 for n in range(300)})
    rounded = tight_epsilon(many, DELTA)
    monkeypatch.setattr("ledger.accounting.composition._MAX_RUNGS", 1000)
    assert 1 < rounded / tight_epsilon(many, DELTA) < 1.01


def test_the_report_labels_the_bound_and_keeps_it_from_the_budget(file_ledger, cli):
    for _ in range(100):
        file_ledger.record(epsilon=0.1, roster="staff")
    file_ledger.budget("staff", 5)
    [staff] = cli("report", "--delta", "1e-6", "--json").json["rosters"]
    assert staff["tight_epsilon"].startswith("4.692") and staff["over_budget"]
    assert "fixed in advance" in " ".join(cli("report", "--delta", "1e-6").out.split())
    assert [cli("report", "--delta", bad).code for bad in (0, 1, "nan")] == [2, 2, 2]
