"""Every derived interval, as it is shown, covers at least 94% at the corners.

A missing interval misleads nobody, so it counts as covering. Each test therefore also says how often the interval must
be shown. Those limits are held against seeded draws, or against figures that are far too precise to be missing.

Each check wrongly accuses an interval that covers 94% with probability at most 1e-6. There are under 700, so a run
raises a false alarm less than once in 1,400; and far less often, since the intervals cover 95% or more. The noise is
drawn here by its law, R x U, which tests/privacy/test_sampler.py holds the sampler to.
"""

from collections import Counter
from dataclasses import replace
from decimal import Decimal
from itertools import product

import numpy as np
import pytest
from scipy import stats

from ledger.accounting.recording import draft_of
from ledger.accounting.release import PlannedRelease, Source, request_of
from ledger.derived import averages, estimates, tables
from ledger.derived.comparisons import Contrast, compare
from ledger.derived.estimates import Coordinate
from ledger.derived.selections import Selection
from ledger.derived.tables import Mean
from ledger.model import laplace
from ledger.model.answers import Figure
from ledger.model.laplace import Draw
from ledger.privacy import mechanism
from ledger.scanning import exact_sums
from ledger.sources.table import SourceNotes
from tests.support.estimates import average_of
from tests.support.requests import REQUEST
from tests.support.statistical_checks import assert_share

FALSE_ALARM = 1e-6
# The least and the greatest share of the runs in which a figure has an interval.
NEARLY_ALWAYS, USUALLY, OFTEN, SOMETIMES, RARELY = (0.98, 1), (0.85, 1), (0.55, 1), (0.1, 1), (0, 0.15)


def assert_covers(hits, runs, what):
    print(f"{what}: {hits / runs:.2%} of {runs}")
    assert stats.binomtest(hits, runs, 0.94, alternative="less").pvalue > FALSE_ALARM, (what, hits / runs)


def covers(shown, truth):
    return shown.low is None or shown.low <= Decimal(repr(round(truth, 9))) <= shown.high


def assert_all_cover(checks, runs, what, shown_in):
    """Assert that each kind of figure covers the truth, and that it has an interval as often as it should.

    `checks` makes new draws, and gives each kind of figure as it is shown, with the truth. `shown_in` gives the least
    and the greatest share of the runs in which a kind has an interval. A kind that it leaves out nearly always has one.
    """
    hits, intervals = Counter(), Counter()
    for _ in range(runs):
        for kind, (shown, truth) in checks().items():
            hits[kind] += covers(shown, truth)
            intervals[kind] += shown.low is not None
    for kind, count in hits.items():
        assert_covers(count, runs, f"{what}, {kind}")
        print(f"  shown in {intervals[kind]}")
        least, most = shown_in.get(kind, NEARLY_ALWAYS)
        assert least <= intervals[kind] / runs <= most, f"{what}, {kind}: shown in {intervals[kind]} of {runs}"


def released(random, entry, size, answering, share):
    """One group's estimate, on a scale from 0 to 1 at epsilon 1. With `answering` None, blanks are not ignored."""
    dimensions = 1 if answering is None else 2
    noise = (random.gamma(dimensions + 1) * random.uniform(-1, 1, dimensions)).tolist()
    if answering is None:
        drawn = {"mean": share + noise[0] / size}
    else:
        s, t = answering * share + noise[0], answering * (1 - share) + noise[1]
        drawn = {"present": s + t, "centred_sum": (s - t) / 2}
    figure = Figure(lower=Decimal(0), upper=Decimal(1), group_size=size, **drawn)
    first = Coordinate(entry, 0, dimensions, 0)
    return estimates.of_figure(figure, first, Decimal(1), ignores_blanks=answering is not None)


PEOPLE = {"tiny": (10, None), "tiny, few": (10, 2), "tiny, many": (10, 9)}
PEOPLE |= {"large": (500, None), "large, few": (500, 10), "large, many": (500, 450)}


