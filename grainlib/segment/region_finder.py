"""A Micrograph becomes Regions: SAM's masks, threshold regions, and whatever those leave uncovered."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from skimage.measure import label

from grainlib.errors import GrainlibError
from grainlib.images.micrograph import Micrograph
from grainlib.progress import Progress, part_of, silent
from grainlib.segment.masks import Mask, masks_of, specimen_of
from grainlib.segment.region_features import measure_regions
from grainlib.segment.region_settings import SOURCES, RegionSettings, Source, ThresholdSettings
from grainlib.segment.regions import Regions, member_array
from grainlib.segment.registry import ModelRecord
from grainlib.segment.thresholds import TRIAL_CHANGE, threshold

MOST_REGIONS = 300_000
"""From one source in one field."""
_SMALLEST_REMAINDER_PX = 4


class RegionFinder:
    """Finds regions in one field after another. It imports torch and loads SAM only if the settings ask for SAM."""

    def __init__(self, settings: RegionSettings, weights: Path | None = None, progress: Progress = silent) -> None:
        self.settings = settings
        self._sam = None
        self.record = ModelRecord("thresholds", None, "cpu", {})
        if settings.sam:
            from grainlib.segment.sam.model import Sam

            self._sam = Sam(settings.sam, weights, progress)
            self.record = self._sam.record

    def find(self, micrograph: Micrograph, progress: Progress = silent) -> Regions:
        specimen = specimen_of(micrograph)
        grey = np.ascontiguousarray(micrograph.grey[specimen.box])
        found: dict[Source, list[Mask]] = {}
        if self._sam:
            found["sam"] = self._sam.masks(micrograph, specimen, part_of(progress, 0, 0.9))
        progress(0.9 if self._sam else 0, "Measuring regions")
        by_level: dict[Source, ThresholdSettings | None] = {"dark": self.settings.dark, "bright": self.settings.bright}
        warnings = []
        for source, settings in by_level.items():
            if settings:
                cut = threshold(grey, specimen.pixels, settings, bright=source == "bright")
                found[source] = _islands(cut.pixels, settings.smallest_px)
                if cut.is_sensitive and not self._sam:
                    warnings.append(
                        f"The {source} regions shade into the rest. With their level {100 * TRIAL_CHANGE:.0f} % "
                        f"stricter or looser they would cover {cut.percents[0]:.1f} to {cut.percents[2]:.1f} %."
                    )
        if self.settings.sam and self.settings.sam.prompts != "rows" and not any(by_level.values()):
            warnings += _missed_particles(found["sam"], grey, specimen.pixels)
        uncovered = specimen.pixels & ~_covered([mask for masks in found.values() for mask in masks], grey.shape)
        found["remainder"] = _islands(uncovered, _SMALLEST_REMAINDER_PX)

        masks = [mask for masks in found.values() for mask in masks]
        sources = np.repeat([SOURCES.index(source) for source in found], [len(masks) for masks in found.values()])
        inner_pieces, members = _cut_into_pieces(masks, specimen.pixels)
        pieces = np.zeros(micrograph.shape, np.int32)
        pieces[specimen.box] = inner_pieces
        piece_areas_px = np.bincount(pieces.ravel())
        on_frame = np.zeros(len(piece_areas_px), bool)
        on_frame[np.r_[0, inner_pieces[0], inner_pieces[-1], inner_pieces[:, 0], inner_pieces[:, -1]]] = True
        return Regions(
            pieces,
            piece_areas_px,
            _touching(inner_pieces),
            on_frame,
            member_array(np.concatenate([np.empty(0, int), *members]), _starts(members), len(piece_areas_px)),
            sources.astype(np.uint8),
            measure_regions(masks, sources == SOURCES.index("remainder"), grey, specimen.pixels),
            self.record,
            tuple(warnings),
        )


def _islands(pixels: NDArray[np.bool_], smallest_px: int) -> list[Mask]:
    islands = label(pixels, connectivity=1)
    is_kept = np.bincount(islands.ravel()) >= smallest_px
    is_kept[0] = False
    if (count := int(is_kept.sum())) > MOST_REGIONS:
        raise GrainlibError(
            f"The field breaks into {count:,} regions, and the limit is {MOST_REGIONS:,}. They are probably noise: "
            "raise `smooth_px` or `smallest_px` in the recipe's regions."
        )
    return list(masks_of((np.cumsum(is_kept) * is_kept)[islands]))


def _covered(masks: Sequence[Mask], shape: tuple[int, ...]) -> NDArray[np.bool_]:
    covered = np.zeros(shape, bool)
    for mask in masks:
        covered[mask.box] |= mask.pixels
    return covered


def _cut_into_pieces(
    masks: Sequence[Mask], specimen: NDArray[np.bool_]
) -> tuple[NDArray[np.int32], list[NDArray[np.int32]]]:
    """The connected areas that lie in the same set of masks, and each mask's pieces."""
    signatures = specimen.astype(np.int64)
    for mask, signature in zip(masks, np.random.default_rng(0).integers(1, 2**48, len(masks)), strict=True):
        signatures[mask.box][mask.pixels] += signature
    pieces = label(signatures, connectivity=1).astype(np.int32)
    # Pieces are numbered as a raster scan meets them, so each one's first pixel is where the running maximum rises.
    is_first = (np.diff(np.maximum.accumulate(pieces.ravel()), prepend=0) > 0).reshape(pieces.shape)
    return pieces, [pieces[mask.box][mask.pixels & is_first[mask.box]] for mask in masks]


def _starts(members: Sequence[NDArray[np.int32]]) -> NDArray[np.int64]:
    return np.cumsum([0, *map(len, members)])


def _touching(pieces: NDArray[np.int32]) -> NDArray[np.int32]:
    count = int(pieces.max()) + 1
    keys = []
    for one, other in ((pieces[1:], pieces[:-1]), (pieces[:, 1:], pieces[:, :-1])):
        differs = one != other
        keys.append(one[differs].astype(np.int64) * count + other[differs])
    return np.column_stack(np.divmod(np.unique(np.concatenate(keys)), count)).astype(np.int32)


def _missed_particles(masks: Sequence[Mask], grey: NDArray[np.uint8], specimen: NDArray[np.bool_]) -> tuple[str, ...]:
    """SAM finds at most one particle a prompt, so it silently misses most of a fine, dense dispersion."""
    dark = threshold(grey, specimen, ThresholdSettings(), bright=False).pixels
    minority = dark if 2 * dark.sum() < specimen.sum() else specimen & ~dark
    outlined = _covered([mask for mask in masks if mask.area_px < specimen.sum() / 4], grey.shape)
    share = (outlined & minority).sum() / minority.sum() if minority.any() else 1
    if share >= 0.85:
        return ()
    return (
        f"SAM outlined only {share:.0%} of the area that stands out by grey level, so fractions may be too low. "
        "Add tiles or threshold regions to the recipe.",
    )
