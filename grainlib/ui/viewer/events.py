"""Gestures reach Python once each, in order.

Streamlit merges reruns, so a plain trigger loses and repeats quick clicks. The browser therefore numbers its events
and sends all that are unacknowledged, every time; the inbox skips the numbers that it has already handled.
"""

import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, FiniteFloat, ValidationError
from streamlit.runtime.scriptrunner import get_script_run_ctx

from grainlib.errors import GrainlibError


@dataclass(frozen=True)
class ViewerEvent:
    tool: str
    """The name of a `Tool`, or the name that a `Panel` sent."""
    points: tuple[tuple[FiniteFloat, FiniteFloat], ...] = ()
    """x and y. A click is on the image; other gestures may reach up to one pixel past its edges."""
    radius_px: FiniteFloat = 0
    """Of a brush."""
    value: Any = None
    """What a `Panel` sent. It comes from the browser, so validate it."""

    @property
    def pixel(self) -> tuple[int, int]:
        """The row and column of a click."""
        x, y = self.points[0]
        return round(y), round(x)


class _Numbered(BaseModel):
    number: int
    picture: str
    event: ViewerEvent


class _Batch(BaseModel):
    inbox: str
    sender: str
    events: list[_Numbered]


class Inbox:
    """One viewer's record, in one session, of what it has handled."""

    def __init__(self) -> None:
        # A restarted server is sent the browser's last batch again. That batch names the old inbox.
        self.name = uuid.uuid4().hex
        self.handled: dict[str, int] = {}
        self.problems: list[str] = []
        self.has_news = False
        self.picture = ""
        self._lock = threading.Lock()

    def receive(self, message: object, picture: str, handle: Callable[[ViewerEvent], object] | None) -> None:
        """Handle the new events that were made on `picture`. What a handler refuses is kept in `problems`."""
        try:
            batch = _Batch.model_validate(message)
        except ValidationError:
            return
        if batch.inbox != self.name:
            return
        with self._lock, _uninterrupted():
            for item in batch.events:
                if item.number <= self.handled.get(batch.sender, 0):
                    continue
                self.handled[batch.sender], self.has_news = item.number, True
                if handle and item.picture == picture:
                    try:
                        handle(item.event)
                    except GrainlibError as error:
                        self.problems.append(str(error))


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Stop Streamlit from abandoning a handler halfway, which it does at any use of `st.session_state`."""
    context = get_script_run_ctx(suppress_warning=True)
    if context is None:
        yield
        return
    state = vars(context.session_state)
    check_for_rerun, state["_yield_callback"] = state["_yield_callback"], lambda: None
    try:
        yield
    finally:
        state["_yield_callback"] = check_for_rerun
