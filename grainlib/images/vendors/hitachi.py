"""Hitachi electron microscopes, whose text file gives the pixel size in nm."""

from grainlib.images.vendors.record import Metadata, RecordedScale, value_of


def read(metadata: Metadata) -> RecordedScale | None:
    pixel_nm, size = value_of("PixelSize", metadata.sidecar), value_of("DataSize", metadata.sidecar)
    if "[SemImageFile]" not in metadata.sidecar or not pixel_nm:
        return None
    um_per_px = float(pixel_nm) / 1000
    return RecordedScale("Hitachi PixelSize", um_per_px, um_per_px, int(size.split("x")[0]) if size else None)
