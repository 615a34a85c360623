"""Every derived interval, as it is shown, covers at least 94% at the corners.

A missing interval misleads nobody, so it counts as covering. Each test therefore also says how often the interval must
be shown. Those limits are held against seeded draws, or against figures that are far too precise to be missing.

Each check wrongly accuses an interval that covers 94% with probability at most 1e-6. There are under 2,000, so a run
raises a false alarm less than once in 500; and far less often, since the intervals cover 95% or more. The noise is
drawn here by its law, R x U, which tests/privacy/test_sampler.py holds the sampler to.
"""

from dataclasses import replace
from decimal import Decimal
from itertools import product

import numpy as np
import pytest

from ledger.accounting.recording import draft_of
from ledger.accounting.release import PlannedRelease, Source, request_of
from ledger.derived import averages, estimates, tables
from ledger.derived.comparisons import Contrast, compare
from ledger.derived.estimates import Coordinate
from ledger.derived.selections import Selection
from ledger.derived.tables import Mean
from ledger.model.answers import Figure
from ledger.privacy import mechanism
from ledger.scanning import exact_sums
from ledger.sources.table import SourceNotes
from tests.support.coverage import NEARLY_ALWAYS, OFTEN, RARELY, SOMETIMES, USUALLY, assert_all_cover, assert_covers
from tests.support.estimates import average_of
from tests.support.requests import REQUEST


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


# The size, and how many answer. A figure needs 13 people; or with blanks ignored, a noisy count above 16.4.
PEOPLE = {"tiny": (13, None), "tiny, few": (20, 16), "tiny, many": (30, 29)}
PEOPLE |= {"large": (500, None), "large, few": (500, 17), "large, many": (500, 450)}


def how_often_shown(people, share, parts):
    """Return how often each kind of comparison has an interval.

    A figure whose noisy count is near the threshold is shown in about half of the draws, and a comparison needs both
    of its sides. A ratio also has no interval if its denominator may be 0, which is common for the smallest groups. The
    ratio to a precise mean tests their ratios instead.
    """
    is_borderline = people in ("tiny, few", "large, few")
    one_side, both_sides = (SOMETIMES, SOMETIMES) if is_borderline else (NEARLY_ALWAYS, NEARLY_ALWAYS)
    kinds = ["mean", "against its own total", "margin against another", "average against another"]
    shown_in = dict.fromkeys([*kinds, "ratio to a precise mean"], one_side)
    shown_in |= dict.fromkeys(["no change", "change"], both_sides)
    shown_in |= dict.fromkeys(["margin", "average"], USUALLY if is_borderline else NEARLY_ALWAYS)
    shown_in["ratio"] = NEARLY_ALWAYS if people in ("large", "large, many") else (0.05, 1)
    shown_in["ratio to a margin"] = RARELY if share == 0 else one_side if is_borderline else USUALLY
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
    """One private label's estimate for each question. `having` of the `size` people have the label and a value.

    Each question has a count of its own, as it does if blanks are ignored or the entry is of format 4. Questions that
    share a count are in test_coverage_of_entries.py.
    """
    dimensions, parts = 2 * questions, []
    noise = (random.gamma(dimensions + 1) * random.uniform(-1, 1, dimensions)).tolist()
    for at in range(0, dimensions, 2):
        drawn = {"centred_sum": having * (share - 0.5) + noise[at], "present": having + 2 * noise[at + 1]}
        figure = Figure(lower=Decimal(0), upper=Decimal(1), **drawn)
        parts.append(estimates.of_private_label(figure, size, Coordinate(entry, group, dimensions, at), Decimal(1)))
    return parts


@pytest.mark.slow
@pytest.mark.parametrize("people", [(25, None), (60, 55), (500, 30), (500, 450)], ids=str)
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
    shown_in = dict.fromkeys(["mean", *differences], SOMETIMES) if people == (500, 30) else {}
    assert_all_cover(checks, 4_000 if long else 150, f"a theme, {people}, {share}", shown_in)


# The public size, and how many have a value under each of two labels. If some have none, blanks are ignored.
# A label of 30 is barely shown.
LABELS = [(500, 30, 470), (500, 250, 250), (500, 500, 0), (60, 30, 30), (500, 30, 30), (500, 450, 0)]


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
    assert_all_cover(checks, 4_000 if long else 200, what, barely if own == 30 else {})


