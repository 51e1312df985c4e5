"""Words, numbers and times as pages show them."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

import streamlit as st

from grainlib.measure.statistics import count_of as counted

__all__ = ["counted", "duration", "escape", "local_time"]

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Escapes are resolved before Streamlit looks for arrows, emoji, icons and addresses. An empty span defeats those.
_REWRITTEN = re.compile(r"(?<=[<>~-])(?=[-=>])|(?<=:)(?=[\w+/-])|(?<=www)(?=\.)|(?<=@)(?=\w)")


def escape(text: object) -> str:
    """`text` as Markdown that shows exactly that text, on one line: for labels, captions, alerts and headings."""
    one_line = " ".join(str(text).split())
    return ":gray[]".join(_PUNCTUATION.sub(r"\\\g<0>", piece) for piece in _REWRITTEN.split(one_line))


def local_time(moment: datetime) -> str:
    """To the minute, on the browser's clock."""
    try:
        return f"{moment.astimezone(ZoneInfo(st.context.timezone or 'UTC')):%Y-%m-%d %H:%M}"
    except (KeyError, ValueError):  # The server does not know the browser's zone.
        return f"{moment:%Y-%m-%d %H:%M} UTC"


def duration(seconds: float) -> str:
    """A rough length of time, for an estimate."""
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{round(seconds / 60)} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
