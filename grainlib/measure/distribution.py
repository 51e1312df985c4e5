"""How grain sizes are spread, and the structures that one average would misdescribe."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from grainlib.images.calibration import Calibration
from grainlib.measure.grain_size import g_from_areas
from grainlib.measure.grains import GrainTable

CLASS_WIDTH_G = 0.5

# ASTM E930 is for grains at least 3 G coarser than the rest, which cover no more than 5 % of the area.
_OUTLIER_G = 3
_OUTLIER_AREA_SHARE = 0.05
# One population's own tail reaches 3 G in a field of many grains. An outlier lies beyond a gap in it, or far out.
_OUTLIER_GAP_G = 1
_FAR_OUT_G = 5
# Section areas in one population spread widely by themselves, so duplex is judged on two parts' areas.
_DUPLEX_G = 4
_DUPLEX_AREA_SHARE = 0.15
_FEWEST_TO_JUDGE = 20


@dataclass(frozen=True)
class LargestGrain:
    id: int
    row: float
    column: float
    area_px: int
    g: float | None
    """Its "as large as" number. When the grain is cut, it is at least this coarse."""
    is_cut: bool
    is_outlier: bool
    """It qualifies under ASTM E930, once a person has seen that it is not two grains merged."""


@dataclass(frozen=True)
class Duplex:
    """A suspected mix of two grain sizes (ASTM E1181)."""

    coarse_area_fraction: float
    g_difference: float
    coarse_g: float | None
    fine_g: float | None


@dataclass(frozen=True)
class SizeHistogram:
    """Whole grains in classes of G."""

    g: tuple[float, ...]
    """The middle of each class."""
    grains: tuple[int, ...]
    number_percent: tuple[float, ...]
    area_percent: tuple[float, ...]


def find_largest(grains: GrainTable, calibration: Calibration | None) -> LargestGrain | None:
    if not len(grains):
        return None
    largest = int(np.argmax(grains.area_px))
    return LargestGrain(
        id=grains.id[largest],
        row=grains.row[largest],
        column=grains.column[largest],
        area_px=grains.area_px[largest],
        g=_g_of(grains.area_px[largest], calibration),
        is_cut=grains.is_cut[largest],
        is_outlier=len(grains) >= _FEWEST_TO_JUDGE and _is_outlier(grains, largest),
    )


def _is_outlier(grains: GrainTable, largest: int) -> bool:
    areas = np.sort(grains.area_px)[::-1]
    in_mean_areas = areas * (sum(grains.weight) - grains.weight[largest]) / areas[1:].sum()
    is_coarse = in_mean_areas >= 2**_OUTLIER_G
    above_a_gap = is_coarse[:-1] & (areas[:-1] >= 2**_OUTLIER_GAP_G * areas[1:])
    # The standard's share is of the specimen. In one field, the largest grain alone may well exceed it.
    are_few = areas[is_coarse][1:].sum() <= _OUTLIER_AREA_SHARE * areas.sum()
    return bool(are_few and (above_a_gap.any() or in_mean_areas[0] >= 2**_FAR_OUT_G))


def find_duplex(grains: GrainTable, calibration: Calibration | None) -> Duplex | None:
    """Split the sizes in two where they part best by area (Otsu's rule), and see how far apart the parts are."""
    if len(grains) < _FEWEST_TO_JUDGE:
        return None
    areas = np.sort(grains.area_px).astype(float)
    share = areas / areas.sum()
    fine_share, fine_moment = share.cumsum()[:-1], (share * np.log2(areas)).cumsum()
    fine, coarse = fine_moment[:-1] / fine_share, (fine_moment[-1] - fine_moment[:-1]) / (1 - fine_share)
    split = int((fine_share * (1 - fine_share) * (coarse - fine) ** 2).argmax())
    difference = float(coarse[split] - fine[split])
    if difference < _DUPLEX_G or not _DUPLEX_AREA_SHARE <= fine_share[split] <= 1 - _OUTLIER_AREA_SHARE:
        return None
    return Duplex(
        float(1 - fine_share[split]),
        difference,
        _g_of(2 ** coarse[split], calibration),
        _g_of(2 ** fine[split], calibration),
    )


def whole_grain_areas_um2(grains: GrainTable, calibration: Calibration) -> NDArray[np.float64]:
    areas_px = np.array(grains.area_px, np.float64)
    return areas_px[~np.array(grains.is_cut, np.bool_)] * calibration.um_per_px**2


def size_histogram(areas_um2: Iterable[NDArray[np.float64]], class_width_g: float = CLASS_WIDTH_G) -> SizeHistogram:
    """Pool the areas of several fields' whole grains."""
    areas = np.concatenate([np.empty(0), *areas_um2])
    if not areas.size:
        return SizeHistogram((), (), (), ())
    classes = np.rint(g_from_areas(areas) / class_width_g).astype(int)
    counts, class_areas = np.bincount(classes - classes.min()), np.bincount(classes - classes.min(), areas)
    return SizeHistogram(
        g=tuple((np.arange(classes.min(), classes.max() + 1) * class_width_g).tolist()),
        grains=tuple(counts.tolist()),
        number_percent=tuple((100 * counts / counts.sum()).tolist()),
        area_percent=tuple((100 * class_areas / class_areas.sum()).tolist()),
    )


def _g_of(area_px: float, calibration: Calibration | None) -> float | None:
    return None if calibration is None else float(g_from_areas(area_px * calibration.um_per_px**2))
