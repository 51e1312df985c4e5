"""Bring in a field's grains from a label image that was made elsewhere."""

import hashlib
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import streamlit as st

from grainlib.errors import GrainlibError
from grainlib.images.reading import read_labels
from grainlib.lab import revisions
from grainlib.measure.labels import grain_map_from_labels
from grainlib.report.label_images import read_refusal
from grainlib.segment.registry import ModelRecord
from grainlib.store.records import Revision
from grainlib.ui.problems import showing_errors
from grainlib.ui.session import current_store, current_user
from grainlib.ui.upload.dropping import release_uploads


def show_label_import(revision: Revision) -> None:
    key = f"labels:{revision.id}"

    def import_it() -> None:
        if upload := st.session_state[key]:
            with showing_errors():
                import_labels(revision, upload.getvalue(), upload.name)
                release_uploads(upload)

    st.caption("A TIFF or PNG of this field's size, with one whole number for each grain and 0 for boundaries.")
    st.file_uploader("Label image", key=key, on_change=import_it, width=600)


def import_labels(revision: Revision, content: bytes, name: str) -> Revision:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "labels")
        path.write_bytes(content)
        labels, refusal = read_labels(path, name=name), read_refusal(path)
    if not labels.any():
        raise GrainlibError(f"{name} holds no grains: every pixel is 0.")
    grain_map = grain_map_from_labels(labels)
    # The viewer colours by a table with an entry for every id up to the largest.
    ids = np.union1d(grain_map.labels, 0)
    grain_map = replace(grain_map, labels=np.searchsorted(ids, grain_map.labels).astype(np.int32), refusal=refusal)
    change = f"Imported labels from {name} (SHA-256 {hashlib.sha256(content).hexdigest()[:12]})"
    model = ModelRecord("imported labels", None, "none", {})
    return revisions.import_map(current_store(), current_user(), revision, grain_map, model, change)
