"""Results in the lab's words, the same on the command line, on pages and in reports."""

from grainlib.images.calibration import Calibration
from grainlib.measure.grain_size import format_g
from grainlib.measure.sample import SampleMeasurement
from grainlib.measure.statistics import count_of

MISSING = "–"


def number(value: float | None, spec: str = ".1f", unit: str = "") -> str:
    return MISSING if value is None else format(value, spec) + unit


def quantity(value: float | None, digits: int = 3) -> str:
    """Rounded to significant digits, but never to a power of ten or before the decimal point."""
    if value is None:
        return MISSING
    return f"{value:,.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value:#.{digits}g}"


def g_interval(sample: SampleMeasurement, decimals: int = 1) -> str:
    if sample.g_low is None and sample.g_high is None:
        return "not available"
    if sample.g_low is None:
        return f"{format_g(sample.g_high, decimals)} or coarser"
    if sample.g_high is None:
        return f"{format_g(sample.g_low, decimals)} or finer"
    return f"{format_g(sample.g_low, decimals)} to {format_g(sample.g_high, decimals)}"


def describe_g(sample: SampleMeasurement) -> str:
    if sample.g is None:
        return "no G"
    accuracy = sample.relative_accuracy_percent
    spread = "" if accuracy is None else f" (95 % interval {g_interval(sample, 2)}, {accuracy:.1f} %RA)"
    return f"G {format_g(sample.g, 2)}{spread} from {count_of(sample.fields_used, 'field')}. {sample.method.label}."


def describe_scale(calibration: Calibration | None) -> str:
    if calibration is None:
        return "no scale"
    detail = f": {calibration.detail}" if calibration.detail else ""
    return f"{calibration.um_per_px:.5g} µm/px ({calibration.source}{detail})"


def describe_limits(lowest: float | None, highest: float | None, unit: str = "") -> str:
    if lowest is None or highest is None:
        return f"at most {highest:g}{unit}" if lowest is None else f"at least {lowest:g}{unit}"
    return f"{lowest:g} to {highest:g}{unit}"


def interval(low: float | None, high: float | None, spec: str = ".1f") -> str:
    if low is None and high is None:
        return "not available"
    return " to ".join("open" if end is None else format(end, spec) for end in (low, high))
