import pytest

from grainlib.measure.statistics import estimate_mean, student_t


def test_students_t():
    found = [student_t(fields - 1) for fields in (2, 3, 4, 5, 6, 8, 10, 20, 30)]
    assert found == pytest.approx([12.706, 4.303, 3.182, 2.776, 2.571, 2.365, 2.262, 2.093, 2.045], abs=0.001)


def test_fraction_example():
    estimate = estimate_mean([18, 22, 20, 25, 15])
    assert (estimate.mean, estimate.standard_deviation, estimate.half_interval) == pytest.approx(
        (20, 3.808, 4.728), abs=0.001
    )
    assert estimate.relative_accuracy_percent == pytest.approx(23.6, abs=0.05)
    assert (estimate.fields_needed, estimate.more_fields_needed) == (17, 12)


def test_nothing_in_any_field_has_no_relative_accuracy():
    assert estimate_mean([0, 0, 0]).relative_accuracy_percent is None
