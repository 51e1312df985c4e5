"""Small labelled fields whose truth is known."""

import cv2
import numpy as np

from grainlib.images.micrograph import Micrograph
from grainlib.learn.sets import LabelledField


def particles(seed=0, shape=(128, 160)):
    """Bright discs in a noisy matrix. One is always at row 100, column 20."""
    rng = np.random.default_rng(seed)
    labels = np.zeros(shape, np.uint8)
    for centre in [(20, 100), *rng.integers(shape[::-1], size=(12, 2)).tolist()]:
        cv2.circle(labels, centre, 11, 1, -1)
    pixels = (80 + 90 * labels + rng.normal(0, 8, shape)).astype(np.uint8)
    return LabelledField(Micrograph(pixels, f"particles{seed}.png"), labels.astype(np.int32))


def save_set(folder, fields):
    for field in fields:
        for part, array in (("images", field.micrograph.pixels), ("labels", field.labels.astype(np.uint16))):
            (folder / part).mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(folder / part / field.name), array)
    return folder
