"""What can be put in a viewer. Colours are `#rrggbb` or `#rrggbbaa`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from numpy.typing import ArrayLike

from grainlib.ui.viewer.tiles import Raster

Point = tuple[float, float]
"""x and y."""


@dataclass(frozen=True, eq=False)
class Layer:
    """An image of whole numbers (labels, regions, classes or doubt) that the browser colours by table."""

    name: str
    """The text of its on/off switch. Layers with one name share a switch."""
    raster: Raster
    palette: Sequence[str | None] = ()
    """Fill colours. None, and any index past the end, is clear."""
    table: ArrayLike | None = None
    """The palette index of each raster value. Without a table, values are palette indices themselves."""
    outline: str | None = None
    """The colour of the line, one screen pixel wide, between different values."""
    outline_by_colour: bool = False
    """Draw the line only where the fill colour changes."""
    visible: bool = True
    shortcut: str = ""
    legend: Mapping[str, str] = field(default_factory=dict)
    """Words and their colours, shown while the layer is on."""


@dataclass(frozen=True)
class Circle:
    centre: Point
    radius_px: float
    colour: str


@dataclass(frozen=True, eq=False)
class Path:
    """Straight lines through points."""

    points: ArrayLike
    colour: str
    closed: bool = False
    fill: str | None = None

    @classmethod
    def box(cls, left: float, top: float, right: float, bottom: float, colour: str, fill: str | None = None) -> "Path":
        return cls([(left, top), (right, top), (right, bottom), (left, bottom)], colour, closed=True, fill=fill)


@dataclass(frozen=True, eq=False)
class Marks:
    """Symbols that keep their size on screen."""

    points: ArrayLike
    colour: str
    symbol: Literal["dot", "square", "triangle", "cross", "ring"] = "dot"


@dataclass(frozen=True)
class Text:
    at: Point
    text: str
    colour: str = "#ffffff"
    above_px: float = 0
    """On screen, to stand clear of a mark."""


Shape = Circle | Path | Marks | Text


@dataclass(frozen=True)
class Tool:
    """A toolbar button. Each finished gesture with it becomes one `ViewerEvent`."""

    name: str
    label: str
    gesture: Literal["click", "stroke", "line", "box", "polygon", "brush", "button"]
    """`click` gives one point and leaves dragging to pan; `line` two ends; `box` two opposite corners;
    `stroke` and `brush` the points dragged through (one, for a click); `polygon` its corners; `button` none."""
    shortcut: str = ""
    """A key, such as `m`, `ctrl+z` or `ctrl+shift+z`."""
    hint: str = ""
    enabled: bool = True


@dataclass(frozen=True)
class Panel:
    """Controls that run in the browser, so that the overlay follows them with no round trip."""

    script: str
    """The name of a module in `grainlib/ui/static/panels`."""
    data: Mapping[str, Any]
    """Anything that JSON can hold, and NumPy arrays; NaN arrives as null."""
    side_width_px: int | None = None
    """Place the panel right of the image, this wide. By default it is underneath."""
