"""The features that a rule can test, and their units."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from grainlib.images.calibration import Calibration
from grainlib.segment.region_settings import SOURCES
from grainlib.segment.regions import Regions


@dataclass(frozen=True)
class Feature:
    label: str
    unit: str
    meaning: str
    is_logarithmic: bool = False
    """Whether its values span several orders of magnitude."""


# Standard deviations of the field's grey level, which a detector's brightness and contrast knobs both leave alone.
_CONTRAST = "SD"
FEATURES = {
    "brightness": Feature("Brightness", "of 255", "Mean grey level, with the field scaled to the recipe's mean"),
    "background_contrast": Feature("Contrast with background", "% of mean", "Against the largest uncovered region"),
    "separation": Feature("Separation", "× noise", "From the largest uncovered region, in its standard deviations"),
    "field_contrast": Feature("Contrast with field", _CONTRAST, "Against the mean of the field"),
    "surround_contrast": Feature("Contrast with surround", _CONTRAST, "Against the 4 px around the region"),
    "edge_contrast": Feature("Contrast at edge", _CONTRAST, "The 4 px inside the outline against the 4 px outside"),
    "texture": Feature("Texture", _CONTRAST, "Standard deviation of the grey level"),
    "holes": Feature("Holes", "", "Enclosed gaps of 4 px or more"),
    "area_px": Feature("Area", "px", "Pixel count", True),
    "area_um2": Feature("Area", "µm²", "Needs a scale", True),
    "area_share": Feature("Area", "of field", "As a share of what is not excluded", True),
    "area_rank": Feature("Rank by area", "", "1 for the largest of the regions that the rule draws from", True),
    "diameter_px": Feature("Diameter", "px", "Of the circle with the same area", True),
    "diameter_um": Feature("Diameter", "µm", "Needs a scale", True),
    "circularity": Feature("Circularity", "", "4π × area / perimeter², 1 for a disc"),
    "solidity": Feature("Solidity", "", "Area over that of the convex hull"),
    "aspect_ratio": Feature("Aspect ratio", "", "Of the ellipse with the same second moments", True),
    "x_share": Feature("Position from left", "of width", "Of the centroid"),
    "y_share": Feature("Position from top", "of height", "Of the centroid"),
    "margin_px": Feature("Margin", "px", "Gap to the nearest edge of the field"),
    "vertical_margin_px": Feature("Margin above and below", "px", "Gap to the nearer of the top and bottom edges"),
    "width_share": Feature("Width", "of field", "Of the bounding box"),
    "height_share": Feature("Height", "of field", "Of the bounding box"),
    "height_px": Feature("Height", "px", "Of the bounding box"),
    "confidence": Feature("SAM's confidence", "", "Its estimated IoU times the mask's stability; 1 for other regions"),
}
_FROM_PIXELS = {"area_um2": ("area_px", 2), "diameter_um": ("diameter_px", 1)}


def needs_scale(feature: str) -> bool:
    return feature in _FROM_PIXELS


def follows_brightness(feature: str) -> bool:
    return feature in ("brightness", "background_contrast") or FEATURES[feature].unit == _CONTRAST


def feature_values(
    feature: str, regions: Regions, eligible: NDArray[np.bool_], mean_brightness: float, calibration: Calibration | None
) -> NDArray[np.float64]:
    """A feature of every region: NaN for one in µm without a scale, and for the rank of those not `eligible`."""
    if feature == "brightness":
        return regions.features[feature] * mean_brightness
    if feature == "separation":
        background = (regions.features["area_px"] * (regions.sources == SOURCES.index("remainder"))).argmax()
        contrast, noise = regions.features["field_contrast"], regions.features["texture"][background]
        return np.asarray((contrast - contrast[background]) / max(noise, 0.01))
    if feature == "area_rank":
        ranks = np.full(len(regions), np.nan)
        by_area = np.argsort(-regions.features["area_px"], kind="stable")
        ranks[by_area[eligible[by_area]]] = np.arange(1, eligible.sum() + 1)
        return ranks
    if needs_scale(feature):
        in_pixels, power = _FROM_PIXELS[feature]
        return regions.features[in_pixels] * (calibration.um_per_px**power if calibration else np.nan)
    return regions.features[feature]
