"""Every run, sample and dataset: search them, open one as it was, and plot results side by side."""

import streamlit as st

from grainlib.store.history import Search
from grainlib.store.records import Kind
from grainlib.ui import history
from grainlib.ui.standing import catch_up

LISTINGS: dict[str, tuple[history.Listing, str]] = {
    "Runs": (history.list_runs, "run"),
    "Samples": (history.list_samples, "sample"),
    "Approved": (history.list_approved, "approved result"),
    "Datasets": (history.list_datasets, "dataset"),
}
KINDS = {"Grain size": Kind.GRAINS, "Phases": Kind.PHASES}

with st.container(horizontal=True, vertical_alignment="bottom"):
    shown = st.segmented_control(
        "List", [*LISTINGS, "Bin"], default="Runs", required=True, key="list", bind="query-params"
    )
    hint = "Dataset, sample, alloy, lot, treatment, tag or model"
    text = st.text_input(
        "Search", placeholder=hint, icon=":material/search:", disabled=shown == "Bin", key="search", bind="query-params"
    )
    kind = st.selectbox(
        "Kind", ["Any", *KINDS], width=160, disabled=shown in ("Datasets", "Bin"), key="kind", bind="query-params"
    )

if shown in LISTINGS:
    catch_up()
    listing, noun = LISTINGS[shown]
    history.show_listing(listing, Search(text, kind=KINDS.get(kind)), noun)
else:
    history.show_bin()