def how_often_shown(people, share, parts):
    """Return how often each kind of comparison has an interval.

    A comparison has none if a side's noisy count may be 0. A ratio also has none if its denominator may be 0, which is
    nearly always so for the smallest groups. The ratio to a precise mean tests their ratios instead.
    """
    counted = {"tiny, few": OFTEN, "tiny, many": USUALLY, "large, few": USUALLY}.get(people, NEARLY_ALWAYS)
    differences = ["no change", "change", "against its own total", "margin against another", "average against another"]
    shown_in = dict.fromkeys([*differences, "ratio to a precise mean"], counted)
    shown_in["ratio"] = {"tiny, few": RARELY, "large": NEARLY_ALWAYS, "large, many": NEARLY_ALWAYS}.get(
        people, SOMETIMES
    )
    margin_may_be_0 = share == 0 or (people, parts) == ("tiny, few", 2)
    shown_in["ratio to a margin"] = RARELY if margin_may_be_0 else OFTEN if people == "tiny, few" else USUALLY
    return shown_in


@pytest.mark.slow
@pytest.mark.parametrize(("people", "share"), list(product(PEOPLE, [0, 0.5, 1])))
@pytest.mark.parametrize("parts", [2, 52])
def test_every_derived_interval_covers_at_the_corners(long, people, share, parts):
    random = np.random.default_rng([parts, int(2 * share), len(people)])

    def checks():
        own = [released(random, entry, *PEOPLE[people], share) for entry in range(parts)]
        alike, unlike = (Mean(None, released(random, -1, *PEOPLE[people], each)) for each in (share, 0.25))
        one, margin, average = (Mean(None, each) for each in (own[0], estimates.pooled(own), average_of(own)))
        precise = Mean(None, released(random, -2, *PEOPLE["large"], 0.25))
        return {
            "mean": (one.shown, share),
            "margin": (margin.shown, share),
            "average": (average.shown, share),
            "no change": (Contrast(one, alike).difference, 0),
            "change": (Contrast(one, unlike).difference, share - 0.25),
            "against its own total": (Contrast(one, margin).difference, 0),
            "margin against another": (Contrast(margin, unlike).difference, share - 0.25),
            "average against another": (Contrast(average, alike).difference, 0),
            "ratio": (Contrast(one, unlike).ratio, share / 0.25),
            "ratio to a precise mean": (Contrast(one, precise).ratio, share / 0.25),
            "ratio to a margin": (Contrast(unlike, margin).ratio, 0.25 / share if share else 1e9),
        }

    shown_in = how_often_shown(people, share, parts)
    assert_all_cover(checks, 8_000 if long else 400, f"{people}, {share}, {parts} parts", shown_in)


@pytest.mark.slow
def test_an_average_of_52_real_releases_of_a_share_of_0_covers():
    request = request_of(REQUEST | {"bounds": (0, 1), "ignore_missing": True})
    planned = PlannedRelease(source := Source([0] * 40 + [None] * 10), request)
    [sums], runs, hits = exact_sums(source, request).groups, 150, 0
    for _ in range(runs):
        drafts = (draft_of(planned, [mechanism.answer(sums, request, draw=True)], SourceNotes()) for _ in range(52))
        selections = [Selection(replace(draft, id=id)) for id, draft in enumerate(drafts, 1)]
        shown = averages.of_tables(tables.tabulate(selections))[-1].means[0].shown
        hits += shown.low == 0 and shown.high < 0.05
    assert_covers(hits, runs, "52 releases")


def themed(random, entry, size, answering, share, questions=3):
    """A theme's estimate. Its questions share one draw, which also has a question that is not in it."""
    sums = 1 if answering is None else 2
    dimensions, parts = sums * (questions + 1), []
    noise = (random.gamma(dimensions + 1) * random.uniform(-1, 1, dimensions)).tolist()
    for at in range(0, sums * questions, sums):
        if answering is None:
            drawn = {"mean": share + noise[at] / size}
        else:
            s, t = answering * share + noise[at], answering * (1 - share) + noise[at + 1]
            drawn = {"present": s + t, "centred_sum": (s - t) / 2}
        figure = Figure(lower=Decimal(0), upper=Decimal(1), group_size=size, **drawn)
        first = Coordinate(entry, 0, dimensions, at)
        parts.append(estimates.of_figure(figure, first, Decimal(1), ignores_blanks=answering is not None))
    return estimates.pooled(parts)