@pytest.mark.slow
@pytest.mark.parametrize("own", [4, 450])
@pytest.mark.parametrize(("share", "questions"), [(0, 1), (0.5, 1), (1, 1), (1, 3)])
def test_a_private_label_s_average_of_52_covers_at_the_corners(long, own, share, questions):
    """A label of 4 is a dash in nearly every entry, and is barely shown in their average."""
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
    assert_all_cover(checks, 4_000 if long else 120, what, barely if own == 4 else {})


def test_a_label_that_nobody_has_and_a_group_that_nobody_answered_in_are_dashes():
    random, runs = np.random.default_rng(1), 5_000
    empty_labels = (labelled(random, 0, 0, 500, 0, 0, 1)[0] for _ in range(runs))
    silent_groups = (released(random, 0, 500, 0, 0) for _ in range(runs))
    assert sum(not estimate.too_noisy for estimate in empty_labels) <= 2
    assert sum(not estimate.too_noisy for estimate in silent_groups) <= 5


@pytest.mark.parametrize(("hidden", "least"), [(None, 12.0), ("blanks", 16.4), ("label", 24.0)])
@pytest.mark.parametrize(("times", "is_shown"), [(0.99, False), (1.01, True)])
def test_a_figure_needs_an_interval_under_half_as_wide_as_its_bounds(hidden, least, times, is_shown):
    epsilon, first = Decimal("0.01"), Coordinate(1, 0, 2 if hidden else 1, 0)
    enough, size = 10**6, round(least * times / 0.01)

    def is_figure(public_size, count):
        drawn = {"present": count, "centred_sum": 0} if hidden else {"mean": 3}
        figure = Figure(lower=Decimal(1), upper=Decimal(5), group_size=public_size, **drawn)
        if hidden == "label":
            estimate = estimates.of_private_label(figure, public_size, first, epsilon)
        else:
            estimate = estimates.of_figure(figure, first, epsilon, ignores_blanks=bool(hidden))
        return Mean(None, estimate).shown.value is not None

    assert is_figure(size, enough) == is_shown
    if hidden:
        assert is_figure(enough, size) == is_shown
        assert not is_figure(enough, 0) and not is_figure(enough, -enough)


@pytest.mark.parametrize("answering", [None, 90])
@pytest.mark.parametrize("beyond", [0.001, 0.03, 0.5])
@pytest.mark.parametrize("bound", [0, 1])
def test_a_mean_beyond_a_bound_is_shown_as_if_it_had_been_drawn_there(answering, beyond, bound):
    def shown(share):
        drawn = {"mean": share} if answering is None else {"present": 90, "centred_sum": 90 * (share - 0.5)}
        figure = Figure(lower=Decimal(0), upper=Decimal(1), group_size=100, **drawn)
        first = Coordinate(1, 0, 1 if answering is None else 2, 0)
        return Mean(None, estimates.of_figure(figure, first, Decimal(1), ignores_blanks=answering is not None)).shown

    at_the_bound = shown(bound)
    assert shown(bound + beyond if bound else -beyond) == at_the_bound
    assert at_the_bound.value == bound and 0.029 < at_the_bound.high - at_the_bound.low < 0.05


@pytest.mark.slow
@pytest.mark.parametrize("others", [(100, 0.5), (3_000, 0.9), (100, 1)], ids=str)
def test_a_large_group_at_a_bound_covers_against_everyone(long, others):
    """With blanks ignored. Clamping the group's mean before taking the difference covered only 92% here."""
    random, (other_count, other_share) = np.random.default_rng(others[0]), others
    truth = 1 - (900 + other_count * other_share) / (900 + other_count)

    def checks():
        group, rest = released(random, 0, 1_000, 900, 1), released(random, 1, other_count, other_count, other_share)
        contrast = Contrast(Mean(None, group), Mean(None, estimates.pooled([group, rest])))
        return {"against everyone": (contrast.difference, truth), "ratio": (contrast.ratio, 1 / (1 - truth))}

    assert_all_cover(checks, 20_000 if long else 1_000, f"a large group at a bound, {others}", {})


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
        [against] = compare(Selection(entry, "a", (0,)), Selection(entry), None, ["both"]).lines[0].contrasts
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
