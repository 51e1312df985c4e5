"""Labelled fields, and the folders that hold them."""

import hashlib
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from grainlib.errors import GrainlibError
from grainlib.images.calibration import Calibration
from grainlib.images.inputs import expand_inputs
from grainlib.images.micrograph import Micrograph
from grainlib.images.reading import read_labels, read_micrograph
from grainlib.images.settling import with_scale
from grainlib.images.table import folded, read_table
from grainlib.measure.field import MOST_UNASSIGNED_FRACTION
from grainlib.measure.labels import grain_map_from_labels
from grainlib.segment.gaps import space_filled
from grainlib.segment.grain_map import GrainMap, PixelClass

Kind = Literal["grains", "phases"]

UNPAINTED = 255
"""In phase labels, a pixel that nobody has given a class."""
MOST_PHASES = 16

_LABEL_ENDINGS = {"grains": ("", "_labels", "_classes"), "phases": ("", "_classes", "_labels")}


@dataclass(frozen=True, eq=False)
class LabelledField:
    micrograph: Micrograph
    labels: NDArray[np.int32]
    """As drawn: grain ids with 0 between them, or phase numbers with 0 for the matrix."""
    classes: NDArray[np.uint8] | None = None
    """For grains, each pixel's `PixelClass`. Without it, all of the specimen is grains."""
    unpainted: NDArray[np.bool_] | None = None
    sample: str = ""

    @property
    def name(self) -> str:
        return self.micrograph.name

    @cached_property
    def known(self) -> NDArray[np.bool_]:
        """The pixels to learn from and to score: specimen that has a label."""
        known = np.ones(self.labels.shape, bool)
        for mask in (self.micrograph.excluded, self.unpainted):
            if mask is not None:
                known &= ~mask
        if self.classes is not None:
            known &= (self.classes == PixelClass.GRAIN) | (self.classes == PixelClass.SECOND_PHASE)
        return known

    @cached_property
    def grains(self) -> GrainMap:
        """The labels as grains that fill their boundary lines."""
        classes = (
            np.full(self.labels.shape, PixelClass.GRAIN, np.uint8) if self.classes is None else self.classes.copy()
        )
        if self.micrograph.excluded is not None:
            classes[self.micrograph.excluded] = PixelClass.EXCLUDED
        return GrainMap(space_filled(self.labels) * (classes == PixelClass.GRAIN), classes)

    @property
    def digest(self) -> str:
        """Differs whenever the picture or what is known of it does."""
        arrays = self.micrograph.pixels, self.labels, self.known
        return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()

    @cached_property
    def picture_digest(self) -> str:
        """The same for one picture under whichever name."""
        return hashlib.sha256(self.micrograph.pixels.tobytes()).hexdigest()

    def columns(self, kept: slice, name: str) -> "LabelledField":
        """A vertical strip of the field."""
        source = self.micrograph
        excluded = None if source.excluded is None else source.excluded[:, kept]
        return replace(
            self,
            micrograph=Micrograph(source.pixels[:, kept].copy(), name, source.calibration, excluded),
            labels=self.labels[:, kept].copy(),
            classes=None if self.classes is None else self.classes[:, kept].copy(),
            unpainted=None if self.unpainted is None else self.unpainted[:, kept],
        )


def read_set(folder: Path | str, kind: Kind, calibration: Calibration | None = None) -> list[LabelledField]:
    """Read each image in `folder`/images with the labels of the same name in `folder`/labels.

    The files that `grainlib grains` and `grainlib phases` write serve as labels under their own names.
    `calibration` fills in for images that have none.
    """
    folder = Path(folder)
    if not ((folder / "images").is_dir() and (folder / "labels").is_dir()):
        hint = " Its boundary masks become labels through `grainlib prepare`." if (folder / "masks").is_dir() else ""
        raise GrainlibError(f"{folder} is not a labelled set: a folder that holds images/ and labels/.{hint}")
    images, label_files = images_in(folder / "images"), images_in(folder / "labels")
    paired = {name: labels_named(name, label_files, kind) for name in images}
    fields = []
    for (name, labels_file), sample in zip(paired.items(), samples_of(folder, list(images)), strict=True):
        if labels_file is None:
            missing = ", ".join(name for name, file in paired.items() if file is None)
            raise GrainlibError(f"{folder / 'labels'} has no labels for {missing}. Name each after its image.")
        micrograph = with_scale(read_micrograph(images[name]), calibration)
        field = LabelledField(micrograph, read_labels_for(labels_file, micrograph), sample=sample)
        fields.append(_as_grains(field, labels_file, label_files.get(f"{name}_pixels")) if kind == "grains" else field)
    return fields if kind == "grains" else _as_phases(fields)


def images_in(folder: Path) -> dict[str, Path]:
    """A folder's image files, by their names without the suffix."""
    files: dict[str, Path] = {}
    for file in expand_inputs([folder], writes_outputs=False)[0]:
        if (other := files.setdefault(file.stem, file.path)) != file.path:
            raise GrainlibError(f"{folder} holds both {other.name} and {file.name}. Keep one of them.")
    return files


