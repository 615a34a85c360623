"""Each `assert_fits` and `assert_share` has a false-alarm rate of 1e-9; this file makes 22 of them."""

import itertools
import math
from collections import Counter
from fractions import Fraction

import numpy as np
import opendp.prelude as dp
import pytest
from scipy import stats

from ledger import Laplacian
from ledger.privacy.sampler import laplace_midpoints
from tests.support.statistical_checks import assert_fits, assert_share


@pytest.fixture
def runs(long):
    return 400_000 if long else 30_000


@pytest.mark.parametrize("scale", [Fraction(1), Fraction(7, 3), Fraction(2, 5)])
def test_on_a_small_grid_the_draws_have_the_exact_distribution(scale, runs):
    reach = math.ceil(4 * scale)
    draws = [laplace_midpoints(1, scale)[0] for _ in range(runs)]
    assert all(draw.denominator == 2 for draw in draws)
    seen = Counter(max(-reach, min(reach - 1, math.floor(draw))) for draw in draws)
    edges = [-math.inf, *range(1 - reach, reach), math.inf]
    expected = runs * np.diff(stats.laplace.cdf(edges, scale=float(scale)))
    assert_fits(stats.chisquare([seen[step] for step in range(-reach, reach)], expected).pvalue)


@pytest.mark.parametrize("dimensions", [2, 3, pytest.param(6, marks=pytest.mark.slow)])
def test_in_the_maximum_norm_the_draws_have_the_exact_distribution(dimensions, runs):
    """Under the law, a point's chance depends on its shell alone: so test the shells, and the points within one."""
    scale, runs = Fraction(3, 2 * dimensions), 4 * runs // dimensions**2 // 2
    draws = [tuple(laplace_midpoints(dimensions, scale)) for _ in range(runs)]
    shells = np.arange(200.0)
    weights = ((2 * shells + 2) ** dimensions - (2 * shells) ** dimensions) * np.exp(-shells / float(scale))
    chances, seen = weights / weights.sum(), Counter(min(math.floor(max(map(abs, draw))), 3) for draw in draws)
    assert_fits(
        stats.chisquare([seen[shell] for shell in range(4)], runs * np.append(chances[:3], chances[3:].sum())).pvalue
    )
    second = [draw for draw in draws if max(map(abs, draw)) == Fraction(3, 2)]
    points = [each for each in itertools.product([-1.5, -0.5, 0.5, 1.5], repeat=dimensions) if max(map(abs, each)) > 1]
    for pair in (slice(2), slice(-2, None)):
        found, expected = Counter(draw[pair] for draw in second), Counter(point[pair] for point in points)
        shares = np.array(list(expected.values())) / len(points)
        assert_fits(stats.chisquare([found[each] for each in expected], len(second) * shares).pvalue)


@pytest.mark.parametrize(("b", "beyond_1", "beyond_2"), [(1, 0.368, 0.135), (2, 0.607, 0.368)])
def test_a_laplacian_has_the_designed_tails_and_scipy_s_shape(b, beyond_1, beyond_2, runs):
    sampler = Laplacian(b)
    draws = np.array([sampler.sample() for _ in range(runs)])
    for distance, rounded in ((1, beyond_1), (2, beyond_2)):
        assert round(math.exp(-distance / b), 3) == rounded
        assert_share(int((abs(draws) > distance).sum()), runs, math.exp(-distance / b))
    assert_fits(stats.chisquare(np.histogram(stats.laplace.cdf(draws, scale=b), 40, (0, 1))[0]).pvalue)
    assert_fits(stats.kstest(draws, stats.laplace(scale=b).cdf).pvalue)


def test_the_draws_cannot_be_told_from_opendp_s(runs):
    dp.enable_features("contrib")
    space = dp.vector_domain(dp.atom_domain(T=float, nan=False)), dp.l1_distance(T=float)
    theirs = dp.m.make_laplace(*space, scale=3.0)([0.0] * (runs // 3))
    assert_fits(stats.ks_2samp([Laplacian(3).sample() for _ in range(runs)], theirs, method="asymp").pvalue)


def test_the_low_bits_of_a_draw_are_uniform(runs):
    seen = Counter(math.floor(laplace_midpoints(1, 2**40 / Fraction("0.3"))[0]) % 16 for _ in range(runs))
    assert_fits(stats.chisquare([seen[bits] for bits in range(16)]).pvalue)
