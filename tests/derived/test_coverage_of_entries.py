"""Intervals cover for drawn themes and for a shared count, alone and beside an entry of format 4.

Each figure comes from an entry that the real mechanism drew, so the test fails if an entry is read with another layout
than it was drawn with. The noise has no seed. There are under 1,000 checks even at full length, so a run raises a false
alarm less than once in 1,000; and far less often, since the intervals cover 95% or more.
"""

from dataclasses import replace
from itertools import product
from statistics import fmean

import pytest

from ledger.accounting.recording import draft_of
from ledger.accounting.release import PlannedRelease, Source, request_of
from ledger.derived import averages, tables
from ledger.derived.comparisons import Contrast
from ledger.derived.selections import Selection
from ledger.model.drawing import layout_of
from ledger.privacy import mechanism
from ledger.scanning import exact_sums
from ledger.sources.table import SourceNotes
from tests.support.coverage import SOMETIMES, assert_all_cover, assert_covers, covers
from tests.support.requests import REQUEST

SHORT, LONG = ["s1", "s2"], ["l1", "l2", "l3", "l4"]
QUESTIONS = {"short": SHORT, "long": LONG, "index": SHORT + LONG}
CODEBOOK = [{"column": name, "theme": f"{theme}; index"} for theme in ("short", "long") for name in QUESTIONS[theme]]
PUBLIC = {"by_public": ["team", "label"]}
PRIVATE = {"by_public": "team", "by_private": {"label": ["a", "b"]}}
# Each design's options, and a size of group at which its long theme is barely shown.
DESIGNS = {
    "drawn themes": (PUBLIC | {"themes_only": True}, 18),
    "drawn themes with blanks": (PUBLIC | {"themes_only": True, "ignore_missing": True}, 30),
    "a shared count": (PRIVATE, 48),
    "drawn themes with a shared count": (PRIVATE | {"themes_only": True}, 40),
}
LARGE = 400


def survey(share, size, *, has_blanks):
    """Return the rows of two teams, on a scale from 0 to 1. Team x has `size` people with the label a.

    Everyone with the label a answers `share`. The others answer the two themes differently, so an index that weighed
    its themes equally would be wrong. Blanks are in one question only, so that the counts of the questions differ.
    """
    answers = {
        "a": dict.fromkeys(SHORT + LONG, share),
        "b": dict.fromkeys(SHORT, 1) | dict.fromkeys(LONG, 0.25),
    }
    sizes = {("x", "a"): size, ("x", "b"): LARGE, ("y", "a"): LARGE, ("y", "b"): LARGE}
    rows = [{"team": team, "label": label, **answers[label]} for (team, label), n in sizes.items() for _ in range(n)]
    return [row | {"s1": None} if has_blanks and index % 3 == 0 else row for index, row in enumerate(rows)]


def true_mean(rows, theme, **labels):
    """Return the mean of all the answers to a theme, among the people who have these labels."""
    chosen = [row for row in rows if labels.items() <= row.items()]
    return fmean(row[name] for row in chosen for name in QUESTIONS[theme] if row[name] is not None)


def releaser(rows, options, *, format=5):
    """Return a function that takes an id, and gives an entry with new noise. The rows are scanned only once."""
    request = request_of(REQUEST | {"column": None, "bounds": (0, 1), "codebook": CODEBOOK} | options)
    if format == 4:
        ignores_blanks = [measure.ignore_missing for measure in request.measures]
        vars(request)["layout"] = layout_of(
            ignores_blanks, has_private_label=bool(request.private), shares_counts=False
        )
    planned = PlannedRelease(Source(rows), request)
    sums = exact_sums(planned.source, request).groups

    def release(id):
        answers = [mechanism.answer(group, request, draw=True) for group in sums]
        return replace(draft_of(planned, answers, SourceNotes()), id=id, format=format)

    return release


def means_of(lines):
    """Return the means in a table's lines, by the names of their topic and their group."""
    return {(line.topic.name, mean.population.name): mean for line in lines for mean in line.means}


def assert_design_covers(design, share, size, runs):
    """Assert that every kind of figure covers, if the group "x / a" has `size` people whose answers are `share`."""
    options, _ = DESIGNS[design]
    rows = survey(share, size, has_blanks="ignore_missing" in options)
    release = releaser(rows, options)
    # It draws more sums, so it needs more epsilon for its figures to be shown as often.
    release_earlier = releaser(rows, options | {"themes_only": False, "epsilon": 2}, format=4)
    of_b, of_everyone = true_mean(rows, "index", label="b"), true_mean(rows, "index")
    of_group_b = true_mean(rows, "index", team="x", label="b")

    def checks():
        selections = [Selection(release(1)), Selection(release(2)), Selection(release_earlier(3))]
        first, second, earlier = tables.tabulate(selections, columns=list(QUESTIONS))
        means, again, before = map(means_of, (first, second, earlier))
        margins = means_of(tables.lines_of(selections[0], ["label"], with_groups=True))
        average = means_of(averages.of_tables([first, second]))
        mixed_average = means_of(averages.of_tables([first, earlier]))
        theme, everyone = means["long", "x / a"], means["index", "(all)"]
        return {
            "theme": (theme.shown, share),
            "index": (means["index", "x / a"].shown, share),
            "index of unlike themes": (means["index", "x / b"].shown, of_group_b),
            "everyone": (everyone.shown, of_everyone),
            "margin": (margins["long", "a"].shown, share),
            "margin of an index": (margins["index", "b"].shown, of_b),
            "average": (average["long", "x / a"].shown, share),
            "average with format 4": (mixed_average["long", "x / a"].shown, share),
            "no change": (Contrast(theme, again["long", "x / a"]).difference, 0),
            "no change from format 4": (Contrast(theme, before["long", "x / a"]).difference, 0),
            "against another group": (Contrast(theme, means["long", "x / b"]).difference, share - 0.25),
            "against everyone": (Contrast(margins["index", "a"], everyone).difference, share - of_everyone),
        }

    of_the_small_group = ["theme", "index", "average", "average with format 4", "no change"]
    of_the_small_group += ["no change from format 4", "against another group"]
    shown_in = {} if size == LARGE else dict.fromkeys(of_the_small_group, SOMETIMES)
    assert_all_cover(checks, runs, f"{design}, {share}, {size} people", shown_in)


@pytest.mark.slow
@pytest.mark.parametrize("design", DESIGNS)
def test_themes_and_what_is_derived_from_them_cover_at_the_corners(long, design):
    """The short run takes a large group near a bound, where a shared count weighs most and no error is cut off."""
    _, barely_shown = DESIGNS[design]
    corners = product([0, 0.5, 1], [barely_shown, LARGE]) if long else []
    for share, size in [(0.9, LARGE), *corners]:
        assert_design_covers(design, share, size, runs=2_000 if long else 250)


@pytest.mark.slow
def test_a_shared_count_that_is_read_as_separate_counts_is_caught():
    """The noise of six separate counts would partly cancel, so an interval that assumes them is too narrow."""
    release, runs, hits = releaser(survey(0.9, LARGE, has_blanks=False), PRIVATE), 500, 0
    for _ in range(runs):
        entry = release(1)
        vars(entry)["layout"] = entry.layout._replace(sum_indexes=replace(entry, format=4).layout.sum_indexes)
        hits += covers(means_of(tables.of_entry(entry))["index", "x / a"].shown, 0.9)
    with pytest.raises(AssertionError):
        assert_covers(hits, runs, "separate counts")
