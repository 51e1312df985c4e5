"""OME-TIFF."""

from xml.etree import ElementTree

from grainlib.errors import GrainlibError
from grainlib.images.units import um_per_unit
from grainlib.images.vendors.record import Metadata, RecordedScale


def read(metadata: Metadata) -> RecordedScale | None:
    if not metadata.description.rstrip().endswith("OME>"):
        return None
    scales = {_scale(pixels.attrib) for pixels in ElementTree.fromstring(metadata.description).iterfind(".//{*}Pixels")}
    fitting = {scale for scale in scales if scale is None or scale.width_px == metadata.width} or scales
    if len(fitting) > 1:
        raise GrainlibError("Its images have different pixel sizes. Export each to a file of its own.")
    return next(iter(fitting), None)


def _scale(pixels: dict[str, str]) -> RecordedScale | None:
    sides_um = [
        float(pixels[key]) * um_per_unit(pixels.get(f"{key}Unit", "µm"))
        for key in ("PhysicalSizeX", "PhysicalSizeY")
        if key in pixels
    ]
    return RecordedScale("OME PhysicalSize", sides_um[0], sides_um[-1], int(pixels["SizeX"])) if sides_um else None
