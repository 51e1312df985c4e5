"""Regions by grey level, which need no model."""

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.filters import threshold_otsu

from grainlib.segment.region_settings import ThresholdSettings


def beyond_threshold(
    grey: NDArray[np.uint8], specimen: NDArray[np.bool_], settings: ThresholdSettings, *, bright: bool
) -> NDArray[np.bool_]:
    """The specimen's pixels that stand out from the background. Exposure does not matter: levels are ratios."""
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
    beyond: NDArray[np.bool_] = (contrast > level) & specimen
    return beyond
