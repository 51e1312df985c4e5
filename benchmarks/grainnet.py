"""The default model's speed and steadiness. `--full` adds mosaics and all of Cellpose-SAM's 48 tiles.

With GRAINLIB_TEST_DATA set it uses real fields; without, generated ones.
"""

import io
import math
import os
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np
import tifffile
import torch
from PIL import Image

from grainlib import Calibration, Micrograph, load_model, measure_field, measure_sample, read_micrograph
from grainlib.learn.generate import generate_micrograph
from grainlib.segment.cellpose_sam import TILE_PX, empty_network
from grainlib.segment.device import best_device, fastest_dtype
from grainlib.segment.grainnet.model import GrainNet

DATA = os.environ.get("GRAINLIB_TEST_DATA")
IS_FULL = "--full" in sys.argv
CELLPOSE_TILES = 48  # In a 1600 × 1200 field.


def measured(model, micrograph, um_per_px=1.0):
    return measure_field(model.segment(micrograph), Calibration(um_per_px))


def g_of_file(model, path, um_per_px=1.0):
    return measured(model, read_micrograph(path), um_per_px).whole_field.g


def speed(model, paths):
    g_of_file(model, paths[0])
    seconds = []
    for path in paths:
        start = time.perf_counter()
        assert g_of_file(model, path) is not None
        seconds.append(time.perf_counter() - start)
    print(f"1600 × 1200, file to G: median {np.median(seconds):.3f} s, worst {max(seconds):.3f} s (target 0.5 s)")

    device = best_device()
    network = empty_network(24).to_empty(device=device).to(fastest_dtype(device)).eval()
    for parameter in network.parameters():
        torch.nn.init.uniform_(parameter, -0.02, 0.02)
    tile, count = torch.rand(1, 3, TILE_PX, TILE_PX).to(device, fastest_dtype(device)), CELLPOSE_TILES if IS_FULL else 4
    with torch.inference_mode():
        network(tile)
        start = time.perf_counter()
        for _ in range(count):
            network(tile)[0].cpu()
    theirs = (time.perf_counter() - start) * CELLPOSE_TILES / count
    print(
        f"Cellpose-SAM's network alone, random weights, from {count} of {CELLPOSE_TILES} tiles: {theirs:.0f} s, "
        f"{theirs / np.median(seconds):.0f} times as long (target 200)"
    )


def steadiness(model, paths, folder):
    def resized(pixels, zoom):
        return cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)

    def as_jpeg(pixels):
        Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=80)
        return np.array(Image.open(file))

    changes = {
        "flipped": (np.fliplr, 1),
        "turned": (np.rot90, 1),
        "cropped by 2 px": (lambda pixels: pixels[2:, 2:], 1),
        "half size": (partial(resized, zoom=0.5), 2),
        "double size": (partial(resized, zoom=2), 0.5),
        "20 % darker": (lambda pixels: (pixels * 0.8).astype(np.uint8), 1),
        "16 bit": (lambda pixels: pixels.astype(np.uint16) * 257, 1),
        "JPEG 80": (as_jpeg, 1),
    }
    originals = [(read_micrograph(path).pixels, g_of_file(model, path)) for path in paths]
    for name, (change, um_per_px) in changes.items():
        shifts = []
        for pixels, g in originals:
            tifffile.imwrite(folder / "changed.tif", change(pixels))
            shifts.append(abs(g_of_file(model, folder / "changed.tif", um_per_px) - g))
        print(f"G of {len(paths)} fields {name}: moves {np.mean(shifts):.3f}, at most {max(shifts):.3f} (target 0.10)")


def two_magnifications(model, folder):
    for pair in (("304-200", "304-500"), ("435Q-500", "435Q-1000")):
        low, high = (
            measure_sample(
                [
                    measured(model, read_micrograph(path), 74 / int(name.split("-")[1]))
                    for path in sorted((folder / name).glob("*.jpg"))
                ]
            ).g
            for name in pair
        )
        print(f"{' against '.join(pair)}: G {low:.2f} and {high:.2f}, {abs(low - high):.2f} apart (target 0.20)")


def twins(model):
    fields = [generate_micrograph(seed, (768, 1024), 48, "half-twinned") for seed in range(100, 112)]
    errors = [
        math.log2(measured(model, micrograph).whole_field.count / measure_field(truth, None).whole_field.count)
        for micrograph, truth in fields
    ]
    within = sum(abs(error) <= 0.15 for error in errors)
    print(f"Twins in half the grains: G is {np.mean(errors):+.3f} out; {within} of {len(errors)} fields within 0.15")


def mosaic(side_px, tile_px=1024):
    """Seconds, count and peak gigabytes for a mirrored patchwork of a field with grains 60 px across."""
    pixels = generate_micrograph(0, (1250, 1250), 60)[0].pixels
    micrograph = Micrograph(np.pad(pixels, [(0, side_px - 1250)] * 2 + [(0, 0)], "symmetric"))
    model, start = GrainNet(tile_px=tile_px), time.perf_counter()
    count = measured(model, micrograph).whole_field.count
    return time.perf_counter() - start, count, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def mosaics():
    for side_px, tile_px in [(5000, 1024), (5000, 8192), (10_000, 1024)]:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:  # Each has its own peak memory.
            seconds, count, gigabytes = pool.submit(mosaic, side_px, tile_px).result()
        how = "in tiles" if tile_px < side_px else "whole"
        print(f"{side_px:,} px square, {how}: {seconds:.1f} s, {count:,.0f} grains, {gigabytes:.1f} GB")


def main():
    if IS_FULL:
        mosaics()
    model = load_model()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if DATA:
            paths = sorted(Path(DATA, "grains/316l-test/images").iterdir())
            two_magnifications(model, Path(DATA, "two-magnifications"))
        else:
            paths = [folder / f"{seed}.jpg" for seed in range(4)]
            for seed, path in enumerate(paths):
                Image.fromarray(generate_micrograph(seed, (1200, 1600), 75)[0].pixels).save(path, quality=95)
        twins(model)
        steadiness(model, paths, folder)
        speed(model, paths)


if __name__ == "__main__":
    main()
