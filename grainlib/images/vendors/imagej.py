"""ImageJ and Fiji: the unit is in the description, and pixels per unit are in the resolution tags."""

from grainlib.errors import GrainlibError
from grainlib.images.units import um_per_unit
from grainlib.images.vendors.record import Metadata, RecordedScale, value_of

_X_RESOLUTION, _Y_RESOLUTION, _RESOLUTION_UNIT = 282, 283, 296
_NO_UNIT, _CENTIMETRE = 1, 3
_FINEST_PRINT_UM = 10


def read(metadata: Metadata) -> RecordedScale | None:
    text, tags = metadata.description, metadata.tags
    unit = value_of("unit", text) if text.startswith("ImageJ=") else None
    # ImageJ takes a print resolution for a calibration, and saves it again in inches or centimetres.
    if unit is None or unit in ("pixel", "pixels", "inch", "inches") or _X_RESOLUTION not in tags:
        return None
    if tags.get(_RESOLUTION_UNIT, _NO_UNIT) not in (_NO_UNIT, _CENTIMETRE if unit == "cm" else _NO_UNIT):
        raise GrainlibError("Another program has replaced ImageJ's calibration with a print resolution.")
    x_pixels, x_length = tags[_X_RESOLUTION]
    y_pixels, y_length = tags.get(_Y_RESOLUTION, tags[_X_RESOLUTION])
    x_um = um_per_unit(unit) * x_length / x_pixels
    y_um = um_per_unit(value_of("yunit", text) or unit) * y_length / y_pixels
    return None if unit == "cm" and x_um > _FINEST_PRINT_UM else RecordedScale("ImageJ calibration", x_um, y_um)
