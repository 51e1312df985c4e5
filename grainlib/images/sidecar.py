"""The text files that some instruments save beside each image."""

from pathlib import Path, PurePath

SIDECAR_SUFFIXES = (".txt", ".hdr")
MAX_SIDECAR_BYTES = 2**20


def sidecar_names(image_name: str) -> list[str]:
    """What an image's sidecar may be called: `a.txt` (JEOL, Hitachi) or `a-tif.hdr` (Tescan) for `a.tif`."""
    image = PurePath(image_name)
    endings = (".txt", ".TXT", f"-{image.suffix[1:].lower()}.hdr", ".hdr")
    return [image.stem + ending for ending in endings]


def sidecar_text(content: bytes) -> str:
    """Only Latin keys and numbers matter, so dropping the zero bytes reads Hitachi's UTF-16 as well."""
    return content[:MAX_SIDECAR_BYTES].replace(b"\0", b"").decode("latin-1")


def sidecar_beside(image: Path) -> str | None:
    for name in sidecar_names(image.name):
        path = image.with_name(name)
        if path.is_file() and path.stat().st_size <= MAX_SIDECAR_BYTES:
            return sidecar_text(path.read_bytes())
    return None