def labelled(random, entry, group, size, having, share, questions):
    """One private label's estimate for each question. `having` of the `size` people have the label and a value."""
    dimensions, parts = 2 * questions, []
    noise = (random.gamma(dimensions + 1) * random.uniform(-1, 1, dimensions)).tolist()
    for at in range(0, dimensions, 2):
        drawn = {"centred_sum": having * (share - 0.5) + noise[at], "present": having + 2 * noise[at + 1]}
        figure = Figure(lower=Decimal(0), upper=Decimal(1), **drawn)
        parts.append(estimates.of_private_label(figure, size, Coordinate(entry, group, dimensions, at), Decimal(1)))
    return parts


@pytest.mark.slow
@pytest.mark.parametrize("people", [(15, None), (25, 20), (500, 10), (500, 450)], ids=str)
@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_a_theme_covers_at_the_corners(long, people, share):
    random = np.random.default_rng([people[0], int(2 * share)])

    def checks():
        own = [themed(random, entry, *people, share) for entry in range(52)]
        one, other, average = (Mean(None, each) for each in (own[0], own[1], average_of(own)))
        margin, unlike = Mean(None, estimates.pooled(own[:2])), Mean(None, themed(random, -1, *people, 0.25))
        return {
            "mean": (one.shown, share),
            "average": (average.shown, share),
            "no change": (Contrast(one, other).difference, 0),
            "change": (Contrast(one, unlike).difference, share - 0.25),
            "against its own total": (Contrast(one, margin).difference, 0),
            "against its own average": (Contrast(one, average).difference, 0),
        }

    differences = ["no change", "change", "against its own total", "against its own average"]
    shown_in = dict.fromkeys(differences, USUALLY) if people == (500, 10) else {}
    assert_all_cover(checks, 4_000 if long else 150, f"a theme, {people}, {share}", shown_in)


# The public size, and how many have a value under each of two labels. If some have none, blanks are ignored.
# A label of 15 is barely shown.
LABELS = [(500, 15, 485), (500, 250, 250), (500, 500, 0), (30, 15, 15), (500, 15, 15), (500, 450, 0)]


@pytest.mark.slow
@pytest.mark.parametrize("people", LABELS, ids=str)
@pytest.mark.parametrize(("share", "questions"), [(0, 1), (0.5, 1), (1, 1), (0.5, 3), (1, 3)])
def test_a_private_label_covers_at_the_corners(long, people, share, questions):
    random, (size, own, others) = np.random.default_rng([*people, int(2 * share), questions]), people
    of_everyone = (own * share + others * 0.25) / (own + others)

    def checks():
        a, b = (
            labelled(random, 0, 0, size, own, share, questions),
            labelled(random, 0, 1, size, others, 0.25, questions),
        )
        both = [estimates.of_all_labels(each, ignores_blanks=own + others < size) for each in zip(a, b, strict=True)]
        later = labelled(random, 1, 0, size, own, share, questions)
        one, other, everyone, again = (Mean(None, estimates.pooled(each)) for each in (a, b, both, later))
        found = {
            "mean": (one.shown, share),
            "everyone": (everyone.shown, of_everyone),
            "no change": (Contrast(one, again).difference, 0),
            "against everyone": (Contrast(one, everyone).difference, share - of_everyone),
        }
        return found | ({"against another": (Contrast(one, other).difference, share - 0.25)} if others else {})

    one_label, two_labels = (OFTEN, (0.45, 1)) if questions == 1 else ((0.35, 1), SOMETIMES)
    barely = {"mean": one_label, "against everyone": one_label, "no change": two_labels, "against another": two_labels}
    what = f"a label, {people}, {share}, {questions} questions"
    assert_all_cover(checks, 4_000 if long else 200, what, barely if own == 15 else {})


