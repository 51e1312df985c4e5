"""The tools of a count by hand: a circle, and one click on each of its grains."""

import math
from dataclasses import replace

from grainlib import colours
from grainlib.errors import GrainlibError
from grainlib.lab import revisions
from grainlib.measure.field import FieldMeasurement
from grainlib.measure.manual import Clicks
from grainlib.store.records import Revision
from grainlib.ui.corrections import Editor
from grainlib.ui.viewer import Circle, Marks, Shape, Tool, ViewerEvent


def shapes_of(clicks: Clicks) -> list[Shape]:
    return [
        Circle(clicks.centre[::-1], clicks.radius_px, colours.TEST_FIGURE),
        Marks([point[::-1] for point in clicks.inside], colours.WHOLE),
        Marks([point[::-1] for point in clicks.intercepted], colours.HALF, "square"),
    ]


class CountEditor(Editor):
    def __init__(self, revision: Revision, measured: FieldMeasurement) -> None:
        super().__init__(revision)
        self.shape, sweep = measured.shape, measured.sweep
        centre = sweep.centre_row, sweep.centre_column
        # The model's own circle, where there is one, so that the two counts can be compared.
        radius_px = measured.circle.radius_px or 0.9 * min(sweep.largest_radius_px, self._room_px(centre))
        self.blank = Clicks(centre, max(radius_px, 1))

    @property
    def clicks(self) -> Clicks:
        return self.revision.manual_count or self.blank

    def _own_tools(self) -> list[Tool]:
        return [
            Tool("inside", "Inside", "click", "i", "Click each grain that lies wholly inside the circle."),
            Tool("intercepted", "Intercepted", "click", "t", "Click each grain that the circle passes through."),
            Tool("unmark", "Remove mark", "click", "r", "Click a mark to take it away."),
            Tool("circle", "Place circle", "line", "c", "Drag from the circle's centre to its rim."),
            Tool("clear", "Clear", "button", enabled=self.revision.manual_count is not None),
        ]

    def _use(self, event: ViewerEvent) -> None:
        clicks = None if event.tool == "clear" else self._after(event)
        self.revision = revisions.set_manual_count(self.store, self.user, self.revision, clicks)

    def _after(self, event: ViewerEvent) -> Clicks:
        clicks, point = self.clicks, (round(event.points[0][1], 1), round(event.points[0][0], 1))
        marks = clicks.inside + clicks.intercepted
        if event.tool == "inside":
            if math.dist(point, clicks.centre) > clicks.radius_px:
                raise GrainlibError("That is outside the circle.")
            return replace(clicks, inside=(*clicks.inside, point))
        if event.tool == "intercepted":
            return replace(clicks, intercepted=(*clicks.intercepted, point))
        if event.tool == "unmark":
            if not marks:
                raise GrainlibError("There is no mark to remove.")
            nearest = min(range(len(marks)), key=lambda index: math.dist(marks[index], point))
            rest, inside = marks[:nearest] + marks[nearest + 1 :], len(clicks.inside) - (nearest < len(clicks.inside))
            return replace(clicks, inside=rest[:inside], intercepted=rest[inside:])
        if marks:
            raise GrainlibError("The marks belong to this circle. Clear the count before placing another.")
        radius_px = round(math.dist(event.points[0], event.points[-1]), 1)
        if radius_px > self._room_px(point):
            raise GrainlibError("The circle must lie wholly on the specimen.")
        return Clicks(point, radius_px)

    def _room_px(self, centre: tuple[float, float]) -> float:
        """The distance to the frame or the nearest excluded bar."""
        (row, column), (rows, columns) = centre, self.shape
        bars = [box.slices for box in self.revision.exclusions]
        gaps = [
            math.hypot(max(down.start - row, row - down.stop, 0), max(across.start - column, column - across.stop, 0))
            for down, across in bars
        ]
        return min(row, column, rows - 1 - row, columns - 1 - column, *gaps)
