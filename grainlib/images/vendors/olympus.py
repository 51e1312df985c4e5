"""Olympus Soft Imaging Solutions software (analySIS, Stream, iTEM)."""

from grainlib.images.vendors.record import Metadata, RecordedScale

_TAG = 33560


def read(metadata: Metadata) -> RecordedScale | None:
    entries = metadata.tags.get(_TAG) or {}
    if "pixelsizex" not in entries:
        return None
    return RecordedScale("Olympus SIS pixel size", entries["pixelsizex"] * 1e6, entries["pixelsizey"] * 1e6)
