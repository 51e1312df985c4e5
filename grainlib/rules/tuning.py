"""Fit thresholds to references by the search of Ma et al.: try evenly spaced values on each, and average the best."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from grainlib.errors import GrainlibError
from grainlib.progress import Progress, silent
from grainlib.rules.features import FEATURES
from grainlib.rules.recipe import Recipe, Threshold
from grainlib.rules.references import Reference
from grainlib.rules.sorting import require_scale, rule_values

_MOST_HALVINGS = 4
_STEPS_AROUND_PEAK = 12
_SHARE_BEYOND = 0.05
# A smaller gain is chance, and no reason to move a threshold that guards against what these references lack.
_LEAST_GAIN = 0.002


@dataclass(frozen=True)
class Curve:
    """One reference's score against a threshold's value."""

    reference: str
    values: tuple[float, ...]
    scores: tuple[float, ...]

    def best(self, present: float) -> float | None:
        """The middle of the highest stretch, or if that is open-ended, its point nearest `present`. None if flat."""
        highest = np.flatnonzero(np.array(self.scores) == max(self.scores))
        if len(highest) == len(self.scores):
            return None
        if highest[0] == 0 or highest[-1] == len(self.scores) - 1:
            return float(np.clip(present, self.values[highest[0]], self.values[highest[-1]]))
        return self.values[int(highest[len(highest) // 2])]

    @property
    def is_monotonic(self) -> bool:
        changes = np.diff(self.scores)
        return bool((changes >= 0).all() or (changes <= 0).all())


@dataclass(frozen=True)
class Fit:
    threshold: Threshold
    before: float
    after: float
    score_before: float
    """The mean over the references; and so is the score after."""
    score_after: float
    curves: tuple[Curve, ...]


def tune_recipe(
    recipe: Recipe,
    references: Sequence[Reference],
    thresholds: Sequence[Threshold] | None = None,
    progress: Progress = silent,
) -> tuple[Recipe, list[Fit]]:
    """Fit `thresholds`, or all of them, one after another. The mean score never falls."""
    if not any(reference.known_px.any() for reference in references):
        raise GrainlibError("Tuning needs a reference: labels for a field, or a few regions assigned by hand.")
    for reference in references:
        require_scale(recipe, reference.calibration)
    thresholds = list(dict(recipe.thresholds())) if thresholds is None else thresholds
    fits = []
    for done, threshold in enumerate(thresholds):
        progress(done / len(thresholds), f"Tuning {threshold}")
        fits.append(_fit(recipe, references, threshold))
        recipe = recipe.with_thresholds({threshold: fits[-1].after})
    return recipe, fits


def _fit(recipe: Recipe, references: Sequence[Reference], threshold: Threshold) -> Fit:
    def mean_score(value: float) -> float:
        changed = recipe.with_thresholds({threshold: value})
        return fmean(reference.score(changed) for reference in references)

    before = dict(recipe.thresholds())[threshold]
    unchanged = Fit(threshold, before, before, score := mean_score(before), score, ())
    values = _feasible_values(recipe, references, threshold)
    if not values.size:
        return unchanged
    values = np.append(values, _passing_all(values, threshold))
    curves = tuple(_search(recipe, reference, threshold, values) for reference in references)
    bests = [best for curve in curves if (best := curve.best(before)) is not None]
    # References that disagree can average to a value that suits none, so then each one's own best is tried.
    for candidates in ([fmean(bests)] if bests else [], bests):
        rounded = [float(np.clip(float(f"{value:.4g}"), values.min(), values.max())) for value in candidates]
        after = max([before, *rounded, *candidates], key=mean_score)
        if mean_score(after) > score + _LEAST_GAIN:
            return replace(unchanged, after=after, score_after=mean_score(after), curves=curves)
    return replace(unchanged, curves=curves)


def _feasible_values(recipe: Recipe, references: Sequence[Reference], threshold: Threshold) -> NDArray[np.float64]:
    """The feature over the rule's regions, on the allowed side of the condition's other bound."""
    rule = recipe.rules[threshold.rule]
    values = np.concatenate(
        [rule_values(each.regions, recipe, rule, threshold.feature, each.calibration) for each in references]
    )
    bounds = getattr(rule, threshold.part)[threshold.feature]
    if threshold.bound == "above":
        return values[values < (np.inf if bounds.below is None else bounds.below)]
    return values[values > (-np.inf if bounds.above is None else bounds.above)]


def _passing_all(values: NDArray[np.float64], threshold: Threshold) -> float:
    """Bounds are strict, so only a value beyond the last region lets every region through."""
    last, direction = (values.min(), -1) if threshold.bound == "above" else (values.max(), 1)
    scale = last if FEATURES[threshold.feature].is_logarithmic else max(np.ptp(values), abs(last)) or 1
    return float(last + direction * _SHARE_BEYOND * scale)


def _search(recipe: Recipe, reference: Reference, threshold: Threshold, values: NDArray[np.float64]) -> Curve:
    """Space values by Sturges' rule, halve the spacing while the trend is monotonic, then look closely at the peak."""
    spaced = np.geomspace if FEATURES[threshold.feature].is_logarithmic else np.linspace
    scores: dict[float, float] = {}

    def curve_with(low: float, high: float, steps: int) -> Curve:
        for value in set(spaced(low, high, steps + 1).tolist()) - set(scores):
            scores[value] = reference.score(recipe.with_thresholds({threshold: value}))
        return Curve(reference.name, tuple(sorted(scores)), tuple(scores[value] for value in sorted(scores)))

    sturges_steps = int(np.ceil(1 + np.log2(len(values))))
    for halvings in range(_MOST_HALVINGS + 1):
        curve = curve_with(values.min(), values.max(), sturges_steps * 2**halvings)
        if not curve.is_monotonic:
            break
    # A higher score can hide just before the highest stretch, or just after it.
    highest = np.flatnonzero(np.array(curve.scores) == max(curve.scores))
    low, high = np.take(curve.values, [highest[0] - 1, highest[-1] + 1], mode="clip")
    return curve_with(low, high, _STEPS_AROUND_PEAK)
