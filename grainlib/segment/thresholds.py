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
        background = np.median(grey[specimen]).astype(np.float32)
    difference = smooth - background if bright else background - smooth
    share = difference / np.maximum(background, 1)
    beyond = specimen.copy()
    if settings.contrast_percent:
        beyond &= share > settings.contrast_percent / 100
    if settings.contrast_sd:
        beyond &= difference > settings.contrast_sd * grey[specimen].std()
    if not (settings.contrast_percent or settings.contrast_sd):
        beyond &= share > threshold_otsu(share[specimen], nbins=1024)
    return beyond
