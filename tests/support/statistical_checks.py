"""Statistical checks on releases. They see only what an analyst sees: data goes in, means come out.

Each use of `epsilon_lower_bound` or `assert_fits` wrongly accuses a sound mechanism with probability at most ALPHA.
The quick audit has fewer than 100 such uses, so it raises a false alarm less than once in 10 million runs.
"""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from operator import sub

from scipy import stats

from ledger.privacy.grid import GRID_STEPS

ALPHA = 1e-9
FAR = 1e9


@dataclass(frozen=True)
class Neighbours:
    """Two data sets that differ in one person's value, by as much as the scenario allows.

    Above `threshold`, outputs are e^epsilon times likelier from `high` than from `low`: the worst case.
    """

    low: dict
    high: dict
    options: dict
    threshold: float
    statistic: object = lambda answer: answer.mean


def _teams(first):
    return {"team": ["a", "b"], "salary": [first, 0]}


PLAIN = Neighbours({"salary": [-FAR, 0]}, {"salary": [FAR, 0]}, {"bounds": (-10, 10)}, 5)
FILLED = Neighbours({"salary": [None, 0]}, {"salary": [FAR, 0]}, {"bounds": (-10, 10), "fill_missing": -10}, 5)
GROUPED = Neighbours(
    _teams(-FAR), _teams(FAR), {"bounds": (-10, 10), "by_public": "team"}, 10, lambda answer: answer.groups[0].mean
)
# The other group's noise is independent, so subtracting its mean must not help.
GROUPS_COMPARED = Neighbours(
    GROUPED.low, GROUPED.high, GROUPED.options, 9, lambda answer: answer.groups[0].mean - answer.groups[1].mean
)


def _payslips(each):
    return {"who": ["a"] * 12 + ["b"], "salary": [each] * 12 + [0]}


# Each row is within the bounds, and their sum is far beyond them.
TWELVE_ROWS = Neighbours(
    _payslips(-10), _payslips(10), {"bounds": (-10, 10), "person_column": "who", "per_person": "sum"}, 5
)
POOLED = Neighbours(_teams(-FAR), _teams(FAR), GROUPED.options | {"pool_below": 2}, 5, GROUPED.statistic)
_IGNORING = {"bounds": (-10, 10), "ignore_missing": True}


def _both_sums_moved(direction):
    """A value at a bound, in place of a blank, moves the centred sum by 1/2 and the count from 1 to 2."""
    return lambda answer: min(direction * answer.centred_sum - 0.5, answer.present - 2)


PRESENT_AT_TOP = Neighbours({"salary": [None, 0]}, {"salary": [FAR, 0]}, _IGNORING, -1e-9, _both_sums_moved(1))
PRESENT_AT_BOTTOM = Neighbours({"salary": [None, 0]}, {"salary": [-FAR, 0]}, _IGNORING, -1e-9, _both_sums_moved(-1))
PRESENT_AT_BOTH = Neighbours(PLAIN.low, PLAIN.high, _IGNORING, 0.5, lambda answer: answer.centred_sum)


def _survey(*first):
    return {name: [cell, 0] for name, cell in zip("abc", first, strict=False)}


def _least_mean(answer):
    return min(column.mean for column in answer.columns)


def _least_sum(answer):
    """Of each column's noisy sum of steps, as a share of the grid."""
    return min(column.centred_sum + column.present / 2 for column in answer.columns)


_TWO, _THREE = ({"bounds": (-10, 10), "column": list(names)} for names in ("ab", "abc"))
TWO_COLUMNS = Neighbours(_survey(-FAR, -FAR), _survey(FAR, FAR), _TWO, 5, _least_mean)
THREE_COLUMNS = Neighbours(_survey(-FAR, -FAR, -FAR), _survey(FAR, FAR, FAR), _THREE, 5, _least_mean)
BLANKS_IN_TWO = Neighbours(_survey(None, None), _survey(FAR, FAR), _TWO | _IGNORING, 1.5, _least_sum)


def _farthest_sum_moved_up(moved, still=lambda column: 0):
    """The worst case for the maximum norm: of all the noisy sums, the farthest from `high`'s is above it."""

    def statistic(answer):
        distances = [moved(column) for column in answer.columns]
        return max(distances) - max(map(abs, [*distances, *map(still, answer.columns)]))

    return {"threshold": -1e-9, "statistic": statistic}


EVERY_COLUMN = replace(THREE_COLUMNS, **_farthest_sum_moved_up(lambda it: it.mean - 5))
EVERY_BLANK = replace(
    BLANKS_IN_TWO,
    **_farthest_sum_moved_up(
        lambda it: it.present / 2 + it.centred_sum - 1.5, lambda it: it.present / 2 - it.centred_sum - 0.5
    ),
)


def _themes_only(**questions_by_theme):
    """Return the options that draw these themes in place of their questions, which are named by one letter each."""
    codebook = [
        {"column": name, "theme": "; ".join(theme for theme, names in questions_by_theme.items() if name in names)}
        for name in sorted(set("".join(questions_by_theme.values())))
    ]
    return {"bounds": (-10, 10), "column": None, "codebook": codebook, "themes_only": True}


def _one_person(cell):
    return {name: [cell] for name in "xyz"}


