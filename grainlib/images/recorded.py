"""Decide whether the scale that a file records can be trusted. Unknown is better than wrong."""

import math
import re
from dataclasses import dataclass
from xml.etree.ElementTree import ParseError

from grainlib.errors import GrainlibError
from grainlib.images.calibration import Calibration, ScaleSource
from grainlib.images.settling import SCALE_TOLERANCE
from grainlib.images.units import LARGEST_UM_PER_PX, SMALLEST_UM_PER_PX
from grainlib.images.vendors import fei, hitachi, imagej, jeol, olympus, ome, phenom, tescan, zeiss
from grainlib.images.vendors.record import Metadata, RecordedScale

_VENDORS = (fei, phenom, zeiss, olympus, tescan, jeol, hitachi, ome, imagej)
_SOFTWARE_TAG = 305
_EDITORS = re.compile(r"photoshop|gimp|magick|irfanview|paint|xnview|affinity|corel", re.IGNORECASE)
_PRINT_DPI = (72, 96, 100, 120, 150, 200, 300, 600)
_SQUARE_WITHIN = 0.01


@dataclass(frozen=True)
class Recorded:
    calibration: Calibration | None = None
    warning: str | None = None
    square_pixels: bool = True
    data_bar_rows: int = 0


def read_recorded(metadata: Metadata, seen_data_bar_rows: int) -> Recorded:
    """The file's own scale, or why it is not used. `seen_data_bar_rows` is the strip found in the pixels."""
    try:
        scales = [scale for vendor in _VENDORS if (scale := vendor.read(metadata)) and _is_magnification(scale)]
        for scale in scales:
            _check_unaltered(scale, metadata, seen_data_bar_rows)
            if not math.isclose(scale.um_per_px_x, scales[0].um_per_px_x, rel_tol=SCALE_TOLERANCE):
                raise GrainlibError(f"Its {scales[0].origin} and its {scale.origin} disagree.")
        aspect = scales[0].um_per_px_y / scales[0].um_per_px_x if scales else fei.pixel_aspect(metadata)
    except GrainlibError as error:
        return Recorded(warning=f"The scale recorded in the file is not used. {error}")
    except (ValueError, TypeError, AttributeError, LookupError, ZeroDivisionError, ParseError):
        return Recorded(warning="The scale recorded in the file is not used. Its record is garbled.")

    if abs(aspect - 1) > _SQUARE_WITHIN:
        sides = f"{scales[0].um_per_px_x:.4g} × {scales[0].um_per_px_y:.4g} µm" if scales else f"1 × {aspect:.2f}"
        warning = f"Its pixels are not square ({sides}), so no one scale fits. Resample it to square pixels first."
        return Recorded(warning=warning, square_pixels=False)
    if not scales:
        return Recorded()
    scale = scales[0]
    um_per_px = float(f"{math.sqrt(scale.um_per_px_x * scale.um_per_px_y):.12g}")
    bar_rows = max(metadata.height - scale.specimen_rows, 0) if scale.specimen_rows else 0
    return Recorded(Calibration(um_per_px, ScaleSource.METADATA, scale.origin), data_bar_rows=bar_rows)


def _is_magnification(scale: RecordedScale) -> bool:
    """False for the placeholders of uncalibrated files, and for a print resolution that a converter passed on."""
    in_range = all(SMALLEST_UM_PER_PX < side < LARGEST_UM_PER_PX for side in (scale.um_per_px_x, scale.um_per_px_y))
    return in_range and not any(math.isclose(25400 / dpi, scale.um_per_px_x, rel_tol=1e-3) for dpi in _PRINT_DPI)


def _check_unaltered(scale: RecordedScale, metadata: Metadata, seen_data_bar_rows: int) -> None:
    """Editors keep tags that they do not understand. A crop leaves the scale right, but looks just like a resize."""
    if scale.width_px is not None:
        if not math.isclose(scale.width_px, metadata.width, rel_tol=0.002):
            raise GrainlibError(
                f"It is for an image {scale.width_px:.0f} px wide, and this one is {metadata.width} px wide: "
                "resized or cropped."
            )
        if scale.specimen_rows and metadata.height > 1.35 * scale.specimen_rows:
            raise GrainlibError(f"It is for {scale.specimen_rows} rows, and this image has {metadata.height}.")
    elif editor := _EDITORS.search(str(metadata.tags.get(_SOFTWARE_TAG, ""))):
        raise GrainlibError(f"It was saved again by an image editor ({editor.string}), which may have resized it.")
    elif scale.data_bar_rows and seen_data_bar_rows and abs(seen_data_bar_rows / scale.data_bar_rows - 1) > 0.06:
        raise GrainlibError(
            f"It is for a data bar of {scale.data_bar_rows} rows, and this one has {seen_data_bar_rows}: resized."
        )