@pytest.mark.slow
@pytest.mark.parametrize("own", [2, 450])
@pytest.mark.parametrize(("share", "questions"), [(0, 1), (0.5, 1), (1, 1), (1, 3)])
def test_a_private_label_s_average_of_52_covers_at_the_corners(long, own, share, questions):
    """A label of 2 is a dash in nearly every entry, and is barely shown in their average."""
    random, of_everyone = np.random.default_rng([own, int(2 * share), questions]), (own * share + (500 - own) / 4) / 500

    def entry(id):
        a, b = (
            labelled(random, id, 0, 500, own, share, questions),
            labelled(random, id, 1, 500, 500 - own, 0.25, questions),
        )
        both = [estimates.of_all_labels(each, ignores_blanks=False) for each in zip(a, b, strict=True)]
        return [estimates.pooled(each) for each in (a, b, both)]

    def checks():
        one, other, everyone = (Mean(None, average_of(each)) for each in zip(*map(entry, range(52)), strict=True))
        return {
            "average": (one.shown, share),
            "everyone": (everyone.shown, of_everyone),
            "against another": (Contrast(one, other).difference, share - 0.25),
            "against everyone": (Contrast(one, everyone).difference, share - of_everyone),
        }

    barely = dict.fromkeys(["average", "against another", "against everyone"], OFTEN if questions == 1 else (0.35, 1))
    what = f"52 of a label, {own}, {share}, {questions} questions"
    assert_all_cover(checks, 4_000 if long else 120, what, barely if own == 2 else {})


def test_a_label_that_nobody_has_shows_in_about_1_draw_of_200():
    random, runs = np.random.default_rng(1), 20_000
    empty = (labelled(random, 0, 0, 500, 0, 0, 1)[0] for _ in range(runs))
    shown = sum(Mean(None, each).shown.value is not None for each in empty)
    print(f"shown in {shown} of {runs}")
    assert_share(shown, runs, 1 / 200)


@pytest.mark.parametrize(("present", "is_shown"), [(-1, False), (0, False), (0.999, False), (1.001, True)])
def test_a_label_is_shown_if_its_count_is_over_twice_the_half_width(present, is_shown):
    least = 2 * laplace.half_width([Draw(2, (1, 1))]) / 0.5
    figure = Figure(lower=Decimal(1), upper=Decimal(5), present=present * least, centred_sum=0)
    estimate = estimates.of_private_label(figure, 500, Coordinate(1, 0, 2, 0), Decimal("0.5"))
    assert (Mean(None, estimate).shown.value is not None) == is_shown


@pytest.mark.parametrize("missing", ["ignore", 1])
def test_a_theme_by_a_private_label_covers_in_real_releases(long, missing):
    """From the scan to the table, so that each figure is given the coordinates that its noise was drawn in."""
    data = {"label": ["a"] * 300 + ["b"] * 100, "x": [5] * 300 + [2] * 100, "y": [4] * 300 + [2] * 100}
    codebook = [{"column": name, "theme": "both", "missing": missing} for name in "xy"]
    options = {"column": None, "bounds": (1, 5), "codebook": codebook, "by_private": {"label": ["a", "b", "nobody"]}}
    planned = PlannedRelease(source := Source(data), request := request_of(REQUEST | options))
    sums, empty_shown = exact_sums(source, request).groups, []

    def checks():
        entry = replace(
            draft_of(planned, [mechanism.answer(each, request, draw=True) for each in sums], SourceNotes()), id=1
        )
        [[theme, x, _]] = tables.tabulate([Selection(entry)])
        [against] = compare(Selection(entry, "a", (0,)), Selection(entry), None, ["both"])[0].contrasts
        a, b, nobody, everyone = (mean.shown for mean in theme.means)
        assert None not in (a.value, b.value, everyone.value, against.difference.value)
        empty_shown.append(nobody.value is not None)
        return {
            "a": (a, 4.5),
            "b": (b, 2),
            "everyone": (everyone, 3.875),
            "a question": (x.means[0].shown, 5),
            "against everyone": (against.difference, 0.625),
        }

    assert_all_cover(checks, runs := 4_000 if long else 200, f"real releases, {missing}", {})
    assert sum(empty_shown) < runs / 15
