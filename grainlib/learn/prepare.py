"""Turn patches with boundary masks into a labelled set, as the Cellpose-SAM grain size paper does."""

import json
import re
from collections import defaultdict
from collections.abc import Container, Iterable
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
from grainlib.images.depth import to_8_bit
from grainlib.images.formats import chosen_page, open_image, upright
from grainlib.images.micrograph import Micrograph
from grainlib.learn.sets import images_in, samples_file, samples_of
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
    with or without the word "mask" in it. Fields that fail are named in one error, once the others are written.
    """
    if out.resolve() == source.resolve():
        raise GrainlibError("Write the set to another folder than the patches are in.")
    image_files, mask_files = _files_in(source / "images"), _files_in(source / "masks")
    images = _patches_by_field(image_files.items())
    masks = _patches_by_field((_image_name(name, image_files), path) for name, path in mask_files.items())
    if unpaired := sorted(images.keys() ^ masks.keys()):
        raise GrainlibError(f"These fields have images or masks, but not both: {', '.join(unpaired)}.")
    names = list(images)
    samples = samples_of(source, names)
    splits = {share: [names[i] for i in chosen] for share, chosen in nested_splits(samples, percentages, seed).items()}

    counts, failures = dict[str, int](), []
    for done, name in enumerate(names):
        progress(done / len(names), f"Preparing {name}")
        try:
            counts[name] = _prepare_field(name, images[name], masks[name], settings, out)
        except GrainlibError as error:
            failures.append(str(error))
    if counts:
        write_atomically(out / SPLITS_FILE, json.dumps(splits, indent=2).encode())
        if table := samples_file(source):
            write_atomically(out / table.name, table.read_bytes())
    if failures:
        raise GrainlibError("\n".join([f"{len(failures)} of {len(names)} fields could not be prepared.", *failures]))
    return counts


def _prepare_field(name: str, patches: Patches, masks: Patches, settings: MaskSettings | None, out: Path) -> int:
    image, mask = _stitch(name, patches), _stitch(f"the mask of {name}", masks)
    if image.shape != mask.shape:
        raise GrainlibError(f"The image and the mask of {name} differ in size. Is a row or column missing?")
    labels = labels_from_mask(mask.grey, settings)
    _check_labels(name, labels)
    _write_png(out / "images" / f"{name}.png", image.pixels[..., ::-1] if image.pixels.ndim == 3 else image.pixels)
    _write_png(out / "labels" / f"{name}.png", labels.astype(np.uint16))
    return int(labels.max())


def _files_in(folder: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise GrainlibError(f"There is no folder {folder}. Patches go in images/, and their boundary masks in masks/.")
    return images_in(folder)


def _image_name(mask_name: str, image_names: Container[str]) -> str:
    """The name of the image that a mask belongs to. The image's own name may hold the word too, as Damask does."""
    shorter = [
        (mask_name[: word.start()] + mask_name[word.end() :]).strip(" _-") for word in _MASK_WORD.finditer(mask_name)
    ]
    return next((name for name in (mask_name, *shorter) if name in image_names), (mask_name, *shorter)[-1])


def _patches_by_field(files: Iterable[tuple[str, Path]]) -> dict[str, Patches]:
    matches = [(stem, path, _PATCH_NAME.fullmatch(stem)) for stem, path in files]
    # Rows and columns count from 0 or 1. Other numbers are a magnification or a date, as in steel_500_1.
    stitched = {match["field"] for *_, match in matches if match and int(match["row"]) <= 1}
    stitched &= {match["field"] for *_, match in matches if match and int(match["column"]) <= 1}
    fields: dict[str, Patches] = defaultdict(dict)
    for stem, path, match in matches:
        name, place = stem, (-1, -1)
        if match and match["field"] in stitched:
            name, place = match["field"], (int(match["row"]), int(match["column"]))
        if fields[name].setdefault(place, path) != path:
            raise GrainlibError(f"{fields[name][place].name} and {path.name} are the same patch. Remove one.")
    return dict(fields)


def _stitch(name: str, patches: Patches) -> Micrograph:
    rows, columns = (range(min(places), max(places) + 1) for places in zip(*patches, strict=True))
    places = ((row, column) for row in rows for column in columns)
    if missing := next((place for place in places if place not in patches), None):
        raise GrainlibError(f"The patch in row {missing[0]}, column {missing[1]} of {name} is missing.")
    pixels = {place: _as_stored(path) for place, path in patches.items()}
    if len({patch.dtype for patch in pixels.values()}) > 1:
        pixels = {place: to_8_bit(patch) for place, patch in pixels.items()}
    if any(patch.ndim == 3 for patch in pixels.values()):
        pixels = {place: patch if patch.ndim == 3 else np.dstack([patch] * 3) for place, patch in pixels.items()}
    try:
        whole = np.vstack([np.hstack([pixels[row, column] for column in columns]) for row in rows])
    except ValueError:
        raise GrainlibError(f"The patches of {name} are of sizes that do not fit together.") from None
    return Micrograph(to_8_bit(whole))


def _as_stored(path: Path) -> NDArray[Any]:
    """At the file's own depth. Made 8-bit one by one, dark and bright patches would get different gains."""
    with open_image(path, path.name) as file:
        page = chosen_page(file, None)
        return upright(file.colours(page), file.orientation(page))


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
