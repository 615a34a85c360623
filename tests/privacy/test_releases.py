"""A black-box audit of releases, and proof that it catches broken ones.

Each bound, `assert_fits` and `assert_share` has a false-alarm rate of 1e-9; this file makes under 60. The quick
sample sizes put every planted fault, and the floor under each honest bound, over 6 standard deviations from a miss.
"""

import math
import random
from dataclasses import replace
from fractions import Fraction

import pytest
from scipy import stats

from ledger.accounting import recording
from ledger.accounting.release import PlannedRelease, noisy_answers, request_of
from ledger.privacy import mechanism
from ledger.privacy.grid import GRID_STEPS, Grid
from ledger.privacy.sampler import laplace_midpoints
from ledger.scanning import exact_sums, groups
from ledger.sources import Source
from ledger.sources.table import SourceNotes
from tests.support import statistical_checks as checks
from tests.support.requests import REQUEST
from tests.support.statistical_checks import assert_fits, assert_share, epsilon_lower_bound, off_grid

SEVERAL = ["EVERY_COLUMN", "EVERY_BLANK", "NARROW_BAND", "WIDE_BAND"]


@pytest.fixture
def release(file_ledger):
    """The whole path, ledger included."""
    return lambda data, **options: file_ledger.release(data, **REQUEST | options)


def unrecorded(data, **options):
    """The same path without the ledger, which is several times quicker."""
    planned = PlannedRelease(Source(data), request_of(REQUEST | options))
    return recording.draft_of(planned, *noisy_answers(planned, draw=True))


@pytest.fixture
def redrawn():
    """Quicker still: each data set is scanned once, and only its noise is drawn anew."""
    scanned = {}

    def release(data, **options):
        if (key := repr((data, options))) not in scanned:
            planned = PlannedRelease(Source(data), request_of(REQUEST | options))
            scanned[key] = planned, exact_sums(planned.source, planned.request).groups
        planned, sums = scanned[key]
        return recording.draft_of(
            planned, [mechanism.answer(each, planned.request, draw=True) for each in sums], SourceNotes()
        )

    return release


@pytest.mark.parametrize("name", ["PLAIN", "FILLED", "GROUPED"])
@pytest.mark.slow
def test_the_outputs_prove_no_more_than_the_recorded_epsilon(release, file_ledger, long, name):
    runs = 80_000 if long else 1_500
    proven, recorded = epsilon_lower_bound(release, getattr(checks, name), runs), float(file_ledger.entry(1).epsilon)
    print(
        f"\n{name}: epsilon >= {proven:.3f} with confidence 1 - {checks.ALPHA}; recorded {recorded}; {runs} runs a side"
    )
    assert (0.9 if long else 0.05) * recorded < proven <= recorded


@pytest.mark.parametrize(
    "name", ["TWELVE_ROWS", "POOLED", "PRESENT_AT_TOP", "PRESENT_AT_BOTTOM", "PRESENT_AT_BOTH", *SEVERAL]
)
@pytest.mark.slow
def test_the_estimates_for_real_tables_prove_no_more_either(long, name):
    runs = 80_000 if long else 4_000
    proven = epsilon_lower_bound(unrecorded, getattr(checks, name), runs)
    print(f"\n{name}: epsilon >= {proven:.3f} with confidence 1 - {checks.ALPHA}; recorded 1; {runs} runs a side")
    assert (0.8 if long else 0.05) < proven <= 1


@pytest.mark.slow
def test_comparing_groups_proves_no_more_either():
    assert epsilon_lower_bound(unrecorded, checks.GROUPS_COMPARED, 2_000) <= 1


@pytest.mark.slow
@pytest.mark.parametrize("change", checks.PRIVATE_LABELS)
def test_means_by_a_private_label_prove_no_more_than_the_proof_allows(redrawn, long, change):
    neighbours, runs = checks.PRIVATE_LABELS[change], 80_000 if long else 3_000
    proven, allowed = epsilon_lower_bound(redrawn, neighbours, runs), neighbours.threshold
    print(f"\n{change}: epsilon >= {proven:.3f}; the proof allows {allowed:.1f}; {runs} runs a side")
    assert (0.8 if long else 0.02) * allowed < proven <= allowed


@pytest.mark.slow
@pytest.mark.parametrize("change", checks.FEWER_SUMS)
def test_drawn_themes_and_a_shared_count_prove_no_more_than_the_recorded_epsilon(redrawn, long, change):
    runs = 80_000 if long else 3_000
    proven = epsilon_lower_bound(redrawn, checks.FEWER_SUMS[change], runs)
    print(f"\n{change}: epsilon >= {proven:.3f}; recorded 1; {runs} runs a side")
    assert (0.8 if long else 0.02) < proven <= 1


