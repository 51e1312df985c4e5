"""Phenom desktop electron microscopes."""

import re

from grainlib.images.units import um_per_unit
from grainlib.images.vendors.record import Metadata, RecordedScale

_TAG = 34683


def read(metadata: Metadata) -> RecordedScale | None:
    xml = str(metadata.tags.get(_TAG, ""))
    sides = {
        side: float(number) * um_per_unit(unit)
        for side, unit, number in re.findall(r'<pixel(Width|Height) unit="([^"]+)">([^<]+)<', xml)
    }
    if "<FeiImage" not in xml or "Width" not in sides:
        return None
    bar = re.search(r"<databarHeight>(\d+)<", xml)
    return RecordedScale(
        "Phenom pixelWidth",
        sides["Width"],
        sides.get("Height", sides["Width"]),
        data_bar_rows=int(bar[1]) if bar else None,
    )
