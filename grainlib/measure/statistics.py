"""Means over fields, with Student's 95 % intervals."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from scipy.special import stdtrit

TARGET_RELATIVE_ACCURACY_PERCENT = 10.0


@dataclass(frozen=True)
class Estimate:
    """The mean of per-field values. From one field there is only the mean, and the rest is None."""

    values: tuple[float, ...]
    mean: float
    standard_deviation: float | None = None
    half_interval: float | None = None
    """Half the width of the 95 % interval, which covers sampling only: not segmentation, not calibration."""
    relative_accuracy_percent: float | None = None
    fields_needed: int | None = None
    """In all, for a relative accuracy of 10 % at this scatter."""

    @property
    def more_fields_needed(self) -> int | None:
        return None if self.fields_needed is None else max(self.fields_needed - len(self.values), 0)


def student_t(degrees_of_freedom: float) -> float:
    """The two-sided 95 % point."""
    return float(stdtrit(degrees_of_freedom, 0.975))


def estimate_mean(values: Sequence[float]) -> Estimate:
    mean, fields = statistics.fmean(values), len(values)
    if fields < 2:
        return Estimate(tuple(values), mean)
    deviation = statistics.stdev(values)
    half_interval = student_t(fields - 1) * deviation / math.sqrt(fields)
    if mean <= 0:
        return Estimate(tuple(values), mean, deviation, half_interval)
    return Estimate(
        tuple(values), mean, deviation, half_interval, 100 * half_interval / mean, _fields_needed(deviation / mean)
    )


def _fields_needed(relative_deviation: float) -> int:
    in_targets = 100 * relative_deviation / TARGET_RELATIVE_ACCURACY_PERCENT
    fields = max(2, math.floor((1.95 * in_targets) ** 2))
    while student_t(fields - 1) * in_targets > math.sqrt(fields):
        fields += 1
    return fields


def sampling_warnings(estimate: Estimate, subject: str = "The") -> list[str]:
    """What to say when the interval is missing or too wide. `subject` opens the sentence."""
    if estimate.half_interval is None:
        return ["One field gives no interval and no relative accuracy."]
    if not estimate.more_fields_needed:
        return []
    return [
        f"{subject} relative accuracy is {estimate.relative_accuracy_percent:.1f} %. About "
        f"{count_of(estimate.more_fields_needed, 'more field')} would make it {TARGET_RELATIVE_ACCURACY_PERCENT:g} %."
    ]


def count_of(number: float, noun: str) -> str:
    return f"{number:,.12g} {noun}{'' if number == 1 else 's'}"


def first_few(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
