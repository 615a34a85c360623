"""The public facts of a release, and what follows from them. Nothing here depends on anyone's value."""

import functools
import math
from collections import Counter
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context, Decimal
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from ledger import limits
from ledger.errors import InvalidOption, message
from ledger.model import laplace, weights
from ledger.model.laplace import Draw
from ledger.model.planned_interval import WIDEST_HALF_WIDTH, PlannedInterval
from ledger.model.weights import Hidden
from ledger.values import exact, units

if TYPE_CHECKING:
    from pint import Quantity

_ONE_LAPLACE_DRAW = Draw(1, (1,))


@dataclass(frozen=True)
class Bounds:
    """The public lower and upper limits to which each value is clamped."""

    lower: Decimal
    upper: Decimal

    @classmethod
    def parse(cls, option: str, raw_value: Any, low: str = "LOW", high: str = "HIGH") -> "Bounds":
        """Validate a pair of numbers, and return them as bounds. `low` and `high` are what messages call the ends."""
        if isinstance(raw_value, Bounds):
            return raw_value
        if not isinstance(raw_value, list | tuple) or len(raw_value) != 2:
            raise InvalidOption(option, f"must be two numbers, {low} and {high}.")
        bounds = cls(*(exact.number(option, end) for end in raw_value))
        if bounds.lower >= bounds.upper:
            raise InvalidOption(option, f"must have {low} below {high}.")
        if bounds.range < limits.MIN_RELATIVE_RANGE * bounds.size:
            raise InvalidOption(option, "are too close for their size to compute with. Widen them.")
        return bounds

    @functools.cached_property
    def range(self) -> Decimal:
        """The most that replacing one value can move the sum: its sensitivity."""
        return exact.tidy(exact.EXACT.subtract(self.upper, self.lower))

    @property
    def size(self) -> Decimal:
        """The larger absolute value of the two bounds."""
        return max(self.lower.copy_abs(), self.upper.copy_abs())


def calc_laplace_scale(sensitivity: Any, epsilon: Any) -> Any:
    """Return the Laplace scale, sensitivity / epsilon: a Pint quantity if the sensitivity is one, or else a float."""
    size = exact.positive("sensitivity", getattr(sensitivity, "magnitude", sensitivity))
    scale = noise_scale(size, exact.epsilon("epsilon", epsilon))
    # A sensitivity is a difference, so one in degC gives a scale in delta_degC.
    return type(sensitivity)(scale, (sensitivity - sensitivity).units) if hasattr(sensitivity, "units") else scale


@functools.lru_cache(maxsize=1024)
def noise_scale(sensitivity: Decimal, epsilon: Decimal) -> float:
    """Return the float that is nearest to the exact value of sensitivity / epsilon."""
    (top, bottom), (epsilon_top, epsilon_bottom) = sensitivity.as_integer_ratio(), epsilon.as_integer_ratio()
    return top * epsilon_bottom / (bottom * epsilon_top)


@dataclass(frozen=True)
class Accuracy:
    """The accuracy of a mean of `group_size` values, when one draw of noise is added to their sum."""

    sensitivity: Decimal
    epsilon: Decimal
    group_size: int
    # The draw of noise, at a noise scale of 1.
    draw: Draw = _ONE_LAPLACE_DRAW

    @property
    def noise_scale(self) -> float:
        return noise_scale(self.sensitivity, self.epsilon)

    @property
    def _draw(self) -> Draw:
        """The draw of noise as it enters the mean: multiplied by the noise scale, and divided by the group size."""
        scale = self.noise_scale / self.group_size
        return Draw(self.draw.dimensions, tuple(weight * scale for weight in self.draw.weights))

    @property
    def mean_error(self) -> float:
        """The expected absolute error."""
        return laplace.expected_size([self._draw])

    @property
    def half_width(self) -> float:
        """Half the width of the 95% interval."""
        return laplace.half_width([self._draw])

    def interval(self, mean: float) -> tuple[float, float]:
        """Return the 95% interval around a noisy mean."""
        return mean - self.half_width, mean + self.half_width


@dataclass(frozen=True, kw_only=True)
class Plan:
    """An epsilon and a group size, and the accuracy that they give. `Ledger.plan` returns one.

    It has the fields of `dp-ledger plan --json` as attributes, such as `epsilon`, `group_size` and `mean_error`.
    """

    epsilon: Decimal
    group_size: int
    unit: str | None
    sensitivity: Decimal
    noise_scale: float
    noise_dimensions: int
    mean_error: float
    planned_half_width: float
    small_group_error: float | None
    theme_half_width: float | None
    least_label_size: int | None

    def to_json(self) -> dict[str, Any]:
        """Return what `dp-ledger plan --json` prints, as a dict."""
        return vars(self) | {"epsilon": exact.plain(self.epsilon), "sensitivity": exact.plain(self.sensitivity)}


