"""Label and class images as files that other programs read."""

import io
import json
from pathlib import Path

import cv2
import numpy as np
import tifffile
from numpy.typing import NDArray

from grainlib.images.calibration import Calibration


def labels_tiff(labels: NDArray[np.int32], calibration: Calibration | None, refusal: str | None = None) -> bytes:
    """A compressed TIFF that ImageJ and Fiji open with its scale. It is 16-bit where the ids allow.

    A model's refusal goes with the labels, so that measuring them later gives no G either.
    """
    fits_16_bits = labels.max(initial=0) <= np.iinfo(np.uint16).max
    pixels_per_um = 1 / calibration.um_per_px if calibration else 1.0
    notes = {
        "ImageJ": "1.11a",
        "images": 1,
        "unit": calibration and "micron",
        "refusal": refusal and json.dumps(refusal),
    }
    file = io.BytesIO()
    tifffile.imwrite(
        file,
        labels.astype(np.uint16 if fits_16_bits else np.uint32),
        compression="zlib",
        compressionargs={"level": 1},
        resolution=(pixels_per_um, pixels_per_um),
        resolutionunit="NONE",
        # Written out because tifffile's ImageJ mode refuses 32-bit integers, which ImageJ itself reads.
        description="".join(f"{key}={value}\n" for key, value in notes.items() if value),
        metadata=None,
    )
    return file.getvalue()


def read_refusal(labels_file: Path) -> str | None:
    """What `labels_tiff` was given, if it wrote this file."""
    try:
        with tifffile.TiffFile(labels_file) as file:
            lines = file.pages.first.description.splitlines()
    except tifffile.TiffFileError:
        return None
    return next((json.loads(line.partition("=")[2]) for line in lines if line.startswith("refusal=")), None)


def classes_png(classes: NDArray[np.uint8]) -> bytes:
    return cv2.imencode(".png", classes)[1].tobytes()
