"""Training examples for `grainnet`: generated scenes, and randomly turned pieces of labelled fields."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from grainlib.learn.generate import generate_micrograph
from grainlib.learn.generate.canvas import Canvas, blurred
from grainlib.learn.generate.marks import add_pits
from grainlib.segment.grain_map import GrainMap, PixelClass
from grainlib.segment.grainnet import planes

EXAMPLE_PX = 256
PARTS = (planes.INPUTS, planes.CLASSES.start, 1, 1)
"""An example's planes: the network's inputs, the true boundary planes, the true class, and how much a pixel matters."""
OTHER_SIZES = 0.14
"""The share of examples whose grains are far from the working size."""
UNKNOWN = 255
"""The class of pixels that teach nothing."""

_STYLE_WEIGHTS = {
    "etched": 15,
    "ferritic": 15,
    "faint": 7,
    "twinned": 15,
    "stepped": 5,
    "prior-austenite": 10,
    "contrast": 9,
    "tinted": 6,
    "grooved": 4,
    "sintered": 4,
    "electron": 5,
    "pearlitic": 10,
    "unetched": 2,
    "no-grains": 14,
}


@dataclass(frozen=True)
class Scene:
    """A labelled picture to cut examples from."""

    rgb: NDArray[Any]
    labels: NDArray[Any]
    classes: NDArray[Any]
    grain_px: float

    @classmethod
    def from_field(cls, rgb: NDArray[np.uint8], grains: GrainMap) -> Self:
        """Nothing is learned where a person left pixels unassigned, or excluded them for reasons of their own."""
        known = np.isin(grains.classes, (PixelClass.GRAIN, PixelClass.SECOND_PHASE))
        mean_line = float(planes.boundary_planes(grains.labels)[planes.LINE][known].mean())
        grain_px = min(planes.grain_px_from(mean_line), max(known.shape))
        zoom = min(2 * planes.WORKING_GRAIN_PX / grain_px, 1)
        rgb_reduced = cv2.resize(rgb, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        labels, classes = (
            cv2.resize(each, rgb_reduced.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
            for each in (grains.labels, np.where(known, grains.classes, UNKNOWN))
        )
        return cls(rgb_reduced, labels, classes, grain_px * zoom)


def generated_example(rng: np.random.Generator) -> NDArray[np.float16]:
    weights = np.array(list(_STYLE_WEIGHTS.values()))
    style = str(rng.choice(list(_STYLE_WEIGHTS), p=weights / weights.sum()))
    seed, grain_px = int(rng.integers(2**32, 2**63)), 0.93 * _seen_grain_px(rng, OTHER_SIZES)
    micrograph, truth = generate_micrograph(seed, (EXAMPLE_PX, EXAMPLE_PX), grain_px, style, surround_chance=0.04)
    return _example(micrograph.pixels, truth.labels, truth.classes, rng)


@dataclass(frozen=True)
class RealExamples:
    scenes: Sequence[Scene]
    other_sizes: float

    @cached_property
    def _shares(self) -> NDArray[np.float64]:
        """Between equal ones and those by grains shown, so that neither many small crops nor one mosaic takes over."""
        weights = np.array([np.sqrt(scene.labels.size) / scene.grain_px for scene in self.scenes])
        return np.asarray(weights / weights.sum())

    def __call__(self, rng: np.random.Generator) -> NDArray[np.float16]:
        scene = self.scenes[rng.choice(len(self.scenes), p=self._shares)]
        rgb, labels, classes = _cut_obliquely(scene, _seen_grain_px(rng, self.other_sizes) / scene.grain_px, rng)
        return _example(_retaken(rgb, rng), labels, classes, rng)


def _retaken(rgb: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
    """With the flaws of a worse day, which generated scenes have already and a lab's few chosen fields do not."""
    canvas = Canvas(rng, (EXAMPLE_PX, EXAMPLE_PX), planes.WORKING_GRAIN_PX)
    picture = rgb.astype(np.float32)
    if canvas.chance(0.25):  # Out of focus in parts.
        picture += canvas.noise(4).clip(0, 1)[..., None] * (blurred(picture, canvas.between(0.6, 1.5)) - picture)
    if canvas.chance(0.4):  # Etched or lit so that the bright detail is weaker, or the dark.
        detail = picture - cv2.medianBlur(rgb, 15)
        weakened = detail.clip(min=0) if canvas.chance(0.5) else detail.clip(max=0)
        picture -= (canvas.between(0.1, 0.5) + 0.2 * canvas.noise(3)).clip(0, 0.7)[..., None] * weakened
    if canvas.chance(0.3):
        add_pits(canvas)
    if canvas.chance(0.3):
        canvas.shade *= np.exp(canvas.between(0, 0.08) * canvas.rough_noise(0.06) * canvas.noise(1).clip(0))
    picture *= canvas.shade[..., None]
    if canvas.chance(0.3):  # Overexposed.
        picture *= 255 * canvas.between(0.75, 1) / (np.median(picture[::4, ::4]) + 1)
    return picture.clip(0, 255).astype(np.uint8)