# One person changes every answer to a theme's questions.
THEMES = {
    "a theme": Neighbours(_one_person(-FAR), _one_person(FAR), _themes_only(all="xyz"), 10),
    "two themes with a question in common": Neighbours(
        _one_person(-FAR),
        _one_person(FAR),
        _themes_only(first="xy", second="yz"),
        **_farthest_sum_moved_up(lambda theme: theme.mean - 10),
    ),
    "a theme left blank": Neighbours(
        _one_person(None),
        _one_person(FAR),
        _themes_only(all="xyz") | _IGNORING,
        **_farthest_sum_moved_up(
            lambda theme: theme.present / 2 + theme.centred_sum - 1, lambda theme: theme.present / 2 - theme.centred_sum
        ),
    ),
}

_BANDS = [
    {"column": "salary", "group": f"team={team}", "lower": -top, "upper": top} for team, top in (("a", 1), ("b", 10))
]
_BANDED = {"codebook": _BANDS, "by_public": "team"}
# The values lie outside the narrow band, and within the wide one.
NARROW_BAND = Neighbours(_teams(-9), _teams(9), _BANDED, 1, GROUPED.statistic)
WIDE_BAND = Neighbours(
    *({"team": ["a", "b"], "salary": [0, value]} for value in (-FAR, FAR)), _BANDED, 10, lambda it: it.groups[1].mean
)


def _by_private_label(low, high, loss, *, count_weight=0.5, **options):
    """One person, who is first `low` and then `high`: a label, and a cell for each column.

    `loss` is the share of epsilon that the proof allows this change. The statistic is the log of how much likelier the
    designed noise makes the answer from `high`, so the worst case is where it reaches `loss`.

    `count_weight` is what the statistic expects a person to add to a count. With `themes_only`, the columns are one
    theme, and the person must give all of them the same answer.
    """
    names = ["x", "y", "z"][: len(low) - 1]

    def distance(answer, person):
        label, *cells = person
        if options.get("themes_only"):
            cells = set(cells)
        farthest = dict.fromkeys("ab", 0)
        for column, cell in zip(answer.columns, cells, strict=True):
            value = options.get("fill_missing") if cell is None else cell
            # A label that is left out of the answer is taken to have sums of 0.
            drawn = {group.labels["label"]: (group.centred_sum, group.present / 2) for group in column.groups}
            for each in farthest:
                sums = (math.copysign(0.5, value), count_weight) if each == label and value is not None else (0, 0)
                farthest[each] = max(farthest[each], *map(abs, map(sub, drawn.get(each, (0, 0)), sums)))
        return sum(farthest.values())

    return Neighbours(
        *({name: [cell] for name, cell in zip(["label", *names], person, strict=True)} for person in (low, high)),
        {"bounds": (-10, 10), "column": names, "by_private": {"label": ["a", "b"]}, **options},
        loss - 1e-9,
        lambda answer: distance(answer, low) - distance(answer, high),
    )


PRIVATE_LABELS = {
    "label": _by_private_label(("a", FAR), ("b", FAR), 1),
    "value": _by_private_label(("a", -FAR), ("a", FAR), 1),
    "label and two values": _by_private_label(("a", -FAR, FAR), ("b", FAR, -FAR), 1, ignore_missing=True),
    "label and a stand-in": _by_private_label(("a", None), ("b", FAR), 1, fill_missing=-10),
    "answering": _by_private_label(("a", None), ("a", FAR), 0.5, ignore_missing=True),
    "label and answering": _by_private_label(("a", None), ("b", -FAR), 0.5, ignore_missing=True),
}
THEME_AND_LABEL = _by_private_label(("a", -FAR, -FAR, -FAR), ("b", FAR, FAR, FAR), 1, **_themes_only(all="xyz"))
# Two columns that do not ignore blanks share a count, so each label draws three sums.
_TWO_VALUES = ("a", -FAR, FAR), ("b", FAR, -FAR)
SHARED_COUNT = _by_private_label(*_TWO_VALUES, 1)
# The same people, with the statistic that needs the fewest runs to show a count at full weight.
SHARED_COUNT_IN_FULL = replace(_by_private_label(*_TWO_VALUES, 1, count_weight=1), threshold=1.2)
FEWER_SUMS = THEMES | {"a theme and the label": THEME_AND_LABEL, "a shared count": SHARED_COUNT}
# Someone with no value adds to no sum, so their label must not show in the count that it would have moved.
LABEL_OF_A_BLANK = replace(
    _by_private_label(("a", None), ("b", None), 0, ignore_missing=True),
    statistic=lambda answer: answer.groups[1].present - answer.groups[0].present,
)


def epsilon_lower_bound(release, neighbours, runs):
    """The epsilon that the outputs prove, with confidence 1 - ALPHA, from two Clopper-Pearson bounds."""
    low, high = (
        sum(neighbours.statistic(release(data, **neighbours.options)) > neighbours.threshold for _ in range(runs))
        for data in (neighbours.low, neighbours.high)
    )
    at_least = stats.beta.ppf(ALPHA / 2, high, runs - high + 1) if high else 0
    at_most = stats.beta.isf(ALPHA / 2, low + 1, runs - low) if low < runs else 1
    return math.log(at_least / at_most) if at_least else -math.inf


def off_grid(release, runs):
    """How many outputs, from neighbours 0 and 1, are not the midpoint of a grid step. A sound mechanism has none."""
    means = (release({"salary": [value]}, bounds=(0, 1)).mean for value in (0, 1) for _ in range(runs))
    return sum((Fraction(mean) * GRID_STEPS) % 1 != Fraction(1, 2) for mean in means)


def assert_fits(p_value):
    assert p_value > ALPHA


def assert_share(hits, runs, share):
    assert_fits(stats.binomtest(hits, runs, share).pvalue)
