"""The files and folders of a command line become a list of images."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from grainlib.errors import GrainlibError
from grainlib.images.formats import IMAGE_SUFFIXES, probe


@dataclass(frozen=True)
class ImageInput:
    path: Path
    page: int | None = None
    """From 0; None unless the file is a stack and pages were chosen."""

    @property
    def name(self) -> str:
        return page_name(self.path.name, self.page)

    @property
    def stem(self) -> str:
        """What its output files' names start with."""
        return self.path.stem if self.page is None else f"{self.path.stem}_page{self.page + 1}"


def expand_inputs(
    paths: Iterable[Path | str], page: str | None = None, *, writes_outputs: bool = True
) -> tuple[list[ImageInput], list[str]]:
    """List the images among files and folders, with notes on what was passed over.

    A missing or damaged file stays in the list, to fail alone when it is read.

    Args:
        paths: Files, and folders whose own images are taken in name order.
        page: What to take from stacks, as typed: a page number from 1, or "all".
        writes_outputs: Whether to refuse two images that share a `stem`.
    """
    if page is not None and not re.fullmatch(r"all|[1-9][0-9]*", page):
        raise GrainlibError(f"The page must be a number from 1, or 'all', not {page!r}.")
    files, notes = [], []
    paths = [Path(path) for path in paths]
    for path in paths:
        if not path.is_dir():
            files.append(path)
            continue
        for entry in sorted(path.iterdir(), key=lambda entry: natural_order(entry.name)):
            if entry.is_dir():
                notes.append(f"Passed over {entry}: a folder inside a folder.")
            elif is_image_name(entry.name):
                files.append(entry)
            else:
                notes.append(f"Passed over {entry}: not an image in TIFF, PNG, JPEG or BMP format.")
    if not files:
        raise GrainlibError(f"There are no TIFF, PNG, JPEG or BMP files directly in {', '.join(map(str, paths))}.")
    inputs = [ImageInput(file, index) for file in files for index in _pages(file, page)]
    if writes_outputs:
        _refuse_collisions(inputs)
    return inputs, notes


def is_image_name(name: str) -> bool:
    # macOS leaves a "._" file of the same suffix beside each one that it copies.
    return name.lower().endswith(IMAGE_SUFFIXES) and not Path(name).name.startswith("._")


def page_name(name: str, page: int | None) -> str:
    return name if page is None else f"{name} (page {page + 1})"


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts "field 2" before "field 10"."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name.casefold()))]


def _pages(file: Path, page: str | None) -> Iterable[int | None]:
    try:
        count = 1 if page is None else probe(file).pages
    except GrainlibError:
        count = 1
    if page is None or count == 1:
        return [None]
    return range(count) if page == "all" else [int(page) - 1]


def _refuse_collisions(inputs: list[ImageInput]) -> None:
    first_with_stem: dict[str, ImageInput] = {}
    for image in inputs:
        # Windows and macOS take names that differ only in case as one file.
        other = first_with_stem.setdefault(image.stem.casefold(), image)
        if other is not image:
            raise GrainlibError(
                f"{other.path} and {image.path} would write the same output files. Rename one, or run them apart."
            )