@pytest.mark.slow
def test_the_private_label_of_someone_with_no_value_does_not_show(redrawn):
    assert epsilon_lower_bound(redrawn, checks.LABEL_OF_A_BLANK, 1_500) <= 0


def test_neighbours_outputs_lie_on_one_grid(release):
    assert off_grid(release, 200) == 0


@pytest.mark.slow
def test_the_salary_example_has_its_stated_error_and_coverage(release, long):
    runs, salaries = 20_000 if long else 1_500, [50_000, 100_000] * 500
    answers = [release(salaries) for _ in range(runs)]
    assert answers[0].mean_error == 200
    # Each error's size is exponential with mean 200, so their sum is Gamma.
    total, law = sum(abs(each.mean - 75_000) for each in answers), stats.gamma(runs, scale=200)
    print(f"\nmean error {total / runs:.1f} USD over {runs} releases")
    assert_fits(2 * min(law.cdf(total), law.sf(total)))
    assert_share(sum(each.interval_95[0] < 75_000 < each.interval_95[1] for each in answers), runs, 0.95)


@pytest.mark.slow
def test_each_group_s_interval_and_the_derived_one_cover_95_percent(release, long):
    runs, data = 40_000 if long else 4_000, {"team": list("abccddd"), "salary": [0, 0, 7, 7, 0, 0, 0]}
    answers = [release(data, by_public="team", bounds=(0, 7)) for _ in range(runs)]
    overall = sum(each.interval_95[0] < 2 < each.interval_95[1] for each in answers)
    print(f"\nthe derived interval covered {overall / runs:.2%} of {runs} releases")
    assert_share(overall, runs, 0.95)
    assert_share(sum(low < 7 < high for low, high in (each.groups[2].interval_95 for each in answers)), runs, 0.95)


def scaled_noise(factor):
    return lambda totals, epsilon: [total + laplace_midpoints(1, factor * GRID_STEPS / epsilon)[0] for total in totals]


@pytest.mark.slow
def test_a_scale_30_percent_too_small_is_caught(monkeypatch):
    monkeypatch.setattr(mechanism, "noisy_sums", scaled_noise(Fraction(7, 10)))
    assert epsilon_lower_bound(unrecorded, checks.PLAIN, 16_000) > 1


@pytest.mark.slow
def test_the_upper_bound_taken_for_the_sensitivity_is_caught(monkeypatch):
    lower, upper = checks.PLAIN.options["bounds"]
    monkeypatch.setattr(mechanism, "noisy_sums", scaled_noise(Fraction(upper, upper - lower)))
    assert epsilon_lower_bound(unrecorded, checks.PLAIN, 5_000) > 1


def test_a_lack_of_clamping_is_caught(monkeypatch):
    monkeypatch.setattr(Grid, "step", lambda grid, value: round((value - grid.lower) * grid.steps_per_unit))
    assert epsilon_lower_bound(unrecorded, checks.PLAIN, 300) > 1


def test_textbook_float_noise_is_caught(monkeypatch):
    def textbook(totals, epsilon):
        uniform = random.random() - 0.5
        noise = -math.copysign(math.log(1 - 2 * abs(uniform)), uniform) / float(epsilon)
        return [Fraction(totals[0] / GRID_STEPS + noise) * GRID_STEPS]

    monkeypatch.setattr(mechanism, "noisy_sums", textbook)
    assert off_grid(unrecorded, 200) > 0


def test_one_draw_shared_by_all_groups_is_caught(monkeypatch):
    def sharing(data, **options):
        [draw] = laplace_midpoints(1, Fraction(GRID_STEPS))
        monkeypatch.setattr(mechanism, "noisy_sums", lambda totals, epsilon: [totals[0] + draw])
        return unrecorded(data, **options)

    assert epsilon_lower_bound(sharing, checks.GROUPS_COMPARED, 300) > 1


def test_clamping_each_row_and_not_the_person_is_caught(monkeypatch):
    monkeypatch.setattr(Grid, "step", lambda grid, value: round((value - grid.lower) * grid.steps_per_unit))
    assert epsilon_lower_bound(unrecorded, checks.TWELVE_ROWS, 400) > 1


def test_dividing_by_the_true_count_is_caught(monkeypatch):
    def noise_that_cancels(totals, epsilon):
        [noise] = laplace_midpoints(1, GRID_STEPS / epsilon)
        return [totals[0] + noise, totals[1] - noise]

    monkeypatch.setattr(mechanism, "noisy_sums", noise_that_cancels)
    assert epsilon_lower_bound(unrecorded, checks.PRESENT_AT_TOP, 600) > 1


