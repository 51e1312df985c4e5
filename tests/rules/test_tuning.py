import numpy as np
import pytest

from grainlib.errors import GrainlibError
from grainlib.rules.references import Reference, count_examples, count_labels
from grainlib.rules.tuning import Curve, tune_recipe
from tests.rules.scenes import discs, recipe_with, regions_of

BY_SIZE = recipe_with('class = "a"\nfrom = ["dark"]\nwhere.area_px.above = 20', 'class = "b"\nfrom = ["dark"]')


def reference(*radii, cut_px=12):
    pixels, numbers = discs(*[(radius, 40) for radius in radii])
    labels = np.array([0, *(1 if radius > cut_px else 2 for radius in radii)])[numbers]
    regions = regions_of(BY_SIZE, pixels)
    return Reference(str(radii), regions, count_labels(regions, BY_SIZE, labels))


def test_the_threshold_is_the_mean_of_each_references_best():
    references = [reference(4, 9, 15, 30), reference(5, 10, 16, 25), reference(3, 8, 18, 35)]
    tuned, (fit,) = tune_recipe(BY_SIZE, references)
    assert np.pi * 10**2 < fit.after < np.pi * 15**2
    assert fit.after == pytest.approx(np.mean([curve.best(fit.before) for curve in fit.curves]), rel=1e-3)
    assert fit.score_before < 0.7
    assert [each.score(tuned) for each in references] == [1, 1, 1]


def test_the_spacing_is_halved_only_while_the_trend_is_monotonic():
    _, (peaked,) = tune_recipe(BY_SIZE, [reference(4, 9, 15, 30)])
    _, (rising,) = tune_recipe(BY_SIZE, [reference(4, 9, 15, 30, cut_px=99)])
    sturges_steps = 3
    assert len(peaked.curves[0].values) < 16 * sturges_steps < len(rising.curves[0].values)


def test_a_threshold_that_cannot_be_bettered_stays():
    right = BY_SIZE.with_thresholds({next(BY_SIZE.thresholds())[0]: 400})
    assert tune_recipe(right, [reference(4, 9, 15, 30)])[0] == right


def test_a_few_assigned_regions_are_enough():
    whole = reference(4, 9, 15, 30)
    at = [whole.regions.over(whole.regions.pieces[60, column])[0] for column in (120, 200)]
    examples = count_examples(whole.regions, BY_SIZE, dict(zip(at, "ba", strict=True)))
    tuned, _ = tune_recipe(BY_SIZE, [Reference("clicks", whole.regions, examples)])
    assert whole.score(tuned) == 1


def test_agreement_is_the_iou_of_the_pixels():
    recipe = recipe_with('class = "a"\nfrom = ["dark"]', classes='["a"]')
    pixels, numbers = discs((20, 40))
    labels, regions = np.roll(numbers, 7, axis=1), regions_of(recipe, pixels)
    iou = (labels & numbers).sum() / (labels | numbers).sum()
    assert Reference("", regions, count_labels(regions, recipe, labels)).score(recipe) == pytest.approx(iou)
    with pytest.raises(GrainlibError, match=r"hold class 2, but drawn has only 0 \(matrix\), 1 \(a\)"):
        count_labels(regions, recipe, 2 * labels)


def test_a_flat_curve_has_no_best():
    assert Curve("", (1, 2, 3), (0.5, 0.5, 0.5)).best(2) is None


@pytest.mark.parametrize("bound", ["area_px.below = 100", "area_px.above = 2000", "brightness.below = 5"])
@pytest.mark.parametrize("radii", [(9, 15, 30), (15,)])
def test_a_threshold_can_be_loosened_past_the_last_region(bound, radii):
    recipe = recipe_with(f'class = "a"\nfrom = ["dark"]\nwhere.{bound}')
    assert tune_recipe(recipe, [reference(*radii, cut_px=0)])[1][0].score_after == 1
