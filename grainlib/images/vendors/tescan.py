"""Tescan electron microscopes, which write the same lines to a TIFF tag and to a .hdr file, in metres."""

from grainlib.images.vendors.record import Metadata, RecordedScale, value_of

_TAG = 50431


def read(metadata: Metadata) -> RecordedScale | None:
    block = metadata.tags.get(_TAG, metadata.sidecar if "[MAIN]" in metadata.sidecar else "")
    text = block.decode("latin-1") if isinstance(block, bytes) else str(block)
    x_m, y_m, strip = (value_of(key, text) for key in ("PixelSizeX", "PixelSizeY", "ImageStripSize"))
    if not x_m:
        return None
    return RecordedScale(
        "Tescan PixelSizeX", float(x_m) * 1e6, float(y_m or x_m) * 1e6, data_bar_rows=int(strip) if strip else None
    )
