"""The error in each of several means, at one epsilon and under replace-one. Each library is run for real."""

import math
from dataclasses import replace

import numpy as np
import opendp.prelude as dp
from diffprivlib import mechanisms, tools
from scipy import optimize, stats

from benchmarks.measure import row, table
from ledger.accounting.recording import draft_of
from ledger.accounting.release import PlannedRelease, Source, noisy_answers, request_of
from ledger.derived import tables
from ledger.model import laplace
from ledger.model.laplace import Draw
from ledger.privacy import mechanism
from ledger.scanning import exact_sums
from ledger.sources.table import SourceNotes

PEOPLE, BOUNDS, EPSILON, DELTA = 900, (1, 5), 2, 1e-6
# The errors of one release share a radius, so it is releases that count, not figures.
RELEASES = 2_000
MIDDLE, RANGE = sum(BOUNDS) / 2, BOUNDS[1] - BOUNDS[0]
# The mean in `surveys`, at three quarters of the range, and how many errors each library's cell rests on.
MEAN, ERRORS = 4, 20_000


def _ours(data, epsilon=EPSILON, **options):
    frame = {f"q{at}": column for at, column in enumerate(data.T.tolist())}
    scenario = {"bounds": BOUNDS, "epsilon": epsilon, "group_size": PEOPLE, "roster": "staff"}
    planned = PlannedRelease(Source(frame), request_of({"column": list(frame), **scenario, **options}))
    return lambda: [column.mean for column in draft_of(planned, *noisy_answers(planned, draw=True)).columns]


def _opendp(data):
    dp.enable_features("contrib")
    domain = dp.vector_domain(dp.atom_domain(T=float, nan=False), size=PEOPLE)
    mean = (domain, dp.symmetric_distance()) >> dp.t.then_clamp(tuple(map(float, BOUNDS))) >> dp.t.then_mean()
    # Replacing one person is a symmetric distance of 2.
    each = dp.binary_search_chain(lambda scale: mean >> dp.m.then_laplace(scale), 2, EPSILON / data.shape[1])
    return lambda: [each(column) for column in np.ascontiguousarray(data.T)]


def _gaussian(columns):
    """The least deviation for (epsilon, delta), by the formula of Balle and Wang (2018)."""

    def delta(ratio):
        below = stats.norm.cdf(np.array([1, -1]) / (2 * ratio) - EPSILON * ratio)
        return below[0] - math.exp(EPSILON) * below[1] - DELTA

    deviation = optimize.brentq(delta, 0.1, 100) * (BOUNDS[1] - BOUNDS[0]) * math.sqrt(columns) / PEOPLE
    return stats.norm.isf(0.025) * deviation, math.sqrt(2 / math.pi) * deviation


def _errors(release, truth, releases):
    errors = abs(np.array([release() for _ in range(releases)]) - truth)
    return np.quantile(errors, 0.95), errors.mean()


def _shown(errors):
    return "{:.4f} ({:.4f})".format(*errors)


