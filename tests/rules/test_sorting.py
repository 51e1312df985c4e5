from dataclasses import replace

import numpy as np
import pytest

from grainlib.errors import GrainlibError
from grainlib.images.calibration import Calibration
from grainlib.rules.sorting import UNDECIDED, sort_regions
from tests.rules.scenes import discs, phases_of, recipe_with, regions_of

PIXELS, NUMBERS = discs((30, 40), (20, 120), (10, 40), (5, 120))
DARK = 'from = ["dark"]\n'


def classes_of_discs(*rules):
    classes = phases_of(recipe_with(*rules), PIXELS).classes
    return [np.unique(classes[number == NUMBERS]).item() for number in range(5)]


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ([], [0, 0, 0, 0, 0]),
        (['class = "a"\nwhere.brightness.below = 60'], [0, 1, 0, 1, 0]),
        (['class = "a"\nwhere.area_px = {above = 100, below = 2000}'], [0, 0, 1, 1, 0]),
        ([DARK + 'class = "a"\nwhere.area_px.above = 1000', DARK + 'class = "b"'], [0, 1, 1, 2, 2]),
        ([DARK + 'class = "b"', DARK + 'class = "a"\nwhere.area_px.above = 1000'], [0, 2, 2, 2, 2]),
        (['class = "matrix"\nwhere.x_share.below = 0.2', DARK + 'class = "a"'], [0, 0, 1, 1, 1]),
        ([DARK + 'class = "a"\naction = "first"\nwhere.brightness.above = 60'], [0, 0, 1, 0, 0]),
        ([DARK + 'class = "a"\naction = "first"\norder_by = "x_share"'], [0, 0, 0, 0, 1]),
        ([DARK + 'class = "a"\naction = "first"\ncheck.brightness.above = 60'], [0, 0, 0, 0, 0]),
        ([DARK + 'class = "a"\naction = "rest"\nwhere.area_rank.below = 3'], [1, 0, 0, 1, 1]),
        ([DARK + 'class = "a"\nwhere.area_rank.below = 2', DARK + 'class = "a"\nfall_back = true'], [0, 1, 0, 0, 0]),
        ([DARK + 'class = "a"\nwhere.holes.above = 0', DARK + 'class = "a"\nfall_back = true'], [0, 1, 1, 1, 1]),
    ],
)
def test_rules_decide_in_order(rules, expected):
    assert classes_of_discs(*rules) == expected


def test_filling_takes_enclosed_holes_but_not_bays():
    pixels = np.full((60, 60), 200, np.uint8)
    pixels[:30, 10:50] = 40
    pixels[15:20, 15:20] = pixels[:8, 30:35] = 200
    classes = phases_of(recipe_with(DARK + 'class = "a"', 'class = "a"\naction = "fill-holes"'), pixels).classes
    assert classes.sum() == 30 * 40 - 8 * 5
    assert classes[17, 17] == 1


def test_a_region_mostly_given_to_another_class_leaves_no_sliver():
    regions = regions_of(recipe_with(), PIXELS)
    # Let the third disc's region reach over the first disc as well, as a cluster from SAM would.
    members = regions.members.tolil()
    first, third = (regions.over(regions.pieces[60, column])[0] for column in (40, 200))
    members[third, regions.pieces[60, 40]] = 1
    regions.features["area_px"][third] += regions.features["area_px"][first]
    recipe = recipe_with(DARK + 'class = "a"\nwhere.x_share.below = 0.2', DARK + 'class = "b"')
    classes = sort_regions(replace(regions, members=members.tocsr()), recipe).classes[regions.pieces]
    assert classes[60, [40, 200]].tolist() == [1, 0]


def test_says_which_rule_and_region_decided_a_pixel():
    recipe = recipe_with(DARK + 'class = "a"\nwhere.area_px.above = 1000', DARK + 'class = "b"')
    regions = regions_of(recipe, PIXELS)
    sorting = sort_regions(regions, recipe)
    assert sorting.deciders[regions.pieces[60, [40, 200, 80]]].tolist() == [0, 1, UNDECIDED]
    assert regions.features["area_px"][sorting.region_at(regions.pieces[60, 200])] == (NUMBERS == 3).sum()
    assert sorting.area_percents()[2] == pytest.approx(100 * (NUMBERS > 2).mean())


def test_a_size_in_micrometres_is_the_same_cut_at_any_scale():
    recipe = recipe_with(DARK + 'class = "a"\nwhere.area_um2.above = 500')
    coarse = phases_of(recipe, PIXELS, calibration=Calibration(1.0))
    fine = phases_of(recipe, PIXELS.repeat(2, 0).repeat(2, 1), calibration=Calibration(0.5))
    assert np.array_equal(coarse.classes, np.isin(NUMBERS, [1, 2]))
    assert np.array_equal(fine.classes[::2, ::2], coarse.classes)
    assert fine.sorted_at_um_per_px == 0.5


def test_a_size_in_micrometres_is_refused_without_a_scale():
    recipe = recipe_with('class = "a"', 'name = "Coarse"\nclass = "b"\nwhere.diameter_um.above = 5')
    with pytest.raises(GrainlibError, match=r"rule 2 \(Coarse\) tests `diameter_um`, but this field has no scale"):
        phases_of(recipe, PIXELS)