def _seen_grain_px(rng: np.random.Generator, other_sizes: float) -> float:
    """Mostly near the working size, but the search for that size shows the network others too."""
    octaves = rng.uniform(-1.9, 1.5) if rng.random() < other_sizes else rng.uniform(-0.55, 0.45)
    return float(planes.WORKING_GRAIN_PX * 2**octaves)


def _example(
    rgb: NDArray[Any], labels: NDArray[Any], classes: NDArray[Any], rng: np.random.Generator
) -> NDArray[np.float16]:
    rgb = _reexposed(rgb, rng)
    # A small grain counts as much in G as a large one, so its few pixels are given more weight.
    areas = cv2.erode(np.bincount(labels.ravel()).astype(np.float32)[labels], np.ones((3, 3)))
    weights = np.clip(planes.WORKING_GRAIN_PX / np.sqrt(areas), 0.8, 2.5) * (classes != UNKNOWN)
    inputs = planes.Exposure.of(rgb[::3, ::3].reshape(-1, 3)).inputs(rgb)
    stacked = np.dstack([inputs, *planes.boundary_planes(labels), classes, weights])
    return torch.from_numpy(stacked).half().numpy()  # Several times as fast as NumPy's conversion.


def _cut_obliquely(scene: Scene, zoom: float, rng: np.random.Generator) -> list[NDArray[Any]]:
    """Turned and sheared at random. Past its edges the scene is mirrored."""
    fine = int(np.ceil(1 / zoom))  # Cut finely and then average, as a camera's pixels do.
    side, size = fine * EXAMPLE_PX, np.array(scene.labels.shape[::-1])
    turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), 1 / (zoom * fine))[:, :2]
    linear = turn @ (np.eye(2) + rng.normal(0, 0.08, (2, 2)))
    margin = np.minimum(0.3 * EXAMPLE_PX / zoom, size / 2)
    to_scene = np.column_stack([linear, rng.uniform(margin, size - margin) - linear @ (side / 2, side / 2)])

    def cut(picture: NDArray[Any], sampling: int, reduction: int) -> NDArray[Any]:
        flags = sampling | cv2.WARP_INVERSE_MAP
        turned = cv2.warpAffine(picture, to_scene, (side, side), flags=flags, borderMode=cv2.BORDER_REFLECT)
        return cv2.resize(turned, (EXAMPLE_PX, EXAMPLE_PX), interpolation=reduction)

    exact = cv2.INTER_NEAREST, cv2.INTER_NEAREST_EXACT
    labels = cut(scene.labels.astype(np.float32), *exact).astype(np.int32)
    return [cut(scene.rgb, cv2.INTER_LINEAR, cv2.INTER_AREA), labels, cut(scene.classes, *exact)]


def _reexposed(rgb: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
    """As another camera might have seen it."""
    mixing = np.eye(3)[rng.permutation(3) if rng.random() < 0.5 else slice(None)]
    sample = rgb[::4, ::4].reshape(-1, 3) + 10.0
    colourful = (sample / sample.mean(axis=1, keepdims=True)).std(axis=0).max() > 0.06  # Hue may be all there is.
    saturation = 0 if rng.random() < (0.05 if colourful else 0.35) else rng.uniform(0.6, 1.3)
    mixing = saturation * mixing + (1 - saturation) / 3
    levels = 255 * np.linspace(0, 1, 256) ** rng.lognormal(0, 0.25) * rng.uniform(0.75, 1.1)
    rgb = cv2.LUT(cv2.transform(rgb, mixing), levels.clip(0, 255).astype(np.uint8))
    if rng.random() < 0.12:  # Grains so small that they had to be enlarged.
        coarse = cv2.resize(rgb, (int(EXAMPLE_PX * rng.uniform(0.35, 0.8)),) * 2, interpolation=cv2.INTER_AREA)
        rgb = cv2.resize(coarse, (EXAMPLE_PX, EXAMPLE_PX), interpolation=cv2.INTER_CUBIC)
    if rng.random() < 0.2:
        noise = (
            rng.uniform(0, 0.15) * rgb[::4, ::4].std() * rng.standard_normal((EXAMPLE_PX, EXAMPLE_PX, 1), np.float32)
        )
        rgb = (rgb + noise).clip(0, 255).astype(np.uint8)
    return rgb
