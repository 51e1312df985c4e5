"""Fill in samples' details from a spreadsheet."""

from typing import cast

import streamlit as st

from grainlib.images.sample_sheet import read_sample_sheet
from grainlib.lab import samples
from grainlib.store.records import Dataset
from grainlib.ui.problems import showing_errors
from grainlib.ui.session import current_store, current_user, may
from grainlib.ui.text import counted
from grainlib.ui.upload.dropping import release_uploads


@st.dialog("Sample sheet", width="large")
def show_sheet_dialog(dataset: Dataset) -> None:
    file = st.file_uploader("A CSV or XLSX file with a column headed Sample", key="sheet", max_upload_size=5)
    st.caption("Alloy, Lot, Treatment, Etchant, Plane and Notes are recognised. Any other column becomes a tag.")
    if file is None:
        return
    with showing_errors():
        store, user = current_store(), current_user()
        rows = read_sample_sheet(file.getvalue(), file.name)
        known = {sample.name.casefold(): sample for sample in samples.list_samples(store, dataset.id)}
        preview = [
            {"Sample": row.name, "In this dataset": row.name.casefold() in known}
            | {detail.capitalize(): text for detail, text in row.details.items()}
            | row.tags
            for row in rows
        ]
        st.dataframe(preview, hide_index=True, placeholder="")
        st.caption("If any letters look wrong, save the sheet as XLSX or as CSV UTF-8, and drop it again.")
        matched = [row for row in rows if row.name.casefold() in known]
        if len(matched) == len(rows) or not st.checkbox(f"Also create {counted(len(rows) - len(matched), 'sample')}"):
            rows = matched
        if st.button(f"Fill in {counted(len(rows), 'sample')}", type="primary", disabled=not (rows and may())):
            for row in rows:
                sample = known.get(row.name.casefold())
                details = cast(
                    samples.Details, {**row.details, "tags": {**(sample.tags if sample else {}), **row.tags}}
                )
                samples.ensure_sample(store, user, dataset.id, sample.name if sample else row.name, **details)
            release_uploads(file)
            st.rerun()
