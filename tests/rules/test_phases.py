import numpy as np
import pytest

from grainlib.rules.recipe_files import load_recipe
from tests.rules.scenes import discs, dispersion, phases_of, recipe_with, with_noise

NO_DOWNLOAD = pytest.mark.parametrize("name", ["porosity", "two-phase"])


@NO_DOWNLOAD
def test_two_thousand_discs_six_pixels_across_have_their_true_fraction(name):
    pixels, share = dispersion()
    assert phases_of(load_recipe(name), pixels).classes.mean() == pytest.approx(share, rel=0.05)


@NO_DOWNLOAD
@pytest.mark.parametrize("gain", [0.8, 1.2])
def test_exposure_does_not_move_the_fraction(name, gain):
    pixels, _ = dispersion(200)
    exposed = with_noise(pixels * gain, 0)
    fractions = [phases_of(load_recipe(name), each).classes.mean() for each in (pixels, exposed)]
    assert fractions[1] == pytest.approx(fractions[0], abs=0.001)


@NO_DOWNLOAD
def test_a_data_bar_changes_nothing(name):
    pixels, _ = dispersion(200)
    bar = np.zeros((70, pixels.shape[1]), np.uint8)
    bar[20:50, ::7] = 255
    excluded = np.vstack([np.zeros(pixels.shape, bool), np.ones(bar.shape, bool)])
    with_bar = phases_of(load_recipe(name), np.vstack([pixels, bar]), excluded=excluded)
    assert np.array_equal(with_bar.classes[:-70], phases_of(load_recipe(name), pixels).classes)
    assert np.array_equal(with_bar.excluded, excluded)
    assert not with_bar.classes[-70:].any()


@NO_DOWNLOAD
@pytest.mark.parametrize(("grey", "noise"), [(0, 0), (150, 0), (150, 6)])
def test_a_blank_field_has_no_second_phase_and_says_so(name, grey, noise):
    phase_map = phases_of(load_recipe(name), with_noise(np.full((100, 100), grey), noise))
    assert not phase_map.classes.any()
    assert "No region met the rules" in phase_map.warnings[-1]


@NO_DOWNLOAD
def test_one_small_pore_in_a_noisy_field_is_measured(name):
    pixels, numbers = discs((6, 30), shape=(400, 400), noise=6)
    assert phases_of(load_recipe(name), pixels).classes.sum() == pytest.approx(numbers.sum(), rel=0.1)


@NO_DOWNLOAD
def test_uneven_light_does_not_move_the_fraction(name):
    pixels, share = dispersion(1000, radius_px=5, greys=(200, 70 if name == "two-phase" else 30))
    shaded = with_noise(pixels * np.linspace(0.75, 1.1, pixels.shape[1]), 0)
    assert phases_of(load_recipe(name), shaded).classes.mean() == pytest.approx(share, abs=0.015)


def test_two_phase_finds_a_dark_majority():
    pixels, share = dispersion(200, radius_px=5, greys=(60, 200))
    assert phases_of(load_recipe("two-phase"), pixels).classes.mean() == pytest.approx(1 - share, abs=0.015)


@pytest.mark.parametrize("greys", [(180, 168), (168, 180)])
def test_two_phase_parts_faint_phases_that_stand_clear_of_the_noise(greys):
    pixels, share = dispersion(200, radius_px=5, greys=greys, noise=2)
    dark_share = share if greys[0] > greys[1] else 1 - share
    assert phases_of(load_recipe("two-phase"), pixels).classes.mean() == pytest.approx(dark_share, abs=0.015)


def test_two_phase_does_not_take_dark_corners_for_a_phase():
    from_centre = np.hypot(*np.mgrid[-1:1:300j, -1:1:300j]) / np.sqrt(2)
    assert not phases_of(load_recipe("two-phase"), with_noise(180 - 36 * from_centre**8, 3)).classes.any()


def test_phases_that_shade_into_each_other_are_flagged():
    ramp = with_noise(np.tile(np.linspace(50, 200, 300), (50, 1)), 0)
    assert "they would cover 45" in phases_of(load_recipe("two-phase"), ramp).warnings[0]
    assert phases_of(load_recipe("two-phase"), discs((30, 40), noise=5)[0]).warnings == ()


def test_a_fraction_that_hangs_on_a_threshold_comes_with_its_range():
    pixels, _ = discs((30, 40), (30, 130))
    firm, touchy = (
        recipe_with(f'class = "a"\nwhere.background_contrast.below = {at}', classes='["a"]') for at in (-20, -35)
    )
    assert phases_of(firm, pixels).warnings == ()
    assert "a would read 5.9 to 11.7 %" in phases_of(touchy, pixels).warnings[0]


@pytest.mark.parametrize(("least_px", "flagged"), [(100, False), (9000, True)])
def test_a_class_that_comes_from_a_fall_back_is_flagged(least_px, flagged):
    dark = 'class = "a"\nfrom = ["dark"]\n'
    recipe = recipe_with(f"{dark}where.area_px.above = {least_px}", f"{dark}fall_back = true", classes='["a"]')
    warnings = phases_of(recipe, discs((30, 40))[0]).warnings
    assert any("from the fall-back, rule 2" in warning for warning in warnings) == flagged
