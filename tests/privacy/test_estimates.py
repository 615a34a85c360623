"""Intervals cover what they say. Each `assert_share` holds the coverage to 95%, with a false-alarm rate of 1e-9.

At 6,000 runs that is a tolerance of 1.7 points; at full length, of 0.7.
"""

from decimal import Decimal
from fractions import Fraction

import pytest
from scipy import stats

from ledger.audit import comparing
from ledger.model import laplace
from ledger.model.entries import Release
from ledger.model.requests import ReleaseRequest
from ledger.model.scenario import Bounds
from ledger.privacy import estimates, mechanism
from ledger.privacy.grid import GRID_STEPS
from ledger.privacy.mechanism import ColumnSum, GroupSum
from tests.privacy.checks import ALPHA, assert_share
from tests.support import CHECKED_SALARIES, REQUEST, flags

BOUNDS = Bounds(Decimal(0), Decimal(200_000))


@pytest.fixture
def runs(long):
    return 40_000 if long else 6_000


def test_the_designed_figures():
    found = estimates.of_those_present(
        BOUNDS, Decimal(1), 1000, 1, Fraction(-160 * GRID_STEPS), Fraction(400 * GRID_STEPS)
    )
    assert (found.mean, found.present, *found.interval) == pytest.approx((60_000, 800, 59_205.98, 60_790.38), abs=0.01)
    assert [laplace.quantile_of_two(1, b) for b in (0, 0.5, 1)] == pytest.approx([2.995732, 3.273905, 4.113003])
    assert laplace.quantile(2) == pytest.approx(4.113003)


def test_with_no_sign_of_anyone_the_mean_is_the_midpoint_and_the_interval_the_whole_range():
    for a, b in ((0, -1), (50, 0), (50, -3)):
        found = estimates.of_those_present(BOUNDS, Decimal(1), 9, 1, Fraction(a * GRID_STEPS), Fraction(b * GRID_STEPS))
        assert (found.mean, found.interval) == (100_000, (0, 200_000))


def draws(runs, *groups, **options):
    """Each group is its size, how many have a value, and their mean as a share of the range."""
    request = ReleaseRequest.parse(REQUEST | options)
    sums = [
        GroupSum((), size, [ColumnSum(request.bounds, n, round(n * share * GRID_STEPS))]) for size, n, share in groups
    ]
    return (mechanism.answer(sums, request, draw=True).overall for _ in range(runs))


def at_least_95(hits, runs):
    return stats.binomtest(hits, runs, 0.95, alternative="less").pvalue > ALPHA


@pytest.mark.parametrize(("present", "share", "epsilon"), [(800, 0.3, 1), (500, 0.95, 0.5), (3, 0.5, 20)])
@pytest.mark.slow
def test_the_interval_of_those_present_covers_95_percent(runs, present, share, epsilon):
    answers = draws(runs, (1000, present, share), ignore_missing=True, epsilon=epsilon)
    assert_share(sum(low <= share * 200_000 <= high for low, high in (each.interval for each in answers)), runs, 0.95)


@pytest.mark.parametrize("groups", [[(9, 3, 0.02)], [(9, 3, 0.7)], [(500, 400, 0.9), (90, 3, 0.9), (9, 0, 0.9)]])
@pytest.mark.slow
def test_with_few_people_or_several_groups_it_covers_at_least_that(runs, groups):
    answers = draws(runs // 2, *groups, ignore_missing=True)
    assert at_least_95(
        sum(each.interval[0] <= groups[0][2] * 200_000 <= each.interval[1] for each in answers), runs // 2
    )


def figure(id, estimate, **fields):
    known = {"lower": BOUNDS.lower, "upper": BOUNDS.upper, "epsilon": Decimal(1), "assumptions": (), "excludes": ()}
    known |= {"group_size": estimate.size, "mean_error": estimate.mean_error, "present": estimate.present}
    entry = Release(id=id, roster="staff", centred_sum=estimate.centred_sum, **known, **fields)
    return comparing.Figure(entry, None, estimate.mean)


@pytest.mark.parametrize("ignore_missing", [False, True])
@pytest.mark.slow
def test_differences_and_ratios_are_covered(runs, ignore_missing):
    runs //= 3 if ignore_missing else 1
    pairs = zip(draws(runs, (400, 400, 0.3), ignore_missing=ignore_missing), draws(runs, (60, 60, 0.375)), strict=True)
    found = [comparing.of_figures(figure(1, a, ignore_missing=ignore_missing), figure(2, b)) for a, b in pairs]
    for hits in (
        sum(each.interval_95[0] <= -15_000 <= each.interval_95[1] for each in found),
        sum(each.ratio_interval_95[0] <= 0.8 <= each.ratio_interval_95[1] for each in found),
    ):
        assert at_least_95(hits, runs) if ignore_missing else assert_share(hits, runs, 0.95) is None


@pytest.mark.parametrize(("options", "least"), [({}, 600), ({"ignore_missing": True}, 823)])
def test_too_noisy_depends_on_size_and_epsilon_alone(file_ledger, options, least):
    data = {"team": ["small"] * (least - 1) + ["large"] * least, "salary": [0] * (2 * least - 1)}
    for dry_run in (True, *[False] * 10):
        entry = file_ledger.release(data, **REQUEST | {"epsilon": 0.01}, **options, by_public="team", dry_run=dry_run)
        assert [group["too_noisy"] for group in entry.to_json()["groups"]] == [False, True]


@pytest.mark.parametrize(("size", "epsilon", "printed"), [(10, 0.3, 0), (10, 1, 600), (30, 0.3, 600)])
def test_the_intervals_that_are_printed_cover_95_percent(file_ledger, size, epsilon, printed):
    data = {"team": sorted(list(range(600)) * size), "salary": [3, 3, 3, 3, 4, None, 3, 3, 3, 4] * (60 * size)}
    options = {"bounds": (1, 5), "epsilon": epsilon, "ignore_missing": True, "by_public": "team"}
    rows = file_ledger.table(file_ledger.release(data, **REQUEST | options).id).to_json()["rows"][:-1]
    shown = [row for row in rows if row["mean"] is not None]
    hits = sum(row["interval_95_low"] <= 29 / 9 <= row["interval_95_high"] for row in shown)
    assert len(shown) == printed and (not shown or at_least_95(hits, printed))


def test_a_dry_run_with_blanks_says_that_its_error_is_the_least(file_ledger, cli):
    assert "the least to expect" in cli("release", *CHECKED_SALARIES, *flags(ignore_missing=True, dry_run=True)).out
