"""A page that holds nothing but viewers on known images."""

import time

import numpy as np
import streamlit as st

from grainlib.errors import GrainlibError
from grainlib.ui.assets import STATIC_ROUTE
from grainlib.ui.settings import apply_settings
from grainlib.ui.text import escape
from grainlib.ui.viewer import Circle, Layer, Marks, Raster, Text, Tool, show_viewer
from grainlib.ui.viewer.tiles import TILE_ROUTE

PIXELS = np.full((3000, 4000, 3), (220, 180, 60), np.uint8)
PIXELS[:, 2501] = 0
LABELS = np.ones((3000, 4000), np.int32)
LABELS[:, 2501:] = 5
LABELS[2100:, 2501:] = 70_000
TABLE = np.zeros(70_001, int)
TABLE[[5, 70_000]] = 1, 2


def handle(event):
    if event.tool == "refuse":
        raise GrainlibError("<b>Not</b> allowed.")
    st.session_state.events.append(event)
    time.sleep(0.02)
    st.session_state.finished += 1


def main():
    st.set_page_config(layout="wide")
    events = st.session_state.setdefault("events", [])
    finished = st.session_state.setdefault("finished", 0)
    for text in st.query_params.get_all("text"):
        st.markdown(escape(text))
    picture = Raster.of(PIXELS, "picture")
    layer = Layer("Grains", Raster.of(LABELS, "labels"), ["#ff0000", "#00ff00", "#0000ff"], TABLE, "#ffffff")
    tools = [Tool(name, name, name) for name in ("click", "stroke", "line", "box", "polygon", "brush")]
    tools.append(Tool("refuse", "refuse", "button", "ctrl+r"))
    shapes = [Circle((900, 900), 400, "#ffffff"), Marks(np.array([[5, 5]]), "#ffffff"), Text((90, 90), "<i>x</i>")]
    left, right = st.columns([2, 1])
    with left:
        show_viewer("a", picture, um_per_px=0.5, layers=[layer], shapes=shapes, tools=tools, on_event=handle, link="x")
    with right:
        show_viewer("b", picture, link="x")
    st.code(repr([finished, [(event.tool, event.points) for event in events]]))
    time.sleep(0.2)  # Long enough for quick gestures to overtake a rerun.


apply_settings()
app = st.App(main, routes=[STATIC_ROUTE, TILE_ROUTE])
