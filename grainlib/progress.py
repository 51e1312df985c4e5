"""How long work reports on itself."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Called with the share done, 0 to 1, and what is happening. It may raise to cancel the work."""


def silent(share_done: float, activity: str) -> None:
    """Report to nobody."""


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """Report a sub-task as the stretch of the whole from `start` to `end`."""
    return lambda share_done, activity: progress(start + share_done * (end - start), activity)
