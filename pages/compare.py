"""Results across samples, and two runs on one field."""

import streamlit as st

from grainlib.lab.comparisons import unlike_warnings
from grainlib.measure.statistics import first_few
from grainlib.ui.compare.difference import show_difference
from grainlib.ui.compare.overview import show_overview
from grainlib.ui.compare.selection import MOST_RESULTS, choose_results
from grainlib.ui.compare.side_by_side import show_side_by_side
from grainlib.ui.compare.sizes import show_sizes
from grainlib.ui.compare.trend import show_trend
from grainlib.ui.problems import show_warnings
from grainlib.ui.text import escape

VIEWS = {"Samples": show_overview, "Size distributions": show_sizes, "Difference": show_difference, "Trend": show_trend}

view = st.segmented_control(
    "View",
    [*VIEWS, "Two runs on a field"],
    default="Samples",
    required=True,
    label_visibility="collapsed",
    key="show",
    bind="query-params",
)
if view not in VIEWS:
    show_side_by_side()
    st.stop()

selection = choose_results(offers_grouping=view in ("Samples", "Trend"))
if not selection.entries:
    st.info("None of these results has a G. Give their fields a scale, or review the flagged ones.")
    st.stop()
if selection.is_cut_short:
    st.caption(f"These are the newest {MOST_RESULTS} results. Search or filter to reach older ones.")
if selection.without_number:
    st.caption(escape(f"Not shown, as they have no {selection.quantity}: {first_few(selection.without_number)}."))
if view != "Difference":
    show_warnings(unlike_warnings(selection.entries))
VIEWS[view](selection)
