"""Measure each region: its brightness, shape and place."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from grainlib.segment.masks import Mask

_SURROUND_PX = 4
_SMALLEST_HOLE_PX = 4
_SURROUND = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * _SURROUND_PX + 1, 2 * _SURROUND_PX + 1))
_MEASURED = ("brightness", "texture", "rim", "surround", "holes", "circularity", "solidity", "aspect", "row", "column")


def measure_regions(
    masks: Sequence[Mask], is_background: NDArray[np.bool_], grey: NDArray[np.uint8], specimen: NDArray[np.bool_]
) -> dict[str, NDArray[np.float64]]:
    """One value a mask for each feature. The largest of those marked `is_background` is the background."""
    relative = grey.astype(np.float32) / np.float32(max(grey[specimen].mean(), 1))
    deviation = max(float(relative[specimen].std()), 1e-3)
    padded, padded_specimen = np.pad(relative, _SURROUND_PX), np.pad(specimen, _SURROUND_PX)
    rows = [_brightnesses(mask, padded, padded_specimen) + _shape(mask) for mask in masks]
    own = dict(zip(_MEASURED, np.array(rows, float).reshape(-1, len(_MEASURED)).T, strict=True))
    boxes = [(mask.top, mask.left, mask.bottom, mask.right, mask.area_px) for mask in masks]
    top, left, bottom, right, area_px = np.array(boxes, float).reshape(-1, 5).T
    height, width = grey.shape
    background = own["brightness"][(area_px * is_background).argmax()] if is_background.any() else 1.0
    vertical_margin_px = np.minimum(top, height - bottom)
    return {
        "brightness": own["brightness"],
        "background_contrast": 100 * (own["brightness"] - background),
        "field_contrast": (own["brightness"] - 1) / deviation,
        "surround_contrast": (own["brightness"] - own["surround"]) / deviation,
        "edge_contrast": (own["rim"] - own["surround"]) / deviation,
        "texture": own["texture"] / deviation,
        "holes": own["holes"],
        "area_px": area_px,
        "area_share": area_px / specimen.sum(),
        "diameter_px": np.sqrt(4 * area_px / np.pi),
        "circularity": own["circularity"],
        "solidity": own["solidity"],
        "aspect_ratio": own["aspect"],
        "x_share": own["column"] / width,
        "y_share": own["row"] / height,
        "margin_px": np.minimum(vertical_margin_px, np.minimum(left, width - right)),
        "vertical_margin_px": vertical_margin_px,
        "width_share": (right - left) / width,
        "height_share": (bottom - top) / height,
        "height_px": bottom - top,
        "confidence": np.array([mask.confidence for mask in masks], float),
    }


def _brightnesses(mask: Mask, padded: NDArray[np.float32], padded_specimen: NDArray[np.bool_]) -> tuple[float, ...]:
    """The mean, the standard deviation, and the means of the bands just inside and just outside the outline."""
    box = np.s_[mask.top : mask.bottom + 2 * _SURROUND_PX, mask.left : mask.right + 2 * _SURROUND_PX]
    values, specimen = padded[box], padded_specimen[box]
    inside = np.zeros(values.shape, np.uint8)
    inside[_SURROUND_PX:-_SURROUND_PX, _SURROUND_PX:-_SURROUND_PX] = mask.pixels
    outside = specimen.view(np.uint8) - inside
    mean, deviation = (float(value.item()) for value in cv2.meanStdDev(values, mask=inside))
    surround, rim = cv2.dilate(inside, _SURROUND) * outside, cv2.dilate(outside, _SURROUND) * inside
    if not surround.any():
        return mean, deviation, mean, mean
    return mean, deviation, cv2.mean(values, rim)[0], cv2.mean(values, surround)[0]


def _shape(mask: Mask) -> tuple[float, ...]:
    """Holes, circularity, solidity, aspect ratio, and the centroid's row and column."""
    pixels = mask.pixels.view(np.uint8)
    contours, tree = cv2.findContours(pixels, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    outlines = [contour for contour, links in zip(contours, tree[0], strict=True) if links[3] < 0]
    holes = sum(
        links[3] >= 0 and cv2.contourArea(contour) - cv2.arcLength(contour, True) / 2 + 1 >= _SMALLEST_HOLE_PX
        for contour, links in zip(contours, tree[0], strict=True)
    )
    # Contours join pixel centres, half a pixel inside the true outline, and their steps overstate a curve by 5 %.
    perimeter = sum(0.95 * cv2.arcLength(outline, True) + np.pi for outline in outlines)
    hull = cv2.convexHull(np.concatenate(outlines))
    hull_area = cv2.contourArea(hull) + cv2.arcLength(hull, True) / 2 + 1
    moments = cv2.moments(pixels, binaryImage=True)
    mean_variance = (moments["mu20"] + moments["mu02"]) / (2 * mask.area_px) + 1 / 12
    spread = np.hypot((moments["mu20"] - moments["mu02"]) / 2, moments["mu11"]) / mask.area_px
    return (
        holes,
        min(1.0, 4 * np.pi * mask.area_px / perimeter**2),
        min(1.0, mask.area_px / hull_area),
        np.sqrt((mean_variance + spread) / (mean_variance - spread)),
        mask.top + moments["m01"] / mask.area_px + 0.5,
        mask.left + moments["m10"] / mask.area_px + 0.5,
    )
