"""A recipe's result for a field: its phases, and how much they depend on the thresholds."""

import numpy as np
from numpy.typing import NDArray

from grainlib.images.calibration import Calibration
from grainlib.rules.features import follows_brightness, needs_scale
from grainlib.rules.recipe import Recipe, rule_label
from grainlib.rules.sorting import Sorting, sort_regions
from grainlib.segment.phase_map import PhaseMap
from grainlib.segment.regions import Regions
from grainlib.segment.thresholds import NOTABLE_POINTS, TRIAL_CHANGE


def apply_recipe(recipe: Recipe, regions: Regions, calibration: Calibration | None = None) -> PhaseMap:
    """The field's phases, with the warnings that belong to them."""
    sorting = sort_regions(regions, recipe, calibration)
    uses_scale = any(needs_scale(feature) for rule in recipe.rules for feature in rule.features)
    return PhaseMap(
        sorting.classes[regions.pieces],
        recipe.names,
        regions.pieces == 0 if regions.piece_areas_px[0] else None,
        _doubts(sorting, calibration),
        calibration.um_per_px if calibration and uses_scale else None,
    )


def _percent_ranges(sorting: Sorting, calibration: Calibration | None) -> NDArray[np.float64]:
    """Each class's least and greatest area percent, (2, classes), with the brightness thresholds moved by 20 %.

    Exposure alone changes nothing, because every brightness is read against the field's mean.
    """
    recipe = sorting.recipe
    percents = [sorting.area_percents()]
    for factor in (1 - TRIAL_CHANGE, 1 + TRIAL_CHANGE):
        moved = {}
        for threshold, value in recipe.thresholds():
            if follows_brightness(threshold.feature):
                neutral = recipe.mean_brightness if threshold.feature == "brightness" else 0
                moved[threshold] = neutral + (value - neutral) * factor
        percents.append(sort_regions(sorting.regions, recipe.with_thresholds(moved), calibration).area_percents())
    return np.array([np.min(percents, axis=0), np.max(percents, axis=0)])


def _doubts(sorting: Sorting, calibration: Calibration | None) -> tuple[str, ...]:
    warnings = list(sorting.regions.warnings)
    for index, rule in enumerate(sorting.recipe.rules):
        if rule.fall_back and (sorting.deciders == index).any():
            warnings.append(
                f"The usual rules found no {rule.phase}, so it comes from the fall-back, "
                f"{rule_label(index, rule.name)}. Check the overlay."
            )
    percents = np.vstack([sorting.area_percents(), _percent_ranges(sorting, calibration)]).T[1:]
    for name, (percent, low, high) in zip(sorting.recipe.classes, percents, strict=True):
        if percent == 0:
            warnings.append(f"No region met the rules for {name}.")
        if max(high - percent, percent - low) > NOTABLE_POINTS:
            warnings.append(
                f"{name} would read {low:.1f} to {high:.1f} % with its brightness thresholds "
                f"{100 * TRIAL_CHANGE:.0f} % stricter or looser. Check the overlay."
            )
    return tuple(warnings)
