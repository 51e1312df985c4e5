"""Training examples for `grainnet`: randomly placed, turned and re-exposed crops of labelled fields."""

from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from grainlib.learn.generate import generate_micrograph
from grainlib.segment.grain_map import GrainMap, PixelClass
from grainlib.segment.grainnet import planes

CROP_PX = 160
OTHER_SIZES = 0.14
"""The share of crops whose grains are far from the working size."""
UNKNOWN = 255
"""The class of pixels that teach nothing."""

_STYLE_WEIGHTS = {
    "etched": 15,
    "ferritic": 15,
    "faint": 7,
    "twinned": 17,
    "prior-austenite": 10,
    "contrast": 9,
    "tinted": 6,
    "grooved": 4,
    "electron": 6,
    "pearlitic": 10,
    "unetched": 2,
    "no-grains": 8,
}
_SCENE_PX = 256
_POOL_SIZE = 600


@dataclass(frozen=True)
class Scene:
    """A labelled picture to cut crops from."""

    rgb: NDArray[Any]
    labels: NDArray[Any]
    classes: NDArray[Any]
    grain_px: float | None = None
    """None if it was generated at the size at which it is to be seen."""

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


class GeneratedScenes:
    """A pool of generated scenes that is renewed as it is used, since one scene is worth several crops."""

    def __init__(self) -> None:
        self._pool: list[Scene] = []

    def draw(self, rng: np.random.Generator) -> Scene:
        if rng.random() > max(0.18, 1 - len(self._pool) / 100):
            return self._pool[rng.integers(len(self._pool))]
        weights = np.array(list(_STYLE_WEIGHTS.values()))
        style = str(rng.choice(list(_STYLE_WEIGHTS), p=weights / weights.sum()))
        seed, shape = int(rng.integers(2**32, 2**63)), (_SCENE_PX, _SCENE_PX)
        micrograph, truth = generate_micrograph(seed, shape, 0.93 * _seen_grain_px(rng), style, surround_chance=0.04)
        self._pool = [*self._pool[1 - _POOL_SIZE :], Scene(micrograph.pixels, truth.labels, truth.classes)]
        return self._pool[-1]


def _seen_grain_px(rng: np.random.Generator, other_sizes: float = OTHER_SIZES) -> float:
    """Mostly near the working size, but the search for that size shows the network others too."""
    octaves = rng.uniform(-1.7, 1.5) if rng.random() < other_sizes else rng.uniform(-0.5, 0.5)
    return float(planes.WORKING_GRAIN_PX * 2**octaves)


def crop(scene: Scene, rng: np.random.Generator, other_sizes: float = OTHER_SIZES) -> tuple[NDArray[Any], ...]:
    """The network's inputs, the true boundary planes, the true classes, and how much each pixel matters."""
    if scene.grain_px is None:
        top, left = rng.integers(_SCENE_PX - CROP_PX + 1, size=2)
        window = np.s_[top : top + CROP_PX, left : left + CROP_PX]
        pictures = [each[window] for each in (scene.rgb, scene.labels, scene.classes)]
    else:
        pictures = _cut_obliquely(scene, _seen_grain_px(rng, other_sizes) / scene.grain_px, rng)
    turns, flip = int(rng.integers(4)), rng.choice([1, -1])
    rgb, labels, classes = (np.ascontiguousarray(np.rot90(each, turns)[::flip]) for each in pictures)
    rgb = _reexposed(rgb, rng)

    # A small grain counts as much in G as a large one, so its few pixels are given more weight.
    areas = cv2.erode(np.bincount(labels.ravel()).astype(np.float32)[labels], np.ones((3, 3)))
    weights = np.clip(planes.WORKING_GRAIN_PX / np.sqrt(areas), 0.8, 2.5) * (classes != UNKNOWN)
    inputs = planes.Exposure.of(rgb[::3, ::3].reshape(-1, 3)).inputs(rgb)
    inputs[..., :3] *= rng.lognormal(0, 0.25)  # In use, the exposure is that of a whole field and not of a crop.
    inputs[..., :3] += rng.normal(0, 0.25)
    return inputs, planes.boundary_planes(labels), classes, weights


def _cut_obliquely(scene: Scene, zoom: float, rng: np.random.Generator) -> list[NDArray[Any]]:
    """Turned and sheared at random. Past its edges the scene is mirrored."""
    fine = int(np.ceil(1 / zoom))  # Cut finely and then average, as a camera's pixels do.
    side, size = fine * CROP_PX, np.array(scene.labels.shape[::-1])
    turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), 1 / (zoom * fine))[:, :2]
    linear = turn @ (np.eye(2) + rng.normal(0, 0.08, (2, 2)))
    margin = np.minimum(0.3 * CROP_PX / zoom, size / 2)
    to_scene = np.column_stack([linear, rng.uniform(margin, size - margin) - linear @ (side / 2, side / 2)])

    def cut(picture: NDArray[Any], sampling: int, reduction: int) -> NDArray[Any]:
        flags = sampling | cv2.WARP_INVERSE_MAP
        turned = cv2.warpAffine(picture, to_scene, (side, side), flags=flags, borderMode=cv2.BORDER_REFLECT)
        return cv2.resize(turned, (CROP_PX, CROP_PX), interpolation=reduction)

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
        coarse = cv2.resize(rgb, (int(CROP_PX * rng.uniform(0.35, 0.8)),) * 2, interpolation=cv2.INTER_AREA)
        rgb = cv2.resize(coarse, (CROP_PX, CROP_PX), interpolation=cv2.INTER_CUBIC)
    if rng.random() < 0.2:
        noise = rng.uniform(0, 0.15) * rgb[::4, ::4].std() * rng.standard_normal((CROP_PX, CROP_PX, 1), np.float32)
        rgb = (rgb + noise).clip(0, 255).astype(np.uint8)
    return rgb
