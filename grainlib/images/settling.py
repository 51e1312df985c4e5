"""Settle a scale given for a whole set against each file's own."""

from dataclasses import replace

from grainlib.images.calibration import Calibration
from grainlib.images.micrograph import Micrograph

SCALE_TOLERANCE = 0.02


def settle_scale(own: Calibration | None, given: Calibration | None) -> tuple[Calibration | None, str | None]:
    """The calibration to measure with, or None and the reason when the two differ by more than 2 %.

    The set's scale only fills in: where the two agree, the file keeps its own.
    """
    if own is None or given is None:
        return own or given, None
    if round(abs(given.um_per_px / own.um_per_px - 1), 9) <= SCALE_TOLERANCE:
        return own, None
    return None, (
        f"The file's own scale, {own.um_per_px:.5g} µm/px ({own.source}), contradicts the {given.um_per_px:.5g} µm/px "
        "given for the set. Say which is right."
    )


def with_scale(micrograph: Micrograph, given: Calibration | None, *, override: bool = False) -> Micrograph:
    """Apply a set's scale to one field. `override` is the user saying that it is right, whatever the file holds."""
    if override and given:
        return replace(micrograph, calibration=given)
    if not micrograph.square_pixels:
        return micrograph
    calibration, conflict = settle_scale(micrograph.calibration, given)
    return replace(micrograph.with_warning(conflict) if conflict else micrograph, calibration=calibration)
