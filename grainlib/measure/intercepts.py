"""The intercept methods: Heyn's lines, Hilliard's circle and Abrams' three circles."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from grainlib.images.calibration import Calibration
from grainlib.measure.grain_size import g_from_intercept
from grainlib.measure.layout import Layout
from grainlib.segment.grain_map import PixelClass

CROSSING = TANGENT = 1.0
TRIPLE_POINT = 1.5
END_ON_BOUNDARY = 0.5

HEYN_DIRECTIONS_DEGREES = (0, 45, 90, 135)
_LINES_A_DIRECTION = 5
_STEP_PX = 0.5
_NO_SPECIMEN = -1
_MOST_AMPLITUDE = 0.995  # An index of 20: four directions cannot resolve more.

Points = NDArray[np.float64]
"""Shape (2, n): rows, then columns."""


@dataclass(frozen=True, kw_only=True, repr=False)
class InterceptCount:
    """One test pattern and what it met. Positions are in the whole image's pixels."""

    lines: tuple[tuple[float, float, float, float], ...] = ()
    """The row and column of each line's start, then of its end."""
    circles: tuple[tuple[float, float, float], ...] = ()
    """Row, column and radius."""
    hits: tuple[tuple[float, float, float], ...]
    """Row, column and score."""
    score: float
    length_px: float
    """Only what lies on grains."""
    mean_intercept_um: float | None
    g: float | None


@dataclass(frozen=True)
class Anisotropy:
    index: float
    """The mean intercept along the direction of elongation over that across it."""
    direction_degrees: float
    """Anticlockwise from the image's horizontal."""
    intercepts_px: tuple[float, ...]
    """The mean intercept in each of `HEYN_DIRECTIONS_DEGREES`."""


@dataclass(frozen=True)
class _Trace:
    hits: NDArray[np.float64]
    length_px: float

    @property
    def score(self) -> float:
        return float(self.hits[:, 2].sum())


def score_tally(
    crossings: int, tangents: int = 0, triple_points: int = 0, ends_on_boundaries: int = 0, triple_score: float = 1.5
) -> float:
    """The score of a count made by hand. On circles, the standard also allows 2 for a triple point."""
    return (
        crossings * CROSSING + tangents * TANGENT + triple_points * triple_score + ends_on_boundaries * END_ON_BOUNDARY
    )


def count_heyn(layout: Layout, calibration: Calibration | None) -> tuple[InterceptCount, Anisotropy | None]:
    """Parallel lines in four directions. Each direction has the same weight, however long its lines are."""
    families = [_parallel_lines(layout.runs.shape, degrees) for degrees in HEYN_DIRECTIONS_DEGREES]
    traces = [_joined([_trace(layout, *_along_line(line)) for line in family]) for family in families]
    hits_per_px = [trace.score / trace.length_px for trace in traces if trace.length_px]
    lines = np.concatenate(families) + [layout.box.top, layout.box.left] * 2
    count = _count(layout, _joined(traces), float(np.mean(hits_per_px)) if hits_per_px else 0, calibration, lines=lines)
    is_complete = len(hits_per_px) == len(traces) and all(hits_per_px)
    return count, _anisotropy(hits_per_px) if is_complete else None


def count_hilliard(layout: Layout, calibration: Calibration | None) -> InterceptCount:
    return _count_on_circles(layout, [1], calibration)


def count_abrams(layout: Layout, calibration: Calibration | None) -> InterceptCount:
    return _count_on_circles(layout, [1, 2 / 3, 1 / 3], calibration)


def _count_on_circles(layout: Layout, radius_shares: list[float], calibration: Calibration | None) -> InterceptCount:
    rows, columns = layout.runs.shape
    centre = np.array([rows - 1, columns - 1]) / 2
    radii = 0.95 * centre.min() * np.array(radius_shares)
    trace = _joined([_trace(layout, *_around_circle(centre, radius), closed=True) for radius in radii])
    circles = [[centre[0] + layout.box.top, centre[1] + layout.box.left, radius] for radius in radii]
    hits_per_px = trace.score / trace.length_px if trace.length_px else 0
    return _count(layout, trace, hits_per_px, calibration, circles=np.array(circles))


def _count(
    layout: Layout, trace: _Trace, hits_per_px: float, calibration: Calibration | None, **pattern: NDArray[np.float64]
) -> InterceptCount:
    def plain(table: NDArray[np.float64]) -> tuple[tuple[float, ...], ...]:
        return tuple(map(tuple, table.round(1).tolist()))

    mean_intercept_um = calibration.um_per_px / hits_per_px if calibration and hits_per_px else None
    return InterceptCount(
        **{name: plain(table) for name, table in pattern.items()},  # type: ignore[arg-type]
        hits=plain(trace.hits + np.array([layout.box.top, layout.box.left, 0])),  # type: ignore[arg-type]
        score=trace.score,
        length_px=trace.length_px,
        mean_intercept_um=mean_intercept_um,
        g=None if mean_intercept_um is None else g_from_intercept(mean_intercept_um),
    )


def _anisotropy(hits_per_px: Sequence[float]) -> Anisotropy:
    # In a stretched structure, the square of the hits per length is a sinusoid of twice the direction.
    level, rising, upright, falling = np.square(hits_per_px)
    cosine, sine = (upright - level) / (upright + level), (falling - rising) / (falling + rising)
    amplitude = min(math.hypot(cosine, sine), _MOST_AMPLITUDE)
    return Anisotropy(
        index=math.sqrt((1 + amplitude) / (1 - amplitude)),
        direction_degrees=math.degrees(math.atan2(sine, cosine)) / 2 % 180,
        intercepts_px=tuple(1 / rate for rate in hits_per_px),
    )


