"""Cellpose-SAM's network runs once on a field. Its output is kept, and other thresholds re-derive from it."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, replace

import numpy as np
from pydantic import TypeAdapter

from grainlib.images.micrograph import Micrograph
from grainlib.lab.fields import get_field
from grainlib.lab.revisions import current_revision
from grainlib.lab.runs import Segmenter
from grainlib.progress import Progress, part_of
from grainlib.segment.cellpose_settings import CellposeSettings
from grainlib.segment.grain_map import GrainMap
from grainlib.segment.registry import GrainModel, ModelRecord
from grainlib.store.database import Store
from grainlib.store.derived import find_derived, keep_derived, signature
from grainlib.store.maps import get_arrays, put_arrays
from grainlib.store.records import Field

_RECORD = TypeAdapter(ModelRecord)
_FOLLOWING_S_PER_MEGAPIXEL, _FLOW_CHECK_S_PER_MEGAPIXEL = 2.0, 10.0


def rederiving_s_per_megapixel(
    store: Store, field_ids: Iterable[int], weights_sha256: str | None, settings: CellposeSettings
) -> float | None:
    """None unless the network's output is stored for every one of the fields."""
    for field_id in field_ids:
        exclusions = current_revision(store, field_id).exclusions
        if not find_derived(store, _key(get_field(store, field_id), exclusions, weights_sha256, settings)):
            return None
    return _FOLLOWING_S_PER_MEGAPIXEL + _FLOW_CHECK_S_PER_MEGAPIXEL * bool(settings.flow_threshold)


def from_stored_flows(
    store: Store, load: Callable[[], GrainModel], weights_sha256: str | None, settings: CellposeSettings
) -> Segmenter:
    """`load` is called only for a field whose output is not stored. Without a hash, the weights are the published."""
    from grainlib.segment.cellpose_sam import CellposeSam, grains_from_flows

    def segment(field: Field, micrograph: Micrograph, progress: Progress) -> tuple[GrainMap, ModelRecord]:
        key = _key(field, micrograph.exclusions, weights_sha256, settings)
        if sha256 := find_derived(store, key):
            stored = get_arrays(store.files, sha256)
        else:
            model = load()
            assert isinstance(model, CellposeSam)
            flows = model.flows(micrograph, part_of(progress, 0, 0.95))
            stored = {"flows": flows, "record": np.frombuffer(_RECORD.dump_json(model.record), np.uint8)}
            keep_derived(store, key, put_arrays(store.files, stored))
        progress(0.95, "Following the flows")
        record = _RECORD.validate_json(stored["record"].tobytes())
        record = replace(record, parameters=record.parameters | asdict(settings))
        return grains_from_flows(stored["flows"], micrograph, settings), record

    return segment


def _key(field: Field, exclusions: object, weights_sha256: str | None, settings: CellposeSettings) -> str:
    return signature("cellpose flows", weights_sha256, field.file_sha256, field.page, exclusions, settings.zoom)
