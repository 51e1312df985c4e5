"""Read a result's report, approve it, and download it with its tables."""

import streamlit as st

from grainlib.ui import report_page
from grainlib.ui.pickers import chosen, link_to
from grainlib.ui.result_files import show_download_buttons

with st.container(horizontal=True, vertical_alignment="bottom"):
    result = report_page.pick_result()
if result is None:
    st.info("This sample has no result to report yet.")
    link_to("segment", "Segment it", sample=chosen("sample"))
    report_page.show_awaiting(None)
    st.stop()

paper, actions = st.columns([3, 2], gap="large")
with actions:
    report_page.show_approval(result)
    st.divider()
    show_download_buttons(result)
    report_page.show_approved_results(result)
    report_page.show_lab_form()
    with st.container():
        report_page.show_awaiting(result)
with paper:
    report_page.show_preview(result)
