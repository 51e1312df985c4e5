"""Read a burned-in scale bar. A reading is a suggestion until someone confirms it, and any doubt gives none."""

import math
import re
import unicodedata
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from grainlib.images.bar_shapes import Bar, bar_for_label
from grainlib.images.box import Box, around, mask_of
from grainlib.images.calibration import Calibration, ScaleSource
from grainlib.images.micrograph import Micrograph
from grainlib.images.ocr import TextLine, read_again, read_lines
from grainlib.images.overlays import edge_regions
from grainlib.images.settling import SCALE_TOLERANCE
from grainlib.images.units import um_per_unit

_LABEL = re.compile(r"(?<![\w.,:=×/])(?P<number>\d+(?:[.,]\d+)?) ?(?P<unit>[μun]m|mm|microns?)(?![\w/²])")
_OTHER_LENGTHS = re.compile(r"\b(WD|[HV]?FW|FOV|field|width|size)\W*$", re.IGNORECASE)
_PART_OF_SOMETHING_ELSE = re.compile(r"([:=]|(^|\s)\d{1,2}[.,]?) $")
_LEAST_CONFIDENCE = 0.7
SHORTEST_BAR_PX = 40
"""Below this, one pixel is more than the 2 % by which two scales may differ."""


@dataclass(frozen=True)
class BarReading:
    label: str
    length_um: float
    bar: Bar
    label_box: Box

    @property
    def calibration(self) -> Calibration:
        return bar_calibration(self.length_um, self.bar.length_px)

    @property
    def box(self) -> Box:
        """Around the bar, its ticks and its label."""
        reach = self.label_box.height // 3
        left, right, row = int(self.bar.left), math.ceil(self.bar.right), int(self.bar.row)
        return around([self.label_box, Box(max(left - reach, 0), max(row - reach, 0), right + reach, row + reach)])


def bar_calibration(length_um: float, length_px: float) -> Calibration:
    return Calibration(length_um / length_px, ScaleSource.SCALE_BAR, f"{length_um:g} µm = {length_px:.1f} px")


def read_scale_bar(micrograph: Micrograph, *, search_everywhere: bool = True) -> BarReading | None:
    """Look in the micrograph's exclusions, and then, more slowly, all along its bottom and top."""
    pixels = micrograph.pixels
    if not micrograph.square_pixels or min(micrograph.shape) < SHORTEST_BAR_PX:
        return None
    tight = [box.grown(box.height // 2, 4, pixels.shape) for box in micrograph.exclusions]
    loose = [box.grown(box.height // 2, box.height // 2, pixels.shape) for box in tight]
    # The detector is fitful: what it misses at one size it often finds at another.
    searches = [(tight, 1.0), (loose, 1.0), (tight, 0.5)]
    if search_everywhere:
        searches += [([region], 1) for region in edge_regions(micrograph.shape)]
    for regions, zoom in searches:
        lines = [line for region in regions for line in read_lines(pixels, region, zoom)]
        readings = [reading for line in lines for reading in _readings(pixels, line, lines)]
        if readings:
            scales = [reading.calibration.um_per_px for reading in readings]
            return readings[0] if max(scales) <= min(scales) * (1 + SCALE_TOLERANCE) else None
    return None


def with_bar_scale(micrograph: Micrograph) -> Micrograph:
    """Take the bar's reading as confirmed, for a field that has no scale of its own."""
    if micrograph.calibration is not None:
        return micrograph
    reading = read_scale_bar(micrograph)
    if reading is None:
        return micrograph.with_warning("No scale bar could be read with confidence.")
    boxes = excluding(micrograph.exclusions, reading)
    return replace(
        micrograph, calibration=reading.calibration, exclusions=boxes, excluded=mask_of(boxes, micrograph.shape)
    )


def excluding(exclusions: tuple[Box, ...], reading: BarReading) -> tuple[Box, ...]:
    """The exclusions, with the bar among them if the quick search had missed it."""
    places = [(reading.bar.row, reading.bar.left), reading.label_box.centre]
    missed = not all(any(box.holds(*place) for box in exclusions) for place in places)
    return (*exclusions, reading.box) if missed else exclusions


def _readings(pixels: NDArray[np.uint8], line: TextLine, lines: list[TextLine]) -> list[BarReading]:
    text = _plain(line.text)
    readings = []
    for match in _LABEL.finditer(text) if line.confidence >= _LEAST_CONFIDENCE else []:
        length_um = _length_um(match)
        before = text[: match.start()]
        # Among other words, a length in mm is the working distance.
        is_setting = match["unit"] == "mm" and len(text) > len(match[0]) + 3
        if length_um is None or is_setting or _OTHER_LENGTHS.search(before) or _PART_OF_SOMETHING_ELSE.search(before):
            continue
        left, right = (line.box.left + round(line.box.width * end / len(text)) for end in match.span())
        box = replace(line.box, left=left, right=right)
        others = [other for other in lines if other is not line]
        captions = [other.box for other in others if _OTHER_LENGTHS.fullmatch(other.text)]
        if any(_is_captioned(box, caption) for caption in captions):
            continue
        words = [other.box for other in others if other.confidence >= 0.9]  # A ruler's ticks may be read as "LLL".
        bar = bar_for_label(pixels, box, words)
        if bar is None or bar.length_px < SHORTEST_BAR_PX:
            continue
        # A second look, with room for a first digit that the detector cut off, must read the same.
        second = _plain(read_again(pixels, line.box.grown(line.box.height // 3, 0, pixels.shape)))
        if length_um in map(_length_um, _LABEL.finditer(second)):
            label = f"{match['number']} {match['unit'].replace('u', 'μ').replace('μ', 'µ')}"
            readings.append(BarReading(label, length_um, bar, box))
    return readings


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip()


def _length_um(label: re.Match[str]) -> float | None:
    """None for what no instrument prints under a bar, such as "00" or "15.44", which is a misreading or a setting."""
    number = label["number"].replace(",", ".")
    significant = number.replace(".", "").strip("0")
    if re.match(r"0\d|[1-9]\d*\.\d{3}$", number) or len(significant) not in (1, 2):
        return None
    return float(number) * um_per_unit(label["unit"])


def _is_captioned(label: Box, caption: Box) -> bool:
    """Whether a word such as "WD" stands just above the label or just before it."""
    row, column = label.centre
    return caption.holds(row - label.height, column) or caption.holds(row, label.left - label.height)
