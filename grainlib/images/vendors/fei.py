"""FEI and Thermo Fisher electron microscopes."""

from grainlib.images.vendors.record import Metadata, RecordedScale

_TAG, _OLDER_TAG = 34682, 34680


def read(metadata: Metadata) -> RecordedScale | None:
    sections = metadata.tags.get(_TAG) or metadata.tags.get(_OLDER_TAG) or {}
    scan, image = sections.get("Scan", {}), sections.get("Image", {})
    if not scan.get("PixelWidth"):
        return None
    width_m = float(scan["PixelWidth"])
    return RecordedScale(
        "FEI PixelWidth",
        width_m * 1e6,
        float(scan.get("PixelHeight") or width_m) * 1e6,
        width_px=image.get("ResolutionX") or float(scan.get("HorFieldsize") or 0) / width_m or None,
        specimen_rows=image.get("ResolutionY") or None,
    )


def pixel_aspect(metadata: Metadata) -> float:
    """A pixel's height over its width. The XL series scans oblong pixels, and says so only in its print resolution."""
    if _OLDER_TAG not in metadata.tags or not {282, 283} <= metadata.tags.keys():
        return 1.0
    (x_pixels, x_length), (y_pixels, y_length) = metadata.tags[282], metadata.tags[283]
    return float(x_pixels * y_length / (x_length * y_pixels)) if x_length * y_pixels else 1.0
