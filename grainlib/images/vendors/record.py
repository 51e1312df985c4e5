"""What every vendor's reader takes and returns."""

import re
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Metadata:
    tags: dict[int, Any]
    sidecar: str
    width: int
    height: int

    @property
    def description(self) -> str:
        return str(self.tags.get(270, ""))


@dataclass(frozen=True)
class RecordedScale:
    """What a file says of its pixels. The sizes are those at capture, and show whether it was altered since."""

    origin: str
    um_per_px_x: float
    um_per_px_y: float
    width_px: float | None = None
    specimen_rows: int | None = None
    data_bar_rows: int | None = None


def value_of(key: str, text: str) -> str | None:
    """The rest of the line that starts `key=` or `key `."""
    match = re.search(rf"(?:^|[\r\n\0]){re.escape(key)}[ \t=]+([^\r\n\0]*)", text)
    return match[1].strip() or None if match else None
