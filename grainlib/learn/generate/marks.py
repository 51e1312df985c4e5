"""The scars of preparation. They lie on grains and change nothing that is counted."""

import cv2
import numpy as np

from grainlib.learn.generate.canvas import Canvas, Field

_SUBPIXEL_BITS = 4


def discs(canvas: Canvas, centres: Field, radii_px: Field) -> Field:
    """A picture, 0 to 1, of discs."""
    picture = np.zeros(canvas.shape, np.uint8)
    fixed_point = (np.column_stack([centres, radii_px]) * 2**_SUBPIXEL_BITS).astype(int)
    for x, y, radius in fixed_point.tolist():
        cv2.circle(picture, (x, y), radius, (255,), -1, cv2.LINE_AA, _SUBPIXEL_BITS)
    return picture.astype(np.float32) / 255


def add_pits(canvas: Canvas) -> None:
    """Etch pits, inclusions and carbides: from a few large ones to a dense pepper."""
    radius = canvas.log_between(0.008, 0.07)
    count = canvas.count(min(canvas.log_between(0.15, 30), canvas.log_between(0.004, 0.04) / radius**2))
    radii_px = canvas.grain_px * canvas.rng.lognormal(np.log(radius), 0.45, count).clip(0, 0.12)
    centres = canvas.places(count)
    if canvas.chance(0.25):  # They gather on the boundaries.
        edges = np.argwhere(np.diff(canvas.labels, axis=0)[:, 1:] | np.diff(canvas.labels, axis=1)[1:])[:, ::-1] + 1
        moved = canvas.rng.permutation(edges)[: int(count * canvas.between(0.2, 0.8))]
        centres[: len(moved)] = moved
    pits = discs(canvas, centres, radii_px)
    if radius > 0.025 and canvas.chance(0.45):  # Only their rims are dark.
        pits -= canvas.between(0.5, 1) * discs(canvas, centres, canvas.between(0.45, 0.75) * radii_px)
    if canvas.chance(0.4):
        pits = canvas.warped(pits, 2.5 * radius, canvas.between(0.3, 0.9) * radius)
    pits *= (0.8 + canvas.between(0, 0.6) * canvas.noise(canvas.log_between(0.05, 1.5))).clip(0, 1)
    canvas.shade *= 1 - pits * canvas.between(0.25, 0.95) * (-1 if canvas.chance(0.12) else 1)


def add_squiggles(canvas: Canvas) -> None:
    """Stringers, comet tails and lint: short strokes that bend."""
    picture, rng = np.zeros(canvas.shape, np.uint8), canvas.rng
    step_px, bend = canvas.log_between(0.012, 0.07) * canvas.grain_px, canvas.log_between(0.05, 0.9)
    direction, spread = canvas.between(0, np.pi), canvas.log_between(0.1, 6)
    width_px = max(1, round(canvas.grain_px * canvas.log_between(0.015, 0.06)))
    for start in canvas.places(canvas.count(canvas.log_between(0.05, 2.5))):
        angles = rng.normal(direction, spread) + rng.normal(0, bend, rng.integers(2, 9)).cumsum()
        path = start + step_px * np.column_stack([np.cos(angles), np.sin(angles)]).cumsum(axis=0)
        cv2.polylines(picture, [path.astype(np.int32)], False, (int(rng.integers(90, 256)),), width_px, cv2.LINE_AA)
    canvas.shade *= 1 - canvas.between(0.25, 0.9) / 255 * picture


def add_scratches(canvas: Canvas) -> None:
    picture, rng = np.zeros(canvas.shape, np.uint8), canvas.rng
    count = 1 + canvas.count(canvas.log_between(0.01, 0.5))
    angles = rng.normal(canvas.between(0, np.pi), canvas.log_between(0.03, 3), count)
    lengths_px = canvas.grain_px * rng.lognormal(np.log(canvas.log_between(0.7, 8)), 0.7, count)
    for centre, angle, length_px in zip(canvas.places(count), angles, lengths_px, strict=True):
        half = length_px * np.array([np.cos(angle), np.sin(angle)])
        start, end = np.array([centre - half, centre + half], int).tolist()
        width_px = max(1, round(canvas.grain_px * canvas.log_between(0.008, 0.05)))
        cv2.line(picture, start, end, (int(255 * canvas.between(0.2, 1)),), width_px, cv2.LINE_AA)
    depth = canvas.log_between(0.1, 0.8) * (-1 if canvas.chance(0.2) else 1) / 255
    canvas.shade *= 1 - depth * picture * (0.8 + 0.3 * canvas.noise(0.3)).clip(0, 1)


def add_stains(canvas: Canvas) -> None:
    stains = (canvas.rough_noise(canvas.log_between(0.3, 2.5)) - canvas.between(0.6, 1.6)) * canvas.log_between(1, 6)
    canvas.shade *= 1 - canvas.between(0.05, 0.35) * stains.clip(0, 1) * (1 + 0.4 * canvas.noise(0.05))
    if canvas.chance(0.3):  # A drop has dried and left its rim.
        canvas.shade *= 1 - canvas.between(0.05, 0.3) * np.exp(-((4 * stains) ** 2))