def labels_named(name: str, files: Mapping[str, Path], kind: Kind) -> Path | None:
    """The one of `images_in` a folder that holds the labels of the field `name`."""
    return next((files[name + ending] for ending in _LABEL_ENDINGS[kind] if name + ending in files), None)


def require_labels(fields: Sequence[LabelledField]) -> None:
    if blank := [field.name for field in fields if not field.known.any()]:
        raise GrainlibError(f"Nothing is labelled in {', '.join(blank)}.")


def samples_file(folder: Path) -> Path | None:
    files = sorted(path for path in folder.iterdir() if path.name.lower() in ("samples.csv", "samples.xlsx"))
    return files[0] if files else None


def samples_of(folder: Path, names: Sequence[str]) -> list[str]:
    """Each field's sample, from the columns "field" and "sample" of `samples_file`. Unlisted fields stand alone."""
    path, sample_of = samples_file(folder), dict[str, str]()
    # A table's text is composed, and macOS keeps the accents of file names apart.
    as_typed = {unicodedata.normalize("NFC", name): name for name in names}
    for row in read_table(path.read_bytes(), path.name, ["field"]) if path else []:
        cells = {folded(heading): cell for heading, cell in row.items()}
        name = as_typed.get(cells["field"]) or as_typed.get(Path(cells["field"]).stem)
        if "sample" not in cells:
            raise GrainlibError(f"{path} has no column headed “sample”.")
        if name is None:
            raise GrainlibError(f"{path} lists the field “{cells['field']}”, which has no image.")
        if not cells["sample"]:  # As merged cells are exported.
            raise GrainlibError(f"{path} gives {name} no sample. Fill it in, or leave the row out.")
        if sample_of.setdefault(name, cells["sample"]) != cells["sample"]:
            raise GrainlibError(f"{path} puts {name} in two samples.")
    return [sample_of.get(name) or f"field {name}" for name in names]


def phases_in(fields: Sequence[LabelledField]) -> list[int]:
    """The phase numbers that the fields' labels hold, ascending."""
    return sorted({number for field in fields for number in np.unique(field.labels[field.known]).tolist()})


def read_labels_for(path: Path, micrograph: Micrograph) -> NDArray[np.int32]:
    labels = read_labels(path)
    if labels.shape != micrograph.shape:
        sizes = ["{1} × {0} pixels".format(*shape) for shape in (labels.shape, micrograph.shape)]
        raise GrainlibError(f"The labels {path.name} are {sizes[0]}, but the image {micrograph.name} is {sizes[1]}.")
    return labels


def _as_grains(field: LabelledField, labels_file: Path, classes_file: Path | None) -> LabelledField:
    if not field.labels.any():
        raise GrainlibError(f"{labels_file.name} holds no grains: every pixel is 0.")
    if classes_file is None:
        return _less_what_is_blank(field, labels_file)
    classes = read_labels_for(classes_file, field.micrograph)
    if classes.max() > max(PixelClass):
        raise GrainlibError(f"{classes_file.name} holds {classes.max()}. Pixel classes run from 0 to 3.")
    return replace(field, classes=classes.astype(np.uint8))


def _less_what_is_blank(field: LabelledField, file: Path) -> LabelledField:
    """Gaps go to the nearest grains, as other scorers have it, unless the field is only partly labelled."""
    try:
        classes = grain_map_from_labels(field.labels).classes
    except GrainlibError:
        raise GrainlibError(
            f"{file.name} gives many separate areas the same number, so it is not one number a grain. Save grains "
            "as a 16-bit PNG or TIFF. For a boundary mask, run `grainlib prepare`; for phase labels, say `phases`."
        ) from None
    is_partial = (classes == PixelClass.UNASSIGNED).mean() > MOST_UNASSIGNED_FRACTION
    return replace(field, classes=classes) if is_partial else field


def _as_phases(fields: list[LabelledField]) -> list[LabelledField]:
    values = {field.name: set(np.unique(field.labels).tolist()) for field in fields}
    # Black and white masks can only mean two classes: one class and unpainted would teach nothing.
    if all(each <= {0, UNPAINTED} for each in values.values()):
        return [replace(field, labels=field.labels // UNPAINTED) for field in fields]
    if not any(0 in each for each in values.values()):
        raise GrainlibError("No label image holds a 0. Number the matrix 0, and the other phases 1, 2 and so on.")
    with_white = {name: each for name, each in values.items() if UNPAINTED in each}
    if with_white and all(each == {0, UNPAINTED} for each in with_white.values()):
        raise GrainlibError(
            f"The labels of {', '.join(with_white)} are 0 and {UNPAINTED}, and the others are phase numbers, among "
            f"which {UNPAINTED} means unpainted. If white is phase 1, save it as 1."
        )
    phases = []
    for field in fields:
        unpainted = field.labels == UNPAINTED
        labels = field.labels * ~unpainted
        if labels.max() >= MOST_PHASES:
            raise GrainlibError(
                f"The labels of {field.name} run up to {labels.max()}. Phase labels are 0 for the matrix, "
                f"then 1, 2 and so on up to {MOST_PHASES - 1}, and {UNPAINTED} where nothing is painted."
            )
        phases.append(replace(field, labels=labels, unpainted=unpainted))
    return phases
