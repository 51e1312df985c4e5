"""Measuring fields whose answers are known, to show that this installation gets them right."""

import math
from dataclasses import dataclass

import numpy as np

from grainlib.images.calibration import Calibration
from grainlib.learn.generate import generate_micrograph
from grainlib.measure.field import measure_field
from grainlib.measure.phases import measure_phase_field
from grainlib.segment.grain_map import GrainMap, PixelClass
from grainlib.segment.phase_map import PhaseMap
from grainlib.segment.registry import GrainModel


@dataclass(frozen=True)
class Trial:
    name: str
    expected: float
    found: float | None
    tolerance: float

    @property
    def passed(self) -> bool:
        return self.found is not None and abs(self.found - self.expected) <= self.tolerance


def measurement_trials() -> list[Trial]:
    """The expected values come from geometry and ASTM E112's printed equations, not from this package's own."""
    side_px, shape, scale = 25, (600, 800), Calibration(0.8)
    rows, columns = (np.indices(shape) + side_px // 2) // side_px
    grid = GrainMap((rows * shape[1] + columns + 1).astype(np.int32), np.full(shape, PixelClass.GRAIN, np.uint8))
    side_mm = side_px * scale.um_per_px / 1000
    planimetric_g = 3.321928 * math.log10(1 / side_mm**2) - 2.954
    # Over all directions, a square's mean chord is pi / 4 of its side.
    intercept_g = -6.643856 * math.log10(math.pi / 4 * side_mm) - 3.288
    field = measure_field(grid, scale, target_grains=200)
    doubled = measure_field(grid, Calibration(2 * scale.um_per_px))
    bands = PhaseMap((np.indices(shape)[1] % 100 < 25).astype(np.uint8), ("matrix", "bands"))
    return [
        Trial("G of 20 µm squares, whole field", planimetric_g, field.whole_field.g, 0.002),
        Trial("G of 40 µm squares, whole field", planimetric_g - 2, doubled.whole_field.g, 0.002),
        Trial("G of 20 µm squares, Jeffries circle", planimetric_g, field.circle.g, 0.1),
        Trial("G of 20 µm squares, Abrams circles", intercept_g, field.abrams.g, 0.15),
        Trial("Area % of bands over a quarter", 25, measure_phase_field(bands, scale).phases[1].area_percent, 1e-6),
    ]


def model_trials(model: GrainModel) -> list[Trial]:
    """The model's G on generated micrographs, against the G of the grains that they were drawn from."""
    trials, scale = [], Calibration(1.0)
    for seed, grain_px in enumerate((30, 60)):
        micrograph, truth = generate_micrograph(seed, grain_px=grain_px, style="example")
        expected, found = (measure_field(each, scale).whole_field.g for each in (truth, model.segment(micrograph)))
        assert expected is not None
        trials.append(Trial(f"G of generated {grain_px} µm grains, {model.record.name}", expected, found, 0.25))
    return trials
