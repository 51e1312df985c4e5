"""The one image viewer: pan, zoom, overlays and drawing tools, on images of any size.

    picture = Raster(f"picture:{sha256}", (height, width), lambda: micrograph.pixels)
    grains = Layer("Outlines", Raster.of(labels), outline="#ffd60a", shortcut="o")
    show_viewer("field", picture, layers=[grains], tools=[Tool("pick", "Pick", "click")], on_event=handle)

Positions are in image pixels: x is the column, y the row, and whole numbers are pixel centres.
The browser's side is in `grainlib/ui/static/viewer`, where `panel.js` describes what a `Panel` can do.
"""

from grainlib.ui.viewer.component import give_way_to_viewer, show_viewer
from grainlib.ui.viewer.events import ViewerEvent
from grainlib.ui.viewer.parts import Circle, Layer, Marks, Panel, Path, Shape, Text, Tool
from grainlib.ui.viewer.tiles import Raster

__all__ = [
    "Circle",
    "Layer",
    "Marks",
    "Panel",
    "Path",
    "Raster",
    "Shape",
    "Text",
    "Tool",
    "ViewerEvent",
    "give_way_to_viewer",
    "show_viewer",
]
