import numpy as np
import pytest
from pydantic import TypeAdapter

from grainlib.errors import GrainlibError
from grainlib.images.calibration import Calibration
from grainlib.measure.manual import point_count_percent
from grainlib.measure.phases import PhaseFieldMeasurement, measure_phase_field, measure_phase_sample
from grainlib.segment.phase_map import PhaseMap

HALF_UM = Calibration(0.5)


def measured(mask, calibration=HALF_UM, excluded=None, name="oxide"):
    return measure_phase_field(PhaseMap(mask.astype(np.uint8), ("matrix", name), excluded), calibration)


def discs(diameter_px, pitch_px, rows=40, columns=50):
    across = np.arange(pitch_px) - (pitch_px - 1) / 2
    return np.tile(np.hypot(across[:, None], across) <= diameter_px / 2, (rows, columns))


def test_two_thousand_small_discs_are_counted_and_said_to_be_too_fine():
    field = measured(discs(6, 12))
    phase = field.phases[1]
    assert (len(phase.particles), phase.layer) == (2000, None)
    assert phase.area_percent == pytest.approx(100 * 32 / 144)
    assert phase.particles_per_mm2 == pytest.approx(1e6 / 36)
    assert "Use a higher magnification" in field.warnings[0]


def test_edge_sensitivity_is_what_half_a_pixel_adds():
    smaller, phase, larger = (measured(discs(diameter, 100, 2, 2)).phases[1] for diameter in (59, 60, 61))
    assert phase.edge_sensitivity_percent == pytest.approx((larger.area_percent - smaller.area_percent) / 2, rel=0.05)


def test_point_count_example():
    assert point_count_percent(18, 4, 100) == 20


def test_a_recipes_warnings_and_a_changed_scale_reach_the_field():
    phase_map = PhaseMap(np.zeros((9, 9), np.uint8), ("matrix",), warnings=("Unused rule.",), sorted_at_um_per_px=0.5)
    assert measure_phase_field(phase_map, HALF_UM).warnings == ("Unused rule.",)
    assert "Apply the recipe again" in measure_phase_field(phase_map, Calibration(1)).warnings[1]


def test_a_data_bar_changes_nothing():
    mask, bar = discs(20, 40, 6, 5), np.zeros((240, 200), bool)
    bar[170:] = True
    assert measured(mask, excluded=bar).phases == measured(mask[:170]).phases


def test_cut_particles_count_a_half_and_are_not_sized():
    sample = measure_phase_sample([measured(discs(20, 40, 3, 4)[:100])])
    phase = sample.phases[1]
    assert (phase.particles, sample.length_unit) == (12, "µm")
    assert phase.particles_per_mm2.mean == pytest.approx(10 / (50 * 80e-6))
    assert phase.mean_diameter == pytest.approx(10, abs=0.05)


@pytest.mark.parametrize("is_horizontal", [True, False])
def test_a_tilted_layer_is_measured_square_to_itself(is_horizontal):
    row, column = np.ogrid[:300, :400]
    mask = abs((row - 60 - 0.4 * column) / np.hypot(1, 0.4)) < 15
    field = measured(mask if is_horizontal else mask.T)
    layer = field.phases[1].layer
    assert (layer.is_horizontal, layer.position_px) == (is_horizontal, tuple(range(400)))
    assert layer.thickness_px == pytest.approx([30] * 400, abs=1)
    assert measure_phase_sample([field]).phases[1].thickness.mean == pytest.approx(15, abs=0.1)
    adapter = TypeAdapter(PhaseFieldMeasurement)
    assert adapter.validate_json(adapter.dump_json(field)) == field


def test_a_break_is_zero_thickness_but_a_hidden_stretch_is_not():
    mask, hidden = np.zeros((100, 200), bool), np.zeros((100, 200), bool)
    mask[40:60, 20:], hidden[50:, 180:] = True, True
    layer = measured(mask, excluded=hidden).phases[1].layer
    assert (layer.position_px[-1], layer.least_px) == (179, 0)
    assert layer.mean_px == pytest.approx(20 * 160 / 180, abs=0.01)


def test_fractions_over_fields():
    fields = [measured(np.arange(100).reshape(10, 10) < percent) for percent in (18, 22, 20, 25, 15)]
    sample = measure_phase_sample(fields)
    matrix, oxide = sample.phases
    assert (matrix.area_percent.mean, oxide.percent_low, oxide.percent_high) == pytest.approx(
        (80, 15.272, 24.728), abs=0.001
    )
    assert sample.warnings == ("oxide: the relative accuracy is 23.6 %. About 12 more fields would make it 10 %.",)


def test_an_empty_field_counts_as_zero_and_an_excluded_one_not_at_all():
    full, empty = np.ones((10, 10), bool), np.zeros((10, 10), bool)
    oxide = measure_phase_sample([measured(full), measured(empty), measured(full, excluded=full)]).phases[1]
    assert (oxide.area_percent.values, oxide.percent_low, oxide.percent_high) == ((100, 0), 0, 100)


def test_without_a_scale_sizes_are_in_pixels():
    sample = measure_phase_sample([measured(discs(20, 40, 2, 2)), measured(discs(20, 40, 2, 2), None)])
    assert (sample.length_unit, sample.phases[1].particles_per_mm2) == ("px", None)
    assert sample.phases[1].mean_diameter == pytest.approx(20, abs=0.1)


def test_fields_with_different_phases_are_not_combined():
    with pytest.raises(GrainlibError, match="different phases"):
        measure_phase_sample([measured(discs(4, 8)), measured(discs(4, 8), name="pore")])
