"""Read the words in part of an image, with the models that ship inside rapidocr."""

import os
import threading
from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from grainlib.images.box import Box, around

_LONGEST_SIDE_PX = 1600
_SMALL_PRINT_ROWS = 100
_one_reader = threading.Lock()


@dataclass(frozen=True)
class TextLine:
    text: str
    box: Box
    confidence: float


def read_lines(pixels: NDArray[np.uint8], region: Box, zoom: float) -> list[TextLine]:
    """The level lines of text in `region`, placed in the whole image's coordinates."""
    zoom *= min(_LONGEST_SIDE_PX / max(region.width, region.height), 2 if region.height < _SMALL_PRINT_ROWS else 1)
    crop = _resized(pixels[region.slices], zoom)
    # The detector wants whole blocks of 32 px, and misses words that touch the edge.
    crop = cv2.copyMakeBorder(crop, 16, 16 + -len(crop) % 32, 16, 16 + -crop.shape[1] % 32, cv2.BORDER_REPLICATE)
    with _one_reader:
        found = _engine()(crop, use_det=True, use_cls=False, use_rec=True)
    if found.txts is None:
        return []
    lines = []
    for corners, text, confidence in zip(found.boxes, found.txts, found.scores, strict=True):
        (left, top), (right, bottom) = ((corners.min(axis=0) - 16) / zoom), ((corners.max(axis=0) - 16) / zoom)
        box = Box(int(left), int(top), round(right), round(bottom)).moved(region.left, region.top)
        lines.append(TextLine(text.strip(), box.grown(0, 0, pixels.shape), float(confidence)))
    return _joined(lines)


def read_again(pixels: NDArray[np.uint8], box: Box) -> str:
    """Read one line whose place is known."""
    with _one_reader:
        found = _engine()(_resized(pixels[box.slices], 48 / box.height), use_det=False, use_cls=False, use_rec=True)
    return str(found.txts[0]) if found.txts else ""


def _joined(lines: list[TextLine]) -> list[TextLine]:
    """Rejoin a number and its unit, which the detector may part at the space."""
    joined: list[TextLine] = []
    for line in sorted(lines, key=lambda line: line.box.left):
        before = line.box.centre[0], line.box.left - 0.8 * line.box.height
        number = next((one for one in joined if one.text[-1].isdigit() and one.box.holds(*before)), None)
        if number and line.text[0].isalpha():
            joined.remove(number)
            confidence = min(number.confidence, line.confidence)
            line = TextLine(f"{number.text} {line.text}", around([number.box, line.box]), confidence)
        joined.append(line)
    return joined


def _resized(pixels: NDArray[np.uint8], zoom: float) -> NDArray[Any]:
    resized = cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC if zoom > 1 else cv2.INTER_AREA)
    return cv2.cvtColor(resized, cv2.COLOR_GRAY2BGR if pixels.ndim == 2 else cv2.COLOR_RGB2BGR)


@cache
def _engine() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # onnxruntime reads it on import, and reports to its maker without it.
    from rapidocr import RapidOCR

    return RapidOCR(
        params={
            "Global.log_level": "critical",
            "Global.use_vertical_padding": False,
            "Det.limit_side_len": 32,
            "EngineConfig.onnxruntime.intra_op_num_threads": cv2.getNumThreads(),
        }
    )