def unit_draw(
    dimensions: int, hidden: Hidden, labels: int = 0, questions: int = 1, *, shares_count: bool = False
) -> Draw:
    """Return the noise to plan for in a mean, for a group size of 1, a range of 1 and an epsilon of 1.

    The draw covers `dimensions` sums, and the mean pools the answers to `questions` columns. `hidden` says why the
    count of people is noisy, or is None if it is exact. With a number of private `labels`, the noise is for one label,
    and assumes that all labels have equally many people. If the columns share one count, its noise enters the mean once
    for each of them.
    """
    lower, upper = Decimal(0), Decimal(1)
    of_one_column = weights.of_sums(lower, upper, Decimal(1), hidden)
    of_all_columns = of_one_column * questions
    if shares_count:
        of_values, of_count = of_one_column
        of_all_columns = (*[of_values] * questions, of_count.times(questions))
    draws = Counter([(dimensions, of_all_columns)])
    [draw] = PlannedInterval.of(draws, lower, upper, questions / (labels or 1)).draws
    return draw


def least_label_size(dimensions: int, epsilon: Decimal) -> int:
    """Return about how many people must have a private label for its figure not to be too noisy to show.

    That is the least size at which the 95% interval is under half as wide as the bounds, for `dimensions` sums.
    """
    return math.floor(laplace.half_width([unit_draw(dimensions, "label")]) / float(epsilon) / WIDEST_HALF_WIDTH) + 1


def solve(
    sensitivity: Decimal, draw: Draw, epsilon: Decimal | None, group_size: int | None, error: Decimal | None
) -> Accuracy:
    """Return the accuracy for two of epsilon, group size and expected error, working out the one that is None.

    A group size or an epsilon is rounded up, so that the error is met. `draw` is the noise at a scale of 1. Raise
    InvalidOption unless exactly two are given, or if no release within the limits can reach the error.
    """
    # The expected error for one person and an epsilon of 1. A half is exact as a float.
    noise = exact.EXACT.multiply(sensitivity, Decimal(laplace.expected_size([draw])))
    if epsilon and group_size and not error:
        return Accuracy(sensitivity, epsilon, group_size, draw)
    if epsilon and error and not group_size:
        needed = math.ceil(Fraction(noise) / Fraction(epsilon) / Fraction(error))
        if needed <= limits.MAX_COUNT:
            return Accuracy(sensitivity, epsilon, needed, draw)
    elif group_size and error and not epsilon:
        cost = Context(prec=6, rounding=ROUND_CEILING).divide(noise, exact.EXACT.multiply(error, group_size))
        if cost <= limits.MAX_EPSILON:
            return Accuracy(sensitivity, max(cost, limits.MIN_EPSILON), group_size, draw)
    else:
        raise InvalidOption(
            "epsilon", message("and {group_size} and {error}: give any two, and the third is worked out.")
        )
    raise InvalidOption("error", "is too small for any release to reach. Allow more, or narrow the bounds.")


@dataclass(frozen=True, kw_only=True)
class LaplaceMeanReleaseScenario:
    """A mean of `group_size` values that span `value_range`, released with one Laplace draw on their sum.

    It assumes a public roster of fixed size, bounded values, replace-one adjacency and a positive epsilon.
    It does not hide who is on the roster (membership privacy), or add up the cost of several releases (composition).

    Attributes:
        value_range: The upper bound minus the lower bound, as a `Quantity`.
        epsilon: The privacy cost.
        group_size: How many people the mean covers.
        small_group_size: The size of a smaller group, for `small_group_error`, or None.
    """

    value_range: "Quantity[Any]"
    epsilon: float | Decimal
    group_size: int
    small_group_size: int | None = None

    def __post_init__(self) -> None:
        if not hasattr(self.value_range, "units"):
            raise InvalidOption("value_range", 'must be a quantity, such as Quantity(200000, "USD").')
        exact.positive("value_range", self.value_range.magnitude)
        exact.epsilon("epsilon", self.epsilon)
        exact.count("group_size", self.group_size)
        if self.small_group_size is not None:
            exact.count("small_group_size", self.small_group_size)

    @property
    def sensitivity(self) -> "Quantity[Any]":
        """The sensitivity of the sum, which is the value range. For a range in degC, its unit is delta_degC."""
        return type(self.value_range)(float(self.value_range.magnitude), (self.value_range - self.value_range).units)

    @property
    def noise_scale(self) -> "Quantity[Any]":
        scale: Quantity[Any] = calc_laplace_scale(self.sensitivity, self.epsilon)
        return scale

    def mean_error(self, group_size: int | None = None) -> "Quantity[Any]":
        """Return the expected absolute error that the noise adds to the mean, for this or another group size."""
        size = exact.count("group_size", self.group_size if group_size is None else group_size)
        error: Quantity[Any] = self.noise_scale / size
        return error

    @property
    def small_group_error(self) -> "Quantity[Any]":
        """The expected absolute error for a group of `small_group_size` people."""
        if self.small_group_size is None:
            raise InvalidOption("small_group_size", "was not given, so there is no small-group error.")
        return self.mean_error(self.small_group_size)


class _SalaryExample:
    """A descriptor that builds the salary example when it is read, so that importing this module does not load Pint."""

    def __get__(self, instance: object, owner: type) -> LaplaceMeanReleaseScenario:
        return LaplaceMeanReleaseScenario(
            value_range=units.registry().Quantity(200_000, "USD"), epsilon=1.0, group_size=1_000, small_group_size=100
        )


class Scenarios:
    """Worked examples of a `LaplaceMeanReleaseScenario`.

    Attributes:
        SalaryMeanLaplaceRelease: The mean of 1,000 salaries that span 200,000 USD, at an epsilon of 1. Its small group
            has 100 people.
    """

    SalaryMeanLaplaceRelease = _SalaryExample()
