"""Differences, trends and conformity, always from per-field or per-sample values and never from pooled grains."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from grainlib.measure.methods import Method
from grainlib.measure.sample import g_of
from grainlib.measure.statistics import estimate_mean, student_t


@dataclass(frozen=True)
class Change:
    """A difference or a slope, with its 95 % interval where there are enough values for one."""

    value: float
    half_interval: float | None

    @property
    def ends(self) -> tuple[float, float] | None:
        return (
            None if self.half_interval is None else (self.value - self.half_interval, self.value + self.half_interval)
        )

    @property
    def is_clear(self) -> bool:
        """Whether the interval leaves out zero."""
        return self.half_interval is not None and abs(self.value) > self.half_interval


@dataclass(frozen=True)
class Readings:
    """A sample's per-field values."""

    values: Sequence[float]
    method: Method | None = None
    """For a grain size: the values are then this method's N_A or mean intercept, and are compared as G."""

    def shown(self, value: float) -> float:
        return value if self.method is None else g_of(value, self.method)

    @property
    def mean(self) -> float:
        return self.shown(float(np.mean(self.values)))

    @property
    def variance_of_mean(self) -> float:
        """G is a logarithm, so its variance comes from its slope at the mean."""
        mean = float(np.mean(self.values))
        slope = 1 if self.method is None else (self.shown(2 * mean) - self.shown(mean)) / math.log(2) / mean
        return slope**2 * float(np.var(self.values, ddof=1)) / len(self.values)


def difference(first: Readings, second: Readings, *, same_fields: bool = False) -> Change:
    """The second less the first, with Welch's interval.

    `same_fields` is for two runs on the same fields in the same order, whose shared scatter cancels in pairs.
    """
    value = second.mean - first.mean
    if min(len(first.values), len(second.values)) < 2:
        return Change(value, None)
    if same_fields:
        pairs = zip(first.values, second.values, strict=True)
        return Change(value, estimate_mean([second.shown(b) - first.shown(a) for a, b in pairs]).half_interval)
    variance = first.variance_of_mean + second.variance_of_mean
    if variance == 0:
        return Change(value, 0)
    freedom = 1 / sum((side.variance_of_mean / variance) ** 2 / (len(side.values) - 1) for side in (first, second))
    return Change(value, student_t(freedom) * math.sqrt(variance))


def trend(positions: Sequence[float], values: Sequence[float]) -> Change | None:
    """The least-squares slope of samples' values. None unless the positions differ."""
    if len(set(positions)) < 2:
        return None
    x, y = np.subtract(positions, np.mean(positions)), np.subtract(values, np.mean(values))
    slope, freedom = float(x @ y / (x @ x)), len(x) - 2
    if not freedom:
        return Change(slope, None)
    return Change(slope, student_t(freedom) * math.sqrt(((y - slope * x) ** 2).sum() / freedom / (x @ x)))


class Conformity(StrEnum):
    PASS = "Pass"
    FAIL = "Fail"
    TOO_CLOSE = "Too close to call"


DECISION_RULE = (
    "A result passes when its whole 95 % interval is within the limits, and fails when all of it is outside them. "
    "Otherwise, or without an interval, it is too close to call."
)


def judge(low: float | None, high: float | None, lowest: float | None, highest: float | None) -> Conformity:
    """Hold the interval from `low` to `high` against the limits by `DECISION_RULE`. None is an open end."""
    low, lowest = (-math.inf if end is None else end for end in (low, lowest))
    high, highest = (math.inf if end is None else end for end in (high, highest))
    # Intervals are printed to two decimals, and a verdict must hold for the printed figures too.
    low, high = min(low, round(low, 2)), max(high, round(high, 2))
    if lowest <= low and high <= highest:
        return Conformity.PASS
    return Conformity.FAIL if high < lowest or low > highest else Conformity.TOO_CLOSE