def _parallel_lines(shape: tuple[int, int], degrees: float) -> NDArray[np.float64]:
    """Evenly spaced lines from frame to frame, as rows of start and end points."""
    half = np.array(shape) / 2 - 1e-6
    along = np.array([-math.sin(math.radians(degrees)), math.cos(math.radians(degrees))])
    across = np.array([along[1], -along[0]])
    offsets = ((np.arange(_LINES_A_DIRECTION) + 0.5) / _LINES_A_DIRECTION * 2 - 1) * (half @ abs(across))
    feet = offsets[:, None] * across
    moving = abs(along) > 1e-9
    to_frame = np.stack([(side * half - feet)[:, moving] / along[moving] for side in (-1, 1)])
    enters, leaves = to_frame.min(axis=0).max(axis=1), to_frame.max(axis=0).min(axis=1)
    # The nudge keeps a diagonal off the pixels' corners, where it would meet both of their neighbours at once.
    middle = np.array(shape) / 2 - 0.5 + 0.13 * across
    return np.hstack([middle + feet + enters[:, None] * along, middle + feet + leaves[:, None] * along])


def _along_line(line: NDArray[np.float64]) -> tuple[Points, float]:
    start, end = line[:2, None], line[2:, None]
    length = math.dist(line[:2], line[2:])
    steps = max(round(length / _STEP_PX), 1)
    return start + (end - start) * (np.arange(steps) + 0.5) / steps, length / steps


def _around_circle(centre: NDArray[np.float64], radius: float) -> tuple[Points, float]:
    steps = max(round(2 * math.pi * radius / _STEP_PX), 1)
    angles = np.linspace(0, 2 * math.pi, steps, endpoint=False)
    return centre[:, None] + radius * np.stack([np.sin(angles), np.cos(angles)]), 2 * math.pi * radius / steps


def _joined(traces: list[_Trace]) -> _Trace:
    return _Trace(np.concatenate([trace.hits for trace in traces]), sum(trace.length_px for trace in traces))


def _trace(layout: Layout, points: Points, step_px: float, closed: bool = False) -> _Trace:
    """Score the boundaries that a path meets.

    Second phase and unassigned area are cut out of the path, so a pore within a grain scores nothing and one
    between two grains scores one crossing. An exclusion ends the path, which starts again beyond it.
    """
    limits = np.array(layout.runs.shape)[:, None] - 1
    pixels = np.clip(np.rint(points).astype(np.intp), 0, limits)
    label = np.where(layout.classes[*pixels] == PixelClass.EXCLUDED.value, _NO_SPECIMEN, layout.labels[*pixels])
    sample = np.flatnonzero(label)
    if not sample.size:
        return _Trace(np.empty((0, 3)), 0)

    if closed:
        # Begin and end in the middle of the longest stretch of one grain, where no event is split in two.
        stretches = np.flatnonzero(np.diff(label[sample], prepend=0, append=0))
        longest = np.diff(stretches).argmax()
        sample = np.roll(sample, -((stretches[longest] + stretches[longest + 1]) // 2))
        sample = np.append(sample, sample[0])
        path = label[sample]
    else:
        path, sample = np.pad(label[sample], 1, constant_values=_NO_SPECIMEN), np.r_[-1, sample, len(label)]

    # A path that ends in second phase ends, as far as the matrix goes, on a boundary.
    ends = np.flatnonzero((path[1:] * np.sign(path[:-1]) < 0) & (np.diff(sample) % len(label) != 1))
    ends += path[ends] == _NO_SPECIMEN
    on_path = points[:, sample % len(label)]
    boundaries, scores = _score_changes(layout.labels, path, on_path)
    hits = [*on_path[:, np.r_[boundaries, ends]], np.r_[scores, np.full(len(ends), END_ON_BOUNDARY)]]
    return _Trace(np.column_stack(hits), float((label > 0).sum() * step_px))


def _grains_around(labels: NDArray[np.int32], points: Points, side: int) -> NDArray[np.intp]:
    """How many grains there are in the square of pixels that is centred nearest to each point."""
    corner = np.floor(points + 1 - side / 2).astype(np.intp)
    rows, columns = np.clip(corner[..., None] + np.arange(side), 0, np.array(labels.shape)[:, None, None] - 1)
    block = np.sort(labels[rows[:, :, None], columns[:, None, :]].reshape(-1, side**2))
    return np.asarray(np.count_nonzero(np.diff(block, prepend=0), axis=1))


def _score_changes(
    labels: NDArray[np.int32], path: NDArray[np.int32], points: Points
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Where on the path each crossing, tangent and triple point lies, and its score."""
    change = np.flatnonzero((path[1:] != path[:-1]) & (path[1:] > 0) & (path[:-1] > 0))
    if not change.size:
        return change, np.empty(0)
    at_triple = np.minimum(*np.split(_grains_around(labels, points[:, np.r_[change, change + 1]], 2), 2)) == 3
    # A path that grazes a boundary steps on and off its pixels. That is one event until it leaves the boundary.
    goes_back = path[change[:-1]] == path[change[1:] + 1]
    continues = goes_back | (at_triple[1:] & at_triple[:-1])
    for index in np.flatnonzero(continues):
        between = points[:, change[index] + 1 : change[index + 1] + 1]
        continues[index] = (_grains_around(labels, between, 3) > 1).all()
    event = np.flatnonzero(np.r_[True, ~continues])
    return change[event], np.where(np.logical_or.reduceat(at_triple, event), TRIPLE_POINT, CROSSING)
