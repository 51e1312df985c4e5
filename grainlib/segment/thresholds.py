"""Regions by grey level, which need no model."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.filters import threshold_otsu

from grainlib.segment.region_settings import ThresholdSettings

TRIAL_CHANGE = 0.2
"""To see whether a result hangs on a threshold, it is moved by this share of its distance from the background."""
NOTABLE_POINTS = 2.0
"""A fraction that then moves by more than this many percentage points is flagged."""


@dataclass(frozen=True, eq=False)
class Thresholded:
    pixels: NDArray[np.bool_]
    """The specimen's pixels that stand out from the background."""
    percents: tuple[float, float, float]
    """Their share of the specimen at a stricter level, at the level itself, and at a looser one."""

    @property
    def is_sensitive(self) -> bool:
        return bool(np.diff(self.percents).max() > NOTABLE_POINTS)


def threshold(
    grey: NDArray[np.uint8], specimen: NDArray[np.bool_], settings: ThresholdSettings, *, bright: bool
) -> Thresholded:
    """Exposure does not matter: every level is relative to the field."""
    smooth = grey.astype(np.float32)
    if settings.smooth_px:
        smooth = np.asarray(cv2.GaussianBlur(smooth, (0, 0), settings.smooth_px), np.float32)
    if settings.background_px:
        background = cv2.GaussianBlur(cv2.medianBlur(grey, settings.background_px | 1).astype(np.float32), (0, 0), 2)
    else:
        background = np.asarray(np.median(grey[specimen]), np.float32)
    difference = smooth - background if bright else background - smooth
    if settings.contrast_sd:
        contrast, level = difference, settings.contrast_sd * grey[specimen].std()
    else:
        contrast = 100 * difference / np.maximum(background, 1)
        level = settings.contrast_percent or threshold_otsu(contrast[specimen], nbins=1024)

    values = contrast[specimen]
    rest = values[values <= level]
    change = TRIAL_CHANGE * (level - rest.mean()) if rest.size else 0
    stricter, same, looser = (100 * float((values > level + by).mean()) for by in (change, 0, -change))
    return Thresholded((contrast > level) & specimen, (stricter, same, looser))
