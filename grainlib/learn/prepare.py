"""Turn patches with boundary masks into a labelled set, as the Cellpose-SAM grain size paper does."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.morphology import disk

from grainlib.atomic import write_atomically
from grainlib.errors import GrainlibError
from grainlib.images.inputs import expand_inputs
from grainlib.images.micrograph import Micrograph
from grainlib.images.reading import read_micrograph
from grainlib.learn.sets import SAMPLES_FILE, samples_of
from grainlib.learn.splits import PAPER_PERCENTAGES, SPLITS_FILE, nested_splits
from grainlib.progress import Progress, silent

_PATCH_NAME = re.compile(r"(?P<field>.+)_(?P<row>\d+)_(?P<column>\d+)")
_MASK_WORD = re.compile(r"[ _-]?mask", re.IGNORECASE)

Patches = dict[tuple[int, int], Path]


@dataclass(frozen=True)
class MaskSettings:
    """How a boundary mask becomes grains. The defaults are the paper's."""

    threshold: int = 128
    erosion_px: int = 1
    smallest_px: int = 200
    bright_boundaries: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.threshold < 255 or self.erosion_px < 0 or self.smallest_px < 0:
            raise GrainlibError("The threshold must be from 0 to 254, and the erosion and smallest area at least 0.")


def labels_from_mask(mask: NDArray[np.uint8], settings: MaskSettings | None = None) -> NDArray[np.int32]:
    """Number the 4-connected grain interiors, erode them except at the image's edge, and drop the small ones."""
    settings = settings or MaskSettings()
    interior = (mask > settings.threshold) != settings.bright_boundaries
    # Numbered before the erosion, so that a grain with a narrow waist stays one grain.
    labels = ndimage.label(interior)[0] * cv2.erode(interior.view(np.uint8), disk(settings.erosion_px))
    kept = np.bincount(labels.ravel()) >= max(settings.smallest_px, 1)
    kept[0] = False
    return np.asarray((kept.cumsum() * kept)[labels], np.int32)


def prepare_set(
    source: Path,
    out: Path,
    settings: MaskSettings | None = None,
    percentages: Iterable[int] = PAPER_PERCENTAGES,
    seed: int = 0,
    progress: Progress = silent,
) -> dict[str, int]:
    """Write a labelled set from `source`/images and `source`/masks, and return each field's number of grains.

    Files called FIELD_ROW_COLUMN are stitched; any other is a whole field. A mask's name is its image's,
    with or without the word "mask" in it.
    """
    if out.resolve() == source.resolve():
        raise GrainlibError("Write the set to another folder than the patches are in.")
    images, masks = _patches_by_field(source / "images"), _patches_by_field(source / "masks")
    masks = {name if name in images else _MASK_WORD.sub("", name).strip(" _-"): each for name, each in masks.items()}
    if unpaired := sorted(images.keys() ^ masks.keys()):
        raise GrainlibError(f"These fields have images or masks, but not both: {', '.join(unpaired)}.")
    names = list(images)
    samples = samples_of(source, names)
    splits = {share: [names[i] for i in chosen] for share, chosen in nested_splits(samples, percentages, seed).items()}

    counts: dict[str, int] = {}
    for name in names:
        progress(len(counts) / len(names), f"Preparing {name}")
        image, mask = _stitch(name, images[name]), _stitch(f"the mask of {name}", masks[name])
        if image.shape != mask.shape:
            raise GrainlibError(f"The image and the mask of {name} differ in size. Is a row or column missing?")
        labels = labels_from_mask(mask.grey, settings)
        counts[name] = int(labels.max())
        _check_labels(name, labels)
        _write_png(out / "images" / f"{name}.png", image.pixels[..., ::-1] if image.pixels.ndim == 3 else image.pixels)
        _write_png(out / "labels" / f"{name}.png", labels.astype(np.uint16))
    write_atomically(out / SPLITS_FILE, json.dumps(splits, indent=2).encode())
    if (source / SAMPLES_FILE).exists():
        write_atomically(out / SAMPLES_FILE, (source / SAMPLES_FILE).read_bytes())
    return counts


def _patches_by_field(folder: Path) -> dict[str, Patches]:
    if not folder.is_dir():
        raise GrainlibError(f"There is no folder {folder}. Patches go in images/, and their boundary masks in masks/.")
    fields: dict[str, Patches] = defaultdict(dict)
    for file in expand_inputs([folder])[0]:
        match = _PATCH_NAME.fullmatch(file.stem)
        name, place = (match["field"], (int(match["row"]), int(match["column"]))) if match else (file.stem, (-1, -1))
        if fields[name].setdefault(place, file.path) != file.path:
            raise GrainlibError(f"{fields[name][place].name} and {file.name} are the same patch. Remove one.")
    return dict(fields)


def _stitch(name: str, patches: Mapping[tuple[int, int], Path]) -> Micrograph:
    rows, columns = (range(min(places), max(places) + 1) for places in zip(*patches, strict=True))
    places = ((row, column) for row in rows for column in columns)
    if missing := next((place for place in places if place not in patches), None):
        raise GrainlibError(f"The patch in row {missing[0]}, column {missing[1]} of {name} is missing.")
    read = {place: read_micrograph(path, exclusions=()) for place, path in patches.items()}
    in_colour = any(patch.pixels.ndim == 3 for patch in read.values())
    pixels = {place: patch.rgb if in_colour else patch.pixels for place, patch in read.items()}
    try:
        return Micrograph(np.vstack([np.hstack([pixels[row, column] for column in columns]) for row in rows]))
    except ValueError:
        raise GrainlibError(f"The patches of {name} are of sizes that do not fit together.") from None


def _check_labels(name: str, labels: NDArray[np.int32]) -> None:
    if labels.max() > np.iinfo(np.uint16).max:
        raise GrainlibError(f"{name} has {labels.max()} grains, more than a 16-bit label image holds.")
    if labels.max() < 2 or (labels > 0).mean() < 1 / 3:
        raise GrainlibError(
            f"The mask of {name} gives {labels.max()} grains on {(labels > 0).mean():.0%} of the field. Check the "
            "threshold, and whether its boundaries are dark or bright (--bright-boundaries)."
        )


def _write_png(path: Path, pixels: NDArray[Any]) -> None:
    write_atomically(path, cv2.imencode(".png", pixels)[1].tobytes())
