"""Label maps whose true numbers are known."""

from functools import cache

import numpy as np
from scipy.spatial import cKDTree

from grainlib.images.calibration import Calibration
from grainlib.measure.field import measure_field
from grainlib.measure.layout import Layout
from grainlib.measure.planimetric import count_whole_field, grain_shares
from grainlib.segment.grain_map import GrainMap, PixelClass

ONE_UM = Calibration(1.0)


def squares(rows=400, columns=400, height=20, width=20):
    row, column = np.ogrid[:rows, :columns]
    return (row // height * (columns // width + 1) + column // width + 1).astype(np.int32)


@cache
def periodic_voronoi(side=900, grains=900, seed=0):
    """It tiles the plane, so a window placed anywhere sees `grains / side**2` grains a pixel on average."""
    seeds = np.random.default_rng(seed).uniform(0, side, (grains, 2))
    pixels = np.indices((side, side)).reshape(2, -1).T
    labels = cKDTree(seeds, boxsize=side).query(pixels)[1].reshape(side, side).astype(np.int32) + 1
    labels.flags.writeable = False
    return labels


def voronoi(rows=300, columns=400):
    """About one grain in 900 pixels."""
    return periodic_voronoi()[:rows, :columns].copy()


def window(periodic, top, left, rows, columns):
    return periodic.take(range(top, top + rows), 0, mode="wrap").take(range(left, left + columns), 1, mode="wrap")


def as_map(labels, second_phase=None, excluded=None, **details):
    classes = np.where(labels > 0, PixelClass.GRAIN.value, PixelClass.UNASSIGNED.value).astype(np.uint8)
    for mask, pixel_class in ((second_phase, PixelClass.SECOND_PHASE), (excluded, PixelClass.EXCLUDED)):
        if mask is not None:
            classes[mask] = pixel_class
    return GrainMap((labels * (classes == PixelClass.GRAIN.value)).astype(np.int32), classes, **details)


def measured(labels, calibration=ONE_UM, **options):
    return measure_field(as_map(labels), calibration, **options)


def whole_field_density(grain_map):
    """The one number that the simulations need, without the time that the other methods take."""
    layout = Layout.of(grain_map)
    return count_whole_field(layout, grain_shares(layout), ONE_UM).grains_per_mm2


def with_lines(labels, width=2):
    """The same grains, parted by lines of 0."""
    drawn = labels.copy()
    for axis in (0, 1):
        edge = np.diff(labels, axis=axis, prepend=labels.take([0], axis)) != 0
        for shift in range(-(width // 2), width - width // 2):
            drawn[np.roll(edge, shift, axis)] = 0
    return drawn
