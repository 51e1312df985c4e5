"""Every result with its interval, and each group's mean."""

import textwrap
from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from grainlib import colours
from grainlib.lab import comparisons
from grainlib.lab.comparisons import Compared
from grainlib.measure.grain_size import format_g
from grainlib.measure.sample import g_over_planes
from grainlib.report.table import Cell, Table, as_csv
from grainlib.report.wording import MISSING, interval
from grainlib.store.records import Kind
from grainlib.ui.charts import literal, new_chart, show_chart
from grainlib.ui.compare.selection import UNGROUPED, Selection
from grainlib.ui.session import current_store

CHART_HEIGHT_PX = 400
_MOST_NAMED_TICKS = 40
_TICK_LINE_CHARACTERS = 22


def tick(entry: Compared) -> str:
    """Its name in short lines: Plotly drops a label that does not fit."""
    return "<br>".join(map(literal, textwrap.wrap(entry.name, _TICK_LINE_CHARACTERS, max_lines=3, placeholder="…")))


def add_points(
    chart: go.Figure, selection: Selection, entries: Sequence[Compared], x: Sequence[Any], **style: Any
) -> None:
    """Results with their intervals. An open or missing end has no bar."""
    chart.add_scatter(
        x=x,
        y=[entry.value for entry in entries],
        error_y={
            "array": [None if entry.high is None else entry.high - entry.value for entry in entries],
            "arrayminus": [None if entry.low is None else entry.value - entry.low for entry in entries],
            "thickness": 1.5,
        },
        text=[f"{literal(entry.name)}<br>{selection.words(entry.value, entry.low, entry.high)}" for entry in entries],
        hoverinfo="text",
        mode="markers",
        marker_size=11,
        **style,
    )


def show_overview(selection: Selection) -> None:
    groups, is_grouped = selection.groups, selection.grouping != UNGROUPED
    chart, names = new_chart("", f"{literal(selection.title)}, with 95 % interval", CHART_HEIGHT_PX), list[str]()
    for place, (group, entries) in enumerate(groups.items()):
        style = {"marker_color": colours.SERIES[place % len(colours.SERIES)], "showlegend": is_grouped}
        add_points(
            chart, selection, entries, list(range(len(names), len(names) + len(entries))), name=literal(group), **style
        )
        names += [tick(entry) for entry in entries]
    ticks = list(range(len(names))) if len(names) <= _MOST_NAMED_TICKS else []
    chart.update_xaxes(tickvals=ticks, ticktext=names, range=(-0.5, len(names) - 0.5), showgrid=False)
    show_chart(chart, "overview")

    if is_grouped:
        _show_group_means(selection)
    _show_table(selection)


def _show_group_means(selection: Selection) -> None:
    rows: list[dict[str, Any]] = []
    for group, entries in selection.groups.items():
        mean = comparisons.group_mean(current_store(), entries)
        rows.append(
            {
                selection.grouping: group,
                "Samples": len(comparisons.newest_of_each_sample(entries)),
                f"Mean {selection.title}": mean and mean.value,
                "95 % interval over samples": interval(mean.low, mean.high, ".2f") if mean else "methods differ",
            }
        )
    _show_rows(rows, f"Mean {selection.title}")
    if selection.grouping == comparisons.SECTION_PLANE and selection.kind == Kind.GRAINS:
        planes = [row[f"Mean {selection.title}"] for row in rows if row[selection.grouping] != comparisons.NOT_GIVEN]
        if len(planes) == 3 and None not in planes:
            overall = format_g(g_over_planes(planes), 2)
            st.caption(f"If these are the three principal planes of one material, its overall G is {overall}.")


def _show_table(selection: Selection) -> None:
    unit, shown, saved = "astm_g" if selection.kind == Kind.GRAINS else "percent", [], list[dict[str, Cell]]()
    for entry in selection.entries:
        result, sample = entry.result, entry.result.sample
        details = {
            "Dataset": result.dataset_name,
            "Alloy": sample.alloy,
            "Lot": sample.lot,
            "Treatment": sample.treatment,
        }
        making = {"Model": " + ".join(result.models), "Method": comparisons.method_of(result)}
        standing = {"Specification": entry.conformity(), "Approver": result.approved_by}
        numbers = {selection.title: entry.value, "95 % interval": interval(entry.low, entry.high, ".2f")}
        shown.append({"Sample": entry.name, **numbers, "Fields": result.field_count, **details, **making, **standing})
        saved.append(
            {
                "sample": sample.name,
                "result_id": result.id,
                "quantity": selection.quantity,
                f"value_{unit}": entry.value,
                f"interval_95_low_{unit}": entry.low,
                f"interval_95_high_{unit}": entry.high,
                "used_fields": result.field_count,
                **{name.lower(): value for name, value in (details | making | standing).items()},
                **{f"tag {name}": value or "yes" for name, value in sample.tags.items()},
            }
        )
    _show_rows(shown, selection.title)
    st.download_button(
        "This table (CSV)",
        lambda: as_csv(Table.of(saved)),
        "comparison.csv",
        on_click="ignore",
        icon=":material/download:",
    )


def _show_rows(rows: list[dict[str, Any]], number_column: str) -> None:
    two_decimals = {number_column: st.column_config.NumberColumn(format="%.2f")}
    st.dataframe(rows, hide_index=True, placeholder=MISSING, column_config=two_decimals)