@pytest.mark.slow
@pytest.mark.parametrize(("neighbours", "runs"), [(checks.THREE_COLUMNS, 5_000), (checks.BLANKS_IN_TWO, 7_000)])
def test_a_draw_of_its_own_for_each_sum_is_caught(monkeypatch, neighbours, runs):
    monkeypatch.setattr(mechanism, "noisy_sums", scaled_noise(1))
    assert epsilon_lower_bound(unrecorded, neighbours, runs) > 1


def radius_of(draws, scale):
    """A sum of exponential draws. The true mechanism adds up one more draw than it has dimensions."""
    return int(random.gammavariate(draws, float(scale)))


def noise_within(radius, dimensions):
    return [random.randint(-radius - 1, radius) + Fraction(1, 2) for _ in range(dimensions)]


@pytest.mark.slow
def test_a_radius_with_one_draw_too_few_is_caught(monkeypatch):
    """The density then has a peak at 0, so an answer close to one neighbour's truth tells on it."""
    monkeypatch.setattr(
        mechanism, "laplace_midpoints", lambda dimensions, scale: noise_within(radius_of(dimensions, scale), dimensions)
    )
    close = replace(
        checks.TWO_COLUMNS, threshold=-4, statistic=lambda it: -max(abs(each.mean - 5) for each in it.columns)
    )
    assert epsilon_lower_bound(unrecorded, close, 14_000) > 1


@pytest.mark.slow
@pytest.mark.parametrize("is_shared", [False, True])
def test_one_radius_for_all_groups_is_caught_across_groups(monkeypatch, is_shared):
    """Where the other groups' noise is small, so is this one's."""

    def release(data, **options):
        with monkeypatch.context() as patch:
            if is_shared:
                radius = radius_of(2, GRID_STEPS)
                patch.setattr(mechanism, "laplace_midpoints", lambda dimensions, _: noise_within(radius, dimensions))
            return unrecorded(data, **options)

    def statistic(answer):
        own, *others = (group.mean for group in answer.groups)
        return -max(abs(own - 10), *map(abs, others))

    low, high = ({"team": list("abcd"), "salary": [value, 0, 0, 0]} for value in (-10, 10))
    neighbours = checks.Neighbours(low, high, checks.GROUPED.options, -12, statistic)
    assert (epsilon_lower_bound(release, neighbours, 5_000) > 1) == is_shared


def test_a_band_s_noise_with_the_column_s_outer_clamp_is_caught(monkeypatch):
    def step(grid, value):
        return round((min(max(value, -10), 10) - grid.lower) * grid.steps_per_unit)

    monkeypatch.setattr(Grid, "step", step)
    assert epsilon_lower_bound(unrecorded, checks.NARROW_BAND, 500) > 1


def not_centred(column):
    return [column.steps, column.present * GRID_STEPS // 2]


def count_at_full_weight(column):
    return [column.steps - column.present * GRID_STEPS // 2, column.present * GRID_STEPS]


@pytest.mark.slow
@pytest.mark.parametrize("totals", [not_centred, count_at_full_weight])
def test_sums_that_a_change_of_label_moves_too_far_are_caught(redrawn, monkeypatch, totals):
    monkeypatch.setattr(mechanism, "centred_totals", totals)
    assert epsilon_lower_bound(redrawn, checks.PRIVATE_LABELS["label"], 8_000) > 1


@pytest.mark.slow
@pytest.mark.parametrize("change", ["a theme", "a theme and the label"])
def test_a_theme_s_sums_that_are_not_divided_by_its_number_of_questions_are_caught(redrawn, monkeypatch, change):
    monkeypatch.setattr(mechanism, "pooled_totals", lambda by_measure: list(map(sum, zip(*by_measure, strict=True))))
    assert epsilon_lower_bound(redrawn, checks.FEWER_SUMS[change], 3_000) > 1


@pytest.mark.slow
def test_a_shared_count_at_full_weight_is_caught(redrawn, monkeypatch):
    neighbours = checks.SHARED_COUNT_IN_FULL
    assert redrawn(neighbours.low, **neighbours.options).noise_dimensions == 3
    monkeypatch.setattr(mechanism, "centred_totals", count_at_full_weight)
    assert epsilon_lower_bound(redrawn, neighbours, 17_000) > 1


def test_draws_only_for_labels_that_occur_are_caught(monkeypatch):
    every = groups._group_sums
    monkeypatch.setattr(
        groups, "_group_sums", lambda *given: [each for each in every(*given) if each.columns[0].present]
    )
    assert epsilon_lower_bound(unrecorded, checks.PRIVATE_LABELS["label"], 600) > 1
