"""From the specimen to the file: light, optics, sensor and compression."""

import cv2
import numpy as np
from numpy.typing import NDArray

from grainlib.learn.generate.canvas import Canvas, blurred


def photograph(canvas: Canvas, shape: tuple[int, int], colour_cast: float) -> NDArray[np.uint8]:
    """An RGB picture of the canvas, reduced to `shape`."""
    rng = canvas.rng
    shade = canvas.shade.clip(0) * np.exp(canvas.log_between(0.005, 0.15) * canvas.noise(canvas.between(3, 12)))
    colour, shade = (cv2.resize(each, shape[::-1], interpolation=cv2.INTER_AREA) for each in (canvas.colour, shade))
    if canvas.chance(0.4):  # Shadows take a hue of their own.
        picture = colour * cv2.merge(
            [cv2.pow(shade + 1e-4, power) for power in rng.normal(1, colour_cast, 3).clip(0.5)]
        )
    else:
        picture = colour * cv2.merge([shade] * 3)
    if canvas.chance(0.6):
        picture *= np.exp(rng.normal(0, colour_cast, 3)).astype(np.float32)

    grain_px = canvas.grain_px * shape[0] / canvas.shape[0]
    picture = blurred(picture, canvas.log_between(0.3, min(max(grain_px / 22, 0.6), 2.2)))
    if canvas.chance(0.12):  # The specimen is not flat, so part of it is out of focus.
        defocus = cv2.resize(canvas.noise(6).clip(0, 1), shape[::-1])[..., None]
        picture += defocus * (blurred(picture, canvas.between(0.02, 0.05) * grain_px) - picture)
    if canvas.chance(0.1):  # The lens leaves coloured fringes.
        picture[..., 0] = cv2.blur(picture[..., 0], (2, 2))
    if canvas.chance(0.15):  # Sharpened by the camera's software.
        picture += canvas.between(0.3, 1.2) * (picture - blurred(picture, 1.5))
    picture += canvas.between(0, 0.25) * picture.mean()  # Stray light.
    brightness = canvas.between(0.98, 1.12) if canvas.chance(0.12) else canvas.between(0.4, 1)
    picture *= 255 * brightness / np.quantile(picture[::4, ::4], 0.95)

    # A faint etch is only worth photographing with a quiet camera.
    noise = min(canvas.log_between(0.5, 14), 0.5 * float(cv2.meanStdDev(picture)[1].mean()) + 0.5)
    grain = rng.standard_normal((*shape, 3 if canvas.chance(0.3) else 1), np.float32)
    picture += noise * (blurred(grain, 0.7).reshape(grain.shape) * 1.6 if canvas.chance(0.3) else grain)
    if canvas.chance(0.06):  # A scanning beam's lines.
        picture += canvas.between(0.2, 0.8) * noise * rng.standard_normal((shape[0], 1, 1), np.float32)
    pixels = picture.clip(0, 255).astype(np.uint8)
    if canvas.chance(0.3):
        _, encoded = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 95))])
        return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR), np.uint8)
    return pixels
