"""JEOL electron microscopes, whose text file gives the scale bar's label and its length in pixels."""

from grainlib.images.units import parse_length_um
from grainlib.images.vendors.record import Metadata, RecordedScale, value_of


def read(metadata: Metadata) -> RecordedScale | None:
    label, bar_px = (value_of(f"$$SM_MICRON_{key}", metadata.sidecar) for key in ("MARKER", "BAR"))
    if not (label and bar_px):
        return None
    um_per_px = parse_length_um(label) / float(bar_px)
    size = value_of("$CM_FULL_SIZE", metadata.sidecar)
    width, rows = map(int, size.split()) if size else (None, None)
    return RecordedScale(f"JEOL text file, {label} = {bar_px} px", um_per_px, um_per_px, width, rows)
