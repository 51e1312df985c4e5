"""Any bit depth becomes 8 bits, so that one field gives one result however it was saved."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_CAMERA_BITS = (8, 10, 12, 14, 16)
_FEWEST_LEVELS = 64
_SAMPLE_SIDE_PX = 1000
_ROWS_AT_ONCE = 256


def to_8_bit(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    """Map the camera's full range to 0–255, and make colour with three equal channels grey.

    Where that would lose a faint image's detail, its own range is stretched instead.
    """
    if pixels.ndim == 3 and _is_grey(pixels[::16, ::16]) and _is_grey(pixels):
        pixels = pixels[..., 0]
    if pixels.dtype == np.uint8:
        return np.ascontiguousarray(pixels)
    black, step = _black_and_step(pixels)
    result = np.empty(pixels.shape, np.uint8)
    for top in range(0, len(pixels), _ROWS_AT_ONCE):  # A mosaic as floats would not fit in memory.
        rows = slice(top, top + _ROWS_AT_ONCE)
        result[rows] = np.nan_to_num((pixels[rows].astype(np.float32) - black) / step, copy=False).clip(0, 255)
    return result


def _is_grey(pixels: NDArray[Any]) -> bool:
    return np.array_equal(pixels[..., 0], pixels[..., 1]) and np.array_equal(pixels[..., 0], pixels[..., 2])


def _black_and_step(pixels: NDArray[Any]) -> tuple[float, float]:
    """The value at which grey level 0 starts, and the width of each level."""
    stride = max(1, int(np.sqrt(pixels.shape[0] * pixels.shape[1]) / _SAMPLE_SIDE_PX))
    sample = pixels[::stride, ::stride].astype(np.float32)
    sample = sample[np.isfinite(sample)]
    if sample.size == 0:
        return 0.0, 1.0
    lowest, highest = float(sample.min()), float(sample.max())
    if highest <= 1:
        black, step = -0.5 / 255, 1 / 255
    else:
        bits = next((bits for bits in _CAMERA_BITS if highest < 2**bits), 16)
        black, step = -0.5, 2.0 ** (bits - 8)

    low, high = map(float, np.percentile(sample, (0.5, 99.5)))
    out_of_range = lowest < black or highest >= black + 256 * step
    loses_detail = high - low < _FEWEST_LEVELS * step and np.diff(np.unique(sample)).min(initial=step) < step / 2
    if out_of_range or loses_detail:
        if high == low:
            low, high = lowest, highest
        return low, (high - low) / 255 or 1.0
    return black, step
