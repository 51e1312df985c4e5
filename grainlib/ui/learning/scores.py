"""Scores and loss curves on a page."""

from collections.abc import Mapping, Sequence

import streamlit as st

from grainlib.learn.metrics import Scores
from grainlib.learn.score_tables import comparison
from grainlib.ui.charts import new_chart, show_chart


def show_scores(by_model: Mapping[str, Scores], phase_names: Sequence[str] = ()) -> None:
    """A row for each score and a column for each model."""
    table = comparison(by_model, phase_names)
    rows = [{str(place): cell for place, cell in enumerate(row)} for row in table.rows]
    columns = {
        str(place): st.column_config.TextColumn(title, alignment="right")
        if place
        else st.column_config.TextColumn(title, width=190)
        for place, title in enumerate(table.header)
    }
    st.dataframe(rows, hide_index=True, column_config=columns, height="content", row_height=29)


def show_loss(curve: Sequence[Sequence[float]], key: str, height_px: int = 260) -> None:
    if curve:
        chart = new_chart("Training step", "Loss (lower is better)", height_px)
        steps, losses = zip(*curve, strict=True)
        chart.add_scatter(x=steps, y=losses, mode="lines" if len(curve) > 9 else "lines+markers", name="Loss")
        show_chart(chart.update_yaxes(rangemode="tozero"), key)
