"""Work on a picture piece by piece, without seams."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

Window = tuple[slice, slice]


@dataclass(frozen=True)
class Tile:
    own: Window
    """The part of the picture that this tile answers for."""
    seen: Window
    """That part with its margin."""
    own_in_seen: Window


def tiles(shape: tuple[int, ...], size_px: int, margin_px: int) -> Iterator[Tile]:
    """Tiles whose own parts cover `shape` exactly once. A side that fits in one tile and its margins is not cut."""

    def spans(length: int) -> Iterator[tuple[slice, slice, slice]]:
        step = length if length <= size_px + 2 * margin_px else size_px
        for start in range(0, length, step):
            stop, first = min(start + step, length), max(start - margin_px, 0)
            yield slice(start, stop), slice(first, min(stop + margin_px, length)), slice(start - first, stop - first)

    for rows, columns in product(spans(shape[0]), spans(shape[1])):
        yield Tile(*zip(rows, columns, strict=True))
