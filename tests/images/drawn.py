"""Micrographs with scale bars drawn in the styles of many programs, whose true scale is known."""

import io
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from grainlib.images.box import Box

STYLES = (
    "solid", "ticked", "hollow", "ruler", "panel", "framed panel", "filled box",
    "split strip", "beside strip", "ticked strip", "dotted strip", "chequered",
)  # fmt: skip
LABELS = {"500 nm": 0.5, "2 µm": 2, "5µm": 5, "10 µm": 10, "20 um": 20, "25 µm": 25, "50 µm": 50, "100µm": 100,
          "200 µm": 200, "500 µm": 500, "0.5 mm": 500, "1 mm": 1000}  # fmt: skip
FONTS = [files("grainlib.report") / "fonts" / f"NotoSans-{weight}.ttf" for weight in ("Regular", "Bold")]
WHITE, BLACK = (255, 255, 255), (0, 0, 0)


@dataclass
class Drawn:
    pixels: np.ndarray
    um_per_px: float
    bar: Box


@cache
def etched(seed=0, shape=(600, 800), grain_px=40):
    """Grey grains with dark boundaries, specks and noise."""
    rng = np.random.default_rng(seed)
    sites = rng.random(shape) > 1 / grain_px**2
    _, grains = cv2.distanceTransformWithLabels(sites.view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
    levels = rng.uniform(110, 200, grains.max() + 1)[grains]
    edges = cv2.morphologyEx(grains.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((2, 2))) > 0
    levels[edges | (rng.random(shape) < 0.002)] = 20
    pixels = (cv2.GaussianBlur(levels, (0, 0), 0.8) + rng.normal(0, 4, shape)).clip(0, 255).astype(np.uint8)
    pixels.flags.writeable = False
    return pixels


def with_bar(specimen, style, seed, fonts=FONTS):
    """Draw a bar of `style`, with its length, label, size, colours and corner chosen by `seed`."""
    rng = np.random.default_rng([seed, STYLES.index(style)])

    def pick(options):
        return options[rng.integers(len(options))]

    image = Image.fromarray(specimen).convert("RGB")
    width, height = image.size
    size = int(max(width / rng.uniform(32, 55), 13))
    font = ImageFont.truetype(str(pick(fonts)), size)
    label = pick(list(LABELS))
    length = int(max(width * rng.uniform(0.1, 0.26), font.getlength(label) + (4 if "box" in style else 0) * size))
    length += 4 * size * (style == "split strip")
    thin, thick = max(size // 12, 1), max(int(size * rng.uniform(0.2, 0.5)), 3)
    paper, ink = pick([(WHITE, BLACK), (BLACK, WHITE)])
    left = pick([3 * size, width - length - 3 * size])
    row = pick([height - 3 * size] * 3 + [3 * size])

    if style.endswith("strip"):
        strip = Image.new("RGB", (width, height + 4 * size), paper)
        strip.paste(image)
        image, left, row = strip, width - length - 7 * size, height + size
    right, middle = left + length, left + length // 2
    draw = ImageDraw.Draw(image)

    def fill(x0, y0, x1, y1, colour=None):
        draw.rectangle((x0, y0, x1 - 1, y1 - 1), fill=colour or ink)

    def write(x, y, anchor, text=label):
        draw.text((x, y), text, fill=ink, font=font, anchor=anchor)

    def ticks(places, up, down):
        for x in places:
            fill(round(x) - thin // 2, row - up, round(x) - thin // 2 + thin, row + thin + down)

    if style.endswith("strip"):
        write(size, height + size, "lm", "20.0 kV  x500")
        write(size, height + 3 * size, "lm", "WD 10 mm   SE   HFW = 300 µm")
    elif style in ("panel", "framed panel"):
        panel = (left - size, row - 2 * size, right + size, row + 2 * size)
        draw.rectangle(panel, fill=paper, outline=ink if style == "framed panel" else None, width=thin)
    elif style != "filled box":
        ink = pick([WHITE, WHITE, BLACK, BLACK, (255, 0, 0), (255, 255, 0), (0, 0, 255)])

    match style:
        case "solid" | "panel" | "beside strip":
            fill(left, row, right, row + thick)
        case "ticked" | "framed panel" | "ticked strip" | "split strip":
            fill(left, row, right, row + thin)
            ticks((left, right), size // 3, size // 3)
        case "ruler":
            fill(left, row, right, row + thin)
            ticks(np.linspace(left, right, 6), size // 3, 0)
        case "dotted strip":
            ticks(np.linspace(left, right, 11), size // 4, size // 4)
        case "hollow":
            draw.rectangle((left, row, right, row + 2 * thin + thick), outline=ink, width=thin)
        case "chequered":
            for piece, x in enumerate(np.linspace(left, right, 6)[:-1]):
                fill(round(x), row, round(x + length / 5), row + thick, (BLACK, WHITE)[piece % 2])
        case "filled box":
            fill(left, row - size, right, row + size, paper)

    match style:
        case "split strip":
            gap = int(font.getlength(label) / 2 + size / 3)
            fill(middle - gap, row - 1, middle + gap, row + thin + 1, paper)
            write(middle, row, "mm")
        case "filled box":
            write(middle, row, "mm")
        case "beside strip":
            write(right + size, row + thick // 2, "lm")
        case "dotted strip":
            write(right, row + size * 0.7, "ra")
        case "ticked strip":
            write(left, row + size * 0.7, "la")
        case _:
            write(middle, *pick([(row - size * 0.35, "md"), (row + thick + 2 * thin + size * 0.15, "ma")]))
    return Drawn(np.array(image), LABELS[label] / length, Box(left, row, right, row + 1))


def as_jpeg(pixels, quality):
    saved = io.BytesIO()
    Image.fromarray(pixels).save(saved, "JPEG", quality=quality)
    return np.array(Image.open(saved))
