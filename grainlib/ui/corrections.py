"""The viewer's correction tools. Give an editor's `tools` and `handle` to `show_viewer`."""

from dataclasses import dataclass, field, replace

import numpy as np
import streamlit as st

from grainlib import colours
from grainlib.errors import GrainlibError
from grainlib.lab import revisions
from grainlib.lab.fields import get_field
from grainlib.segment import edits
from grainlib.segment.grain_map import Doubt, GrainMap, PixelClass
from grainlib.store.maps import taking_turns
from grainlib.store.records import Revision, Role
from grainlib.ui.session import current_store, current_user
from grainlib.ui.viewer import Marks, Shape, Text, Tool, ViewerEvent

_BOUNDARY_REACH_PX = 16
_EXCLUDE = Tool("exclude", "Exclude", "stroke", "x", "Draw around an area to leave it out of every count.")
_GRAIN_TOOLS = (
    Tool("merge", "Merge", "stroke", "m", "Drag across grains to join them, or click one and then the other."),
    Tool("split", "Split", "stroke", "s", "Draw the missing boundary right across a grain."),
    Tool("delete", "Delete", "stroke", "d", "Click a grain to make it unassigned."),
    Tool("pore", "Pore", "stroke", "p", "Click a grain to mark it as pore or second phase."),
    Tool("add", "Add", "click", "a", "Click a tinted patch to make it a grain."),
    _EXCLUDE,
)


class Editor:
    """Changes one field, starting from the revision that the user is looking at."""

    def __init__(self, revision: Revision) -> None:
        self.store, self.user = current_store(), current_user()
        # Several gestures can arrive before the page runs again, so this follows the user's own changes.
        self.revision = revision

    @property
    def tools(self) -> list[Tool]:
        if not self.user.may(Role.ANALYST):
            return []
        return [
            *self._own_tools(),
            Tool("undo", "Undo", "button", "ctrl+z", enabled=self.revision.undo_to_id is not None),
            Tool("redo", "Redo", "button", "ctrl+shift+z", enabled=self.revision.redo_to_id is not None),
        ]

    def handle(self, event: ViewerEvent) -> None:
        if step := {"undo": revisions.undo, "redo": revisions.redo}.get(event.tool):
            self.revision = step(self.store, self.user, self.revision)
        elif any(tool.name == event.tool and (event.points or tool.gesture == "button") for tool in self.tools):
            self._use(event)

    def _own_tools(self) -> list[Tool]:
        raise NotImplementedError

    def _use(self, event: ViewerEvent) -> None:
        raise NotImplementedError


class PhaseEditor(Editor):
    """A brush for each of `names`, the matrix first."""

    def __init__(self, revision: Revision, names: tuple[str, ...]) -> None:
        super().__init__(revision)
        self.names = names

    def _own_tools(self) -> list[Tool]:
        brushes = [
            Tool(f"paint:{n}", name, "brush", hint=f"Drag to paint {name}.") for n, name in enumerate(self.names)
        ]
        return [*brushes, _EXCLUDE]

    def _use(self, event: ViewerEvent) -> None:
        phase_map = revisions.load_phase_map(self.store, self.revision)
        assert phase_map is not None
        if event.tool == "exclude":
            edited = edits.Exclude(event.points).apply(phase_map)
        else:
            edited = edits.Paint(event.points, event.radius_px, int(event.tool.partition(":")[2])).apply(phase_map)
        self.revision = revisions.edit_map(self.store, self.user, self.revision, *edited)


@dataclass
class _Review:
    """What one user is in the middle of, on one segmentation."""

    segmentation_id: int
    first_click: edits.Points = ()
    doubt: Doubt | None = None
    visited: set[Doubt] = field(default_factory=set)


