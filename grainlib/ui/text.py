"""Keep users' words literal where Streamlit reads Markdown: labels, captions, alerts, headings and metrics."""

import re

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Escapes are resolved before Streamlit looks for arrows, emoji, icons and addresses. An invisible joiner defeats those.
_REWRITTEN = re.compile(r"(?<=[<>~-])(?=[-=>])|(?<=:)(?=[\w+/-])|(?<=www)(?=\.)|(?<=@)(?=\w)")


def escape(text: object) -> str:
    """`text` as Markdown that shows exactly that text, on one line."""
    one_line = " ".join(str(text).split())
    return _PUNCTUATION.sub(r"\\\g<0>", _REWRITTEN.sub("\N{WORD JOINER}", one_line))


def counted(number: int, noun: str) -> str:
    """Such as `1 field` or `1,200 grains`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    """A rough length of time, for an estimate."""
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{round(seconds / 60)} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
