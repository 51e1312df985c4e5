"""TIFF files: which pages are images, and what their numbers mean."""

from typing import Any, BinaryIO

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image
from tifffile import COMPRESSION, PHOTOMETRIC

from grainlib.errors import GrainlibError

TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
MAX_PAGES = 1000
_MAX_CHANNELS = 4
_THUMBNAIL_PX = 256


class TiffFile:
    def __init__(self, stream: BinaryIO) -> None:
        self._tiff = tifffile.TiffFile(stream)
        stored = [page.aspage() for _, page in zip(range(MAX_PAGES + 1), self._tiff.pages, strict=False)]
        if len(stored) > MAX_PAGES:
            raise GrainlibError(f"has more pages than the limit of {MAX_PAGES}.")
        # ImageJ lists all but the first page at the file's end, so a stack that is cut short looks like one image.
        if not stored or len(stored) < (self._tiff.imagej_metadata or {}).get("images", 1):
            raise ValueError("its list of images is missing")
        self._pages = _without_previews(stored)
        for page in self._pages:
            if page.samplesperpixel > _MAX_CHANNELS or page.imagedepth > 1:
                raise GrainlibError("is neither grey nor colour. Export the channel or slice that you want.")
            if np.add(page.dataoffsets, page.databytecounts).max() > self._tiff.filehandle.size:
                raise ValueError("the file ends before its pixels do")
        self.sizes = [(page.imagewidth, page.imagelength) for page in self._pages]

    def orientation(self, page: int) -> int:
        code = self._pages[page].tags.valueof("Orientation")
        return int(code) if code in range(1, 9) else 1

    def tags(self, page: int) -> dict[int, Any]:
        # A stack's first page speaks for those of its size. Of two tags with one number, the first counts.
        pages = [self._pages[0], self._pages[page]] if self.sizes[page] == self.sizes[0] else [self._pages[page]]
        return {tag.code: tag.value for stored in pages for tag in reversed(stored.tags.values())}

    def values(self, page: int) -> NDArray[Any]:
        stored = self._pages[page]
        array = stored.asarray()
        return np.moveaxis(array, 0, -1) if stored.axes.startswith("S") else array

    def colours(self, page: int) -> NDArray[Any]:
        stored, values = self._pages[page], self.values(page)
        match stored.photometric:
            case PHOTOMETRIC.RGB:
                return values[..., :3]
            case PHOTOMETRIC.YCBCR if stored.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG):
                return values  # The JPEG decoder has already made it RGB.
            case PHOTOMETRIC.YCBCR | PHOTOMETRIC.SEPARATED if values.dtype == np.uint8:
                mode = "YCbCr" if stored.photometric == PHOTOMETRIC.YCBCR else "CMYK"
                return np.array(Image.frombytes(mode, self.sizes[page], values.tobytes()).convert("RGB"))
            case PHOTOMETRIC.PALETTE if stored.colormap is not None:
                return _through_palette(values, stored.colormap.T)
            case PHOTOMETRIC.MINISBLACK:
                return _without_alpha(values)
            case PHOTOMETRIC.MINISWHITE:
                grey = _without_alpha(values)
                white = 2**stored.bitspersample - 1 if grey.dtype.kind == "u" else grey.max()
                return ~grey if grey.dtype == bool else white - grey
        raise GrainlibError("is in a colour space that cannot be read. Export it as grey or RGB.")


def _without_previews(pages: list[tifffile.TiffPage]) -> list[tifffile.TiffPage]:
    """Drop thumbnails and masks, and the 8-bit copy that Olympus software puts before the measured image."""
    pages = [page for page in pages if not (page.is_reduced or page.is_mask)] or pages
    largest = max(pages, key=lambda page: page.imagewidth)
    pages = [page for page in pages if not _is_thumbnail(page, largest)]
    return [pages[1]] if len(pages) == 2 and pages[1].is_sis and not pages[0].is_sis else pages


def _is_thumbnail(page: tifffile.TiffPage, of: tifffile.TiffPage) -> bool:
    shrink = page.imagewidth / of.imagewidth
    same_shape = abs(page.imagelength - shrink * of.imagelength) <= 0.1 * page.imagelength
    return shrink <= 0.51 and (same_shape or page.imagewidth <= _THUMBNAIL_PX)


def _through_palette(indices: NDArray[Any], palette: NDArray[Any]) -> NDArray[Any]:
    # The standard asks for 16-bit entries, but some writers store 8-bit ones.
    if palette.max() > 255 and len(palette) <= 256:
        palette = (palette >> 8).astype(np.uint8)
    return np.take(palette, _without_alpha(indices), axis=0)


def _without_alpha(values: NDArray[Any]) -> NDArray[Any]:
    if values.ndim == 2:
        return values
    return values[..., :3] if values.shape[2] >= 3 else values[..., 0]
