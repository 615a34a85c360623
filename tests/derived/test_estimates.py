"""Intervals cover what they say. Each `assert_share` holds the coverage to 95%, with a false-alarm rate of 1e-9.

At 1,500 runs that is a tolerance of 3.5 points; at full length, of 1.5.
"""

import math
from collections import defaultdict
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest
from scipy import stats

from ledger.accounting import recording
from ledger.accounting.release import PlannedRelease, Source, request_of
from ledger.derived import differences, estimates, tables
from ledger.derived.estimates import Coordinate
from ledger.derived.selections import Selection
from ledger.model import laplace
from ledger.model.answers import Figure
from ledger.model.laplace import Draw
from ledger.model.scenario import Bounds
from ledger.privacy import mechanism
from ledger.privacy.grid import GRID_STEPS
from ledger.privacy.mechanism import ColumnSum, GroupSum
from ledger.sources.table import SourceNotes
from tests.support.estimates import average_of
from tests.support.requests import CHECKED_SALARIES, REQUEST, flags
from tests.support.statistical_checks import ALPHA, assert_share

BANDS = {"x": (0, 20), "y": (10, 100)}


@pytest.fixture
def runs(long):
    return 16_000 if long else 3_000


@pytest.mark.parametrize(
    ("draws", "half_width"),
    [
        ([(1, 1)], 2.995732),
        ([(3, 1)], 5.186330),
        ([(20, 1)], 22.018275),
        ([(2, 0.75, 0.25)], 3.273905),
        ([(40, 0.75, 0.25)], 34.191225),
        ([(20, 1)] * 2, 33.5242),
        ([(20, 1)] * 7, 64.0567),
        ([(1, 1)] * 14, 10.4518),
        ([(3, 1), (3, 2), (3, 3)], 19.1697),
        ([(1, 10), (20, 1)], 36.9836),
        ([(2, 1, 0.5)], 4.669944),
        ([(40, 1, 0.5)], 49.905482),
    ],
)
def test_the_designed_half_widths(draws, half_width):
    assert laplace.half_width(Draw(d, tuple(weights)) for d, *weights in draws) == pytest.approx(
        half_width, abs=1e-3 if draws[1:] else 1e-6
    )


def simulated(draws, runs=10**5):
    random = np.random.default_rng(1)
    return sum(random.gamma(d + 1, size=runs) * (random.uniform(-1, 1, (runs, len(each))) @ each) for d, each in draws)


@pytest.mark.parametrize(
    ("draws", "half_width"),
    [
        ([Draw(3, (1,) * 3)], 9.51),
        ([Draw(20, (1,) * 5)], 55.54),
        ([Draw(20, (1,) * 5)] * 7, 144.3),
        ([Draw(40, (0.75, 0.25) * 5)], 83.91),
    ],
)
def test_the_designed_half_widths_for_three_or_more_weights(draws, half_width):
    assert laplace.half_width(draws) == pytest.approx(half_width, rel=6e-4)


@pytest.mark.parametrize("dimensions", [3, 4, 10, 40, 200])
@pytest.mark.parametrize("weights", [(1, 1, 1), (1, -0.8, 0.6), (1, 0.1, 0.1), (1, 1, 0.01), (1,) * 40])
def test_the_law_for_three_or_more_weights_covers_at_least_95_percent(dimensions, weights):
    draws = [Draw(dimensions, weights[:dimensions])]
    covered = np.mean(abs(simulated(draws)) < laplace.half_width(draws))
    assert 0.947 < covered < (0.96 if min(map(abs, weights)) > 0.5 else 1)


@pytest.mark.parametrize(
    "draws",
    [[(400, 1, 1)], [(400, 1, 2e-4)], [(2, 1, 0.3), (400, 1e-7, 1e-8)], [(6, 1, -0.4), (1, -3)], [(2, 1, 1e-3)] * 200],
)
def test_the_rule_agrees_with_simulation_at_the_extremes(draws):
    draws = [Draw(d, tuple(weights)) for d, *weights in draws]
    noise = simulated(draws)
    assert np.mean(abs(noise) < laplace.half_width(draws)) == pytest.approx(0.95, abs=0.003)
    assert np.mean(abs(noise)) == pytest.approx(laplace.expected_size(draws), rel=0.01)


