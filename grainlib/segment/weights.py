"""Find a published model's weights: in a file or folder of the user's, or on the Hugging Face Hub."""

import hashlib
import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from grainlib.errors import GrainlibError
from grainlib.progress import Progress, silent

FOLDER_VARIABLE = "GRAINLIB_WEIGHTS"
"""Names a folder that is searched before the Hub, laid out as `OWNER/REPOSITORY/FILE`."""


@dataclass(frozen=True)
class Weights:
    path: Path
    sha256: str


def find_weights(repository: str, filename: str, local: Path | None = None, progress: Progress = silent) -> Weights:
    """The file `filename` of a Hub repository, downloaded on first use.

    `local` is a file to use instead, or a folder that holds `filename`. Nothing else ever stands in for it.
    """
    if local is None:
        path = _on_this_machine(repository, filename) or _download(repository, filename, progress)
    else:
        path = local / filename if local.is_dir() else local
        if not path.is_file():
            raise GrainlibError(f"There is no weights file at {path}.")
    with path.open("rb") as file:
        return Weights(path.absolute(), hashlib.file_digest(file, "sha256").hexdigest())


def is_downloaded(repository: str, filename: str) -> bool:
    """Whether `find_weights` can answer without the network."""
    return _on_this_machine(repository, filename) is not None


def _on_this_machine(repository: str, filename: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    if (folder := os.environ.get(FOLDER_VARIABLE)) and (path := Path(folder, repository, filename)).is_file():
        return path
    cached = try_to_load_from_cache(repository, filename)
    return Path(cached) if isinstance(cached, str) else None


def _download(repository: str, filename: str, progress: Progress) -> Path:
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    interruptions: list[Exception] = []

    class Reporter(tqdm):  # type: ignore[misc]
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(total=options.get("total"), initial=options.get("initial", 0), file=io.StringIO())

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            if self.total:
                try:
                    progress(self.n / self.total, f"Downloading {repository} ({self.total / 1e6:.0f} MB)")
                except Exception as interruption:
                    interruptions.append(interruption)
                    raise

    progress(0, f"Downloading {repository}")
    try:
        return Path(hf_hub_download(repository, filename, tqdm_class=Reporter))
    # The Hub client's failures share no base class: they come from it, its HTTP library and its native downloader.
    except Exception as error:
        if interruptions:
            raise interruptions[0] from None
        raise GrainlibError(
            f"Could not download {repository} ({_reason(error)}). If this machine cannot get it, fetch "
            f"https://huggingface.co/{repository}/resolve/main/{filename} on another, save it as "
            f"FOLDER/{repository}/{filename}, and start grainlib with {FOLDER_VARIABLE}=FOLDER."
        ) from error


def _reason(error: BaseException) -> str:
    """The Hub client reports a refusal, an outage and a lost connection all as a file that is not in its cache."""
    while error.__cause__ and not hasattr(error, "response"):
        error = error.__cause__
    status = getattr(getattr(error, "response", None), "status_code", None)
    return f"the server answered {status}" if status else f"{type(error).__name__}: {str(error)[:200].rstrip('.')}"
