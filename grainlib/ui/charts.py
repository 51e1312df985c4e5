"""One style for every chart."""

import html
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from grainlib import colours


def literal(text: object) -> str:
    """Users' words as a Plotly name, tick or hover text, which would otherwise read tags and templates in them."""
    return html.escape(str(text), quote=False).replace("%{", "%&#123;").replace("$", "&#36;")


def new_chart(x_title: str, y_title: str, height_px: int = 300) -> go.Figure:
    """An empty figure to add traces to. Give the titles with their units."""
    axis = {"gridcolor": colours.GRID, "zeroline": False, "automargin": True, "ticklabelstandoff": 5}
    title = {"standoff": 10, "font": {"size": 13}}
    layout = {
        "template": "none",  # The default template takes longer to copy than the rest takes to draw.
        "height": height_px,
        "margin": {"l": 8, "r": 8, "t": 28, "b": 8},
        "xaxis": {**axis, "title": {"text": x_title, **title}, "showline": True, "linecolor": "#aab2bb"},
        "yaxis": {**axis, "title": {"text": y_title, **title}},
        "colorway": colours.SERIES,
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "font": {"family": "Source Sans, sans-serif", "size": 13, "color": colours.INK},
        "bargap": 0.08,
    }
    return go.Figure(layout=layout)


def show_chart(figure: go.Figure, key: str | None = None, **options: Any) -> Any:
    """Draw a figure. `options` go to `st.plotly_chart`."""
    config = {"displaylogo": False, "modeBarButtons": [["toImage", "resetScale2d"]]}
    return st.plotly_chart(figure, key=key, theme=None, config=config, **options)