def of_those_present(size, present, centred_sum):
    figure = Figure(lower=Decimal(0), upper=Decimal(200_000), group_size=size, present=present, centred_sum=centred_sum)
    return estimates.of_figure(figure, Coordinate(1, 0, 2, 0), Decimal(1), ignores_blanks=True)


def test_the_designed_mean_of_those_present():
    found = of_those_present(1000, 800, -160)
    assert (found.mean, *found.interval) == pytest.approx((60_000, 59_205.98, 60_790.38), abs=0.01)


def test_with_no_sign_of_anyone_the_mean_is_the_midpoint_and_the_interval_the_whole_range():
    for centred_sum, present in ((0, -1), (50, 0), (50, -3)):
        found = of_those_present(9, present, centred_sum)
        assert (found.mean, found.interval) == (100_000, (0, 200_000))


class Design:
    """Groups by grade and sex, each with its size, how many have a value, and their mean as a share of its range."""

    def __init__(self, groups, columns=1, *, banded=False, blanks=False, epsilon=1):
        bands = BANDS if banded else dict.fromkeys(BANDS, (0, 100))
        codebook = [
            {"column": f"q{n}", "lower": lower, "upper": upper, "group": f"grade={grade}" if banded else None}
            for n in range(columns)
            for grade, (lower, upper) in list(bands.items())[: 2 if banded else 1]
        ]
        options = {"column": None, "codebook": codebook, "by_public": ["grade", "sex"], "epsilon": epsilon}
        self.planned = PlannedRelease(Source([]), request_of(REQUEST | options | {"ignore_missing": blanks}))
        self.sums, self._values = [], {}
        for labels, (size, present, share) in groups.items():
            bounds, present = Bounds(*map(Decimal, bands[labels[0]])), present if blanks else size
            column = ColumnSum(bounds, present, round(present * share * GRID_STEPS))
            self.sums.append(GroupSum(tuple(labels), size, [column] * columns))
            self._values[labels] = present, float(bounds.lower) + share * float(bounds.range)

    def truth(self, label=""):
        counts, means = zip(*(each for labels, each in self._values.items() if label in labels), strict=True)
        return np.average(means, weights=counts)

    def means(self, id):
        """Of a fresh release's last column: its first group, F, M and everyone."""
        answers = [mechanism.answer(group, self.planned.request, draw=True) for group in self.sums]
        entry = replace(recording.draft_of(self.planned, answers, SourceNotes()), id=id)
        line = tables.lines_of(Selection(entry), ["sex"], with_groups=True)[-1]
        return entry.columns[-1].groups[0], *(mean.estimate for mean in line.means)


LARGE = {"xF": (900, 700, 0.3), "xM": (500, 450, 0.9), "yF": (300, 280, 0.5), "yM": (2000, 1500, 0.4)}
SMALL_AT_A_BOUND = {"xF": (30, 12, 1.0), "xM": (400, 300, 0.0)}


def coverage(design, runs):
    """For each kind of figure: how many intervals held the truth, their widths, and the sizes of their errors."""
    women, men, everyone = design.truth("F"), design.truth("M"), design.truth()
    found = defaultdict(list)
    for _ in range(runs):
        (group, f, m, all_), (_, f2, _, all_2) = design.means(1), design.means(2)
        gap, within, change = (differences.difference(*pair) for pair in ((f, m), (f, all_), (all_, all_2)))
        average = average_of([f, f2])
        for kind, truth, value, interval in (
            ("group", design.truth("xF"), group.mean, group.interval_95),
            ("margin", women, f.mean, f.interval),
            ("overall", everyone, all_.mean, all_.interval),
            ("gap", women - men, f.mean - m.mean, gap and gap.interval),
            ("against its own total", women - everyone, f.mean - all_.mean, within and within.interval),
            ("change", 0, change.mean, change.interval),
            ("ratio", men and women / men, m.mean and f.mean / m.mean, men and differences.ratio_interval(f, m)),
            ("average", women, average.mean, average.interval),
        ):
            low, high = interval or (-math.inf, math.inf)
            found[kind].append((low <= truth <= high, (high - low) / 2, abs(value - truth)))
    return {kind: np.array(each).T for kind, each in found.items()}


