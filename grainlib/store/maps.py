"""Arrays and maps as stored files: safetensors compressed with Zstandard, so that loading one never runs code."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import imagecodecs
import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import TypeAdapter

from grainlib.segment.grain_map import Doubt, GrainMap
from grainlib.segment.phase_map import PhaseMap
from grainlib.store.files import Files


@dataclass(frozen=True)
class _Notes:
    """The parts of a map that are not arrays."""

    doubt_sha256: str | None = None
    doubts: tuple[Doubt, ...] = ()
    refusal: str | None = None
    names: tuple[str, ...] = ()


_NOTES = TypeAdapter(_Notes)


def put_arrays(files: Files, arrays: Mapping[str, NDArray[Any]]) -> str:
    packed = safetensors.numpy.save({name: np.asarray(array, order="C") for name, array in arrays.items()})
    return files.put(bytes(imagecodecs.zstd_encode(packed, level=1)))


def get_arrays(files: Files, sha256: str) -> dict[str, NDArray[Any]]:
    return safetensors.numpy.load(bytes(imagecodecs.zstd_decode(files.get(sha256))))


def put_mask(files: Files, mask: NDArray[np.bool_] | None) -> str | None:
    """An empty mask is no mask."""
    return None if mask is None or not mask.any() else put_arrays(files, {"mask": mask})


def get_mask(files: Files, sha256: str | None) -> NDArray[np.bool_] | None:
    return None if sha256 is None else get_arrays(files, sha256)["mask"]


def put_grain_map(files: Files, grain_map: GrainMap) -> str:
    # The doubt picture is the bulk of a map and no edit changes it, so it gets a file of its own.
    doubt_sha256 = None if grain_map.doubt is None else put_arrays(files, {"doubt": grain_map.doubt})
    notes = _Notes(doubt_sha256, grain_map.doubts, grain_map.refusal)
    return put_arrays(files, {"labels": grain_map.labels, "classes": grain_map.classes, "notes": _as_array(notes)})


def get_grain_map(files: Files, sha256: str) -> GrainMap:
    arrays = get_arrays(files, sha256)
    notes = _NOTES.validate_json(arrays["notes"].tobytes())
    doubt = None if notes.doubt_sha256 is None else get_arrays(files, notes.doubt_sha256)["doubt"]
    return GrainMap(arrays["labels"], arrays["classes"], doubt, notes.doubts, notes.refusal)


def doubt_file_of(files: Files, grain_map_sha256: str) -> str | None:
    return _NOTES.validate_json(get_arrays(files, grain_map_sha256)["notes"].tobytes()).doubt_sha256


def put_phase_map(files: Files, phase_map: PhaseMap) -> str:
    arrays: dict[str, NDArray[Any]] = {"classes": phase_map.classes, "notes": _as_array(_Notes(names=phase_map.names))}
    if phase_map.excluded is not None:
        arrays["excluded"] = phase_map.excluded
    return put_arrays(files, arrays)


def get_phase_map(files: Files, sha256: str) -> PhaseMap:
    arrays = get_arrays(files, sha256)
    return PhaseMap(arrays["classes"], _NOTES.validate_json(arrays["notes"].tobytes()).names, arrays.get("excluded"))


def _as_array(notes: _Notes) -> NDArray[np.uint8]:
    return np.frombuffer(_NOTES.dump_json(notes), np.uint8)
