"""Images reach the browser as tiles, cut on demand, so a mosaic opens as quickly as a single field."""

import gzip
import hashlib
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import imagecodecs
import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from grainlib.errors import GrainlibError
from grainlib.images.pyramid import TILE_PX, at_level, top_level
from grainlib.store.maps import LARGE_PX, taking_turns

_MEMORY_BYTES = 256 * 2**20
_JPEG = [cv2.IMWRITE_JPEG_QUALITY, 96, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
# The browser's disk cache would outlive a sign-out. The viewer keeps its own, in memory.
_NOT_STORED = {"Cache-Control": "no-store"}


@dataclass(frozen=True, eq=False)
class Raster:
    """A picture (uint8, grey or RGB) or an image of whole numbers, read only when a tile is asked for."""

    key: str
    """Names the content: other pixels must have another key."""
    shape: tuple[int, int]
    load: Callable[[], NDArray[Any]]
    """Called from a server thread, so it cannot use Streamlit."""
    held_bytes: int = 0
    """The memory that `load` keeps alive."""
    overview: Callable[[], NDArray[np.uint8] | None] = lambda: None
    """A picture's top level, if that can be had without `load`."""

    @classmethod
    def of(cls, array: NDArray[Any], key: str | None = None) -> "Raster":
        """Show an array that is already in memory. Without a key, it is hashed at every call."""
        if key is None:
            key = f"{array.shape}{hashlib.sha1(np.ascontiguousarray(array).data, usedforsecurity=False).hexdigest()}"
        return cls(key, (array.shape[0], array.shape[1]), lambda: array, array.nbytes)


class _Published:
    """A raster that some page is showing. Once it is evicted, its viewer asks the page for it again."""

    def __init__(self, raster: Raster) -> None:
        self.raster = raster
        self.loading = threading.Lock()


class _Packed:
    """A mosaic's image of whole numbers as compressed tiles, in about a hundredth of its memory."""

    def __init__(self, array: NDArray[Any]) -> None:
        self.dtype, self.tiles = array.dtype, {}
        for level in range(top_level(array.shape) + 1):
            for row, column in np.ndindex(*(-(-side // (TILE_PX * 2**level)) for side in array.shape)):
                tile = _window(array, level, column, row)[:: 2**level, :: 2**level]
                self.tiles[level, column, row] = bytes(imagecodecs.zstd_encode(tile.tobytes(), level=1))
        self.nbytes = sum(map(len, self.tiles.values()))

    def tile(self, level: int, column: int, row: int) -> NDArray[Any] | None:
        packed = self.tiles.get((level, column, row))
        return None if packed is None else np.frombuffer(imagecodecs.zstd_decode(packed), self.dtype)


def _weight(size_bytes: int) -> int:
    """Between a 2000th and a quarter of the memory: the count is bounded, and a mosaic's layers fit together."""
    return min(max(size_bytes, _MEMORY_BYTES // 2000), _MEMORY_BYTES // 4)


_lock = threading.Lock()
_published: LRUCache[str, _Published] = LRUCache(_MEMORY_BYTES, lambda item: _weight(item.raster.held_bytes))
_loaded: LRUCache[str, NDArray[Any] | _Packed] = LRUCache(_MEMORY_BYTES, lambda array: _weight(array.nbytes))


def publish(raster: Raster) -> str:
    """Make a raster's tiles available, and return the address that they are under."""
    token = hashlib.sha256(raster.key.encode()).hexdigest()[:32]
    with _lock:
        if _published.get(token) is None:
            _published[token] = _Published(raster)
    return f"/tiles/{token}"


def _array(token: str, published: _Published, kind: str) -> NDArray[Any] | _Packed:
    if published.raster.held_bytes:
        return published.raster.load()
    with published.loading:
        with _lock:
            array = _loaded.get(token)
        if array is None:
            array = _load(published.raster, kind)
            with _lock:
                _loaded[token] = array
    return array


def _load(raster: Raster, kind: str) -> NDArray[Any] | _Packed:
    if kind == "picture" or raster.shape[0] * raster.shape[1] <= LARGE_PX:
        return raster.load()
    with taking_turns(raster.shape):
        return _Packed(raster.load())


def _window(array: NDArray[Any], level: int, column: int, row: int) -> NDArray[Any]:
    span = TILE_PX * 2**level
    return array[row * span :, column * span :][:span, :span]


def _as_jpeg(pixels: NDArray[Any]) -> Response:
    blue_first = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
    return Response(cv2.imencode(".jpg", blue_first, _JPEG)[1].tobytes(), media_type="image/jpeg", headers=_NOT_STORED)


def _as_numbers(values: NDArray[Any]) -> Response:
    # Not an image, because browsers may alter the pixels that a script reads back.
    content = values.astype(np.uint8 if values.itemsize == 1 else "<u4").tobytes()
    return Response(gzip.compress(content, 1), headers={"Content-Encoding": "gzip", **_NOT_STORED})


def _cut(token: str, kind: str, level: int, column: int, row: int) -> Response:
    with _lock:
        published = _published.get(token)
    if published is None or level > top_level(published.raster.shape):
        return Response(status_code=404)
    if level == top_level(published.raster.shape) and (overview := published.raster.overview()) is not None:
        return _as_jpeg(overview)
    array, step = _array(token, published, kind), 2**level
    if isinstance(array, _Packed):
        tile = array.tile(level, column, row)
        return Response(status_code=404) if tile is None else _as_numbers(tile)
    window = _window(array, level, column, row)
    if not window.size:
        return Response(status_code=404)
    return _as_jpeg(at_level(window, level)) if kind == "picture" else _as_numbers(window[::step, ::step])


def _tile(request: Request) -> Response:
    try:
        return _cut(**request.path_params)
    except (GrainlibError, OSError) as error:
        return PlainTextResponse(f"The stored image cannot be read. {error}", 422)


TILE_ROUTE = Route("/tiles/{token}/{kind}/{level:int}/{column:int}/{row:int}", _tile)
