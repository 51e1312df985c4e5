"""Apply a recipe's rules to a field's regions."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from grainlib.errors import GrainlibError
from grainlib.images.calibration import Calibration
from grainlib.rules.features import feature_values, needs_scale
from grainlib.rules.recipe import Bounds, Recipe, Rule, rule_label
from grainlib.segment.region_settings import SOURCES
from grainlib.segment.regions import Regions

UNDECIDED = -1


@dataclass(frozen=True, eq=False)
class Sorting:
    """A field's pieces, sorted into a recipe's classes."""

    regions: Regions
    recipe: Recipe
    classes: NDArray[np.uint8]
    """For each piece."""
    deciders: NDArray[np.int8]
    """The index of the rule that decided each piece, or `UNDECIDED`."""
    matches: tuple[NDArray[np.bool_], ...]
    """For each rule, the regions that it matched."""

    def area_percents(self) -> NDArray[np.float64]:
        """Of each class, the matrix first."""
        areas_px = np.bincount(self.classes[1:], self.regions.piece_areas_px[1:], len(self.recipe.names))
        return np.asarray(100 * areas_px / areas_px.sum(), np.float64)

    def region_at(self, piece: int) -> int | None:
        """The region through which a piece was decided, or else the smallest region over it."""
        over = self.regions.over(piece)
        if self.deciders[piece] != UNDECIDED and (deciding := over[self.matches[self.deciders[piece]][over]]).size:
            return int(deciding[0])
        return int(over[0]) if over.size else None


def sort_regions(regions: Regions, recipe: Recipe, calibration: Calibration | None = None) -> Sorting:
    """Each piece takes the class of the first rule that claims it. What no rule claims is matrix."""
    require_scale(recipe, calibration)
    classes = np.zeros(len(regions.piece_areas_px), np.uint8)
    deciders = np.full(len(classes), UNDECIDED, np.int8)
    matches = []
    for index, rule in enumerate(recipe.rules):
        number = recipe.names.index(rule.phase)
        matched = np.zeros(len(regions), bool)
        if rule.action == "fill-holes":
            taken = _enclosed(regions, classes == number)
        elif rule.fall_back and ((classes == number) & (deciders != UNDECIDED)).any():
            taken = np.zeros(len(classes), bool)
        else:
            matched = _matching(regions, recipe, rule, calibration)
            if rule.action == "assign":
                matched &= ~_mostly(regions, (deciders != UNDECIDED) & (classes != number))
            is_covered = matched @ regions.members > 0
            taken = (~is_covered if rule.action == "rest" else is_covered) & (deciders == UNDECIDED)
        taken[0] = False
        classes[taken], deciders[taken] = number, index
        matches.append(matched)
    return Sorting(regions, recipe, classes, deciders, tuple(matches))


def require_scale(recipe: Recipe, calibration: Calibration | None) -> None:
    """Refuse to read a threshold in µm as pixels."""
    for index, rule in enumerate(recipe.rules):
        for feature in rule.features:
            if calibration is None and needs_scale(feature):
                raise GrainlibError(
                    f"In {recipe.name}, {rule_label(index, rule.name)} tests `{feature}`, but this field has no scale. "
                    "Give it one, or write the rule in pixels."
                )


def rule_values(
    regions: Regions, recipe: Recipe, rule: Rule, feature: str, calibration: Calibration | None
) -> NDArray[np.float64]:
    """A feature of every region as a rule sees it: NaN for the regions that it does not draw from."""
    eligible = _eligible(regions, rule)
    return np.where(eligible, feature_values(feature, regions, eligible, recipe.mean_brightness, calibration), np.nan)


def _eligible(regions: Regions, rule: Rule) -> NDArray[np.bool_]:
    return np.array([source in rule.sources or not rule.sources for source in SOURCES])[regions.sources]


def _matching(regions: Regions, recipe: Recipe, rule: Rule, calibration: Calibration | None) -> NDArray[np.bool_]:
    def passing(conditions: Mapping[str, Bounds]) -> NDArray[np.bool_]:
        passes = _eligible(regions, rule)
        for feature, bounds in conditions.items():
            values = rule_values(regions, recipe, rule, feature, calibration)
            if bounds.above is not None:
                passes &= values > bounds.above
            if bounds.below is not None:
                passes &= values < bounds.below
        return passes

    matched = passing(rule.where)
    if rule.action == "first" and matched.any():
        first = np.where(matched, rule_values(regions, recipe, rule, rule.order_by, calibration), -np.inf).argmax()
        matched = (np.arange(len(regions)) == first) & passing(rule.check)
    return matched


def _mostly(regions: Regions, pieces: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The regions that lie mostly in these pieces. What is left of such a region is a sliver, not a particle."""
    return np.asarray(regions.members @ (regions.piece_areas_px * pieces) > regions.features["area_px"] / 2)


def _enclosed(regions: Regions, walls: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The pieces from which every way to the frame, or to an exclusion, crosses `walls`."""
    is_open = ~walls
    is_open[0] = True
    one, other = regions.touching[is_open[regions.touching].all(axis=1)].T
    ways = sparse.coo_array((np.ones(len(one), bool), (one, other)), shape=(len(walls), len(walls)))
    _, areas = sparse.csgraph.connected_components(ways, directed=False)
    return is_open & ~np.isin(areas, areas[regions.on_frame])
