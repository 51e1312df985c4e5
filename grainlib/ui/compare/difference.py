"""The difference between two results, in a sentence."""

import streamlit as st

from grainlib import colours
from grainlib.lab import comparisons
from grainlib.lab.comparisons import Compared
from grainlib.measure.comparison import Change
from grainlib.store.records import Kind
from grainlib.ui.charts import literal, new_chart, show_chart
from grainlib.ui.compare.overview import add_points, tick
from grainlib.ui.compare.selection import Selection
from grainlib.ui.pickers import pick
from grainlib.ui.problems import show_warnings
from grainlib.ui.session import current_store
from grainlib.ui.text import escape


def show_difference(selection: Selection) -> None:
    by_id = {entry.result.id: entry for entry in selection.entries}
    if len(by_id) < 2:
        st.info("It takes two results to make a difference. Measure another sample, or show earlier runs too.")
        return
    with st.container(horizontal=True):
        names = {number: entry.name for number, entry in by_id.items()}
        first = by_id[pick("first", "From", names, default=list(names)[-2])]
        del names[first.result.id]
        second = by_id[pick("second", "To", names, default=list(names)[-1])]

    store = current_store()
    change, is_paired = comparisons.difference_between(store, first, second)
    st.markdown(f"#### {escape(describe_difference(first, second, change))}")
    st.caption(
        "These are two results for the same fields, so they are compared field by field."
        if is_paired
        else "By Welch's method on the fields' values. It covers sampling, not segmentation or calibration."
    )
    show_warnings(comparisons.pair_warnings(store, first, second))

    chart = new_chart("", literal(selection.title), 340)
    for place, entry in enumerate((first, second)):
        readings = comparisons.readings_of(store, entry)
        values, is_first = [readings.shown(value) for value in readings.values], place == 0
        dot = {"color": colours.translucent(colours.INK, 0.5), "size": 7, "symbol": "circle-open"}
        chart.add_scatter(
            x=[place - 0.08] * len(values),
            y=values,
            mode="markers",
            marker=dot,
            name="Fields",
            showlegend=is_first,
            hoverinfo="y",
        )
    add_points(
        chart, selection, [first, second], [0, 1], name="Sample, with 95 % interval", marker_color=colours.SERIES[0]
    )
    chart.update_xaxes(tickvals=[0, 1], ticktext=[tick(first), tick(second)], range=(-0.7, 1.7), showgrid=False)
    show_chart(chart, "difference")


def describe_difference(first: Compared, second: Compared, change: Change) -> str:
    is_up = change.value >= 0
    if first.result.kind == Kind.GRAINS:
        unit, claim = "G", f"is {abs(change.value):.2f} G {'finer' if is_up else 'coarser'} than"
    else:
        unit, claim = (
            "points",
            f"has {abs(change.value):.2f} points {'more' if is_up else 'less'} {first.quantity} than",
        )
    sentence = f"{second.name} {claim} {first.name}"
    if change.half_interval is None:
        return f"{sentence}. With only one field on a side, nobody can say whether that is chance."
    low, high = abs(change.value) - change.half_interval, abs(change.value) + change.half_interval
    verdict = "That is more than the scatter between fields explains." if change.is_clear else "That could be chance."
    return f"{sentence} (95 % interval {low:.2f} to {high:.2f} {unit}). {verdict}"
