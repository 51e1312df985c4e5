"""Every mask that SAM finds in an image, at a small fraction of the stock generator's cost.

A prompt is first decoded in a small window of the embedding, and moves to a larger one only if a mask reaches the
window's edge. Prompts that an earlier mask explains are skipped. Masks are filtered and deduplicated on SAM's coarse
grid, and only the survivors are enlarged, each within its own box.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice, product

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.morphology import disk
from torch import Tensor

from grainlib.progress import Progress, part_of, silent
from grainlib.segment.masks import Mask, cropped, distinct
from grainlib.segment.sam.network import CELLS_PER_TOKEN, TOKENS, SamNetwork
from grainlib.segment.sam.prompts import adaptive_points, grid_points, row_points
from grainlib.segment.sam.settings import SamSettings

_CELLS = TOKENS * CELLS_PER_TOKEN
_SAME_MASK_IOU = 0.8
_TOKENS_PER_BATCH = 4608
_TILE_OVERLAP = 0.125
# Each window's side in tokens, and how far, in cells, a prompt that fails in it speaks for its neighbours.
_WINDOWS = ((10, 0), (24, 12), (TOKENS, 32))


@dataclass(frozen=True, eq=False)
class _Coarse:
    """A mask on the grid of cells, and the logits of the window that it was found in."""

    mask: Mask
    logits: NDArray[np.float32]
    corner: tuple[int, int]


def generate_masks(
    network: SamNetwork, rgb: NDArray[np.uint8], settings: SamSettings, progress: Progress = silent
) -> list[Mask]:
    """Overlapping masks at the image's own resolution, best first.

    With several tiles, a mask cut by a tile's inner edge is dropped: an object smaller than the overlap is whole in
    another tile, and a larger one is found by the pass over the whole image.
    """
    boxes = list(_tiles(rgb.shape[0], rgb.shape[1], settings.tiles))
    masks = []
    for done, (top, left, bottom, right) in enumerate(boxes):
        tile = np.ascontiguousarray(rgb[top:bottom, left:right])
        inner = np.array([top > 0, left > 0, bottom < rgb.shape[0], right < rgb.shape[1]])
        share = part_of(progress, done / len(boxes), (done + 1) / len(boxes))
        for mask in _tile_masks(network, tile, settings, share):
            gaps = np.array([mask.top, mask.left, len(tile) - mask.bottom, tile.shape[1] - mask.right])
            if not (inner & (gaps <= max(tile.shape) / _CELLS)).any():
                masks.append(replace(mask, top=mask.top + top, left=mask.left + left))
    return [masks[index] for index in distinct(masks, _SAME_MASK_IOU)]


def _tiles(height: int, width: int, per_side: int) -> Iterator[tuple[int, int, int, int]]:
    def spans(length: int) -> list[tuple[int, int]]:
        size = int(np.ceil(length / (per_side - (per_side - 1) * _TILE_OVERLAP)))
        return [(int(start), int(start) + size) for start in np.linspace(0, length - size, per_side)]

    yield 0, 0, height, width
    if per_side > 1:
        for (top, bottom), (left, right) in product(spans(height), spans(width)):
            yield top, left, bottom, right


def _tile_masks(network: SamNetwork, rgb: NDArray[np.uint8], settings: SamSettings, progress: Progress) -> list[Mask]:
    grey = np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), np.uint8)
    shape = (len(grey), grey.shape[1])
    px_per_cell = max(shape) / _CELLS
    extent = np.ceil(np.divide(shape, px_per_cell)).astype(int).clip(1, _CELLS)
    search = _Search(network, network.embed(rgb, part_of(progress, 0, 0.55)), extent, settings)

    progress = part_of(progress, 0.55, 1)
    if settings.prompts == "rows":
        search.in_whole_image(row_points(shape, settings.points_per_side) / px_per_cell, progress)
    elif settings.prompts == "adaptive":
        search.in_growing_windows(adaptive_points(grey, settings.points_per_side) / px_per_cell, progress)
    else:
        search.in_growing_windows(grid_points(shape, settings.points_per_side) / px_per_cell, progress)
    survivors = (search.found[index] for index in distinct([coarse.mask for coarse in search.found], _SAME_MASK_IOU))
    return [mask for coarse in survivors if (mask := _enlarged(coarse, grey, px_per_cell, settings))]


@dataclass(eq=False)
class _Search:
    """The good masks of one embedding, as they are found. Positions are in cells."""

    network: SamNetwork
    embedding: Tensor
    extent: NDArray[np.int64]
    """The rows and columns that the image fills; the rest of the embedding is padding."""
    settings: SamSettings
    found: list[_Coarse] = field(default_factory=list)

    def in_whole_image(self, prompts: NDArray[np.float64], progress: Progress) -> None:
        for done, prompt in enumerate(prompts):
            progress(done / len(prompts), "Finding regions")
            self._try(prompt[None], TOKENS)

    def in_growing_windows(self, points: NDArray[np.float64], progress: Progress) -> None:
        for stage, (window_tokens, reach_cells) in enumerate(_WINDOWS):
            explained = np.zeros(self.extent, bool)
            unfinished = []
            waiting = (point for point in points if not explained[int(point[0]), int(point[1])])
            tried = 0
            while batch := list(islice(waiting, max(1, _TOKENS_PER_BATCH // window_tokens**2))):
                progress((stage + tried / len(points)) / len(_WINDOWS), "Finding regions")
                tried += len(batch)
                for point, answer in zip(batch, self._try(np.array(batch)[:, None], window_tokens), strict=True):
                    answer.mark(explained, point, reach_cells)
                    if answer.promise > 0:
                        unfinished.append((answer.promise, point))
            points = np.array([point for _, point in sorted(unfinished, key=lambda entry: -entry[0])])

    def _try(self, prompts: NDArray[np.float64], window_tokens: int) -> list["_Answer"]:
        extent_tokens = -(-self.extent // CELLS_PER_TOKEN)
        window = np.minimum(window_tokens, extent_tokens)
        corners = np.rint(prompts[:, 0] / CELLS_PER_TOKEN - window / 2).astype(int).clip(0, extent_tokens - window)
        logits, quality = self.network.decode(self.embedding, prompts, corners, (int(window[0]), int(window[1])))

        inside = logits > 0
        sides = inside[..., 0, :], inside[..., :, 0], inside[..., -1, :], inside[..., :, -1]
        is_inner_side = np.c_[corners > 0, corners + window < extent_tokens][:, None]
        is_cut = (np.stack([side.any(axis=2) for side in sides], axis=2) & is_inner_side).any(axis=2)
        stability = (logits > 1).sum(axis=(2, 3)) / np.maximum((logits > -1).sum(axis=(2, 3)), 1)
        is_good = ~is_cut & (quality >= self.settings.least_quality) & (stability >= self.settings.least_stability)
        confidence = quality.clip(0, 1) * stability
        # Smaller things may lie inside a large mask, so a prompt's smallest mask is the one that speaks for it.
        smallest = np.lexsort([inside.sum(axis=(2, 3)), ~is_good])[:, 0]

        answers = []
        for prompt, (top, left) in enumerate((corners * CELLS_PER_TOKEN).tolist()):
            on_image = logits[prompt, :, : self.extent[0] - top, : self.extent[1] - left]
            for guess in np.flatnonzero(is_good[prompt]):
                if mask := cropped(on_image[guess] > 0, top, left, float(confidence[prompt, guess])):
                    self.found.append(_Coarse(mask, on_image[guess].copy(), (top, left)))
            promise = float((confidence[prompt] * is_cut[prompt]).max())
            answers.append(_Answer(Mask(top, left, on_image[smallest[prompt]] > 0), is_good[prompt].any(), promise))
        return answers


@dataclass(frozen=True)
class _Answer:
    """What one prompt says about whether to try others."""

    smallest: Mask
    is_good: bool
    promise: float
    """The confidence of its best mask that the window cut short; 0 if none was."""

    def mark(self, explained: NDArray[np.bool_], point: NDArray[np.float64], reach_cells: int) -> None:
        """Points in a good mask would find it again. In a poor one, or the background, only nearby points would."""
        pixels = self.smallest.pixels
        if not self.is_good or self.smallest.area_px > explained.size / 4:
            rows, columns = np.ogrid[self.smallest.box]
            pixels = pixels & (np.abs(rows - point[0]) <= reach_cells) & (np.abs(columns - point[1]) <= reach_cells)
        explained[self.smallest.box] |= pixels


def _enlarged(coarse: _Coarse, grey: NDArray[np.uint8], px_per_cell: float, settings: SamSettings) -> Mask | None:
    mask = coarse.mask
    margin_px = int(2 * px_per_cell) + 1 + settings.grow_px
    top, left = (max(0, int(cells * px_per_cell) - margin_px) for cells in (mask.top, mask.left))
    bottom, right = (int(cells * px_per_cell) + margin_px for cells in (mask.bottom, mask.right))
    guide = grey[top:bottom, left:right]
    first_row, first_column = (np.array([top, left]) + 0.5) / px_per_cell - 0.5 - coarse.corner
    to_cells = np.array([[1 / px_per_cell, 0, first_column], [0, 1 / px_per_cell, first_row]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    logits = cv2.warpAffine(coarse.logits, to_cells, guide.shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)
    pixels = logits > 0
    if settings.refine_edges:
        pixels = _snapped(pixels, guide, max(1, round(px_per_cell)))
    grown = cv2.dilate(_without_specks(pixels).view(np.uint8), disk(settings.grow_px))
    return cropped(grown > 0, top, left, mask.confidence)


def _snapped(pixels: NDArray[np.bool_], grey: NDArray[np.uint8], radius_px: int) -> NDArray[np.bool_]:
    """Move a coarse outline onto the edge in the image, if one is near: a guided filter (He, Sun and Tang, 2013)."""

    def mean(values: NDArray[np.floating]) -> NDArray[np.float32]:
        return np.asarray(cv2.blur(values, (2 * radius_px + 1, 2 * radius_px + 1)), np.float32)

    guide, inside = grey.astype(np.float32), pixels.astype(np.float32)
    guide_mean, inside_mean = mean(guide), mean(inside)
    noise_variance = 25
    slope = (mean(guide * inside) - guide_mean * inside_mean) / (mean(guide * guide) - guide_mean**2 + noise_variance)
    return mean(slope) * guide + mean(inside_mean - slope * guide_mean) > 0.5


def _without_specks(pixels: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Drop stray pieces under a tenth of the largest, which would stretch the mask's box."""
    _, pieces, statistics, _ = cv2.connectedComponentsWithStats(pixels.view(np.uint8))
    areas = np.r_[0, statistics[1:, cv2.CC_STAT_AREA]]
    kept: NDArray[np.bool_] = (areas > areas.max() / 10)[pieces]
    return kept