class GrainEditor(Editor):
    def __init__(self, revision: Revision, has_doubts: bool) -> None:
        super().__init__(revision)
        assert revision.grains is not None
        self.has_doubts = has_doubts
        review: _Review | None = st.session_state.get("grain_review")
        if review is None or review.segmentation_id != revision.grains.segmentation_id:
            review = st.session_state["grain_review"] = _Review(revision.grains.segmentation_id)
        self.review = review

    @property
    def focus(self) -> tuple[float, float] | None:
        doubt = self.review.doubt
        return (doubt.column, doubt.row) if doubt else None

    @property
    def shapes(self) -> list[Shape]:
        shapes: list[Shape] = [Marks(self.review.first_click, colours.TEST_FIGURE, "cross")]
        if doubt := self.review.doubt:
            question = "Is this a boundary? K yes, B no" if doubt.count_change < 0 else "Is a boundary missing here?"
            at = doubt.column, doubt.row
            shapes += [Marks([at], colours.TEST_FIGURE, "ring"), Text(at, question, above_px=36)]
        return shapes

    def _own_tools(self) -> list[Tool]:
        is_drawn = self.review.doubt is not None and self.review.doubt.count_change < 0
        return [
            *_GRAIN_TOOLS,
            Tool("next", "Next doubt", "button", "n", "Go to the next doubtful boundary.", self.has_doubts),
            Tool("keep", "Keep", "button", "k", "It is right as it is; go on.", self.review.doubt is not None),
            Tool("join", "Not a boundary", "button", "b", "Merge the two grains that it parts; go on.", is_drawn),
        ]

    def _use(self, event: ViewerEvent) -> None:
        first_click, self.review.first_click = self.review.first_click, ()
        if event.tool == "merge" and len(event.points) == 1 and not first_click:
            self.review.first_click = event.points
        else:
            with taking_turns(get_field(self.store, self.revision.field_id).shape):
                self._use_on_map(event, first_click)

    def _use_on_map(self, event: ViewerEvent, first_click: edits.Points) -> None:
        review, grain_map = self.review, revisions.load_grain_map(self.store, self.revision)
        assert grain_map is not None
        if event.tool != "next":
            grain_map, change = self._edit_for(grain_map, event, first_click).apply(grain_map, in_place=True)
            if event.tool == "join":  # A third grain close by would keep the doubt open.
                grain_map = replace(grain_map, doubts=tuple(d for d in grain_map.doubts if d != review.doubt))
            self.revision = revisions.edit_map(self.store, self.user, self.revision, grain_map, change)
        if event.tool in ("next", "keep", "join"):
            self._go_to_next(grain_map)
        elif review.doubt not in grain_map.doubts:
            review.doubt = None

    def _edit_for(self, grain_map: GrainMap, event: ViewerEvent, first_click: edits.Points) -> edits.GrainEdit:
        points = event.points
        is_click = event.tool in ("add", "pore") and len(points) == 1
        if is_click and any(box.holds(*event.pixel) for box in self.revision.exclusions):
            raise GrainlibError("That is an excluded bar. Adjust those on the Upload page.")
        match event.tool:
            case "merge":
                return edits.Merge((first_click, points) if len(points) == 1 else (points,))
            case "split":
                return edits.Split(points)
            case "delete":
                return edits.Remove(points)
            case "pore" if len(points) == 1 and not edits.is_on_grain(grain_map, points[0]):
                return edits.Assign(points[0], PixelClass.SECOND_PHASE)
            case "pore":
                return edits.Remove(points, PixelClass.SECOND_PHASE)
            case "add":
                return edits.Assign(points[0])
            case "exclude":
                return edits.Exclude(points)
        if self.review.doubt is None:
            raise GrainlibError("Go to a doubtful boundary first, with Next doubt.")
        if event.tool == "join":
            return _merge_across(grain_map, self.review.doubt)
        return edits.Confirm(self.review.doubt)

    def _go_to_next(self, grain_map: GrainMap) -> None:
        review = self.review
        waiting = (d for d in grain_map.doubts if d not in review.visited and grain_map.labels[d.row, d.column])
        review.doubt = next(waiting, None)
        if review.doubt is None:
            review.visited.clear()
            raise GrainlibError("That was the last doubtful place in this field.")
        review.visited.add(review.doubt)


def _merge_across(grain_map: GrainMap, doubt: Doubt) -> edits.Merge:
    """Of the grain that the doubt lies in, and the nearest other one."""
    top, left = (max(middle - _BOUNDARY_REACH_PX, 0) for middle in (doubt.row, doubt.column))
    near = grain_map.labels[top : doubt.row + _BOUNDARY_REACH_PX, left : doubt.column + _BOUNDARY_REACH_PX]
    others = np.argwhere((near > 0) & (near != grain_map.labels[doubt.row, doubt.column])) + np.array([top, left])
    if doubt.count_change > 0 or not len(others):
        raise GrainlibError("No boundary is drawn here. Keep it so, or draw one with Split.")
    # A doubt lies above or to the left of its boundary, which settles a tie.
    row, column = others[np.hypot(*(others - (doubt.row + 0.25, doubt.column + 0.25)).T).argmin()].tolist()
    return edits.Merge((((doubt.column, doubt.row),), ((column, row),)))
