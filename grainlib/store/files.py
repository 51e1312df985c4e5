"""Files named by the SHA-256 of their content, so that none is ever changed or stored twice."""

import hashlib
import os
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from grainlib.atomic import write_atomically
from grainlib.errors import GrainlibError

_SHA256 = re.compile(r"[0-9a-f]{64}")
_LEFTOVER_AGE_S = 24 * 3600


@dataclass(frozen=True)
class Files:
    folder: Path

    def path(self, sha256: str) -> Path:
        """Where a file lies. It has no suffix, and must not be written to."""
        if not _SHA256.fullmatch(sha256):
            raise GrainlibError(f"{sha256!r} does not name a stored file.")
        return self.folder / sha256[:2] / sha256

    def put(self, content: bytes) -> str:
        """Store `content` and return its hash. Storing it again mends a damaged copy."""
        sha256 = hashlib.sha256(content).hexdigest()
        if not self.is_intact(sha256):
            with self._saving():
                write_atomically(self.path(sha256), content)
                # The file's name must outlast a power cut too, since a row is about to rely on it.
                for folder in (self.path(sha256).parent, self.folder) if os.name == "posix" else ():
                    _flush(folder)
        return sha256

    @contextmanager
    def scratch(self, content: bytes) -> Iterator[Path]:
        """A passing copy of `content`, to try it out before it is stored."""
        path = self.folder / f".{uuid.uuid4().hex}.partial"
        try:
            with self._saving():
                self.folder.mkdir(exist_ok=True)
                path.write_bytes(content)
            yield path
        finally:
            path.unlink(missing_ok=True)

    def get(self, sha256: str) -> bytes:
        path = self.path(sha256)
        if not path.is_file() or hashlib.sha256(content := path.read_bytes()).hexdigest() != sha256:
            raise self._unusable(sha256)
        return content

    def verified_path(self, sha256: str) -> Path:
        """For a reader that takes a path, and would not notice damage."""
        if not self.is_intact(sha256):
            raise self._unusable(sha256)
        return self.path(sha256)

    def is_intact(self, sha256: str) -> bool:
        try:
            with self.path(sha256).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest() == sha256
        except FileNotFoundError:
            return False

    def remove_leftovers(self) -> None:
        """Delete the half-written files that crashes have left, once they are surely nobody's."""
        for path in self.folder.rglob(".*.partial"):
            with suppress(OSError):
                if time.time() - path.stat().st_mtime > _LEFTOVER_AGE_S:
                    path.unlink()

    def __iter__(self) -> Iterator[str]:
        return (path.name for path in self.folder.glob("*/*") if _SHA256.fullmatch(path.name))

    def _unusable(self, sha256: str) -> GrainlibError:
        state = "damaged" if self.path(sha256).is_file() else "missing"
        return GrainlibError(f"The stored file {sha256} is {state}. Copy it back from a backup.")

    @contextmanager
    def _saving(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise GrainlibError(
                f"The server could not save a file: {error.strerror}. Nothing stored earlier is harmed. "
                f"Have an admin look at {self.folder}, then try again."
            ) from error


def _flush(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # Some network file systems cannot.
            os.fsync(descriptor)
    finally:
        os.close(descriptor)
