"""Arrays and maps as stored files: safetensors compressed with Zstandard, so that loading one never runs code."""

import ctypes
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from typing import Any, TypeVar

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json, to_json

from grainlib.segment.grain_map import GrainMap
from grainlib.segment.phase_map import PhaseMap
from grainlib.store.columns import adapter_for
from grainlib.store.files import Files

Map = TypeVar("Map", GrainMap, PhaseMap)

LARGE_PX = 16_000_000
_large_maps = threading.RLock()
_DTYPES = {"BOOL": np.dtype(bool)} | {
    f"{dtype.kind.upper()}{8 * dtype.itemsize}": dtype for dtype in map(np.dtype, "bBhHiIqQefd")
}
_DTYPE_NAMES = {dtype: name for name, dtype in _DTYPES.items()}


@contextmanager
def taking_turns(shape: tuple[int, int]) -> Iterator[None]:
    """Hold this while using a map. A mosaic's takes 600 MB for 100 megapixels, so a process holds one at a time."""
    if shape[0] * shape[1] <= LARGE_PX:
        yield
        return
    with _large_maps:
        try:
            yield
        finally:
            # glibc keeps what each thread has freed, and every page runs on a new thread.
            if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
                trim(0)


# The safetensors library copies each array twice on the way in or out, so these two do its few steps themselves.
def put_arrays(files: Files, arrays: Mapping[str, NDArray[Any]]) -> str:
    header, frames, start = {}, [], 0
    for name, array in sorted(arrays.items(), key=lambda item: (-item[1].itemsize, item[0])):
        offsets = [start, start := start + array.nbytes]
        header[name] = {"dtype": _DTYPE_NAMES[array.dtype], "shape": array.shape, "data_offsets": offsets}
        frames.append(imagecodecs.zstd_encode(array.ravel().view(np.uint8), level=1))  # type: ignore[arg-type]
    text = to_json(header)
    text += b" " * (-len(text) % 8)
    return files.put(b"".join([imagecodecs.zstd_encode(len(text).to_bytes(8, "little") + text), *frames]))


def get_arrays(files: Files, sha256: str) -> dict[str, NDArray[Any]]:
    content = imagecodecs.zstd_decode(files.get(sha256), out=bytearray)  # type: ignore[arg-type]
    start = 8 + int.from_bytes(content[:8], "little")
    data = np.frombuffer(content, np.uint8, offset=start)
    return {
        name: data[slice(*entry["data_offsets"])].view(_DTYPES[entry["dtype"]]).reshape(entry["shape"])
        for name, entry in from_json(content[8:start]).items()
    }


def put_grain_map(files: Files, grain_map: GrainMap) -> str:
    # The doubt picture is the bulk of a map and no edit changes it, so it gets a file of its own.
    doubt_sha256 = None if grain_map.doubt is None else put_arrays(files, {"doubt": grain_map.doubt})
    return _put_parts(files, vars(grain_map) | {"doubt": None, "doubt_sha256": doubt_sha256})


def get_grain_map(files: Files, sha256: str, *, with_doubt: bool = True) -> GrainMap:
    """Without `with_doubt`, the map's doubt picture is empty if it has one. Do not store such a map."""
    arrays, notes = _get_parts(files, sha256)
    if doubt_sha256 := notes["doubt_sha256"]:
        arrays |= get_arrays(files, doubt_sha256) if with_doubt else {"doubt": np.empty((0, 0), np.uint8)}
    return _assemble(GrainMap, arrays, notes)


def doubt_file_of(files: Files, grain_map_sha256: str) -> str | None:
    sha256: str | None = _get_parts(files, grain_map_sha256)[1]["doubt_sha256"]
    return sha256


def put_phase_map(files: Files, phase_map: PhaseMap) -> str:
    return _put_parts(files, vars(phase_map))


def get_phase_map(files: Files, sha256: str) -> PhaseMap:
    return _assemble(PhaseMap, *_get_parts(files, sha256))


def _put_parts(files: Files, parts: Mapping[str, Any]) -> str:
    """What is not an array goes in as one more, of JSON."""
    arrays = {name: part for name, part in parts.items() if isinstance(part, np.ndarray)}
    notes = to_json({name: part for name, part in parts.items() if name not in arrays}, fallback=np.generic.item)
    return put_arrays(files, arrays | {"notes": np.frombuffer(notes, np.uint8)})


def _get_parts(files: Files, sha256: str) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    arrays = get_arrays(files, sha256)
    return arrays, from_json(arrays.pop("notes").tobytes())


def _assemble(record: type[Map], arrays: Mapping[str, Any], notes: Mapping[str, Any]) -> Map:
    noted = (part for part in fields(record) if notes.get(part.name) is not None)
    return record(**arrays, **{part.name: adapter_for(part.type).validate_python(notes[part.name]) for part in noted})
