"""Stored fields as the viewer takes them."""

from grainlib.images.reading import read_micrograph
from grainlib.store.records import Field
from grainlib.ui.session import current_store
from grainlib.ui.viewer import Raster


def picture_of(field: Field) -> Raster:
    """The field's pixels. The page does not wait for them: the file is decoded when the first tile is asked for."""
    path = current_store().files.path(field.file_sha256)
    return Raster(
        f"picture:{field.file_sha256}:{field.page}",
        field.shape,
        lambda: read_micrograph(path, field.page, name=field.name, exclusions=()).pixels,
    )
