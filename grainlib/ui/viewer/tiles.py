"""Images reach the browser as tiles, cut on demand, so a mosaic opens as quickly as a single field."""

import gzip
import hashlib
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from grainlib.errors import GrainlibError

TILE_PX = 1024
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


def _weight(size_bytes: int) -> int:
    """Between a 2000th and a quarter of the memory: the count is bounded, and a mosaic's layers fit together."""
    return min(max(size_bytes, _MEMORY_BYTES // 2000), _MEMORY_BYTES // 4)


_lock = threading.Lock()
_published: LRUCache[str, _Published] = LRUCache(_MEMORY_BYTES, lambda item: _weight(item.raster.held_bytes))
_loaded: LRUCache[str, NDArray[Any]] = LRUCache(_MEMORY_BYTES, lambda array: _weight(array.nbytes))


def publish(raster: Raster) -> str:
    """Make a raster's tiles available, and return the address that they are under."""
    token = hashlib.sha256(raster.key.encode()).hexdigest()[:32]
    with _lock:
        if _published.get(token) is None:
            _published[token] = _Published(raster)
    return f"/tiles/{token}"


def _array(token: str) -> NDArray[Any] | None:
    with _lock:
        published = _published.get(token)
    if published is None:
        return None
    if published.raster.held_bytes:
        return published.raster.load()
    with published.loading:
        with _lock:
            array = _loaded.get(token)
        if array is None:
            array = published.raster.load()
            with _lock:
                _loaded[token] = array
    return array


def _picture_tile(window: NDArray[Any], step: int) -> Response:
    if step > 1:
        # Whole blocks only, or the tile would be stretched against its labels. Padding repeats the edge.
        below, right = -window.shape[0] % step, -window.shape[1] % step
        if below or right:
            window = cv2.copyMakeBorder(window, 0, below, 0, right, cv2.BORDER_REPLICATE)
        window = cv2.resize(window, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    if window.ndim == 3:
        window = cv2.cvtColor(window, cv2.COLOR_RGB2BGR)
    return Response(cv2.imencode(".jpg", window, _JPEG)[1].tobytes(), media_type="image/jpeg", headers=_NOT_STORED)


def _values_tile(window: NDArray[Any], step: int) -> Response:
    # Plain numbers, because browsers may alter the pixels of an image that a script reads back.
    values = window[::step, ::step].astype(np.uint8 if window.itemsize == 1 else "<u4")
    return Response(gzip.compress(values.tobytes(), 1), headers={"Content-Encoding": "gzip", **_NOT_STORED})


def _tile(request: Request) -> Response:
    """At level n, one sample stands for 2**n by 2**n pixels."""
    where = request.path_params
    cut = {"picture": _picture_tile, "values": _values_tile}.get(where["kind"])
    try:
        array = _array(where["token"])
    except (GrainlibError, OSError) as error:
        return PlainTextResponse(f"The stored image cannot be read. {error}", 422)
    if cut is None or array is None or where["level"] > 10:
        return Response(status_code=404)
    step = 2 ** where["level"]
    span = TILE_PX * step
    window = array[where["row"] * span :, where["column"] * span :][:span, :span]
    return cut(window, step) if window.size else Response(status_code=404)


TILE_ROUTE = Route("/tiles/{token}/{kind}/{level:int}/{column:int}/{row:int}", _tile)
