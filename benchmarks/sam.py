"""Our mask generator against the stock one: `python -m benchmarks.sam [--full] [IMAGE]`.

`--full` adds float32 and `SamAutomaticMaskGenerator` on the same weights, which takes some minutes. The image is
a 512 px superalloy from the folder that GRAINLIB_TEST_DATA names, or without that folder a generated one.
"""

import os
import resource
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from segment_anything import SamAutomaticMaskGenerator

from benchmarks.measure import timed
from grainlib.images.micrograph import Micrograph
from grainlib.images.reading import read_micrograph
from grainlib.learn.generate import generate_micrograph
from grainlib.segment.device import best_device, fastest_dtype
from grainlib.segment.masks import Mask, cropped
from grainlib.segment.region_finder import RegionFinder
from grainlib.segment.region_settings import RegionSettings
from grainlib.segment.sam.checkpoint import read_network
from grainlib.segment.sam.generator import generate_masks
from grainlib.segment.sam.network import SamNetwork
from grainlib.segment.sam.settings import WEIGHTS_FILE, SamSettings
from grainlib.segment.weights import find_weights
from tests.rules.scenes import dispersion

_REFERENCE_IMAGE = "phases/super-train/images/spot7_180d_3.png"


def main() -> None:
    is_full, rgb = "--full" in sys.argv, _image()
    weights = find_weights(SamSettings().repository, WEIGHTS_FILE).path
    # A process of its own, and first: a child inherits its parent's peak memory.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        seconds, count, gigabytes = pool.submit(_three_megapixels).result()
    print(f"SAM regions of 3 megapixels: {seconds:.1f} s, {count} regions, {gigabytes:.2f} GB (target under 2.5 GB)")
    _threshold_regions()

    ours = {}
    for dtype in dict.fromkeys([fastest_dtype(best_device()), *[torch.float32] * is_full]):
        network = SamNetwork(weights, dtype)
        seconds, masks = ours[dtype] = _with_seconds(
            lambda network=network: generate_masks(network, rgb, SamSettings())
        )
        print(f"Our generator, {dtype} on {best_device()}: {seconds:.1f} s, {len(masks)} masks", flush=True)
    if is_full:
        generator = SamAutomaticMaskGenerator(read_network(weights).to(best_device()))
        stock_s, stock = _with_seconds(lambda: [cropped(found["segmentation"]) for found in generator.generate(rgb)])
        print(f"The stock generator, as it comes (float32): {stock_s:.1f} s, {len(stock)} masks")
        for dtype, (seconds, masks) in ours.items():
            print(f"Speed-up in {dtype}: {stock_s / seconds:.1f} times (target 20, in bfloat16)")
            print(f"Stock masks recovered at IoU 0.75 in {dtype}: {_recall(stock, masks):.1%} (target 90 %)")


def _image() -> NDArray[np.uint8]:
    named = [Path(argument) for argument in sys.argv[1:] if not argument.startswith("--")]
    if folder := os.environ.get("GRAINLIB_TEST_DATA"):
        named.append(Path(folder, _REFERENCE_IMAGE))
    return (read_micrograph(named[0]) if named else generate_micrograph(1, (512, 512))[0]).rgb


def _three_megapixels() -> tuple[float, int, float]:
    micrograph, _ = generate_micrograph(2, (1536, 2048), grain_px=140)
    finder = RegionFinder(RegionSettings(sam=SamSettings()))
    seconds, regions = _with_seconds(lambda: finder.find(micrograph))
    assert (regions.sources == 0).sum() > 50
    return seconds, len(regions), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def _threshold_regions() -> None:
    finder = RegionFinder(RegionSettings(dark={}))
    for count in (2_000, 20_000):
        micrograph = Micrograph(dispersion(count)[0])
        regions = timed(f"Threshold regions of {count:,} particles", "", partial(finder.find, micrograph))
        assert len(regions) == count + 1


def _recall(wanted: Sequence[Mask], found: Sequence[Mask]) -> float:
    return float(np.mean([any(mask.iou(each) >= 0.75 for each in found) for mask in wanted]))


def _with_seconds(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    outcome = work()
    return time.perf_counter() - start, outcome


if __name__ == "__main__":
    main()