def at_least_95(hits, runs):
    return stats.binomtest(hits, runs, 0.95, alternative="less").pvalue > ALPHA


@pytest.mark.slow
@pytest.mark.parametrize(("columns", "banded"), [(1, False), (1, True), (3, True), (20, False)])
def test_every_interval_covers_95_percent(runs, columns, banded):
    for kind, (hits, _, _) in coverage(Design(LARGE, columns, banded=banded), runs // 2).items():
        print(f"{columns} columns, {kind}: {hits.mean():.2%}")
        assert_share(int(hits.sum()), len(hits), 0.95)


@pytest.mark.slow
@pytest.mark.parametrize(("columns", "banded"), [(1, False), (3, True), (20, False)])
def test_with_blanks_it_covers_at_least_that_and_is_not_much_wider(runs, columns, banded):
    for kind, (hits, widths, errors) in coverage(Design(LARGE, columns, banded=banded, blanks=True), runs // 3).items():
        excess = np.median(widths) / np.quantile(errors, 0.95)
        print(f"{columns} columns with blanks, {kind}: {hits.mean():.2%}, {excess:.2f} times the least width")
        assert at_least_95(int(hits.sum()), len(hits)), kind
        # The quantile of a thousand errors is known to a tenth or so.
        assert excess < 1.3 * (1 + 6 / math.sqrt(len(hits))), kind
        if kind in ("group", "margin", "overall"):
            assert_share(int(hits.sum()), len(hits), 0.95)


@pytest.mark.slow
@pytest.mark.parametrize("columns", [1, 3])
def test_a_small_group_at_a_bound_is_covered_too(runs, columns):
    for kind, (hits, _, _) in coverage(Design(SMALL_AT_A_BOUND, columns, blanks=True), runs // 2).items():
        print(f"{columns} columns, a small group, {kind}: {hits.mean():.2%}")
        assert at_least_95(int(hits.sum()), len(hits)), kind


@pytest.mark.parametrize(("options", "least"), [({}, 1199), ({"ignore_missing": True}, 1646)])
def test_too_noisy_depends_on_size_and_epsilon_alone(file_ledger, options, least):
    data = {"team": ["small"] * (least - 1) + ["large"] * least, "salary": [0] * (2 * least - 1)}
    for dry_run in (True, *[False] * 10):
        entry = file_ledger.release(data, **REQUEST | {"epsilon": 0.01}, **options, by_public="team", dry_run=dry_run)
        assert [group["too_noisy"] for group in entry.to_json()["groups"]] == [False, True]


@pytest.mark.parametrize(("size", "epsilon", "printed"), [(10, 0.3, 0), (10, 5, 600), (30, 2, 600)])
def test_the_intervals_that_are_printed_cover_95_percent(file_ledger, size, epsilon, printed):
    data = {"team": sorted(list(range(600)) * size), "salary": [3, 3, 3, 3, 4, None, 3, 3, 3, 4] * (60 * size)}
    options = {"bounds": (1, 5), "epsilon": epsilon, "ignore_missing": True, "by_public": "team"}
    rows = file_ledger.table(file_ledger.release(data, **REQUEST | options).id).to_json()["rows"][:-1]
    shown = [row for row in rows if row["mean"] is not None]
    hits = sum(row["interval_95_low"] <= 29 / 9 <= row["interval_95_high"] for row in shown)
    assert len(shown) == printed and (not shown or at_least_95(hits, printed))


def test_a_dry_run_with_blanks_says_that_blanks_widen_its_interval(file_ledger, cli):
    assert "They grow with" in cli("release", *CHECKED_SALARIES, *flags(ignore_missing=True, dry_run=True)).out
