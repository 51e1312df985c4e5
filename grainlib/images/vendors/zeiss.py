"""Zeiss electron microscopes (SmartSEM)."""

from typing import Any

from grainlib.errors import GrainlibError
from grainlib.images.units import um_per_unit
from grainlib.images.vendors.record import Metadata, RecordedScale

_TAG = 34118
_PIXEL_SIZE_IS_FOR_WIDTH_PX = 1024


def read(metadata: Metadata) -> RecordedScale | None:
    entries = metadata.tags.get(_TAG) or {}
    pixel_um = _length_um(entries, "ap_image_pixel_size")
    width_um = _length_um(entries, "ap_width")
    # "Pixel Size" is not this image's, whatever its width.
    field_um = width_um or _length_um(entries, "ap_pixel_size") * _PIXEL_SIZE_IS_FOR_WIDTH_PX
    store = entries.get("dp_image_store")
    stored_width = int(str(store[1]).split("*")[0]) if store else None
    if pixel_um:
        width_px = width_um / pixel_um or stored_width or field_um / pixel_um or None
        return RecordedScale("Zeiss Image Pixel Size", pixel_um, pixel_um, width_px)
    if not field_um:
        return None
    if stored_width is None and (metadata.width % 512 or metadata.height * 4 != metadata.width * 3):
        raise GrainlibError("It is not a size that the microscope saves, so it was resized or cropped.")
    width = stored_width or metadata.width
    return RecordedScale("Zeiss field width", field_um / width, field_um / width, width)


def _length_um(entries: dict[str, Any], key: str) -> float:
    match entries.get(key):
        case (_, int(number) | float(number), str(unit)) if number > 0:
            return number * um_per_unit(unit)
    return 0.0
