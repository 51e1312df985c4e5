"""Mount the viewer on a page."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict

import streamlit as st
from pydantic_core import to_json

from grainlib.images.pyramid import TILE_PX, top_level
from grainlib.ui.assets import component
from grainlib.ui.viewer.events import Inbox, ViewerEvent
from grainlib.ui.viewer.parts import Layer, Panel, Point, Shape, Tool
from grainlib.ui.viewer.tiles import Raster, publish

_HEAD_START_S, _MOSAIC_HEAD_START_S = 0.3, 1.5

_mount = component("viewer")


def show_viewer(
    key: str,
    picture: Raster,
    *,
    um_per_px: float | None = None,
    layers: Sequence[Layer] = (),
    shapes: Sequence[Shape] = (),
    legend: Mapping[str, str] | None = None,
    tools: Sequence[Tool] = (),
    active_tool: str | None = None,
    on_event: Callable[[ViewerEvent], object] | None = None,
    panel: Panel | None = None,
    focus: Point | None = None,
    link: str | None = None,
    height_px: int = 600,
) -> None:
    """Show `picture` with `layers` over it, first lowest, and `shapes` on top.

    Pan, zoom, switches and the chosen tool last for as long as `key` does; a picture of another size resets the view.

    Parameters
    ----------
    um_per_px
        Draws a scale bar in µm. Without it, the bar is in pixels.
    legend
        Words and their colours, for the shapes.
    active_tool
        The tool to start with, and to switch to whenever this argument changes.
    on_event
        Called before the next rerun, once for each gesture and in order. It may change stored or session state, but
        not draw. A `GrainlibError` that it raises is shown on the image. Several events may arrive before one rerun.
    focus
        Whenever it changes, the viewer zooms in on this point.
    link
        Viewers with the same link pan and zoom together.
    """
    inbox: Inbox = st.session_state.setdefault(f"{key}:inbox", Inbox())
    picture_url = publish(picture)
    data = {
        "key": key,
        "inbox": inbox.name,
        "handled": dict(inbox.handled),
        "problems": {"count": len(inbox.problems), "latest": inbox.problems[-1:]},
        "picture": picture_url,
        "height": picture.shape[0],
        "width": picture.shape[1],
        "tile_px": TILE_PX,
        "top_level": top_level(picture.shape),
        "um_per_px": um_per_px,
        "layers": [{**vars(layer), "raster": publish(layer.raster)} for layer in layers],
        "shapes": [{"kind": type(shape).__name__, **vars(shape)} for shape in shapes],
        "legend": legend or {},
        "tools": [asdict(tool) for tool in tools],
        "active_tool": active_tool,
        "panel": panel and vars(panel),
        "focus": focus,
        "link": link,
        "height_px": height_px,
    }
    is_new_mosaic = picture_url != inbox.picture and top_level(picture.shape) > 2
    st.session_state["viewer:head_start_s"] = _MOSAIC_HEAD_START_S if is_new_mosaic else _HEAD_START_S * inbox.has_news
    inbox.has_news, inbox.picture = False, picture_url
    _mount(
        key=key,
        # Encoded here, because Streamlit would silently send what it cannot encode as its `repr`.
        data=to_json(data, inf_nan_mode="null", fallback=lambda array: array.tolist()),
        on_batch_change=lambda: inbox.receive(st.session_state[key].get("batch"), picture_url, on_event),
    )


def give_way_to_viewer() -> None:
    """After a gesture or on opening a mosaic, pause the page, so that charts further down do not delay the image."""
    start = time.monotonic()
    # Reading the session's state is where Streamlit abandons this run for the next gesture's.
    while time.monotonic() - start < st.session_state.get("viewer:head_start_s", 0):
        time.sleep(0.01)
