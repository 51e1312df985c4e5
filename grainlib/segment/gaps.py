"""Close the gaps that label images and some models leave between grains."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

# A gap is wide when it holds a disc this many times as wide as the image's usual boundary line. The disc's
# radius is kept between these shares of a grain's side, which is the square root of the mean grain area.
_BOUNDARY_WIDTHS = 5
_LEAST_SHARE, _MOST_SHARE = 0.125, 0.4


def fill_boundaries(labels: NDArray[np.int32]) -> NDArray[np.int32]:
    """Give gaps much narrower than a grain to their nearest grains. Wider ones stay 0."""
    filled = space_filled(labels)
    if filled is not labels:
        filled[_wide_gaps(labels, filled)] = 0
    return filled


def space_filled(labels: NDArray[np.int32]) -> NDArray[np.int32]:
    """Give every unlabelled pixel to its nearest grain. With no gap or no grain, it returns `labels` itself."""
    gaps = labels == 0
    if gaps.all() or not gaps.any():
        return labels
    rows, columns = ndimage.distance_transform_edt(gaps, return_distances=False, return_indices=True)
    filled = labels.copy()
    filled[gaps] = labels[rows[gaps], columns[gaps]]
    return filled


def distance_to(mask: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Each pixel's distance from the nearest one in `mask`."""
    return np.asarray(cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE), np.float32)


def _wide_gaps(labels: NDArray[np.int32], filled: NDArray[np.int32]) -> NDArray[np.bool_]:
    depth = distance_to(labels > 0)
    midline = (filled[:, 1:] != filled[:, :-1]).nonzero()
    half_widths = np.maximum(depth[:, 1:][midline], depth[:, :-1][midline])
    half_width = float(np.quantile(half_widths, 0.25)) if half_widths.size else 0.0

    grains = len(np.union1d(filled[:, 0], filled[:, 1:][midline]))
    side = math.sqrt(np.count_nonzero(labels) / grains)
    half_width = min(half_width, _LEAST_SHARE * side)
    wide = depth > max(np.clip(_BOUNDARY_WIDTHS * half_width, _LEAST_SHARE * side, _MOST_SHARE * side), 1.5)
    if not wide.any():
        return wide

    # Follow each wide gap into its corners, leaving the grains around it their half of a boundary line.
    count, pools = cv2.connectedComponents((depth > 1.5 * half_width + 1).view(np.uint8))
    is_wide = np.bincount(pools[wide], minlength=count) > 0
    is_wide[0] = False
    return (depth > half_width) & (distance_to(is_wide[np.asarray(pools, np.int32)]) <= 0.5 * half_width + 2)
