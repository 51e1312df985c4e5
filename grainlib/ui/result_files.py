"""A result's downloads. Each file is made when its button is pressed, and the page does not run again."""

from collections.abc import Callable

import streamlit as st

from grainlib.lab import reports
from grainlib.report.table import as_csv
from grainlib.store.records import Kind, Result
from grainlib.ui.pickers import link_to
from grainlib.ui.session import current_store


def show_downloads(result: Result) -> None:
    """For a results page: the files behind one button, and the way to the Report page."""
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.popover("Download", icon=":material/download:"):
            show_download_buttons(result)
        address = {"sample": result.sample_id, "of": result.kind} if result.is_current else {"result": result.id}
        link_to("report", "Report and approval", **address)


def show_download_buttons(result: Result) -> None:
    store, stem = current_store(), reports.file_stem(result)
    objects = "grains" if result.kind == Kind.GRAINS else "particles"
    files: dict[str, tuple[str, Callable[[], bytes]]] = {
        "Report (PDF)": (".pdf", lambda: reports.report_of(store, result).as_pdf()),
        "Workbook (XLSX)": (".xlsx", lambda: reports.report_xlsx(store, result)),
        "Fields (CSV)": ("_fields.csv", lambda: as_csv(reports.report_tables(store, result)["fields"])),
        f"{objects.capitalize()} (CSV)": (
            f"_{objects}.csv",
            lambda: as_csv(reports.report_tables(store, result)[objects]),
        ),
        "Labels, overlays and tables (ZIP)": (".zip", lambda: reports.report_archive(store, result)),
    }
    with st.container(horizontal=True, gap="xsmall"):
        for label, (ending, make) in files.items():
            st.download_button(label, make, stem + ending, on_click="ignore", icon=":material/download:")
