"""Reading files, and finding and reading scale bars. `--full` draws four times as many bars, and a larger mosaic."""

import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import tifffile
from PIL import Image

from grainlib.errors import GrainlibError
from grainlib.images.micrograph import Micrograph
from grainlib.images.overlays import find_overlays
from grainlib.images.reading import read_micrograph
from grainlib.images.scale_bar import read_scale_bar
from grainlib.learn.generate import generate_micrograph
from tests.images.drawn import STYLES, as_jpeg, etched, with_bar

_FIRST_SEED = 2000
"""Above those that the tests and the choice of thresholds used."""


def best_ms(work: Callable[[], object], repeats: int = 5) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * min(times)


def reading(folder: Path, mosaic_side: int) -> None:
    drawn = with_bar(np.tile(etched(), (2, 2)), "panel", _FIRST_SEED)
    Image.fromarray(drawn.pixels).save(folder / "colour.jpg", quality=90)
    tifffile.imwrite(folder / "16-bit.tif", drawn.pixels[..., 0].astype(np.uint16) * 16, compression="lzw")
    for name in ("colour.jpg", "16-bit.tif"):
        assert read_micrograph(folder / name).exclusions[0].covers(drawn.bar)
        print(
            f"Read {name}, 2 megapixels, and exclude its bar: {best_ms(partial(read_micrograph, folder / name)):.0f} ms"
        )

    field = read_micrograph(folder / "colour.jpg")
    first_ms = best_ms(partial(read_scale_bar, field), 1)
    print(f"Read its scale bar: {best_ms(partial(read_scale_bar, field)):.0f} ms, and {first_ms:.0f} ms the first time")

    for side in (mosaic_side // 2, mosaic_side):
        tiles = np.tile(etched(), (side // 600 + 1, side // 800 + 1))[:side, :side]
        tifffile.imwrite(folder / "mosaic.tif", tiles.astype(np.uint16) * 257)
        assert np.array_equal(read_micrograph(folder / "mosaic.tif").pixels, tiles)
        took_ms = best_ms(partial(read_micrograph, folder / "mosaic.tif"), 1)
        print(f"Read a 16-bit mosaic of {side**2 / 1e6:.0f} megapixels: {took_ms:.0f} ms (target: linear in area)")


def refusal(path: Path) -> None:
    tile = imagecodecs.zlib_encode(bytes(4000 * 4000))
    tifffile.imwrite(
        path, iter([tile] * 100), shape=(40_000, 40_000), dtype="u1", tile=(4000, 4000), compression="zlib"
    )

    def refuse() -> None:
        with suppress(GrainlibError):
            read_micrograph(path)
            raise AssertionError("It was read.")

    print(f"Refuse a 1,600-megapixel file: {best_ms(refuse):.1f} ms (target 1000 ms)")


def drawn_bars(count: int) -> None:
    """Half are JPEGs, and half of those are shrunken too."""
    tally: Counter[str] = Counter()
    for seed in range(_FIRST_SEED, _FIRST_SEED + count):
        specimen = generate_micrograph(seed, (600, 800), 40)[0].pixels
        tally["false"] += len(find_overlays(specimen))
        zoom = 0.8 if seed % 4 == 3 else 1
        for style in STYLES:
            drawn = with_bar(specimen, style, seed)
            pixels = np.asarray(cv2.resize(drawn.pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA))
            pixels = as_jpeg(pixels, 85) if seed % 2 else pixels
            boxes = find_overlays(pixels)
            tally["excluded"] += any(box.holds(*np.multiply(drawn.bar.centre, zoom)) for box in boxes)
            if found := read_scale_bar(Micrograph(pixels, exclusions=boxes)):
                is_right = abs(found.calibration.um_per_px * zoom / drawn.um_per_px - 1) <= 0.02
                tally["right" if is_right else "wrong"] += 1
    total = count * len(STYLES)
    print(f"Drawn bars in {len(STYLES)} styles, excluded: {tally['excluded']} of {total}")
    print(f"Drawn bars read within 2 %: {tally['right']} of {total}; read wrongly: {tally['wrong']} (target 0)")
    print(f"Areas excluded from the same {count} fields without bars: {tally['false']} (target 0)")


def main() -> None:
    is_full = "--full" in sys.argv
    with tempfile.TemporaryDirectory() as folder:
        reading(Path(folder), 10_000 if is_full else 5000)
        refusal(Path(folder) / "huge.tif")
    drawn_bars(16 if is_full else 4)


if __name__ == "__main__":
    main()
