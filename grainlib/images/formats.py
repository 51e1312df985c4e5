"""Open TIFF, PNG, JPEG and BMP files by their content, checking the limits before any pixel is decoded."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from numpy.typing import NDArray

from grainlib.errors import GrainlibError

IMAGE_SUFFIXES = (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp")
MAX_MEGAPIXELS = 400
MAX_FILE_BYTES = 2**30


@dataclass(frozen=True)
class Header:
    """The upright size of a file's first image."""

    width: int
    height: int
    pages: int
    """More than one for a stack. Thumbnails and previews do not count."""


class ImageFile(Protocol):
    """An open file. Its pages count from 0, and its arrays are as stored, not yet upright."""

    @property
    def sizes(self) -> list[tuple[int, int]]:
        """Each page's stored width and height."""

    def orientation(self, page: int) -> int:
        """The EXIF code, 1 to 8."""

    def tags(self, page: int) -> dict[int, Any]:
        """TIFF or EXIF tags by number."""

    def values(self, page: int) -> NDArray[Any]:
        """The stored numbers, channels last: palette indices, not their colours."""

    def colours(self, page: int) -> NDArray[Any]:
        """Grey or RGB, at the stored bit depth."""


def probe(path: Path | str, name: str | None = None) -> Header:
    """Read only the header, and refuse a file that is not an image or is over the limits."""
    with open_image(Path(path), name or Path(path).name) as file:
        width, height = file.sizes[0]
        if file.orientation(0) >= 5:
            width, height = height, width
        return Header(width, height, len(file.sizes))


@contextmanager
def open_image(path: Path, name: str) -> Iterator[ImageFile]:
    """Open a file; whatever a decoder raises inside the block becomes an error that names `name`."""
    from grainlib.images.pillow_file import PILLOW_FORMATS, PillowFile
    from grainlib.images.tiff_file import TIFF_SIGNATURES, TiffFile

    try:
        size_bytes = path.stat().st_size
        stream = path.open("rb")
    except OSError as error:
        raise GrainlibError(f"{name} cannot be opened: {error.strerror}.") from error
    with stream:
        if size_bytes == 0:
            raise GrainlibError(f"{name} is empty. Copy or export it again.")
        if size_bytes > MAX_FILE_BYTES:
            raise GrainlibError(f"{name} is {size_bytes / 2**30:.2f} GB, over the limit of 1 GB a file.")
        start = stream.read(8)
        stream.seek(0)
        try:
            file: ImageFile
            if start.startswith(TIFF_SIGNATURES):
                file = TiffFile(stream)
            elif signature := next(filter(start.startswith, PILLOW_FORMATS), None):
                file = PillowFile(PILLOW_FORMATS[signature](stream), stream)
            else:
                raise GrainlibError("is not a TIFF, PNG, JPEG or BMP image.")
            _check_size(*max(file.sizes, key=lambda size: size[0] * size[1]))
            yield file
        except GrainlibError as error:
            raise GrainlibError(f"{name} {error}") from error
        except MemoryError as error:
            raise GrainlibError(f"{name} does not fit in this machine's free memory.") from error
        except Exception as error:  # Decoders raise nearly every type on broken input.
            raise GrainlibError(f"{name} is damaged or cut short ({error}). Copy or export it again.") from error


def chosen_page(file: ImageFile, page: int | None) -> int:
    """The page to read. A stack has no default one."""
    count = len(file.sizes)
    if page is None and count > 1:
        raise GrainlibError(f"is a stack of {count} images. Choose one (--page 1), or each as a field (--page all).")
    if page is not None and not 0 <= page < count:
        raise GrainlibError(f"has no page {page + 1}: it has {count}.")
    return page or 0


def upright(array: NDArray[Any], orientation: int) -> NDArray[Any]:
    """Turn stored pixels the way that an EXIF orientation code says."""
    if orientation >= 5:
        array = array.swapaxes(0, 1)
    rows = -1 if orientation in (3, 4, 7, 8) else 1
    columns = -1 if orientation in (2, 3, 6, 7) else 1
    return array[::rows, ::columns]


def _check_size(width: int, height: int) -> None:
    if width * height == 0:
        raise GrainlibError("holds no pixels.")
    if width * height > MAX_MEGAPIXELS * 1e6:
        raise GrainlibError(
            f"is {width} × {height} pixels, over the limit of {MAX_MEGAPIXELS} megapixels. Cut it into several fields."
        )
