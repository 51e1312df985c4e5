"""Arrays and maps as stored files: safetensors compressed with Zstandard, so that loading one never runs code."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, TypeVar

import imagecodecs
import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from pydantic_core import from_json, to_json

from grainlib.segment.grain_map import GrainMap
from grainlib.segment.phase_map import PhaseMap
from grainlib.store.columns import adapter_for
from grainlib.store.files import Files

Map = TypeVar("Map", GrainMap, PhaseMap)


def put_arrays(files: Files, arrays: Mapping[str, NDArray[Any]]) -> str:
    packed = safetensors.numpy.save({name: np.asarray(array, order="C") for name, array in arrays.items()})
    return files.put(bytes(imagecodecs.zstd_encode(packed, level=1)))


def get_arrays(files: Files, sha256: str) -> dict[str, NDArray[Any]]:
    return safetensors.numpy.load(bytes(imagecodecs.zstd_decode(files.get(sha256))))


def put_grain_map(files: Files, grain_map: GrainMap) -> str:
    # The doubt picture is the bulk of a map and no edit changes it, so it gets a file of its own.
    doubt_sha256 = None if grain_map.doubt is None else put_arrays(files, {"doubt": grain_map.doubt})
    return _put_parts(files, vars(grain_map) | {"doubt": None, "doubt_sha256": doubt_sha256})


def get_grain_map(files: Files, sha256: str) -> GrainMap:
    arrays, notes = _get_parts(files, sha256)
    return _assemble(
        GrainMap, arrays | (get_arrays(files, notes["doubt_sha256"]) if notes["doubt_sha256"] else {}), notes
    )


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
