"""Small charts for reports, reduced to the bars, lines and ticks that the page template draws."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from grainlib import colours

Plot = dict[str, Any]

_MOST_TICKS = 7


def bar_plot(
    title: str, x_title: str, middles: Sequence[float], width: float, series: Mapping[str, Sequence[float]]
) -> Plot:
    """Classes of one width, with each series' bars side by side."""
    left, right = min(middles) - width / 2, max(middles) + width / 2
    top, bar = 1.05 * max(max(heights) for heights in series.values()), 0.85 * width / len(series)
    plot = _frame(title, x_title, left, right, top, list(series))
    plot["bars"] = [
        [
            (middle - 0.425 * width + place * bar - left) / (right - left),
            bar / (right - left),
            height / top,
            _colour(place),
        ]
        for place, heights in enumerate(series.values())
        for middle, height in zip(middles, heights, strict=True)
    ]
    return plot


def line_plot(title: str, x_title: str, series: Sequence[tuple[str, ArrayLike, ArrayLike]]) -> Plot:
    """Each series is a name, its x values and its y values. Both axes start from zero."""
    right, top = (max(float(np.max(line[axis])) for line in series) or 1 for axis in (1, 2))
    plot = _frame(title, x_title, 0, right, 1.05 * top, [name for name, *_ in series])
    plot["lines"] = [
        [np.c_[np.divide(x, right), np.divide(y, 1.05 * top)].round(4).tolist(), _colour(place)]
        for place, (_, x, y) in enumerate(series)
    ]
    return plot


def _frame(title: str, x_title: str, left: float, right: float, top: float, names: list[str]) -> Plot:
    return {
        "title": title,
        "x_title": x_title,
        "x_ticks": _ticks(left, right),
        "y_ticks": _ticks(0, top),
        "key": [(name, _colour(place)) for place, name in enumerate(names)] if len(names) > 1 else [],
        "bars": [],
        "lines": [],
    }


def _ticks(low: float, high: float) -> list[tuple[float, str]]:
    least_step = (high - low) / _MOST_TICKS
    decade = 10.0 ** math.floor(math.log10(least_step))
    step = decade * next(factor for factor in (1, 2, 5, 10) if factor * decade >= least_step)
    values = [step * multiple for multiple in range(math.ceil(low / step), math.floor(high / step) + 1)]
    return [((value - low) / (high - low), f"{value:g}") for value in values]


def _colour(place: int) -> str:
    return colours.SERIES[place % len(colours.SERIES)]
