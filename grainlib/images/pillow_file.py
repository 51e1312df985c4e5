"""PNG, JPEG and BMP files."""

from collections.abc import Callable
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import BmpImagePlugin, ExifTags, Image, JpegImagePlugin, PngImagePlugin

# `Image.open` would apply Pillow's own pixel limit, which is lower than ours and can only be changed process-wide.
PILLOW_FORMATS: dict[bytes, Callable[[BinaryIO], Image.Image]] = {
    b"\x89PNG": PngImagePlugin.PngImageFile,
    b"\xff\xd8\xff": JpegImagePlugin.JpegImageFile,
    b"BM": BmpImagePlugin.BmpImageFile,
}
_PNG_BIT_DEPTH_OFFSET = 24


class PillowFile:
    def __init__(self, image: Image.Image, stream: BinaryIO) -> None:
        self._image = image
        self._stream = stream
        self.sizes = [image.size]

    def orientation(self, page: int) -> int:
        code = self.tags(page).get(ExifTags.Base.Orientation, 1)
        return int(code) if code in range(1, 9) else 1

    def tags(self, page: int) -> dict[int, Any]:
        # The PNG plugin's own `getexif` decodes the whole image first.
        return dict(Image.Image.getexif(self._image))

    def values(self, page: int) -> NDArray[Any]:
        return np.array(self._image)

    def colours(self, page: int) -> NDArray[Any]:
        if self._is_16_bit_png():
            import imagecodecs

            # Pillow keeps only the high byte of a colour PNG, which is nearly empty in 12-bit data.
            self._stream.seek(0)
            pixels = np.atleast_3d(imagecodecs.png_decode(self._stream.read()))
            return pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]
        if self._image.mode in ("L", "RGB"):
            return np.array(self._image)
        return np.array(self._image.convert("RGBA"))[..., :3]

    def _is_16_bit_png(self) -> bool:
        self._stream.seek(_PNG_BIT_DEPTH_OFFSET)
        return self._image.format == "PNG" and self._stream.read(1) == b"\x10"
