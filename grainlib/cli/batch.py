"""Work through a command's inputs, so that one bad file does not stop the others."""

import hashlib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import typer

from grainlib.errors import GrainlibError
from grainlib.progress import Progress

if TYPE_CHECKING:
    from grainlib.images.inputs import ImageInput

_Outcome = TypeVar("_Outcome")


def tell(message: str) -> None:
    """Progress, notes and errors go to standard error, which leaves standard output to the results."""
    typer.echo(message, err=True)


def slow_progress(every_s: float = 3) -> Progress:
    """Tell how work is going, but only once it takes long enough for anyone to wonder."""
    last_told = time.monotonic()

    def progress(share_done: float, activity: str) -> None:
        nonlocal last_told
        if time.monotonic() - last_told >= every_s:
            last_told = time.monotonic()
            tell(f"  {activity} ({100 * share_done:.0f} %)")

    return progress


@dataclass
class Batch:
    images: "list[ImageInput]"
    failures: list[dict[str, str]] = field(default_factory=list)
    _done: list[dict[str, str]] = field(default_factory=list)

    @classmethod
    def of(cls, paths: Sequence[Path], page: str | None = None, *, writes_outputs: bool = True) -> "Batch":
        from grainlib.images.inputs import expand_inputs

        images, notes = expand_inputs(paths, page, writes_outputs=writes_outputs)
        for note in notes:
            tell(note)
        return cls(images)

    def prepare_folder(self, out: Path, endings: Sequence[str]) -> None:
        """Make the output folder, unless an input's own outputs, its stem with each ending, would replace another."""
        inputs = {image.path.resolve() for image in self.images}
        for output in (out / (image.stem + ending) for image in self.images for ending in endings):
            if output.resolve() in inputs:
                raise GrainlibError(f"{output} is an input, and would be written over. Choose another --out folder.")
        if out.is_file():
            raise GrainlibError(f"{out} is a file. --out takes a folder.")
        out.mkdir(parents=True, exist_ok=True)

    def run(self, work: "Callable[[ImageInput], _Outcome]") -> list[_Outcome]:
        """The outcomes for the inputs that could be used. With none it fails, so earlier results stay."""
        outcomes = []
        for number, image in enumerate(self.images, 1):
            tell(f"[{number}/{len(self.images)}] {image.name}")
            try:
                outcome = work(image)
                with image.path.open("rb") as file:
                    sha256 = hashlib.file_digest(file, "sha256").hexdigest()
            except (GrainlibError, OSError) as error:
                reason = str(error) if image.path.name in str(error) else f"{image.name}: {error}"
                tell(f"Error: {reason}")
                self.failures.append({"file": image.name, "error": reason})
                continue
            outcomes.append(outcome)
            self._done.append({"file": image.name, "sha256": sha256})
        if not outcomes:
            self.finish()
        return outcomes

    @property
    def provenance(self) -> dict[str, Any]:
        """What was read and what could not be, for `results.json`."""
        return {"inputs": self._done, "failed": self.failures}

    @property
    def warnings(self) -> tuple[str, ...]:
        """For the sample's result, which lacks these fields."""
        return tuple(f"Not measured: {failure['error']}" for failure in self.failures)

    def finish(self) -> None:
        if self.failures:
            names = ", ".join(failure["file"] for failure in self.failures)
            raise GrainlibError(f"{len(self.failures)} of {len(self.images)} could not be measured: {names}.")