def run():
    answers = np.random.default_rng(1).integers(1, 6, (PEOPLE, 100)).astype(float)
    table("columns", "dp-ledger", "OpenDP", "diffprivlib", "Gaussian", "times narrower than the better library")
    for columns in (1, 2, 5, 20, 100):
        data, truth = answers[:, :columns], answers[:, :columns].mean(axis=0)
        ours = _errors(_ours(data), truth, max(10 * RELEASES // columns**2, RELEASES * 5 // columns))
        releases = (_opendp(data), lambda data=data: tools.mean(data, EPSILON, BOUNDS, axis=0))
        theirs = [_errors(release, truth, 10 * RELEASES // columns) for release in releases]
        row(columns, *map(_shown, [ours, *theirs, _gaussian(columns)]), f"{min(theirs)[0] / ours[0]:.2f}")

    data = np.where(np.random.default_rng(2).random((PEOPLE, 20)) < 0.1, np.nan, answers[:, :20])
    truth = np.nanmean(data, axis=0)
    alone = [_ours(data[:, [at]], EPSILON / 20, ignore_missing=True) for at in range(20)]
    together = _errors(_ours(data, ignore_missing=True), truth, RELEASES // 4)
    split = _errors(lambda: [release()[0] for release in alone], truth, RELEASES // 4)
    table("20 columns, a tenth blank", "one release", "20 releases", "times narrower")
    row("`--ignore-missing`", _shown(together), _shown(split), f"{split[0] / together[0]:.2f}")
    surveys()


def _our_tables(frame, releases, **options):
    """The table of each of several releases. The data is scanned once."""
    size = len(frame["q0"])
    request = request_of({"bounds": BOUNDS, "epsilon": EPSILON, "group_size": size, "roster": "staff", **options})
    planned = PlannedRelease(Source(frame), request)
    sums = exact_sums(planned.source, request).groups
    for _ in range(releases):
        draft = draft_of(planned, [mechanism.answer(each, request, draw=True) for each in sums], SourceNotes())
        yield tables.of_entry(replace(draft, id=1))


def _opendp_noise(values, sensitivity, epsilon):
    dp.enable_features("contrib")
    space = dp.vector_domain(dp.atom_domain(T=float, nan=False)), dp.l1_distance(T=float)
    noisy = dp.binary_search_chain(lambda scale: dp.m.make_laplace(*space, scale), float(sensitivity), epsilon)
    return noisy(values)


def _diffprivlib_noise(values, sensitivity, epsilon):
    return list(map(mechanisms.Laplace(epsilon=epsilon, sensitivity=sensitivity).randomise, values))


def _best_split(count_sensitivity, *, questions=1, sums_per_count=1):
    """Return the share of epsilon for the sums that gives the narrowest interval. The counts get the rest.

    The figure pools `questions` sums, each with a count. If several columns share one count, `sums_per_count` says how
    many divide the sums' share among them. Choosing the split takes knowing the true mean, which favours the library.
    """

    def half_width(share):
        scales = RANGE * sums_per_count / share, (MEAN - MIDDLE) * count_sensitivity / (1 - share)
        return laplace.half_width([Draw(1, (scale,)) for scale in scales] * questions)

    return optimize.minimize_scalar(half_width, bounds=(0.05, 0.99)).x


def _library_means(noise, people, questions, of_sum, of_count):
    """Noisy centred sums over noisy counts. `of_sum` and `of_count` are each a sensitivity and an epsilon."""
    sums, counts = (
        np.reshape(noise([float(exact)] * (ERRORS * questions), *terms), (ERRORS, questions)).sum(axis=1)
        for exact, terms in ((people * (MEAN - MIDDLE), of_sum), (people, of_count))
    )
    return np.clip(MIDDLE + sums / counts, *BOUNDS)


def _half_width(means):
    return np.quantile(abs(np.array(means) - MEAN), 0.95)


def _beside_libraries(figure, ours, people, questions, of_sum, of_count, unit=1):
    means = (
        _library_means(noise, people, questions, of_sum, of_count) for noise in (_opendp_noise, _diffprivlib_noise)
    )
    widths = [_half_width(each) / unit for each in ([estimate.mean for estimate in ours], *means)]
    stated = np.median([(estimate.interval[1] - estimate.interval[0]) / 2 for estimate in ours]) / unit
    row(figure, *(f"{each:#.3g}".rstrip(".") for each in (stated, *widths)), f"{min(widths[1:]) / widths[0]:.2f}")


def surveys():
    """Print the table of themes and private labels. A library gets the same design, and its best split of epsilon."""
    table("figure", "dp-ledger states", "dp-ledger", "OpenDP", "diffprivlib", "times narrower than the better library")
    _theme_rows("a theme of 5 among 20 questions", themes_only=False)
    _theme_rows("one of 4 themes of 5 questions, with `--themes-only`", themes_only=True)
    _private_label_row("1 column", columns=1, releases=5 * RELEASES)
    _private_label_row("20 columns", columns=20, releases=RELEASES)


def _theme_rows(figure, *, themes_only):
    """Print two rows for a theme: one where a library splits epsilon between sum and count, and one where it need not.

    With `themes_only`, a library also adds noise to one sum and one count for each theme, both divided by 5.
    """
    frame = {f"q{at}": [3, 4, 5] * 55 + [None] * 15 for at in range(20)}
    codebook = [{"column": f"q{at}", "theme": f"theme {at // 5}", "missing": "ignore"} for at in range(20)]
    releases = _our_tables(frame, RELEASES, codebook=codebook, themes_only=themes_only)
    ours = [line.means[0].estimate for lines in releases for line in lines if line.topic.is_theme]
    sums_per_theme = 1 if themes_only else 5
    epsilon, share = EPSILON / (4 * sums_per_theme), _best_split(1, questions=sums_per_theme)
    _beside_libraries(figure, ours, 165, sums_per_theme, (RANGE, epsilon * share), (1, epsilon * (1 - share)))
    # No one change moves both the sum and the count in full: |sum| / RANGE + |count| / 2 moves by at most 1.
    by_hand = "the same, with one bound on sum and count, proved by hand"
    _beside_libraries(by_hand, ours, 165, sums_per_theme, (RANGE, epsilon), (2, epsilon))


def _private_label_row(figure, *, columns, releases):
    """Print the row for columns by a private label. A library also draws one count for all of a label's columns."""
    people = 3_000
    frame = {f"q{at}": [3, 4, 5] * (2 * people // 3) for at in range(columns)}
    options = {"column": list(frame), "by_private": {"label": ["a", "b"]}}
    our_tables = _our_tables(frame | {"label": ["a"] * people + ["b"] * people}, releases, **options)
    ours = [mean.estimate for lines in our_tables for line in lines for mean in line.group_means]
    # A change of label moves two labels' counts by 1, and their centred sums by half the range each.
    share = _best_split(2, sums_per_count=columns)
    of_sum, of_count = (RANGE, EPSILON * share / columns), (2, EPSILON * (1 - share))
    figure += " by a private label, in ranges over epsilon x size"
    _beside_libraries(figure, ours, people, 1, of_sum, of_count, unit=RANGE / (EPSILON * people))
