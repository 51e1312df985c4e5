"""What is in the picture but is not specimen: the mount, and whatever the instrument printed."""

import cv2
import numpy as np

from grainlib.learn.generate.canvas import Canvas, blurred
from grainlib.segment.grain_map import PixelClass

_WORDS = ("HV", "15.00 kV", "WD 9.8 mm", "mag", "x500", "ETD", "BSE", "100 um", "20 um", "Signal A = SE2", "det")


def add_mount(canvas: Canvas) -> None:
    """Resin beyond the specimen's edge, plain or with filler."""
    (x, y), (rows, columns) = canvas.coordinates(), canvas.shape
    angle = canvas.between(0, 2 * np.pi) if canvas.chance(0.6) else np.pi / 2 * canvas.rng.integers(4)
    x, y, side_px = x - columns / 2, y - rows / 2, min(canvas.shape)
    beyond = x * np.cos(angle) + y * np.sin(angle) + canvas.between(-0.3, 0.8) * (x**2 + y**2) / side_px
    if canvas.chance(0.5):
        beyond = beyond + canvas.grain_px * canvas.between(0, 0.3) * canvas.rough_noise(canvas.between(0.5, 2))
    mount = beyond > side_px * canvas.between(-0.4, 0.35)

    level = canvas.log_between(0.04, 0.5) if canvas.chance(0.92) else canvas.between(1.3, 1.8)
    shade = level * np.exp(canvas.log_between(0.005, 0.2) * canvas.rough_noise(canvas.log_between(0.04, 0.6)))
    if canvas.chance(0.4):
        filler = canvas.rough_noise(canvas.log_between(0.1, 0.6)) > canvas.between(0.6, 2.2)
        shade *= 1 + canvas.between(-0.6, 1) * filler
    colour = np.exp(canvas.rng.normal(0, canvas.between(0, 0.4), 3)) * canvas.colour[::8, ::8].mean()
    canvas.cover(mount, colour.astype(np.float32), shade, PixelClass.EXCLUDED)
    if canvas.chance(0.6):  # A shrinkage gap, or an edge rounded by polishing.
        rim = blurred(mount, canvas.grain_px * canvas.between(0.03, 0.15))
        canvas.shade *= 1 - canvas.between(1.5, 3.8) * rim * (1 - rim)


def add_print(canvas: Canvas) -> None:
    """A data bar, a boxed scale bar, or bare text, which hides too little to be excluded."""
    rng, (rows, columns) = canvas.rng, canvas.shape
    height = int(min(canvas.grain_px * canvas.between(0.5, 1.6), rows / 4)) + 8
    width = columns if canvas.chance(0.4) else int(min(height * canvas.between(2, 5), columns))
    top = rows - height if width == columns else int(rng.integers(rows - height + 1))
    left = int(rng.integers(columns - width + 1))

    ink, box = np.zeros(canvas.shape, np.uint8), np.zeros(canvas.shape, bool)
    box[top : top + height, left : left + width] = True
    text = "   ".join(rng.choice(_WORDS, 8))
    cv2.putText(ink, text, (left + 4, top + height // 2), cv2.FONT_HERSHEY_SIMPLEX, height / 70, (1,), 1 + height // 40)
    cv2.rectangle(ink, (left + 4, top + height * 7 // 10), (left + 2 * height, top + height * 8 // 10), (1,), -1)
    printed, (paper, pen) = box & (ink > 0), rng.permutation([0.01, 1.5]).tolist()
    if width == columns or canvas.chance(0.6):
        canvas.cover(box, 1.0, paper, PixelClass.EXCLUDED)
    canvas.colour[printed], canvas.shade[printed] = 1, pen
